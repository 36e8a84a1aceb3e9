/* SPDX-License-Identifier: Apache-2.0 */
/* Three rules shape this file.
 *
 * - The owner's callbacks never run while libcurl is on the stack, because they may free the request.
 *   libcurl's callbacks only fill a buffer and enable a deferred event source, which then calls the owner.
 * - Removing a transfer from libcurl during its name lookup blocks until the resolver gives up. A request
 *   that is freed or times out at that point therefore stays in its pool until the lookup has ended.
 * - The timeouts are our own. Those of libcurl block in the same way during a lookup, and its low-speed
 *   limit would kill a quiet watch.
 *
 * Never set CURLOPT_VERBOSE, which prints the Authorization header with its bearer token. */

#include "lib/net/http-client.h"

#include <sys/mman.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/net/handshake-limiter.h"
#include "lib/net/http-client-identity.h"
#include "lib/net/tcp.h"

#define HAVE_CA_BLOB CURL_AT_LEAST_VERSION(7, 77, 0)

#define POOL_IDLE_TIMEOUT (3 * USEC_PER_SEC)

#define CONNECT_TIMEOUT_DEFAULT (10 * USEC_PER_SEC)
#define SIZE_MAX_DEFAULT ((size_t) 1024 * 1024)
#define QUIET_STREAM_TIMER_ACCURACY (250 * USEC_PER_MSEC)
#define UPLOAD_BUFFER_SIZE 16384L
#define STREAM_BUFFER_SIZE 1024L

#define DEAD_PEER_TIMEOUT_DEFAULT (35 * USEC_PER_SEC)

/* A libcurl multi handle, which runs transfers and keeps their idle connections, driven by the event loop. */
typedef struct HttpPool {
    unsigned references;
    sd_event *event;
    sd_event_source *timer;
    CURLM *multi;
} HttpPool;

struct HttpClient {
    unsigned references;
    sd_event *event;
    HttpPool *pool; /* made on demand */
    sd_event_source *idle_timer;
    bool one_of_many;
    HttpClientIdentity *identity; /* made on demand, and only with the `one_of_many` option */

    char *ca;
    int ca_fd; /* the CA in a memfd, for an old libcurl that only takes a path */
    char *certificate;
    char *key;
    char *proxy;
    bool insecure;
};

/* The lists that libcurl refers to without copying them. They must outlive the transfer. */
typedef struct HttpMessage {
    struct curl_slist *headers;
    struct curl_slist *connect_to;
} HttpMessage;

struct HttpRequest {
    HttpClient *client;
    HttpPool *pool; /* NULL until the request has begun */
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
    usec_t connect_timeout, timeout, silence_timeout, dead_peer_timeout;
    usec_t started, last_heard;
    bool overdue;
    bool own_connection;
    bool holds_upload_buffer;
    size_t upload_size;

    Buffer body;
    size_t size_max;
    size_t piece_size; /* bytes so far of the body, or of a stream's current line */
    int result;
    Error error;

    bool resolving;   /* removing the transfer now would wait for the resolver's thread */
    bool finished;    /* the outcome is known */
    bool reported;    /* on_done has been called */
    bool dispatching; /* one of the owner's callbacks is running */
    bool abandoned;   /* the owner has freed the request, but it cannot be destroyed yet */
};

static void request_transfer_done(HttpRequest *request, CURLcode code);

/* Connection pools. */

static _Thread_local HttpPool *shared_pool; /* see pool_shared(); holds no reference */

static void pool_run(HttpPool *pool, curl_socket_t fd, int events) {
    const CURLMsg *message;
    int count;

    curl_multi_socket_action(pool->multi, fd, events, &count);

    while ((message = curl_multi_info_read(pool->multi, &count))) {
        char *request = NULL;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
        if (message->msg == CURLMSG_DONE)
            request_transfer_done((HttpRequest *) request, message->data.result);
    }
}

static int on_pool_io(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    pool_run(userdata, fd,
             (events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                 (events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
    return 0;
}

static int on_pool_timer(sd_event_source *source, uint64_t now, void *userdata) {
    pool_run(userdata, CURL_SOCKET_TIMEOUT, 0);
    return 0;
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *userdata, void *socket_data) {
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0);
    sd_event_source *source = socket_data;
    HttpPool *pool = userdata;

    /* Returning an error would abort every transfer in the pool. If a socket cannot be watched, only its own
     * transfer is affected, and times out. */
    if (what == CURL_POLL_REMOVE)
        sd_event_source_disable_unref(source);
    else if (source)
        sd_event_source_set_io_events(source, events);
    else if (sd_event_add_io(pool->event, &source, fd, events, on_pool_io, pool) >= 0)
        curl_multi_assign(pool->multi, fd, source);
    return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *userdata) {
    HttpPool *pool = userdata;

    timer_arm(pool->event, &pool->timer,
              milliseconds < 0 ? USEC_INFINITY : (usec_t) milliseconds * USEC_PER_MSEC, on_pool_timer, pool);
    return 0;
}

static HttpPool *pool_new(sd_event *event) {
    HttpPool *pool = new0(HttpPool, 1);

    *pool =
        (HttpPool){.references = 1, .event = sd_event_ref(event), .multi = alloc_check(curl_multi_init())};
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    return pool;
}

static HttpPool *pool_ref(HttpPool *pool) {
    pool->references++;
    return pool;
}

/* Returns a reference to the pool that all clients on this loop share, for transfers that neither reuse a
 * connection nor leave one behind. Sharing saves memory, since a pool costs as much as a connection. */
static HttpPool *pool_shared(sd_event *event) {
    if (shared_pool && shared_pool->event == event)
        return pool_ref(shared_pool);

    shared_pool = pool_new(event);
    return shared_pool;
}

static void pool_unref(HttpPool *pool) {
    if (!pool || --pool->references > 0)
        return;

    if (pool == shared_pool)
        shared_pool = NULL;
    curl_multi_cleanup(pool->multi);
    sd_event_source_disable_unref(pool->timer);
    sd_event_unref(pool->event);
    free(pool);
}

static bool pool_has_one_owner(const HttpPool *pool) {
    return pool->references == 1;
}

static int pool_add(HttpPool *pool, CURL *easy) {
    return curl_multi_add_handle(pool->multi, easy) == CURLM_OK ? 0 : -EIO;
}

static void pool_remove(HttpPool *pool, CURL *easy) {
    if (pool)
        curl_multi_remove_handle(pool->multi, easy);
}

/* Clients. */

static int client_store_ca(HttpClient *client) {
    if (HAVE_CA_BLOB || !client->ca)
        return 0;

    client->ca_fd = memfd_create("ca", MFD_CLOEXEC);
    if (client->ca_fd < 0)
        return errno_negative();
    return fd_write_all(client->ca_fd, client->ca, strlen(client->ca));
}

int http_client_new(sd_event *event, const HttpClientOptions *options, HttpClient **ret, Error *error) {
    static bool initialized;

    if (!options->certificate != !options->key)
        return error_set(error, -EINVAL, "a client certificate and its key must come together");
    if (!initialized && curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(error, -EIO, "cannot initialise libcurl");
    initialized = true;

    _cleanup_(http_client_unrefp) HttpClient *client = new0(HttpClient, 1);
    *client = (HttpClient){
        .references = 1,
        .event = sd_event_ref(event),
        .one_of_many = options->one_of_many,
        .ca = xstrdup(options->ca),
        .ca_fd = -1,
        .certificate = xstrdup(options->certificate),
        .key = xstrdup(options->key),
        .proxy = xstrdup(options->proxy),
        .insecure = options->insecure,
    };

    int r = client_store_ca(client);
    if (r < 0)
        return error_wrap(error, r, "cannot store the CA certificate");

    *ret = TAKE_PTR(client);
    return 0;
}

HttpClient *http_client_ref(HttpClient *client) {
    client->references++;
    return client;
}

void http_client_unref(HttpClient *client) {
    if (!client || --client->references > 0)
        return;

    pool_unref(client->pool);
    http_client_identity_free(client->identity);
    sd_event_source_disable_unref(client->idle_timer);
    sd_event_unref(client->event);
    closep(&client->ca_fd);
    free(client->ca);
    free(client->certificate);
    free(client->key);
    free(client->proxy);
    free(client);
}

static bool set_blob(CURL *easy, CURLoption option, char *pem) {
    struct curl_blob blob = {.data = pem, .len = strlen(pem), .flags = CURL_BLOB_NOCOPY};

    return curl_easy_setopt(easy, option, &blob) == CURLE_OK;
}

static bool set_ca(const HttpClient *client, CURL *easy) {
    /* Without this, the system's CAs would be trusted too. */
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);

#if HAVE_CA_BLOB
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    return set_blob(easy, CURLOPT_CAINFO_BLOB, client->ca);
#else
    _cleanup_free_ char *path = xasprintf("/proc/self/fd/%d", client->ca_fd);
    return curl_easy_setopt(easy, CURLOPT_CAINFO, path) == CURLE_OK;
#endif
}

static int set_identity(HttpClient *client, CURL *easy) {
    if (client->one_of_many && !client->identity)
        client->identity = http_client_identity_new(client->ca, client->certificate, client->key);

    int r = http_client_identity_apply(client->identity, easy);
    if (r < 0 || client->identity)
        return r;

    if (client->ca && !set_ca(client, easy))
        return -EOPNOTSUPP;
    if (client->certificate && !(set_blob(easy, CURLOPT_SSLCERT_BLOB, client->certificate) &&
                                 set_blob(easy, CURLOPT_SSLKEY_BLOB, client->key)))
        return -EOPNOTSUPP;
    return 0;
}

int http_client_configure(HttpClient *client, CURL *easy) {
    int r = set_identity(client, easy);
    if (r < 0)
        return r;

    /* Otherwise libcurl ignores SIGPIPE around each read, at the cost of three system calls. */
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, (long) client->one_of_many);

    /* Without a pass phrase, OpenSSL would prompt on the terminal for an encrypted key. */
    curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long) CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, client->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, client->insecure ? 0L : 2L);

    /* Empty strings keep libcurl from reading the environment. */
    curl_easy_setopt(easy, CURLOPT_PROXY, strempty(client->proxy));
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    return 0;
}

static int on_pool_idle(sd_event_source *source, uint64_t now, void *userdata) {
    HttpClient *client = userdata;

    if (client->pool && pool_has_one_owner(client->pool))
        pool_unref(TAKE_PTR(client->pool));
    return 0;
}

/* Returns a reference to the pool in which the transfer is to run. libcurl cannot tell which
 * HttpClientIdentity a connection or a TLS session was made with, so a transfer in the shared pool must
 * neither reuse nor leave behind either of them. */
static HttpPool *client_acquire_pool(HttpClient *client, CURL *easy, bool own_connection) {
    if (own_connection) {
        curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
        curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
        curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
        return pool_shared(client->event);
    }

    if (!client->pool)
        client->pool = pool_new(client->event);
    return pool_ref(client->pool);
}

static void client_release_pool(HttpClient *client, HttpPool *pool) {
    if (client->one_of_many && pool && pool == client->pool)
        timer_arm(client->event, &client->idle_timer, POOL_IDLE_TIMEOUT, on_pool_idle, client);
    pool_unref(pool);
}

/* What a request sends. */

static void message_done(HttpMessage *message) {
    curl_slist_free_all(TAKE_PTR(message->headers));
    curl_slist_free_all(TAKE_PTR(message->connect_to));
}

static int message_add_headers(HttpMessage *message, const char *const *headers, Error *error) {
    STRV_FOREACH (header, headers) {
        if (strpbrk(*header, "\r\n"))
            return error_set(error, -EINVAL, "the header %.*s holds a line break",
                             (int) strcspn(*header, ":\r\n"), *header);

        message->headers = alloc_check(curl_slist_append(message->headers, *header));
    }
    return 0;
}

static int message_set(HttpMessage *message, CURL *easy, const HttpRequestOptions *options, Error *error) {
    _cleanup_free_ char *type = xasprintf("Content-Type: %s", strempty(options->content_type));

    if (!text_skip_prefix(options->url, "http://") && !text_skip_prefix(options->url, "https://"))
        return error_set(error, -EINVAL, "not an http:// or https:// URL");

    /* A header without a value removes libcurl's own. */
    int r = message_add_headers(message, STRV("Expect:", type), error);
    if (r < 0)
        return r;
    r = message_add_headers(message, options->headers, error);
    if (r < 0)
        return r;

    if (options->connect_to) {
        _cleanup_free_ char *rule = xasprintf("::%s", options->connect_to);

        message->connect_to = alloc_check(curl_slist_append(NULL, rule));
        curl_easy_setopt(easy, CURLOPT_CONNECT_TO, message->connect_to);
    }

    curl_easy_setopt(easy, CURLOPT_URL, options->url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, message->headers);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, options->method);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long) streq(options->method, "HEAD"));
    if (options->body)
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, options->body);
    return 0;
}

/* Requests. */

/* Schedules on_dispatch(), the only place that calls the owner. */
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

/* libcurl has ended the transfer. If the request had already timed out or been freed during its name lookup,
 * on_dispatch() can now clean up. */
static void request_transfer_done(HttpRequest *request, CURLcode code) {
    const char *message = request->curl_message[0] ? request->curl_message : curl_easy_strerror(code);

    request->resolving = false;
    if (request->finished)
        request_wake(request);
    else if (code == CURLE_OK)
        request_finish(request, 0);
    else
        request_finish(request, error_set(&request->error, result_from_curl(code), "%s", message));
}

/* libcurl is about to look up a name. Returning non-zero aborts the transfer. */
static int on_lookup(void *resolver, void *reserved, void *userdata) {
    HttpRequest *request = userdata;

    request->resolving = !request->finished;
    return request->finished;
}

/* libcurl wants a socket, so the name lookup is over. */
static curl_socket_t on_socket(void *userdata, curlsocktype purpose, struct curl_sockaddr *address) {
    HttpRequest *request = userdata;

    request->resolving = false;
    if (request->finished)
        return CURL_SOCKET_BAD;

    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd >= 0)
        tcp_set_dead_peer_timeout(fd, request->dead_peer_timeout);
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

/* Whether the whole request body has been sent. A server may begin its response before it has read the
 * body. */
static bool request_is_sent(const HttpRequest *request) {
    curl_off_t sent = 0;

    curl_easy_getinfo(request->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
    return (size_t) sent == request->upload_size;
}

static void request_deliver_lines(HttpRequest *request) {
    HttpOpen on_open = TAKE_PTR(request->on_open);
    size_t done = 0;

    /* libcurl allocates a 16 KiB upload buffer even for a plain GET, and keeps it for the life of the stream.
     * Setting the buffer's size again makes libcurl free it. */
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
        pool_remove(request->pool, request->easy);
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

/* A span of 0 means no deadline. */
static usec_t deadline(usec_t start, usec_t span) {
    return span == 0 || span > USEC_INFINITY - start ? USEC_INFINITY : start + span;
}

/* Fails the request because the deadline at `expired` has passed. */
static void request_time_out(HttpRequest *request, bool connected, usec_t expired, usec_t now) {
    bool total = now >= deadline(request->started, request->timeout);
    double seconds = (double) (expired - (total ? request->started : request->last_heard)) / USEC_PER_SEC;
    const char *what;

    if (request->resolving)
        what = "no answer from the name server";
    else if (!connected)
        what = "no connection";
    else if (total)
        what = "no complete response";
    else
        what = "no data from the server";

    request_finish(request, error_set(&request->error, connected ? -ETIMEDOUT : -EHOSTUNREACH,
                                      "%s within %.1f s", what, seconds));
}

/* One timer serves all of a request's timeouts, and the limit on how long it holds a handshake slot. */
static int on_request_timer(sd_event_source *source, uint64_t due, void *userdata) {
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

    /* A request fails only when it is found overdue twice in a row. If it was this process that stalled, the
     * response may be waiting in the socket, and the millisecond in between lets the loop read it. */
    bool was_overdue = request->overdue;
    request->overdue = now >= next;
    if (request->overdue && was_overdue) {
        request_time_out(request, connected != 0, next, now);
        return 0;
    }

    if (now >= request->started + HANDSHAKE_SLOT_HOLD_MAX)
        handshake_slot_release(&request->slot);
    else if (handshake_slot_is_held(&request->slot))
        next = MIN(next, request->started + HANDSHAKE_SLOT_HOLD_MAX);

    /* With a coarse accuracy, sd-event serves the timers of thousands of quiet streams in a few wake-ups. */
    bool coarse = request->own_connection && connected && !request->overdue;
    sd_event_source_set_time_accuracy(source, coarse ? QUIET_STREAM_TIMER_ACCURACY : USEC_PER_MSEC);
    return timer_arm(sd_event_source_get_event(source), &request->timer,
                     request->overdue ? USEC_PER_MSEC : next - now, on_request_timer, request);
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

static int request_start_transfer(HttpRequest *request) {
    int r = timer_arm(request->client->event, &request->timer, 0, on_request_timer, request);
    if (r < 0)
        return r;
    r = http_client_configure(request->client, request->easy);
    if (r < 0)
        return r;
    return pool_add(request->pool, request->easy);
}

/* Runs once the request has a handshake slot, if it needs one. Its timeouts count from here. */
static void request_begin(void *userdata) {
    HttpRequest *request = userdata;

    request->started = request->last_heard = clock_monotonic();
    request->pool = client_acquire_pool(request->client, request->easy, request->own_connection);

    int r = request_start_transfer(request);
    if (r < 0)
        request_finish(request, error_wrap(&request->error, r, "cannot start the request"));
}

static int request_start(HttpRequest *request, const HttpRequestOptions *options) {
    sd_event *event = request->client->event;

    int r = sd_event_add_defer(event, &request->dispatcher, on_dispatch, request);
    if (r < 0)
        return error_wrap(&request->error, r, "cannot use the event loop");

    r = message_set(&request->message, request->easy, options, &request->error);
    if (r < 0)
        return r;
    request_set_transport(request);

    if (request->client->one_of_many)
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
        .dead_peer_timeout = options->dead_peer_timeout ?: DEAD_PEER_TIMEOUT_DEFAULT,
        .upload_size = strlen(strempty(options->body)),
        .holds_upload_buffer = options->own_connection,
        .own_connection = options->own_connection,
        .slot = {request_begin, request, options->urgent},
        .size_max = options->size_max ? options->size_max : SIZE_MAX_DEFAULT,
    };

    int r = request_start(request, options);
    if (r < 0)
        request_finish(request, r);
    return request;
}

bool http_request_is_queued(const HttpRequest *request) {
    return request && handshake_slot_is_queued(&request->slot);
}

void http_request_free(HttpRequest *request) {
    if (!request)
        return;

    request->abandoned = request->finished = true;
    handshake_slot_release(&request->slot);

    /* In either case on_dispatch() calls this function again, once the request can be destroyed. */
    if (request->dispatching || request->resolving)
        return;

    pool_remove(request->pool, request->easy);
    curl_easy_cleanup(request->easy);
    client_release_pool(request->client, request->pool);
    message_done(&request->message);
    sd_event_source_disable_unref(request->dispatcher);
    sd_event_source_disable_unref(request->timer);
    buffer_done(&request->body);
    error_done(&request->error);
    http_client_unref(request->client);
    free(request);
}
