/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/http-server.h"

#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/queue.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "lib/net/http-server-identity.h"
#include "lib/net/tcp.h"

#define SIZE_MAX_DEFAULT ((size_t) 1024 * 1024)
#define CONNECTIONS_MAX_DEFAULT 64U
#define IDLE_TIMEOUT_DEFAULT (30 * USEC_PER_SEC)

/* How often http_server_free() runs libmicrohttpd to flush the streams. */
#define LAST_RUNS 16
#define STREAM_BLOCK_SIZE 4096
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"
#define COMMON_NAME_SIZE 257 /* X.509 allows 64 characters, of up to four bytes */

DEFINE_CLEANUP(gnutls_x509_crt_t, gnutls_x509_crt_deinit)
DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

struct HttpServer {
    sd_event *event;
    sd_event_source *io;
    sd_event_source *timer;
    struct MHD_Daemon *daemon;
    bool woken; /* the timer is already set to fire at once */
    bool stopping;

    const HttpRoute *routes;
    void *userdata;
    uint16_t port;
    bool mutual;
    HttpServerIdentity *identity; /* NULL until the first certificates have been replaced */
    size_t body_max;
    size_t queue_max;
    LIST_HEAD(, HttpStream) streams;
};

struct HttpCall {
    HttpServer *server;
    struct MHD_Connection *connection;
    char *peer;
    Buffer body;
    bool too_large;
    bool answered;
};

/* A stream has two holders, its owner and libmicrohttpd's response, and is freed when both have released it.
 * While it has nothing to send, its connection is suspended. */
struct HttpStream {
    LIST_ENTRY(HttpStream) link;
    HttpServer *server;                /* NULL once libmicrohttpd has released the response */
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

static void server_wake(HttpServer *server);

/* Calls. */

const char *http_call_body(const HttpCall *call, size_t *ret_size) {
    if (ret_size)
        *ret_size = call->body.size;
    return strempty(call->body.data);
}

const char *http_call_peer(const HttpCall *call) {
    return call->peer;
}

const char *http_call_header(const HttpCall *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

const char *http_call_argument(const HttpCall *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name);
}

void http_call_suspend(HttpCall *call) {
    call->answered = true;
    MHD_suspend_connection(call->connection);
}

void http_call_resume(HttpCall *call) {
    call->answered = false;
    MHD_resume_connection(call->connection);
    server_wake(call->server);
}

/* Takes ownership of the response. */
static void call_respond(HttpCall *call, unsigned status, const char *content_type,
                         struct MHD_Response *response) {
    alloc_check(response);
    if (content_type)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    if (MHD_queue_response(call->connection, status, response) == MHD_YES)
        call->answered = true;
    MHD_destroy_response(response);
}

void http_call_reply_bytes(HttpCall *call, unsigned status, const char *content_type, const void *body,
                           size_t size) {
    call_respond(call, status, content_type,
                 MHD_create_response_from_buffer(size, (void *) body, MHD_RESPMEM_MUST_COPY));
}

void http_call_reply(HttpCall *call, unsigned status, const char *content_type, const char *body) {
    http_call_reply_bytes(call, status, content_type, strempty(body), strlen(strempty(body)));
}

static void call_refuse(HttpCall *call, unsigned status) {
    _cleanup_free_ char *text = xasprintf("%s\n", MHD_get_reason_phrase_for(status));

    http_call_reply(call, status, "text/plain", text);
}

static gnutls_session_t connection_session(struct MHD_Connection *connection) {
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);

    return info ? info->tls_session : NULL;
}

/* Called when a connection opens and when it closes. The context holds the identity that it uses. */
static void on_connection(void *userdata, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode code) {
    static gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                            (unsigned char *) GNUTLS_KP_TLS_WWW_CLIENT};
    const HttpServer *server = userdata;

    if (code != MHD_CONNECTION_NOTIFY_STARTED) {
        http_server_identity_unref(*context);
        return;
    }

    gnutls_session_t session = connection_session(connection);
    *context = http_server_identity_attach(server->identity, session);

    /* By itself, libmicrohttpd only asks the client for a certificate, and does not verify it. */
    if (server->mutual && session) {
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
        gnutls_session_set_verify_cert2(session, &purpose, 1, 0);
    }
}

/* Returns the client's common name, or NULL unless the handshake has verified its certificate. */
static char *connection_peer(struct MHD_Connection *connection) {
    _cleanup_(gnutls_x509_crt_deinitp) gnutls_x509_crt_t certificate = NULL;
    gnutls_session_t session = connection_session(connection);
    char name[COMMON_NAME_SIZE];
    size_t size = sizeof(name);
    unsigned count = 0;

    if (!session || gnutls_session_get_verify_cert_status(session) != 0)
        return NULL;

    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);
    if (!chain || count == 0 || gnutls_x509_crt_init(&certificate) < 0 ||
        gnutls_x509_crt_import(certificate, chain, GNUTLS_X509_FMT_DER) < 0 ||
        gnutls_x509_crt_get_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, 0, name, &size) < 0)
        return NULL;
    return strlen(name) == size ? xstrdup(name) : NULL;
}

/* Refuses an unauthenticated client or an oversized request before the body is read. */
static void call_begin(HttpCall *call) {
    const char *length = http_call_header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t size = 0;

    if (call->server->mutual)
        call->peer = connection_peer(call->connection);

    if (call->server->mutual && !call->peer)
        call_refuse(call, MHD_HTTP_FORBIDDEN);
    else if (text_to_u64(length, &size) >= 0 && size > call->server->body_max)
        call_refuse(call, 413); /* the constant's name differs between versions of libmicrohttpd */
}

static void call_route(HttpCall *call, const char *method, const char *path) {
    unsigned status = MHD_HTTP_NOT_FOUND;

    for (const HttpRoute *route = call->server->routes; route->path; route++) {
        if (!streq(route->path, path))
            continue;

        status = MHD_HTTP_METHOD_NOT_ALLOWED;
        if (streq(route->method, method)) {
            route->handler(call, call->server->userdata);
            status = MHD_HTTP_INTERNAL_SERVER_ERROR;
            break;
        }
    }

    if (!call->answered)
        call_refuse(call, status);
}

/* libmicrohttpd calls this once for the headers, once for each piece of the body, and once at the body's
 * end. */
static enum MHD_Result on_request(void *userdata, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **context) {
    HttpServer *server = userdata;
    HttpCall *call = *context;

    if (server->stopping)
        return MHD_NO;

    if (!call) {
        *context = call = new0(HttpCall, 1);
        *call = (HttpCall){.server = server, .connection = connection};
        call_begin(call);
    } else if (server->mutual && !call->peer)
        return MHD_NO;
    else if (*size > 0) {
        call->too_large |= call->body.size + *size > server->body_max;
        if (!call->too_large)
            buffer_append(&call->body, data, *size);
        *size = 0;
    } else if (call->too_large)
        call_refuse(call, 413);
    else
        call_route(call, method, path);
    return MHD_YES;
}

static void on_completed(void *userdata, struct MHD_Connection *connection, void **context,
                         enum MHD_RequestTerminationCode code) {
    HttpCall *call = TAKE_PTR(*context);

    if (!call)
        return;
    buffer_done(&call->body);
    free(call->peer);
    free(call);
}

/* Streams. */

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
    server_wake(stream->server);
}

static int stream_fd(const HttpStream *stream) {
    return MHD_get_connection_info(stream->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void stream_abort(HttpStream *stream) {
    stream->broken = true;
    buffer_done(&stream->queue);

    /* libmicrohttpd may be waiting forever for the socket to become writable. */
    shutdown(stream_fd(stream), SHUT_RDWR);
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

/* libmicrohttpd does not watch a suspended connection, so we watch for the client hanging up. */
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

    call_respond(
        call, MHD_HTTP_OK, content_type,
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_SIZE, on_read, stream, on_release));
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

/* Makes every stream end after its queued lines. This also resumes their connections, since libmicrohttpd
 * must not be stopped with a connection suspended. */
static void server_end_streams(HttpServer *server) {
    HttpStream *stream;

    LIST_FOREACH (stream, &server->streams, link) {
        stream->ending = true;
        stream_resume(stream);
    }
}

/* The server. */

static int on_timer(sd_event_source *source, uint64_t now, void *userdata);

static void server_run(HttpServer *server) {
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;
    unsigned before =
        MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;

    server->woken = false;
    MHD_run(server->daemon);

    /* At its connection limit libmicrohttpd stops accepting, and it starts again only in the run after the
     * one in which a connection closed. */
    if (MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections < before)
        server_wake(server);
    if (server->woken)
        return;

    bool timed = MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES;
    timer_arm(server->event, &server->timer, timed ? milliseconds * USEC_PER_MSEC : USEC_INFINITY, on_timer,
              server);
}

static int on_timer(sd_event_source *source, uint64_t now, void *userdata) {
    server_run(userdata);
    return 0;
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    server_run(userdata);
    return 0;
}

/* Makes libmicrohttpd run soon, which it must after a connection has been resumed. */
static void server_wake(HttpServer *server) {
    if (!server->woken)
        timer_arm(server->event, &server->timer, 0, on_timer, server);
    server->woken = true;
}

static void set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof(value));
}

static int listen_on(const char *address, uint16_t port) {
    static const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                          .ai_socktype = SOCK_STREAM};
    _cleanup_(freeaddrinfop) struct addrinfo *info = NULL;
    _cleanup_free_ char *service = xasprintf("%u", port);

    if (getaddrinfo(address, service, &hints, &info) != 0)
        return -EINVAL;

    _cleanup_close_ int fd = socket(info->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return errno_negative();

    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (info->ai_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(fd, info->ai_addr, info->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return errno_negative();
    return TAKE_FD(fd);
}

static int server_listen(HttpServer *server, const HttpServerOptions *options, int idle_seconds) {
    struct sockaddr_in6 bound = {}; /* the port is at the same place in both families */
    socklen_t size = sizeof(bound);

    _cleanup_close_ int fd = listen_on(options->address ? options->address : "::", options->port);
    if (!options->address && (fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL))
        fd = listen_on("0.0.0.0", options->port);
    if (fd < 0)
        return fd;

    if (getsockname(fd, (struct sockaddr *) &bound, &size) < 0)
        return errno_negative();
    server->port = ntohs(bound.sin6_port);

    /* Accepted connections inherit this. It ends a stream whose client has vanished without closing it. */
    tcp_set_dead_peer_timeout(fd, options->unacknowledged_timeout ?: (usec_t) idle_seconds * USEC_PER_SEC);
    return TAKE_FD(fd);
}

static int server_start(HttpServer *server, const HttpServerOptions *options, Error *error) {
    usec_t idle = options->idle_timeout ? MIN(options->idle_timeout, USEC_PER_HOUR) : IDLE_TIMEOUT_DEFAULT;
    int idle_seconds = (int) ((idle + USEC_PER_SEC - 1) / USEC_PER_SEC);
    unsigned connections = options->connections_max ? options->connections_max : CONNECTIONS_MAX_DEFAULT;

    int fd = server_listen(server, options, idle_seconds);
    if (fd < 0)
        return error_wrap(error, fd, "cannot listen on port %u", options->port);

    /* MHD_OPTION_END cuts the list short if there is no certificate, or no CA for clients. */
    struct MHD_OptionItem tls[] = {
        {options->certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *) options->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *) options->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *) TLS_PRIORITIES},
        {options->client_ca ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0, (void *) options->client_ca},
        {MHD_OPTION_END},
    };
    struct MHD_OptionItem general[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd},
        {MHD_OPTION_CONNECTION_LIMIT, connections},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, options->one_caller ? 0 : connections - connections / 4},
        {MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t) on_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t) on_completed, server},
        {MHD_OPTION_END},
    };

    /* libmicrohttpd owns the socket from here on, even if it fails to start. */
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (options->certificate ? MHD_USE_TLS : 0), 0, NULL, NULL,
        on_request, server, MHD_OPTION_ARRAY, general, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    if (!server->daemon)
        return error_set(error, -EIO, "libmicrohttpd cannot serve port %u", server->port);

    int epoll_fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int r = sd_event_add_io(server->event, &server->io, epoll_fd, EPOLLIN, on_io, server);
    if (r < 0)
        return error_wrap(error, r, "cannot use the event loop");

    server_wake(server);
    return 0;
}

/* Checks the certificates first, because libmicrohttpd would fail without saying what is wrong with them. */
static int check_tls(const HttpServerOptions *options, Error *error) {
    if (!options->certificate != !options->key || (options->client_ca && !options->certificate))
        return error_set(error, -EINVAL, "TLS needs both a certificate and its key");

    if (!options->certificate)
        return 0;

    int r = certificate_check(options->certificate, options->key, NULL, error);
    if (r < 0)
        return r;
    if (!options->client_ca)
        return 0;

    r = certificate_check(options->client_ca, NULL, NULL, error);
    if (r < 0)
        return error_wrap(error, r, "the clients' CA");
    return 0;
}

int http_server_new(sd_event *event, const HttpServerOptions *options, HttpServer **ret, Error *error) {
    int r = check_tls(options, error);
    if (r < 0)
        return r;

    _cleanup_(http_server_freep) HttpServer *server = new0(HttpServer, 1);
    *server = (HttpServer){
        .event = sd_event_ref(event),
        .routes = options->routes,
        .userdata = options->userdata,
        .mutual = options->client_ca,
        .body_max = options->body_max ? options->body_max : SIZE_MAX_DEFAULT,
        .queue_max = options->queue_max ? options->queue_max : SIZE_MAX_DEFAULT,
    };

    r = server_start(server, options, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(server);
    return 0;
}

void http_server_free(HttpServer *server) {
    if (!server)
        return;

    sd_event_source_disable_unref(server->io);
    if (server->daemon) {
        /* Send what the streams have queued, as far as that goes without waiting. */
        server->stopping = true;
        server_end_streams(server);
        for (int i = 0; i < LAST_RUNS && !LIST_EMPTY(&server->streams); i++)
            MHD_run(server->daemon);
        MHD_stop_daemon(server->daemon);
    }
    sd_event_source_disable_unref(server->timer);
    http_server_identity_unref(server->identity);
    sd_event_unref(server->event);
    free(server);
}

uint16_t http_server_port(const HttpServer *server) {
    return server->port;
}

int http_server_set_identity(HttpServer *server, const char *certificate, const char *key,
                             const char *client_ca, Error *error) {
    HttpServerIdentity *identity = NULL;

    assert(server->mutual == !!client_ca);

    int r = http_server_identity_new(certificate, key, client_ca, &identity, error);
    if (r < 0)
        return r;

    http_server_identity_unref(server->identity);
    server->identity = identity;
    return 0;
}
