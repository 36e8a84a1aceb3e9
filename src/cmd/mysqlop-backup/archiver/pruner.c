/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/archiver/pruner.h"

#include "cmd/mysqlop-backup/archiver/rekey.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/retention.h"
#include "cmd/mysqlop-backup/store/open.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"

#define PERIOD_USEC (5 * USEC_PER_MINUTE)
#define RETRY_DELAY_USEC (3 * USEC_PER_SEC)

typedef struct Pruner {
    const Config *config;
    ArchiverState *state;
    Store *store;
    bool catalog_outdated; /* something may have been deleted since this round loaded the catalog */
} Pruner;

static int remove_backup(Pruner *pruner, const char *name, const char *why, Error *error) {
    log_info("Deleting backup %s, %s.", name, why);
    pruner->catalog_outdated = true;
    return backup_remove(pruner->store, pruner->config->source_id, name, error);
}

static int remove_segment(Pruner *pruner, const Segment *segment, Error *error) {
    _cleanup_free_ char *key = segment_key(pruner->config->source_id, segment);

    pruner->catalog_outdated = true;

    /* There can be thousands of segments to delete, which must not hold up the shutdown. */
    if (archiver_state_is_stopping(pruner->state))
        return 0;
    return store_remove(pruner->store, key, error);
}

static int remove_requested_backups(Pruner *pruner, Error *error) {
    for (;;) {
        _cleanup_free_ char *name = archiver_state_next_deletion(pruner->state);
        if (!name)
            return 0;

        int r = remove_backup(pruner, name, "as requested", error);
        if (r < 0)
            return r;

        archiver_state_finish_deletion(pruner->state);
    }
}

static int prune_backups(Pruner *pruner, const Catalog *catalog, usec_t cutoff, Error *error) {
    int r;

    ARRAY_FOREACH (backup, catalog->backups, catalog->backup_count) {
        if (!retention_expires(catalog, backup, cutoff))
            continue;

        r = remove_backup(pruner, backup->name, "which has expired", error);
        if (r < 0)
            return r;
    }

    ARRAY_FOREACH (unusable, catalog->unusable, catalog->unusable_count) {
        if (!retention_expires_unusable(catalog, unusable, cutoff, clock_realtime()))
            continue;

        r = remove_backup(pruner, unusable->name,
                          unusable->damage ? "which is damaged" : "which was never finished", error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Deletes the segments that no restore reads: those that a merged segment has replaced, and damaged ones that
 * come before the oldest good segment, if that segment is itself from before the cutoff. */
static int prune_unused_segments(Pruner *pruner, const Archive *archive, usec_t cutoff, Error *error) {
    const Segment *oldest = archive->segments.items;
    int r;

    ARRAY_FOREACH (segment, archive->superseded.items, archive->superseded.count) {
        r = remove_segment(pruner, segment, error);
        if (r < 0)
            return r;
    }

    if (archive->segments.count == 0 || oldest->until >= cutoff)
        return 0;

    ARRAY_FOREACH (segment, archive->damaged.items, archive->damaged.count) {
        if (segment->last >= oldest->first)
            continue;

        r = remove_segment(pruner, segment, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Deletes from the oldest segment on, and stops at the first that is needed, so as never to make a hole. The
 * newest segment always stays, since the streamer resumes from its GTIDs. */
static int prune_expired_segments(Pruner *pruner, const Catalog *catalog, usec_t cutoff, Error *error) {
    const Segments *segments = &catalog->archive.segments;

    for (size_t i = 0; i + 1 < segments->count; i++) {
        const Segment *segment = &segments->items[i];
        _cleanup_segment_header_ SegmentHeader header = {};

        if (segment->until >= cutoff || archiver_state_is_stopping(pruner->state))
            return 0;

        int r = segment_read_header(pruner->store, pruner->config->source_id, segment, &header, error);
        if (r == -ENOENT || r == FAILURE_DAMAGED)
            return 0; /* the next round's catalog will not list this segment among the good ones */
        if (r < 0)
            return r;
        if (retention_needs(catalog, cutoff, config_variable(BACKUP_ENV_DRILLS), &header.after))
            return 0;

        r = remove_segment(pruner, segment, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int prune(Pruner *pruner, const Catalog *catalog, usec_t cutoff, Error *error) {
    int r = prune_backups(pruner, catalog, cutoff, error);
    if (r < 0)
        return r;

    r = prune_unused_segments(pruner, &catalog->archive, cutoff, error);
    if (r < 0)
        return r;

    return prune_expired_segments(pruner, catalog, cutoff, error);
}

static int run_round(Pruner *pruner, Error *error) {
    const char *source_id = pruner->config->source_id;
    usec_t now = clock_realtime(), cutoff = now - MIN(pruner->config->retention, now);
    _cleanup_catalog_ Catalog catalog = {};

    /* A failure to delete is returned only at the end, so that the catalog is published all the same. */
    _cleanup_error_ Error delete_error = {};
    int delete_result = remove_requested_backups(pruner, &delete_error);

    pruner->catalog_outdated = false;
    int r = catalog_load(pruner->store, source_id, &catalog, error);
    if (r < 0)
        return r;

    if (delete_result >= 0)
        delete_result = prune(pruner, &catalog, cutoff, &delete_error);

    if (pruner->catalog_outdated) {
        r = catalog_load(pruner->store, source_id, &catalog, error);
        if (r < 0)
            return r;
    }

    archiver_state_take_catalog(pruner->state, &catalog);
    if (delete_result < 0)
        return error_set(error, delete_result, "cannot prune: %s",
                         error_message(&delete_error, delete_result));
    return source_rekey(pruner->config, pruner->store, error);
}

void pruner_run(const Config *config, ArchiverState *state) {
    usec_t period = MIN(PERIOD_USEC, MAX(config->retention / 4, USEC_PER_SEC));
    Pruner pruner = {config, state};
    _cleanup_error_ Error error = {};

    int r = store_open(config, &pruner.store, &error);
    archiver_state_set_pruner_error(state, r, &error);
    if (r < 0)
        return;

    while (!archiver_state_is_stopping(state)) {
        archiver_state_begin_refresh(state);
        error_done(&error);
        r = run_round(&pruner, &error);
        archiver_state_set_pruner_error(state, r, &error);
        archiver_state_wait_for_request(state, r < 0 ? RETRY_DELAY_USEC : period);
    }

    store_free(pruner.store);
}
