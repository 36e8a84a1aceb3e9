/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/eventfd.h>

#include "cmd/mysqlop-backup/archiver/archiver.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* Longer than a failover takes. */
#define STALLED_USEC (20 * USEC_PER_SEC)

int board_init(Board *board, const Config *config) {
    *board = (Board){
        .config = config,
        .changed = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .woken = PTHREAD_COND_INITIALIZER,
        .current_at = clock_monotonic(),
    };
    return board->changed < 0 ? errno_negative() : 0;
}

void board_done(Board *board) {
    closep(&board->changed);
    gtid_set_done(&board->archived);
    free(board->follower_fault.message);
    free(board->keeper_fault.message);
    catalog_done(&board->catalog);
    strv_free(board->doomed);
}

void board_announce(Board *board) {
    eventfd_write(board->changed, 1);
}

void board_wake_keeper(Board *board) {
    BOARD_LOCK(board);

    board->stale = true;
    pthread_cond_broadcast(&board->woken);
}

void board_stop(Board *board) {
    BOARD_LOCK(board);

    board->stopping = true;
    pthread_cond_broadcast(&board->woken);
}

void board_set_fault(Board *board, Fault *fault, int r, const Error *error) {
    BOARD_LOCK(board);

    fault->code = MIN(r, 0);
    if (!text_replace(&fault->message, r < 0 ? error_message(error, r) : NULL))
        return;
    if (r < 0)
        log_warning("%s", fault->message);
    board_announce(board);
}

void board_pause(Board *board, usec_t delay, bool for_keeper) {
    usec_t end = clock_monotonic() + delay;
    const struct timespec deadline = {(time_t) (end / USEC_PER_SEC), (long) (end % USEC_PER_SEC * 1000)};
    BOARD_LOCK(board);

    while (!board->stopping && !(for_keeper && board->stale) &&
           pthread_cond_clockwait(&board->woken, &board->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
}

static void add_state(const Board *board, Json *status) {
    const Fault *follower = &board->follower_fault, *keeper = &board->keeper_fault;
    bool late = clock_monotonic() - board->current_at > STALLED_USEC;
    const char *state = "Stalled";

    if (follower->code < 0 && (late || follower->code != FAILURE_SOURCE))
        failure_describe(status, follower->code, follower->message);
    else if (keeper->code < 0)
        failure_describe(status, keeper->code, keeper->message);
    else if (late)
        failure_describe(status, -EAGAIN, "the archive is behind the primary");
    else
        state = board->was_current ? "Archiving" : "Starting";
    json_set(status, "state", json_string(state));
}

static void add_catalog(const Catalog *catalog, Json *status) {
    const ArchiveRun *run = archive_last_run(&catalog->archive);
    const Manifest *first = run ? run_first_backup(catalog, run) : NULL;
    const Manifest *last = catalog->backup_count > 0 ? &catalog->backups[catalog->backup_count - 1] : NULL;
    Json *names = json_new_array();

    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count)
        json_append(names, json_string(backup->name));

    json_set(status, "needsBackup", json_boolean(run ? !first : !last));
    json_set(status, "hole", catalog->archive.run_count > 1 ? hole_describe(catalog, run) : NULL);
    json_set(status, "restorableFrom", first ? time_to_json(first->time) : NULL);
    json_set(status, "lastBackup", last ? json_string(last->name) : NULL);
    json_set(status, "lastBackupTime", last ? time_to_json(last->completed) : NULL);
    json_set(status, "backups", names);
}

Json *board_status(Board *board) {
    Json *status = JSON_OBJECT({"version", json_int(BACKUP_PROTOCOL_VERSION)},
                               {"sourceID", json_string(board->config->source_id)});
    BOARD_LOCK(board);

    add_state(board, status);
    if (board->known)
        json_set(status, "archivedGTIDs", gtids_to_json(&board->archived));
    if (board->until > 0)
        json_set(status, "archivedUntil", time_to_json(board->until));
    if (board->catalog.source_id)
        add_catalog(&board->catalog, status);
    return status;
}
