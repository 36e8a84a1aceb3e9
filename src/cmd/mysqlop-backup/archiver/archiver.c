/* SPDX-License-Identifier: Apache-2.0 */
/* The archiver's main thread: the status stream, the daemon's requests, and a directory store for other pods.
 */

#include "cmd/mysqlop-backup/archiver/archiver.h"

#include <signal.h>
#include <sys/eventfd.h>

#include "cmd/mysqlop-backup/archiver/store-server.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "cmd/mysqlop-backup/store/archiver-client.h"
#include "cmd/mysqlop-backup/verbs/verb.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"
#define STREAMS_MAX 4
#define CONNECTIONS_MAX 16
#define DOOMED_MAX 1000
#define ATTEMPTS 3 /* the threads try again themselves, and meanwhile the status has the cause */
#define TLS_PERIOD_USEC (5 * USEC_PER_SEC)
#define FAREWELL_SECONDS 15

typedef struct Watcher {
    HttpStream *stream;
    Json *backups; /* as it last heard them */
} Watcher;

typedef struct Archiver {
    Config config; /* borrows */
    Store *served; /* NULL unless the store is a directory */
    Board board;

    sd_event *event;
    sd_event_source *timer, *tls_timer;
    TlsFiles tls;
    HttpServer *control, *probes;
    Watcher watchers[STREAMS_MAX];
} Archiver;

static void watcher_done(Watcher *watcher) {
    http_stream_free(watcher->stream);
    json_unref(watcher->backups);
    *watcher = (Watcher){};
}

static void archiver_done(Archiver *archiver) {
    ARRAY_FOREACH (watcher, archiver->watchers, STREAMS_MAX)
        watcher_done(watcher);
    http_server_free(archiver->control);
    http_server_free(archiver->probes);
    sd_event_source_disable_unref(archiver->timer);
    sd_event_source_disable_unref(archiver->tls_timer);
    tls_files_done(&archiver->tls);
    sd_event_unref(archiver->event);
    board_done(&archiver->board);
}

static int on_heartbeat(sd_event_source *source, uint64_t now, void *userdata) {
    Archiver *archiver = userdata;
    _cleanup_json_ Json *status = board_status(&archiver->board),
                        *backups = json_ref(json_get(status, "backups"));

    ARRAY_FOREACH (watcher, archiver->watchers, STREAMS_MAX) {
        if (!watcher->stream)
            continue;

        json_set(status, "backups", json_equal(watcher->backups, backups) ? NULL : json_ref(backups));
        json_unref(watcher->backups);
        watcher->backups = json_ref(backups);

        _cleanup_free_ char *line = json_format(status);
        http_stream_send(watcher->stream, line);
    }
    timer_arm(archiver->event, &archiver->timer, AGENT_HEARTBEAT_USEC, on_heartbeat, archiver);
    return 0;
}

static int on_change(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    eventfd_read(fd, &(eventfd_t){0});
    return on_heartbeat(NULL, 0, userdata);
}

static void on_watcher_gone(HttpStream *stream, void *userdata) {
    Archiver *archiver = userdata;

    ARRAY_FOREACH (watcher, archiver->watchers, STREAMS_MAX)
        if (watcher->stream == stream)
            watcher_done(watcher);
}

static void get_status(HttpCall *call, void *userdata) {
    Archiver *archiver = userdata;
    Watcher *watchers = archiver->watchers;

    /* The newest goes first, and if need be the oldest drops out. */
    size_t end = 0;
    while (end < STREAMS_MAX - 1 && watchers[end].stream)
        end++;
    watcher_done(&watchers[end]);
    memmove(watchers + 1, watchers, end * sizeof(Watcher));
    watchers[0] = (Watcher){http_call_stream(call, "application/x-ndjson", on_watcher_gone, archiver)};
    board_announce(&archiver->board);
}

/* Takes the value over. */
static void reply_json(HttpCall *call, unsigned status, Json *json) {
    _cleanup_free_ char *text = json_format(json);

    json_unref(json);
    http_call_reply(call, status, JSON_TYPE, text);
}

static void get_progress(HttpCall *call, void *userdata) {
    reply_json(call, 200, board_status(&((Archiver *) userdata)->board));
}

static void get_catalog(HttpCall *call, void *userdata) {
    Board *board = &((Archiver *) userdata)->board;
    BOARD_LOCK(board);

    if (!board->catalog.source_id) {
        http_call_reply(call, 503, TEXT_TYPE, "The store has not been read yet.\n");
        return;
    }

    /* The catalog is minutes old, and the follower has only added to it. */
    ArchiveRun *run = archive_last_run(&board->catalog.archive);
    if (run && gtid_set_contains(&board->archived, &run->after) && !board->stale)
        run->until = MAX(run->until, board->until);
    reply_json(call, 200,
               JSON_OBJECT({"version", json_int(BACKUP_PROTOCOL_VERSION)},
                                      {"sources", JSON_ARRAY(catalog_describe(&board->catalog))}));
}

static void post_catalog(HttpCall *call, void *userdata) {
    board_wake_keeper(&((Archiver *) userdata)->board);
    reply_json(call, 202, json_new_object());
}

static bool doom(Board *board, const char *name) {
    BOARD_LOCK(board);

    if (strv_length(board->doomed) >= DOOMED_MAX)
        return false;
    if (!strv_contains((const char *const *) board->doomed, name))
        strv_append(&board->doomed, name);
    return true;
}

static void delete_backup(HttpCall *call, void *userdata) {
    const char *name = http_call_argument(call, "name");

    if (!streq(http_call_peer(call), AGENT_CN_DAEMON))
        http_call_reply(call, 403, TEXT_TYPE, "Only the daemon may do that.\n");
    else if (!name_is_valid(name))
        http_call_reply(call, 400, TEXT_TYPE, "That is not the name of a backup.\n");
    else if (!doom(&((Archiver *) userdata)->board, name))
        http_call_reply(call, 429, TEXT_TYPE, "Too many deletions are waiting.\n");
    else
        post_catalog(call, userdata);
}

static void serve(HttpCall *call, const Archiver *archiver, StoreCall what) {
    if (archiver->served)
        store_serve(archiver->served, archiver->config.source_id, what, call);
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
    {"GET", BACKUP_PATH_STATUS, get_status},
    {"GET", ARCHIVER_PATH_PROGRESS, get_progress},
    {"GET", BACKUP_PATH_CATALOG, get_catalog},
    {"POST", BACKUP_PATH_CATALOG, post_catalog},
    {"DELETE", BACKUP_PATH_BACKUP, delete_backup},
    {"PUT", ARCHIVER_PATH_OBJECT, put_object},
    {"GET", ARCHIVER_PATH_OBJECT, get_object},
    {"DELETE", ARCHIVER_PATH_OBJECT, delete_object},
    {"GET", ARCHIVER_PATH_FOLDER, get_folder},
    {"PUT", ARCHIVER_PATH_UPLOAD, put_upload},
    {"POST", ARCHIVER_PATH_UPLOAD, post_upload},
    {"DELETE", ARCHIVER_PATH_UPLOAD, delete_uploads},
    {},
};

static const HttpRoute probe_routes[] = {
    {"GET", AGENT_PATH_HEALTH, get_health},
    {},
};

static int archiver_listen(Archiver *archiver, Error *error) {
    const Config *config = &archiver->config;

    int r = tls_files_read(config, &archiver->tls, error);
    if (r < 0)
        return r;

    HttpServerOptions probes = {
        .address = config->address, .port = AGENT_PROBE_PORT, .routes = probe_routes, .body_max = 1};
    HttpServerOptions control = {
        .address = config->address,
        .port = AGENT_PORT,
        .routes = control_routes,
        .userdata = archiver,
        .certificate = archiver->tls.certificate,
        .key = archiver->tls.key,
        .client_ca = archiver->tls.ca,
        .body_max = STORE_PART_SIZE,
        .connections_max = CONNECTIONS_MAX,
    };

    r = http_server_new(archiver->event, &control, &archiver->control, error);
    return r < 0 ? r : http_server_new(archiver->event, &probes, &archiver->probes, error);
}

/* Files that are read in the middle of a change do not fit each other, and the next look does better. */
static int on_tls_timer(sd_event_source *source, uint64_t now, void *userdata) {
    Archiver *archiver = userdata;
    _cleanup_(tls_files_done) TlsFiles tls = {};

    if (tls_files_read(&archiver->config, &tls, NULL) >= 0 &&
        !(streq(tls.certificate, archiver->tls.certificate) && streq(tls.ca, archiver->tls.ca)) &&
        http_server_set_identity(archiver->control, tls.certificate, tls.key, tls.ca, NULL) >= 0) {
        log_info("The certificate has been renewed.");
        tls_files_done(&archiver->tls);
        archiver->tls = TAKE_STRUCT(tls);
    }
    return timer_arm(archiver->event, &archiver->tls_timer, TLS_PERIOD_USEC, on_tls_timer, archiver);
}

static int archiver_init(Archiver *archiver, Error *error) {
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    int r = board_init(&archiver->board, &archiver->config);
    if (r >= 0)
        r = sd_event_new(&archiver->event);
    if (r >= 0)
        r = sd_event_add_signal(archiver->event, NULL, SIGTERM, NULL, NULL);
    if (r >= 0)
        r = sd_event_add_signal(archiver->event, NULL, SIGINT, NULL, NULL);
    if (r >= 0)
        r = sd_event_add_io(archiver->event, NULL, archiver->board.changed, EPOLLIN, on_change, archiver);
    if (r >= 0)
        r = archiver_listen(archiver, error);
    return r < 0 ? r
                 : timer_arm(archiver->event, &archiver->tls_timer, TLS_PERIOD_USEC, on_tls_timer, archiver);
}

/* A thread may be waiting for a store that is down. All that it has not stored is still on the primary. */
static void join_or_exit(const pthread_t *threads, size_t count) {
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += FAREWELL_SECONDS;
    ARRAY_FOREACH (thread, threads, count)
        if (pthread_timedjoin_np(*thread, NULL, &deadline) != 0) {
            log_warning("Stopping without waiting for the store.");
            _exit(EXIT_SUCCESS);
        }
}

int backup_verb_archive(const VerbRequest *request, Json **ret, Error *error) {
    void *(*const jobs[])(void *) = {follower_run, keeper_run};
    pthread_t threads[ELEMENTSOF(jobs)];
    size_t started = 0;
    _cleanup_(archiver_done) Archiver archiver = {
        .config = *request->config,
        .served = json_get(request->config->store, "directory") ? request->store : NULL,
    };

    archiver.config.attempts = ATTEMPTS;
    int r = log_start_queue();
    if (r >= 0)
        r = archiver_init(&archiver, error);
    for (; r >= 0 && started < ELEMENTSOF(jobs); started += r >= 0)
        r = -pthread_create(&threads[started], NULL, jobs[started], &archiver.board);
    if (r >= 0)
        r = sd_event_loop(archiver.event);

    board_stop(&archiver.board);
    join_or_exit(threads, started);
    return r;
}
