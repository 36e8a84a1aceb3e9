/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/server.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#include "cmd/mysqlop-backup/archiver/store-server.h"
#include "cmd/mysqlop-backup/store/archiver-client.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"
#define STREAMS_MAX 4
#define CONNECTIONS_MAX 16
#define TLS_PERIOD_USEC (5 * USEC_PER_SEC)

/* A client of the status stream. */
typedef struct Subscriber {
    HttpStream *stream;
    Json *backups; /* the names that it was last sent; the list is sent again only when it changes */
} Subscriber;

struct ArchiverServer {
    sd_event *event;
    const Config *config;
    ArchiverState *state;
    Store *volume;

    sd_event_source *changes, *heartbeat, *tls_timer;
    TlsSecret tls;
    HttpServer *control, *probes;
    Subscriber subscribers[STREAMS_MAX]; /* the newest first */
};

static void subscriber_done(Subscriber *subscriber) {
    http_stream_free(subscriber->stream);
    json_unref(subscriber->backups);
    *subscriber = (Subscriber){};
}

void archiver_server_free(ArchiverServer *server) {
    if (!server)
        return;
    ARRAY_FOREACH (subscriber, server->subscribers, STREAMS_MAX)
        subscriber_done(subscriber);
    http_server_free(server->control);
    http_server_free(server->probes);
    sd_event_source_disable_unref(server->changes);
    sd_event_source_disable_unref(server->heartbeat);
    sd_event_source_disable_unref(server->tls_timer);
    tls_secret_done(&server->tls);
    free(server);
}

static int on_heartbeat(sd_event_source *source, uint64_t now, void *userdata) {
    ArchiverServer *server = userdata;
    _cleanup_json_ Json *status = archiver_state_status(server->state);
    _cleanup_json_ Json *backups = json_ref(json_get(status, "backups"));

    ARRAY_FOREACH (subscriber, server->subscribers, STREAMS_MAX) {
        if (!subscriber->stream)
            continue;

        json_set(status, "backups", json_equal(subscriber->backups, backups) ? NULL : json_ref(backups));
        json_unref(subscriber->backups);
        subscriber->backups = json_ref(backups);

        _cleanup_free_ char *line = json_format(status);
        http_stream_send(subscriber->stream, line);
    }
    timer_arm(server->event, &server->heartbeat, AGENT_HEARTBEAT_USEC, on_heartbeat, server);
    return 0;
}

static int on_change(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    eventfd_read(fd, &(eventfd_t){0});
    return on_heartbeat(NULL, 0, userdata);
}

static void on_subscriber_gone(HttpStream *stream, void *userdata) {
    ArchiverServer *server = userdata;

    ARRAY_FOREACH (subscriber, server->subscribers, STREAMS_MAX)
        if (subscriber->stream == stream)
            subscriber_done(subscriber);
}

static void get_status(HttpCall *call, void *userdata) {
    ArchiverServer *server = userdata;
    Subscriber *subscribers = server->subscribers;

    /* The new subscriber is put first. If every slot is taken, the oldest subscriber is disconnected. */
    size_t end = 0;
    while (end < STREAMS_MAX - 1 && subscribers[end].stream)
        end++;
    subscriber_done(&subscribers[end]);
    memmove(subscribers + 1, subscribers, end * sizeof(Subscriber));
    subscribers[0] = (Subscriber){http_call_stream(call, "application/x-ndjson", on_subscriber_gone, server)};
    archiver_state_notify(server->state);
}

/* Takes ownership of the JSON value. */
static void reply_json(HttpCall *call, unsigned status, Json *json) {
    _cleanup_free_ char *text = json_format(json);

    json_unref(json);
    http_call_reply(call, status, JSON_TYPE, text);
}

static void get_progress(HttpCall *call, void *userdata) {
    ArchiverServer *server = userdata;

    reply_json(call, 200, archiver_state_status(server->state));
}

static void post_bandwidth(HttpCall *call, void *userdata) {
    const ArchiverServer *server = userdata;

    if (!server->config->throttle) {
        http_call_reply(call, 404, TEXT_TYPE, "This archiver's bandwidth has no cap.\n");
        return;
    }

    _cleanup_free_ char *rate =
        xasprintf("%" PRIu64, throttle_lend(server->config->throttle, clock_monotonic()));
    http_call_reply(call, 200, TEXT_TYPE, rate);
}

static void get_catalog(HttpCall *call, void *userdata) {
    ArchiverServer *server = userdata;

    Json *source = archiver_state_describe_catalog(server->state);
    if (!source) {
        http_call_reply(call, 503, TEXT_TYPE, "The store has not been read yet.\n");
        return;
    }

    Json *catalog =
        JSON_OBJECT({"version", json_int(BACKUP_PROTOCOL_VERSION)}, {"sources", JSON_ARRAY(source)});
    reply_json(call, 200, catalog);
}

static void post_catalog(HttpCall *call, void *userdata) {
    ArchiverServer *server = userdata;

    archiver_state_request_refresh(server->state);
    reply_json(call, 202, json_new_object());
}

static void delete_backup(HttpCall *call, void *userdata) {
    ArchiverServer *server = userdata;
    const char *name = http_call_argument(call, "name");

    if (!streq(http_call_peer(call), AGENT_CN_DAEMON))
        http_call_reply(call, 403, TEXT_TYPE, "Only the daemon may do that.\n");
    else if (!name_is_valid(name))
        http_call_reply(call, 400, TEXT_TYPE, "That is not the name of a backup.\n");
    else if (!archiver_state_queue_deletion(server->state, name))
        http_call_reply(call, 429, TEXT_TYPE, "Too many deletions are waiting.\n");
    else
        post_catalog(call, userdata);
}

static void serve(HttpCall *call, const ArchiverServer *server, StoreCall what) {
    if (server->volume)
        store_serve(server->volume, server->config->source_id, what, call);
    else
        http_call_reply(call, 404, TEXT_TYPE, "This archiver's store is not a volume.\n");
}

#define DEFINE_STORE_HANDLER(name, what)               \
    static void name(HttpCall *call, void *userdata) { \
        serve(call, userdata, what);                   \
    }

DEFINE_STORE_HANDLER(put_object, STORE_CALL_PUT)
DEFINE_STORE_HANDLER(get_object, STORE_CALL_READ)
DEFINE_STORE_HANDLER(delete_object, STORE_CALL_REMOVE)
DEFINE_STORE_HANDLER(get_folder, STORE_CALL_LIST)
DEFINE_STORE_HANDLER(put_upload, STORE_CALL_ADD_PART)
DEFINE_STORE_HANDLER(post_upload, STORE_CALL_COMPLETE)
DEFINE_STORE_HANDLER(delete_uploads, STORE_CALL_CANCEL_UPLOADS)

static void get_health(HttpCall *call, void *userdata) {
    http_call_reply(call, 200, TEXT_TYPE, "ok\n");
}

static const HttpRoute control_routes[] = {
    {"GET", BACKUP_PATH_STATUS, get_status},           {"GET", ARCHIVER_PATH_PROGRESS, get_progress},
    {"POST", ARCHIVER_PATH_BANDWIDTH, post_bandwidth}, {"GET", BACKUP_PATH_CATALOG, get_catalog},
    {"POST", BACKUP_PATH_CATALOG, post_catalog},       {"DELETE", BACKUP_PATH_BACKUP, delete_backup},
    {"PUT", ARCHIVER_PATH_OBJECT, put_object},         {"GET", ARCHIVER_PATH_OBJECT, get_object},
    {"DELETE", ARCHIVER_PATH_OBJECT, delete_object},   {"GET", ARCHIVER_PATH_FOLDER, get_folder},
    {"PUT", ARCHIVER_PATH_UPLOAD, put_upload},         {"POST", ARCHIVER_PATH_UPLOAD, post_upload},
    {"DELETE", ARCHIVER_PATH_UPLOAD, delete_uploads},  {},
};

static const HttpRoute probe_routes[] = {
    {"GET", AGENT_PATH_HEALTH, get_health},
    {},
};

static int server_listen(ArchiverServer *server, Error *error) {
    const Config *config = server->config;

    int r = tls_secret_read(config, &server->tls, error);
    if (r < 0)
        return r;

    HttpServerOptions probes = {
        .address = config->address, .port = AGENT_PROBE_PORT, .routes = probe_routes, .body_max = 1};
    HttpServerOptions control = {
        .address = config->address,
        .port = AGENT_PORT,
        .routes = control_routes,
        .userdata = server,
        .certificate = server->tls.certificate,
        .key = server->tls.key,
        .client_ca = server->tls.ca,
        .body_max = STORE_PART_SIZE,
        .connections_max = CONNECTIONS_MAX,
    };

    r = http_server_new(server->event, &control, &server->control, error);
    if (r < 0)
        return r;

    return http_server_new(server->event, &probes, &server->probes, error);
}

/* If the files are read while the kubelet replaces them, the key may not match the certificate. Errors are
 * therefore ignored: the next check finds a matching set. */
static void reload_certificate(ArchiverServer *server) {
    _cleanup_(tls_secret_done) TlsSecret tls = {};

    if (tls_secret_read(server->config, &tls, NULL) < 0)
        return;
    if (streq(tls.certificate, server->tls.certificate) && streq(tls.ca, server->tls.ca))
        return;
    if (http_server_set_identity(server->control, tls.certificate, tls.key, tls.ca, NULL) < 0)
        return;

    log_info("The certificate has been renewed.");
    tls_secret_done(&server->tls);
    server->tls = TAKE_STRUCT(tls);
}

static int on_tls_timer(sd_event_source *source, uint64_t now, void *userdata) {
    ArchiverServer *server = userdata;

    reload_certificate(server);
    return timer_arm(server->event, &server->tls_timer, TLS_PERIOD_USEC, on_tls_timer, server);
}

int archiver_server_new(sd_event *event, const Config *config, ArchiverState *state, Store *volume,
                        ArchiverServer **ret, Error *error) {
    _cleanup_(archiver_server_freep) ArchiverServer *server = new0(ArchiverServer, 1);

    *server = (ArchiverServer){.event = event, .config = config, .state = state, .volume = volume};

    int r =
        sd_event_add_io(event, &server->changes, archiver_state_change_fd(state), EPOLLIN, on_change, server);
    if (r < 0)
        return r;

    r = server_listen(server, error);
    if (r < 0)
        return r;

    r = timer_arm(event, &server->tls_timer, TLS_PERIOD_USEC, on_tls_timer, server);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(server);
    return 0;
}
