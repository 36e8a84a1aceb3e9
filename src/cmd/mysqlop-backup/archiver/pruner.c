/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the catalog for the status, deletes the backups that it is told to, and prunes. */

#include "cmd/mysqlop-backup/archiver/archiver.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/window.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define PERIOD_USEC (5 * USEC_PER_MINUTE)
#define FAULT_PAUSE_USEC (3 * USEC_PER_SEC)

typedef struct Keeper {
    Board *board;
    Store *store;
    const char *source_id;
    bool removed; /* anything, in this round */
} Keeper;

static int remove_backup(Keeper *keeper, const char *name, const char *why, Error *error) {
    log_info("Deleting backup %s, %s.", name, why);
    keeper->removed = true;
    return backup_remove(keeper->store, keeper->source_id, name, error);
}

static int remove_segment(Keeper *keeper, const Segment *segment, Error *error) {
    _cleanup_free_ char *key = segment_key(keeper->source_id, segment);

    keeper->removed = true;
    return keeper->board->stopping ? 0 : store_remove(keeper->store, key, error);
}

static char *next_doomed(Board *board) {
    BOARD_LOCK(board);

    return board->doomed ? xstrdup(board->doomed[0]) : NULL;
}

static void forget_doomed(Board *board) {
    BOARD_LOCK(board);

    free(board->doomed[0]);
    memmove(board->doomed, board->doomed + 1, (strv_length(board->doomed + 1) + 1) * sizeof(char *));
}

static int remove_doomed(Keeper *keeper, Error *error) {
    for (;;) {
        _cleanup_free_ char *name = next_doomed(keeper->board);

        int r = name ? remove_backup(keeper, name, "as asked", error) : 0;
        if (r < 0 || !name)
            return r;
        forget_doomed(keeper->board);
    }
}

static int prune_backups(Keeper *keeper, const Catalog *catalog, usec_t cutoff, Error *error) {
    int r = 0;

    for (size_t i = 0; r >= 0 && i < retention_expired_backups(catalog, cutoff); i++)
        r = remove_backup(keeper, catalog->backups[i].name, "which has expired", error);
    ARRAY_FOREACH (unusable, catalog->unusable, catalog->unusable_count)
        if (r >= 0 && retention_expires_unusable(catalog, unusable, cutoff, clock_realtime()))
            r = remove_backup(keeper, unusable->name,
                              unusable->damage ? "which is damaged" : "which was never finished", error);
    return r;
}

/* From the oldest on, so that it makes no hole. The newest stays, since the follower goes on from it. */
static int prune_segments(Keeper *keeper, const Catalog *catalog, usec_t cutoff, Error *error) {
    const Archive *archive = &catalog->archive;
    const Segment *segment = archive->segments.items;
    int r = 0;

    ARRAY_FOREACH (superseded, archive->superseded.items, archive->superseded.count)
        if (r >= 0)
            r = remove_segment(keeper, superseded, error);
    ARRAY_FOREACH (damaged, archive->damaged.items, archive->damaged.count)
        if (r >= 0 && archive->segments.count > 0 && damaged->last < segment->first &&
            segment->until < cutoff)
            r = remove_segment(keeper, damaged, error);

    for (size_t i = 0;
         r >= 0 && i + 1 < archive->segments.count && segment[i].until < cutoff && !keeper->board->stopping;
         i++) {
        _cleanup_segment_header_ SegmentHeader header = {};

        r = segment_read_header(keeper->store, keeper->source_id, &segment[i], &header, error);
        if (r == -ENOENT || r == FAILURE_DAMAGED) /* the next round leaves it out */
            return 0;
        if (r < 0 || retention_needs(catalog, cutoff, &header.after))
            break;
        r = remove_segment(keeper, &segment[i], error);
    }
    return r;
}

static void publish(Board *board, Catalog *catalog) {
    BOARD_LOCK(board);

    catalog_done(&board->catalog);
    board->catalog = TAKE_STRUCT(*catalog);
    board_announce(board);
}

static int keep(Keeper *keeper, Error *error) {
    usec_t now = clock_realtime(), cutoff = now - MIN(keeper->board->config->retention, now);
    _cleanup_catalog_ Catalog catalog = {};

    /* A store that refuses deletions still has a catalog to show. */
    _cleanup_error_ Error refusal = {};
    int pruned = remove_doomed(keeper, &refusal);

    keeper->removed = false;
    int r = catalog_load(keeper->store, keeper->source_id, &catalog, error);
    if (r < 0)
        return r;

    if (pruned >= 0)
        pruned = prune_backups(keeper, &catalog, cutoff, &refusal);
    if (pruned >= 0)
        pruned = prune_segments(keeper, &catalog, cutoff, &refusal);
    if (keeper->removed)
        r = catalog_load(keeper->store, keeper->source_id, &catalog, error);
    if (r < 0)
        return r;

    publish(keeper->board, &catalog);
    return pruned < 0 ? error_set(error, pruned, "cannot prune: %s", error_message(&refusal, pruned)) : 0;
}

static void take_up_work(Board *board) {
    BOARD_LOCK(board);

    board->stale = false;
}

void *keeper_run(void *userdata) {
    Board *board = userdata;
    usec_t period = MIN(PERIOD_USEC, MAX(board->config->retention / 4, USEC_PER_SEC));
    Keeper keeper = {board, .source_id = board->config->source_id};
    _cleanup_error_ Error error = {};

    int r = store_open(board->config, &keeper.store, &error);
    board_set_fault(board, &board->keeper_fault, r, &error);

    while (keeper.store && !board->stopping) {
        take_up_work(board);
        error_done(&error);
        r = keep(&keeper, &error);
        board_set_fault(board, &board->keeper_fault, r, &error);
        board_pause(board, r < 0 ? FAULT_PAUSE_USEC : period, true);
    }

    store_free(keeper.store);
    return NULL;
}
