/* SPDX-License-Identifier: Apache-2.0 */
/* A stream has two holders, its owner and libmicrohttpd's response, and goes when both have let go. While
 * it has nothing to send its connection is suspended. */

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/http-server-private.h"

#define BLOCK_SIZE 4096

struct HttpStream {
    LIST_ENTRY(HttpStream) link;
    HttpServer *server;                /* NULL once the response has let go */
    struct MHD_Connection *connection; /* likewise */
    sd_event_source *hangup;
    sd_event_source *notifier;
    HttpStreamGone on_gone;
    void *userdata;

    Buffer queue;
    bool owned;
    bool suspended;
    bool ending;
    bool broken;
};

static void stream_free_if_unused(HttpStream *stream) {
    if (stream->owned || stream->server)
        return;
    buffer_done(&stream->queue);
    free(stream);
}

static void stream_resume(HttpStream *stream) {
    if (!stream->server)
        return;
    if (stream->suspended)
        MHD_resume_connection(stream->connection);
    stream->suspended = false;
    http_server_wake(stream->server);
}

static int stream_fd(const HttpStream *stream) {
    return MHD_get_connection_info(stream->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void stream_abort(HttpStream *stream) {
    stream->broken = true;
    buffer_done(&stream->queue);
    shutdown(stream_fd(stream), SHUT_RDWR); /* libmicrohttpd may be waiting for room that will never come */
    stream_resume(stream);
}

static ssize_t on_read(void *userdata, uint64_t position, char *data, size_t size) {
    HttpStream *stream = userdata;

    if (stream->broken)
        return MHD_CONTENT_READER_END_WITH_ERROR;

    size = MIN(size, stream->queue.size);
    if (size > 0) {
        memcpy(data, stream->queue.data, size);
        buffer_consume(&stream->queue, size);
        return (ssize_t) size;
    }
    if (stream->ending)
        return MHD_CONTENT_READER_END_OF_STREAM;

    stream->suspended = true;
    MHD_suspend_connection(stream->connection);
    return 0;
}

static int on_notify(sd_event_source *source, void *userdata) {
    HttpStream *stream = userdata;

    stream->on_gone(stream, stream->userdata);
    return 0;
}

static void on_release(void *userdata) {
    HttpStream *stream = userdata;

    if (!stream->ending && stream->on_gone)
        sd_event_add_defer(stream->server->event, &stream->notifier, on_notify, stream);

    LIST_REMOVE(stream, link);
    stream->hangup = sd_event_source_disable_unref(stream->hangup);
    stream->server = NULL;
    stream->connection = NULL;
    stream_free_if_unused(stream);
}

/* libmicrohttpd does not watch a suspended connection. */
static int on_hangup(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    sd_event_source_set_enabled(source, SD_EVENT_OFF);
    stream_abort(userdata);
    return 0;
}

HttpStream *http_call_stream(HttpCall *call, const char *content_type, HttpStreamGone on_gone,
                             void *userdata) {
    HttpStream *stream = new0(HttpStream, 1);

    *stream = (HttpStream){
        .server = call->server,
        .connection = call->connection,
        .on_gone = on_gone,
        .userdata = userdata,
        .owned = true,
    };
    LIST_INSERT_HEAD(&call->server->streams, stream, link);

    if (sd_event_add_io(call->server->event, &stream->hangup, stream_fd(stream), EPOLLRDHUP, on_hangup,
                        stream) < 0)
        stream->broken = true;

    http_call_respond(
        call, MHD_HTTP_OK, content_type,
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_SIZE, on_read, stream, on_release));
    return stream;
}

void http_stream_send(HttpStream *stream, const char *line) {
    if (!stream->server || stream->broken)
        return;

    if (stream->queue.size + strlen(line) >= stream->server->queue_max) {
        stream_abort(stream);
        return;
    }

    buffer_printf(&stream->queue, "%s\n", line);
    stream_resume(stream);
}

void http_stream_free(HttpStream *stream) {
    if (!stream)
        return;

    stream->notifier = sd_event_source_disable_unref(stream->notifier);
    stream->owned = false;
    stream->ending = true;
    stream_resume(stream);
    stream_free_if_unused(stream);
}

void http_server_end_streams(HttpServer *server) {
    HttpStream *stream;

    LIST_FOREACH (stream, &server->streams, link) {
        stream->ending = true;
        stream_resume(stream);
    }
}
