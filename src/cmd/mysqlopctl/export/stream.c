/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/export/stream.h"

#include <poll.h>

#include "api/names.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/kube/pod-exec.h"
#include "protocol/backup.h"
#include "protocol/export.h"

#define NOTE_SIZE_MAX (16 * KIB)
#define PROGRESS_PERIOD (200 * USEC_PER_MSEC)

typedef struct Stream {
    const DumpRequest *request;
    uint64_t size;
    Buffer tail;   /* the last bytes that were written */
    Buffer note;   /* the line of standard error that has not ended yet */
    char *failure; /* the verb's own error message */
    int write_result;
    usec_t shown_at;
} Stream;

static void stream_done(Stream *stream) {
    buffer_done(&stream->tail);
    buffer_done(&stream->note);
    free(stream->failure);
}

/* A line that is not JSON is from mysqldump. */
static void stream_take_note(Stream *stream) {
    _cleanup_json_ Json *json = NULL;

    (void) json_parse(stream->note.data, stream->note.size, &json, NULL);
    const char *message = json_get_string(json, "message") ?: stream->note.data;
    if (streq(json_get_string(json, "level"), "error"))
        text_replace(&stream->failure, message);
    else
        output_note("%s", message);
}

static void stream_take_errors(Stream *stream, const char *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (data[i] == '\n' && stream->note.size > 0) {
            stream_take_note(stream);
            stream->note.size = 0;
        } else if (data[i] != '\n' && stream->note.size < NOTE_SIZE_MAX)
            buffer_append(&stream->note, data + i, 1);
}

/* Unlike fd_write_all(), this gives up on a signal, since the reader may never read again. */
static int stream_write(Stream *stream, const char *data, size_t size) {
    for (size_t done = 0; done < size;) {
        if (*stream->request->cancelled)
            return -ECANCELED;

        ssize_t n = write(STDOUT_FILENO, data + done, size - done);
        if (n < 0 && errno != EINTR)
            return errno_negative();

        done += (size_t) MAX(n, 0);
        stream->size += (uint64_t) MAX(n, 0);
    }

    buffer_append(&stream->tail, data, size);
    if (stream->tail.size > strlen(EXPORT_DUMP_TRAILER))
        buffer_consume(&stream->tail, stream->tail.size - strlen(EXPORT_DUMP_TRAILER));
    return 0;
}

/* The reader of a pipe, such as import, may have a status line of its own on the same terminal. */
static void stream_show_progress(Stream *stream) {
    if (clock_monotonic() - stream->shown_at < PROGRESS_PERIOD || lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0)
        return;

    _cleanup_free_ char *text = xasprintf("Exporting: %.1f MiB", (double) stream->size / MIB);
    stream->shown_at = clock_monotonic();
    output_transient(text);
}

static int on_output(int fd, const char *data, size_t size, void *userdata) {
    Stream *stream = userdata;

    if (fd == STDERR_FILENO) {
        stream_take_errors(stream, data, size);
        return 0;
    }

    stream->write_result = stream_write(stream, data, size);
    stream_show_progress(stream);
    return stream->write_result;
}

static int on_stalled(void *userdata, Error *error) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    Stream *stream = userdata;

    /* A reader that has gone would otherwise be noticed only after the whole restore. */
    if (poll(&output, 1, 0) > 0 && (output.revents & POLLERR))
        return stream->write_result = -EPIPE;
    if (stream->size == 0 && clock_monotonic() >= stream->request->deadline)
        return error_set(error, -ETIME, "the data was not restored within --timeout");
    return 0;
}

static char **command_new(const DumpRequest *request) {
    char **argv = NULL;

    STRV_FOREACH (word, STRV(BACKUP_COMMAND(AGENT_INSTALL_DIR), "dump", "--json"))
        strv_append(&argv, *word);
    strv_take(&argv, xasprintf("--database=%s", request->database));
    STRV_FOREACH (table, request->tables)
        strv_take(&argv, xasprintf("--table=%s", *table));
    return argv;
}

int dump_stream(Transport *transport, const DumpRequest *request, uint64_t *size, Error *error) {
    _cleanup_(stream_done) Stream stream = {request};
    _cleanup_strv_ char **argv = command_new(request);
    const KubePodExec command = {
        .namespace = transport->namespace,
        .pod = request->pod,
        .container = CONTAINER_BACKUP,
        .argv = (const char *const *) argv,
        .stalled = on_stalled,
        .cancelled = request->cancelled,
        .write = on_output,
        .userdata = &stream,
    };

    int r = kube_pod_exec_run(api_transport_client(transport), &command, error);
    *size += stream.size;
    output_transient(NULL);

    if (stream.write_result < 0)
        return error_set(error, -EIO, "cannot write the dump: %s", strerror(-stream.write_result));
    if (r == -EPERM || r == -ETIME || r == -ECANCELED)
        return r;
    if (r < 0)
        return error_wrap(error, -ECONNABORTED, "cannot read from pod %s", request->pod);
    if (r > 0 && stream.failure)
        return error_set(error, -EIO, "%s", stream.failure);
    if (r > 0)
        return error_set(error, -ECONNABORTED, "the dump in pod %s has ended with status %d", request->pod,
                         r);
    if (!streq(stream.tail.data, EXPORT_DUMP_TRAILER))
        return error_set(error, -ECONNABORTED, "the end of the dump has not arrived from pod %s",
                         request->pod);
    return 0;
}
