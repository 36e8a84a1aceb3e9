/* SPDX-License-Identifier: Apache-2.0 */
/* libcurl's callbacks only fill a buffer. The owner hears of it from a deferred source, where it may do
 * anything. The time-outs are ours too, because libcurl's block while a name is being looked up. */

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/net/handshake-limiter.h"
#include "lib/net/http-client-private.h"
#include "lib/net/http-message.h"
#include "lib/net/tcp.h"

#define CONNECT_TIMEOUT_DEFAULT (10 * USEC_PER_SEC)
#define SIZE_MAX_DEFAULT ((size_t) 1024 * 1024)
#define QUIET_STREAM_TIMER_ACCURACY (250 * USEC_PER_MSEC)
#define UPLOAD_BUFFER_SIZE 16384L
#define STREAM_BUFFER_SIZE 1024L

#define DEAD_PEER_TIMEOUT_DEFAULT (35 * USEC_PER_SEC)

struct HttpRequest {
    HttpClient *client;
    HttpPool *pool; /* NULL until it is its turn */
    HandshakeSlot slot;
    CURL *easy;
    HttpMessage message;
    char curl_message[CURL_ERROR_SIZE];

    HttpOpen on_open; /* NULL once it has been called */
    HttpLine on_line;
    HttpDone on_done;
    void *userdata;
    sd_event_source *dispatcher;

    sd_event_source *timer;
    usec_t connect_timeout, timeout, silence_timeout, vanish_timeout;
    usec_t started, last_heard;
    bool overdue;
    bool solitary;
    bool holds_upload_buffer;
    size_t upload_size;

    Buffer body;
    size_t size_max;
    size_t piece_size; /* of the body, or of its unfinished line */
    int result;
    Error error;

    bool resolving;   /* removing the transfer now would wait for the resolver's thread */
    bool finished;    /* the outcome is known */
    bool reported;    /* and on_done has been told */
    bool dispatching; /* the owner's code is on the stack */
    bool abandoned;   /* the owner has freed it, and it goes as soon as it can */
};

static void request_wake(HttpRequest *request) {
    sd_event_source_set_enabled(request->dispatcher, SD_EVENT_ONESHOT);
}

static void request_finish(HttpRequest *request, int result) {
    request->finished = true;
    request->result = result;
    handshake_slot_release(&request->slot);
    request_wake(request);
}

static int request_status(const HttpRequest *request) {
    long status = 0;

    curl_easy_getinfo(request->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int) status;
}

static bool request_streams(const HttpRequest *request) {
    return request->on_line && request_status(request) / 100 == 2;
}

static int result_from_curl(CURLcode code) {
    switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_PROXY:
        return -EHOSTUNREACH;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
        return -EKEYREJECTED;
    case CURLE_OPERATION_TIMEDOUT:
        return -ETIMEDOUT;
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
        return -ECONNRESET;
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return -EINVAL;
    default:
        return -EIO;
    }
}

void http_request_finished(HttpRequest *request, CURLcode code) {
    const char *message = request->curl_message[0] ? request->curl_message : curl_easy_strerror(code);

    request->resolving = false;
    if (request->finished)
        request_wake(request);
    else if (code == CURLE_OK)
        request_finish(request, 0);
    else
        request_finish(request, error_set(&request->error, result_from_curl(code), "%s", message));
}

static int on_lookup(void *resolver, void *reserved, void *userdata) {
    HttpRequest *request = userdata;

    request->resolving = !request->finished;
    return request->finished;
}

static curl_socket_t on_socket(void *userdata, curlsocktype purpose, struct curl_sockaddr *address) {
    HttpRequest *request = userdata;

    request->resolving = false;
    if (request->finished)
        return CURL_SOCKET_BAD;

    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd >= 0)
        tcp_set_dead_peer_timeout(fd, request->vanish_timeout);
    return fd;
}

static size_t on_header(const char *data, size_t one, size_t size, void *userdata) {
    HttpRequest *request = userdata;

    request->last_heard = clock_monotonic();
    handshake_slot_release(&request->slot);
    request_wake(request);
    return size;
}

static size_t on_data(const char *data, size_t one, size_t size, void *userdata) {
    HttpRequest *request = userdata;
    bool streams = request_streams(request);

    if (request->finished)
        return 0;
    request->last_heard = clock_monotonic();

    for (const char *p = data, *end = data + size; p < end;) {
        const char *newline = streams ? memchr(p, '\n', (size_t) (end - p)) : NULL;
        const char *next = newline ? newline + 1 : end;

        request->piece_size += (size_t) ((newline ? newline : end) - p);
        if (request->piece_size > request->size_max) {
            request_finish(request, error_set(&request->error, -EMSGSIZE, "%s is longer than %zu bytes",
                                              streams ? "a line" : "the response", request->size_max));
            return 0;
        }

        buffer_append(&request->body, p, (size_t) (next - p));
        if (newline) {
            request->piece_size = 0;
            request_wake(request);
        }
        p = next;
    }
    return size;
}

/* Once an answer has begun. A peer may answer before it has read the body. */
static bool request_is_sent(const HttpRequest *request) {
    curl_off_t sent = 0;

    curl_easy_getinfo(request->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
    return (size_t) sent == request->upload_size;
}

static void request_deliver_lines(HttpRequest *request) {
    HttpOpen on_open = TAKE_PTR(request->on_open);
    size_t done = 0;

    /* libcurl sends even a bare GET from a buffer of 16 KiB, and keeps that until its size is set again. */
    if (request->holds_upload_buffer && request_is_sent(request)) {
        curl_easy_setopt(request->easy, CURLOPT_UPLOAD_BUFFERSIZE, UPLOAD_BUFFER_SIZE);
        request->holds_upload_buffer = false;
    }

    if (on_open)
        on_open(request, request->userdata);

    while (done < request->body.size && !request->abandoned) {
        char *line = request->body.data + done;
        char *newline = memchr(line, '\n', request->body.size - done);

        if (!newline)
            break;
        *newline = 0;
        done += (size_t) (newline - line) + 1;
        request->on_line(request, line, (size_t) (newline - line), request->userdata);
    }

    /* A stream lives long, and should not keep the memory of its longest line. */
    if (done == request->body.size || request->finished)
        buffer_done(&request->body);
    else
        buffer_consume(&request->body, done);
}

static void request_report(HttpRequest *request) {
    curl_off_t retry_after = 0;

    curl_easy_getinfo(request->easy, CURLINFO_RETRY_AFTER, &retry_after);
    HttpResponse response = {
        .result = request->result,
        .message = request->error.message,
        .status = request_status(request),
        .body = strempty(request->body.data),
        .size = request->body.size,
        .retry_after = retry_after > 0 ? (usec_t) MIN(retry_after, INT32_MAX) * USEC_PER_SEC : 0,
    };

    if (!request->resolving)
        http_pool_remove(request->pool, request->easy);
    request->reported = true;
    if (request->on_done)
        request->on_done(request, &response, request->userdata);
}

static int on_dispatch(sd_event_source *source, void *userdata) {
    HttpRequest *request = userdata;

    request->dispatching = true;
    if (!request->abandoned && request_streams(request))
        request_deliver_lines(request);
    if (!request->abandoned && request->finished && !request->reported)
        request_report(request);
    request->dispatching = false;

    if (request->abandoned)
        http_request_free(request);
    return 0;
}

static usec_t deadline(usec_t start, usec_t span) {
    return span == 0 || span > USEC_INFINITY - start ? USEC_INFINITY : start + span;
}

static int on_timer(sd_event_source *source, uint64_t due, void *userdata) {
    HttpRequest *request = userdata;
    curl_off_t connected = 0;

    if (request->finished)
        return 0;

    curl_easy_getinfo(request->easy, CURLINFO_PRETRANSFER_TIME_T, &connected);
    usec_t now = clock_monotonic();
    usec_t next = MIN(deadline(request->started, request->timeout),
                      deadline(request->last_heard, request->silence_timeout));
    if (!connected)
        next = MIN(next, deadline(request->started, request->connect_timeout));

    /* After this process has stalled, the answer may be waiting in the socket. Let that be read first. */
    bool was_overdue = request->overdue;
    request->overdue = now >= next;
    if (!request->overdue || !was_overdue) {
        /* Thousands of quiet streams then share a few wake-ups. */
        bool relaxed = request->solitary && connected && !request->overdue;

        if (now >= request->started + HANDSHAKE_SLOT_HOLD_MAX)
            handshake_slot_release(&request->slot);
        else if (request->slot.state == HANDSHAKE_SLOT_HELD)
            next = MIN(next, request->started + HANDSHAKE_SLOT_HOLD_MAX);

        sd_event_source_set_time_accuracy(source, relaxed ? QUIET_STREAM_TIMER_ACCURACY : USEC_PER_MSEC);
        return timer_arm(sd_event_source_get_event(source), &request->timer,
                         request->overdue ? USEC_PER_MSEC : next - now, on_timer, request);
    }

    bool total = now >= deadline(request->started, request->timeout);
    double seconds = (double) (next - (total ? request->started : request->last_heard)) / USEC_PER_SEC;
    const char *what = request->resolving ? "no answer from the name server"
                       : !connected       ? "no connection"
                       : total            ? "no complete answer"
                                          : "nothing heard";
    request_finish(request, error_set(&request->error, connected ? -ETIMEDOUT : -EHOSTUNREACH,
                                      "%s within %.1f s", what, seconds));
    return 0;
}

static void request_set_transport(HttpRequest *request) {
    CURL *easy = request->easy;

    /* With HTTP/2, one dead connection would take every request with it. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, UPLOAD_BUFFER_SIZE);
    if (request->on_line)
        curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, STREAM_BUFFER_SIZE);

    curl_easy_setopt(easy, CURLOPT_PRIVATE, request);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, request->curl_message);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, on_lookup);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, request);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, request);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, request);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, request);
}

static void request_begin(void *userdata) {
    HttpRequest *request = userdata;

    request->started = request->last_heard = clock_monotonic();
    request->pool = client_acquire_pool(request->client, request->easy, request->solitary);

    int r = timer_arm(http_client_event(request->client), &request->timer, 0, on_timer, request);
    if (r >= 0)
        r = http_client_configure(request->client, request->easy);
    if (r >= 0)
        r = http_pool_add(request->pool, request->easy);
    if (r < 0)
        request_finish(request, error_wrap(&request->error, r, "cannot start the request"));
}

static int request_start(HttpRequest *request, const HttpRequestOptions *options) {
    sd_event *event = http_client_event(request->client);

    int r = sd_event_add_defer(event, &request->dispatcher, on_dispatch, request);
    if (r < 0)
        return error_wrap(&request->error, r, "cannot use the event loop");

    r = http_message_set(&request->message, request->easy, options, &request->error);
    if (r < 0)
        return r;
    request_set_transport(request);

    if (http_client_is_frugal(request->client))
        handshake_slot_acquire(&request->slot, event);
    else
        request_begin(request);
    return 0;
}

HttpRequest *http_request_new(HttpClient *client, const HttpRequestOptions *options) {
    HttpRequest *request = new0(HttpRequest, 1);

    *request = (HttpRequest){
        .client = http_client_ref(client),
        .easy = alloc_check(curl_easy_init()),
        .on_open = options->on_open,
        .on_line = options->on_line,
        .on_done = options->on_done,
        .userdata = options->userdata,
        .connect_timeout = options->connect_timeout ? options->connect_timeout : CONNECT_TIMEOUT_DEFAULT,
        .timeout = options->timeout,
        .silence_timeout = options->silence_timeout,
        .vanish_timeout = options->vanish_timeout ?: DEAD_PEER_TIMEOUT_DEFAULT,
        .upload_size = strlen(strempty(options->body)),
        .holds_upload_buffer = options->solitary,
        .solitary = options->solitary,
        .slot = {request_begin, request, options->urgent},
        .size_max = options->size_max ? options->size_max : SIZE_MAX_DEFAULT,
    };

    int r = request_start(request, options);
    if (r < 0)
        request_finish(request, r);
    return request;
}

bool http_request_waits(const HttpRequest *request) {
    return request && request->slot.state == HANDSHAKE_SLOT_QUEUED;
}

void http_request_free(HttpRequest *request) {
    if (!request)
        return;

    request->abandoned = request->finished = true;
    handshake_slot_release(&request->slot);
    if (request->dispatching || request->resolving)
        return;

    http_pool_remove(request->pool, request->easy);
    curl_easy_cleanup(request->easy);
    client_release_pool(request->client, request->pool);
    http_message_done(&request->message);
    sd_event_source_disable_unref(request->dispatcher);
    sd_event_source_disable_unref(request->timer);
    buffer_done(&request->body);
    error_done(&request->error);
    http_client_unref(request->client);
    free(request);
}
