/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/state.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "protocol/backup.h"

/* An archive that is behind for this long is stalled. It is longer than a failover takes. */
#define STALLED_USEC (20 * USEC_PER_SEC)
#define DELETIONS_MAX 1000

typedef struct ThreadError {
    int code; /* 0 if there is no error */
    char *message;
} ThreadError;

struct ArchiverState {
    const char *source_id;
    int change_fd;
    atomic_bool stopping; /* set under the lock, so that no sleeper misses it, and read without */

    pthread_mutex_t lock; /* guards all the fields below */
    pthread_cond_t wakeup;

    /* Written by the streamer. */
    bool has_progress; /* whether `archived` is known yet */
    GtidSet archived;
    usec_t until;
    bool has_caught_up;  /* at least once since the start */
    usec_t caught_up_at; /* the last time, by the monotonic clock; before the first, the time of the start */
    ThreadError streamer_error;

    /* Written by the pruner. */
    Catalog catalog; /* its source_id is NULL until the store has been read */
    ThreadError pruner_error;
    bool segment_wanted; /* cleared by the streamer */

    /* Work for the pruner. */
    bool refresh_requested;
    char **deletions; /* the names of backups */
};

static ArchiverState *state_lock(ArchiverState *state) {
    pthread_mutex_lock(&state->lock);
    return state;
}

static void state_unlock(ArchiverState **state) {
    pthread_mutex_unlock(&(*state)->lock);
}

/* Holds the lock until the end of the enclosing block. */
#define LOCK(state) _cleanup_(state_unlock) __attribute__((unused)) ArchiverState *_locked = state_lock(state)

int archiver_state_new(const char *source_id, ArchiverState **ret) {
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return errno_negative();

    ArchiverState *state = new0(ArchiverState, 1);
    *state = (ArchiverState){
        .source_id = source_id,
        .change_fd = fd,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wakeup = PTHREAD_COND_INITIALIZER,
        .caught_up_at = clock_monotonic(),
    };
    *ret = state;
    return 0;
}

void archiver_state_free(ArchiverState *state) {
    if (!state)
        return;
    close(state->change_fd);
    gtid_set_done(&state->archived);
    free(state->streamer_error.message);
    free(state->pruner_error.message);
    catalog_done(&state->catalog);
    strv_free(state->deletions);
    free(state);
}

void archiver_state_stop(ArchiverState *state) {
    LOCK(state);

    state->stopping = true;
    pthread_cond_broadcast(&state->wakeup);
}

bool archiver_state_is_stopping(const ArchiverState *state) {
    return state->stopping;
}

/* Needs no lock, so the functions here may call it while they hold the lock. */
void archiver_state_notify(ArchiverState *state) {
    eventfd_write(state->change_fd, 1);
}

int archiver_state_change_fd(const ArchiverState *state) {
    return state->change_fd;
}

void archiver_state_request_refresh(ArchiverState *state) {
    LOCK(state);

    state->refresh_requested = true;
    pthread_cond_broadcast(&state->wakeup);
}

void archiver_state_begin_refresh(ArchiverState *state) {
    LOCK(state);

    state->refresh_requested = false;
}

void archiver_state_take_catalog(ArchiverState *state, Catalog *catalog) {
    LOCK(state);

    catalog_done(&state->catalog);
    state->catalog = TAKE_STRUCT(*catalog);
    state->segment_wanted = state->catalog.archive.end_locked;
    archiver_state_notify(state);
}

bool archiver_state_take_segment_request(ArchiverState *state) {
    LOCK(state);
    bool wanted = state->segment_wanted;

    state->segment_wanted = false;
    return wanted;
}

void archiver_state_set_progress(ArchiverState *state, const GtidSet *archived, usec_t until,
                                 bool caught_up) {
    LOCK(state);

    state->has_progress = true;
    gtid_set_assign(&state->archived, archived);
    state->until = MAX(state->until, until);
    if (!caught_up)
        return;

    if (!state->has_caught_up)
        archiver_state_notify(state);
    state->has_caught_up = true;
    state->caught_up_at = clock_monotonic();
}

static void set_error(ArchiverState *state, ThreadError *slot, int r, const Error *error) {
    LOCK(state);

    slot->code = MIN(r, 0);
    if (!text_replace(&slot->message, r < 0 ? error_message(error, r) : NULL))
        return;
    if (r < 0)
        log_warning("%s", slot->message);
    archiver_state_notify(state);
}

void archiver_state_set_streamer_error(ArchiverState *state, int r, const Error *error) {
    set_error(state, &state->streamer_error, r, error);
}

void archiver_state_set_pruner_error(ArchiverState *state, int r, const Error *error) {
    set_error(state, &state->pruner_error, r, error);
}

static void wait_for_wakeup(ArchiverState *state, usec_t delay, bool wake_on_request) {
    usec_t end = clock_monotonic() + delay;
    const struct timespec deadline = {(time_t) (end / USEC_PER_SEC), (long) (end % USEC_PER_SEC * 1000)};
    LOCK(state);

    while (!state->stopping && !(wake_on_request && state->refresh_requested))
        if (pthread_cond_clockwait(&state->wakeup, &state->lock, CLOCK_MONOTONIC, &deadline) != 0)
            break;
}

void archiver_state_sleep(ArchiverState *state, usec_t delay) {
    wait_for_wakeup(state, delay, false);
}

void archiver_state_wait_for_request(ArchiverState *state, usec_t timeout) {
    wait_for_wakeup(state, timeout, true);
}

bool archiver_state_queue_deletion(ArchiverState *state, const char *name) {
    LOCK(state);

    if (strv_length(state->deletions) >= DELETIONS_MAX)
        return false;
    if (!strv_contains((const char *const *) state->deletions, name))
        strv_append(&state->deletions, name);
    return true;
}

char *archiver_state_next_deletion(ArchiverState *state) {
    LOCK(state);

    return state->deletions ? xstrdup(state->deletions[0]) : NULL;
}

void archiver_state_finish_deletion(ArchiverState *state) {
    LOCK(state);

    free(state->deletions[0]);
    memmove(state->deletions, state->deletions + 1, (strv_length(state->deletions + 1) + 1) * sizeof(char *));
}

/* Losing the primary (FAILURE_SOURCE) is normal during a failover, so that error counts only once the archive
 * has been behind for STALLED_USEC. Any other error counts at once. */
static void status_add_state(const ArchiverState *state, Json *status) {
    const ThreadError *streamer = &state->streamer_error, *pruner = &state->pruner_error;
    bool late = clock_monotonic() - state->caught_up_at > STALLED_USEC;
    const char *word = "Stalled";

    if (streamer->code < 0 && (late || streamer->code != FAILURE_SOURCE))
        failure_describe(status, streamer->code, streamer->message);
    else if (pruner->code < 0)
        failure_describe(status, pruner->code, pruner->message);
    else if (late)
        failure_describe(status, -EAGAIN, "the archive is behind the primary");
    else
        word = state->has_caught_up ? "Archiving" : "Starting";
    json_set(status, "state", json_string(word));
}

/* Whether a drill has failed, and no backup has been begun since. */
static bool drill_wants_backup(const Catalog *catalog) {
    const Manifest *newest = catalog_newest_backup(catalog);

    return catalog->findings.failure.time > 0 &&
           (!newest || newest->started < catalog->findings.failure.time);
}

static void status_add_catalog(const Catalog *catalog, Json *status) {
    const ArchiveRun *run = archive_last_run(&catalog->archive);
    const Manifest *first = run ? run_first_backup(catalog, run) : NULL;
    const Manifest *newest = catalog_newest_backup(catalog), *last = NULL;
    _cleanup_json_ Json *holes = holes_describe(catalog);
    Json *names = json_new_array(), *faulty = json_new_array(), *hole = NULL;

    ARRAY_FOREACH (locked, catalog->locked, catalog->locked_count)
        json_append(names, json_string(locked->name));
    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count) {
        json_append(names, json_string(backup->name));
        if (backup_fault(catalog, backup))
            json_append(faulty, json_string(backup->name));
        else
            last = backup;
    }
    JSON_ARRAY_FOREACH (each, holes)
        hole = each;

    bool drilled = !newest || backup_finding(catalog, newest);
    bool needed =
        (run ? !first : !last) || drill_wants_backup(catalog) || catalog_locked_after(catalog, newest);
    json_set(status, "needsBackup", json_boolean(needed));
    json_set(status, "hole", json_ref(hole));
    json_set(status, "restorableFrom", first ? time_to_json(first->time) : NULL);
    json_set(status, "lastBackup", last ? json_string(last->name) : NULL);
    json_set(status, "lastBackupTime", last ? time_to_json(last->completed) : NULL);
    json_set(status, "backups", names);
    json_set(status, "faultyBackups", faulty);
    json_set(status, "needsDrill", json_boolean(!drilled));
    json_set(status, "drills", findings_describe(&catalog->findings));
}

Json *archiver_state_status(ArchiverState *state) {
    Json *status = JSON_OBJECT({"version", json_int(BACKUP_PROTOCOL_VERSION)},
                               {"sourceID", json_string(state->source_id)});
    LOCK(state);

    status_add_state(state, status);
    if (state->has_progress)
        json_set(status, "archivedGTIDs", gtids_to_json(&state->archived));
    if (state->until > 0)
        json_set(status, "archivedUntil", time_to_json(state->until));
    if (state->catalog.source_id)
        status_add_catalog(&state->catalog, status);
    return status;
}

Json *archiver_state_describe_catalog(ArchiverState *state) {
    LOCK(state);

    if (!state->catalog.source_id)
        return NULL;

    /* The catalog may be minutes old. Since then the streamer has only appended to the last run, which
     * therefore reaches as far as the streamer says. That does not hold while a refresh is pending: the
     * streamer asks for one whenever it reconnects, and may then have begun a new run. */
    ArchiveRun *run = archive_last_run(&state->catalog.archive);
    if (run && gtid_set_contains(&state->archived, &run->after) && !state->refresh_requested)
        run->until = MAX(run->until, state->until);
    return catalog_describe(&state->catalog);
}
