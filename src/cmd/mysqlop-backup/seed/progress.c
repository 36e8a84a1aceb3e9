/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/net/http-server.h"

#define CONNECTIONS_MAX 8

static struct {
    pthread_mutex_t lock;
    SeedMethod method;
    char stage[BACKUP_SEED_STAGE_MAX + 1];
    uint64_t done, total;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Only the thread that starts and stops the server uses this. */
static struct {
    pthread_t thread;
    int stop_fd; /* an eventfd; negative unless the thread runs */
} server = {.stop_fd = -1};

void seed_progress_set(const char *stage, uint64_t done_bytes, uint64_t total_bytes) {
    pthread_mutex_lock(&progress.lock);
    (void) snprintf(progress.stage, sizeof(progress.stage), "%s", stage);
    progress.done = done_bytes;
    progress.total = total_bytes;
    pthread_mutex_unlock(&progress.lock);
}

void seed_progress_set_method(SeedMethod method) {
    pthread_mutex_lock(&progress.lock);
    progress.method = method;
    pthread_mutex_unlock(&progress.lock);
}

static void get_progress(HttpCall *call, void *userdata) {
    pthread_mutex_lock(&progress.lock);
    const char *method = progress.method == SEED_AUTO ? NULL : seed_method_names[progress.method];
    _cleanup_json_ Json *json =
        JSON_OBJECT({"version", json_int(BACKUP_PROTOCOL_VERSION)},
                                            {"method", json_string(method)},
                                            {"stage", json_string(progress.stage)},
                                            {"done", json_int((int64_t) progress.done)},
                                            {"total", json_int((int64_t) progress.total)});
    pthread_mutex_unlock(&progress.lock);

    _cleanup_free_ char *text = json_format(json);
    http_call_reply(call, 200, "application/json", text);
}

static int serve_until_stopped(const Config *config, Error *error) {
    static const HttpRoute routes[] = {
        {"GET", BACKUP_PATH_SEED, get_progress},
        {},
    };
    _cleanup_(sd_event_unrefp) sd_event *event = NULL;
    _cleanup_(tls_secret_done) TlsSecret tls = {};
    _cleanup_(http_server_freep) HttpServer *http = NULL;

    int r = tls_secret_read(config, &tls, error);
    if (r < 0)
        return r;

    r = sd_event_new(&event);
    if (r < 0)
        return r;

    /* A source without a handler ends the loop. */
    r = sd_event_add_io(event, NULL, server.stop_fd, EPOLLIN, NULL, NULL);
    if (r < 0)
        return r;

    const HttpServerOptions options = {
        .address = config->address,
        .port = AGENT_PORT,
        .routes = routes,
        .certificate = tls.certificate,
        .key = tls.key,
        .client_ca = tls.ca,
        .body_max = 1,
        .connections_max = CONNECTIONS_MAX,
    };
    r = http_server_new(event, &options, &http, error);
    if (r < 0)
        return r;

    return sd_event_loop(event);
}

static void *run_server(void *userdata) {
    _cleanup_error_ Error error = {};

    int r = serve_until_stopped(userdata, &error);
    if (r < 0)
        log_warning("The cluster's status will show no progress: %s", error_message(&error, r));
    return NULL;
}

void seed_progress_start(const Config *config) {
    sigset_t all, before;

    server.stop_fd = eventfd(0, EFD_CLOEXEC);
    if (server.stop_fd < 0) {
        log_warning("The cluster's status will show no progress: %s", strerror(errno));
        return;
    }

    /* Signals are for the threads that do the work. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int r = pthread_create(&server.thread, NULL, run_server, (void *) config);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (r != 0) {
        log_warning("The cluster's status will show no progress: %s", strerror(r));
        close(server.stop_fd);
        server.stop_fd = -1;
    }
}

void seed_progress_stop(void) {
    if (server.stop_fd < 0)
        return;

    (void) eventfd_write(server.stop_fd, 1);
    pthread_join(server.thread, NULL);
    close(server.stop_fd);
    server.stop_fd = -1;
}
