/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/archiver.h"

#include <pthread.h>
#include <signal.h>

#include "cmd/mysqlop-backup/archiver/binlog-streamer.h"
#include "cmd/mysqlop-backup/archiver/pruner.h"
#include "cmd/mysqlop-backup/archiver/server.h"
#include "cmd/mysqlop-backup/archiver/state.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"

/* Fewer attempts at each request to the store than a Job makes, and no wait for an outage to end. The threads
 * retry for ever anyway, and an early failure gets the cause into the status sooner. */
#define STORE_ATTEMPTS 3
#define STOP_TIMEOUT_SECONDS 15

typedef struct Archiver {
    Config config; /* a shallow copy, which owns nothing */
    ArchiverState *state;
    sd_event *event;
    ArchiverServer *server;

    pthread_t threads[2];
    size_t thread_count; /* how many have been started */
} Archiver;

static void archiver_done(Archiver *archiver) {
    archiver_server_free(archiver->server);
    sd_event_unref(archiver->event);
    archiver_state_free(archiver->state);
}

/* The signals are blocked before the streamer and the pruner start, so that those threads inherit the mask.
 * Without a handler, sd-event ends the loop on either signal. */
static int create_event_loop(Archiver *archiver) {
    int r = sd_event_new(&archiver->event);
    if (r < 0)
        return r;

    r = signal_watch(archiver->event, SIGTERM, NULL, NULL);
    if (r < 0)
        return r;

    return signal_watch(archiver->event, SIGINT, NULL, NULL);
}

static void *streamer_thread(void *userdata) {
    const Archiver *archiver = userdata;

    binlog_streamer_run(&archiver->config, archiver->state);
    return NULL;
}

static void *pruner_thread(void *userdata) {
    const Archiver *archiver = userdata;

    pruner_run(&archiver->config, archiver->state);
    return NULL;
}

static int start_thread(Archiver *archiver, void *(*function)(void *) ) {
    assert(archiver->thread_count < ELEMENTSOF(archiver->threads));

    int r = -pthread_create(&archiver->threads[archiver->thread_count], NULL, function, archiver);
    if (r < 0)
        return r;

    archiver->thread_count++;
    return 0;
}

static int run_threads(Archiver *archiver) {
    int r = start_thread(archiver, streamer_thread);
    if (r < 0)
        return r;

    r = start_thread(archiver, pruner_thread);
    if (r < 0)
        return r;

    return sd_event_loop(archiver->event);
}

/* A thread may be blocked on a store that is down, and the process then exits without waiting for it. Nothing
 * is lost: the transactions that have not been stored are still in the primary's binlogs. */
static void stop_threads(Archiver *archiver) {
    struct timespec deadline;

    archiver_state_stop(archiver->state);

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += STOP_TIMEOUT_SECONDS;
    ARRAY_FOREACH (thread, archiver->threads, archiver->thread_count)
        if (pthread_timedjoin_np(*thread, NULL, &deadline) != 0) {
            log_warning("Stopping without waiting for the store.");
            _exit(EXIT_SUCCESS);
        }
}

int backup_verb_archive(const VerbRequest *request, Json **ret, Error *error) {
    _cleanup_(archiver_done) Archiver archiver = {.config = *request->config};

    archiver.config.attempts = STORE_ATTEMPTS;
    archiver.config.patience = 0;

    int r = log_start_queue();
    if (r < 0)
        return r;

    r = create_event_loop(&archiver);
    if (r < 0)
        return r;

    r = archiver_state_new(archiver.config.source_id, &archiver.state);
    if (r < 0)
        return r;

    Store *volume = json_get(archiver.config.store, "directory") ? request->store : NULL;
    r = archiver_server_new(archiver.event, &archiver.config, archiver.state, volume, &archiver.server,
                            error);
    if (r < 0)
        return r;

    r = run_threads(&archiver);
    stop_threads(&archiver);
    return r;
}
