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
#define KEY_DELAY_USEC (5 * USEC_PER_MINUTE) /* ample time for the kubelet to update a Secret's files */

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

    ARRAY_FOREACH (locked, catalog->locked, catalog->locked_count) {
        if (!retention_expires_locked(catalog, locked, cutoff))
            continue;

        r = remove_backup(pruner, locked->name, "which lacks its key, and has expired", error);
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

/* Segments that are from before the cutoff, and that can go only once a later header shows what they hold. */
typedef struct Undecided {
    Segments segments; /* in order */
    usec_t until;      /* the latest of their times */
} Undecided;

static void undecided_done(Undecided *undecided) {
    segments_done(&undecided->segments);
    undecided->until = 0;
}

static void undecided_add(Undecided *undecided, const Segment *segment) {
    segments_add(&undecided->segments, segment);
    undecided->until = MAX(undecided->until, segment->until);
}

/* A set of GTIDs from the next segment's header that has all of theirs, or NULL. */
static const GtidSet *undecided_bound(const Undecided *undecided, const Segment *next,
                                      const SegmentHeader *header) {
    const Segment *last = &undecided->segments.items[undecided->segments.count - 1];

    if (last->last + 1 == next->first && last->until == undecided->until)
        return &header->before;
    return next->until >= undecided->until ? &header->after : NULL;
}

static int remove_undecided(Pruner *pruner, Undecided *undecided, Error *error) {
    ARRAY_FOREACH (segment, undecided->segments.items, undecided->segments.count) {
        int r = remove_segment(pruner, segment, error);
        if (r < 0)
            return r;
    }
    undecided_done(undecided);
    return 0;
}

/* Deletes from the oldest segment on, and stops at the first that is needed, so as never to make a hole. The
 * newest segment always stays, since the streamer resumes from its GTIDs. */
static int prune_expired_segments(Pruner *pruner, const Catalog *catalog, usec_t cutoff, Error *error) {
    const Segments *segments = &catalog->archive.segments, *locked = &catalog->archive.locked;
    bool has_drills = config_variable(BACKUP_ENV_DRILLS);
    _cleanup_(undecided_done) Undecided undecided = {};

    for (size_t i = 0, next_locked = 0; i < segments->count; i++) {
        const Segment *segment = &segments->items[i];
        _cleanup_segment_header_ SegmentHeader header = {};
        bool stays = segment->until >= cutoff || i + 1 == segments->count;

        while (next_locked < locked->count && locked->items[next_locked].first < segment->first)
            undecided_add(&undecided, &locked->items[next_locked++]);
        if ((undecided.segments.count > 0 ? undecided.until >= cutoff : stays) ||
            archiver_state_is_stopping(pruner->state))
            return 0;

        int r = segment_read_header(pruner->store, pruner->config->source_id, segment, &header, error);
        if (r == -ENOENT || r == FAILURE_DAMAGED)
            return 0; /* the next round's catalog will not list this segment among the good ones */
        if (r < 0 && r != FAILURE_KEY)
            return r;

        const GtidSet *bound = NULL;
        if (r >= 0)
            bound =
                undecided.segments.count > 0 ? undecided_bound(&undecided, segment, &header) : &header.before;
        if (!bound) {
            undecided_add(&undecided, segment);
            continue;
        }
        if (retention_needs(catalog, cutoff, has_drills, bound))
            return 0;

        r = remove_undecided(pruner, &undecided, error);
        if (r < 0)
            return r;
        if (stays || retention_needs(catalog, cutoff, has_drills, &header.after))
            return 0;

        r = remove_segment(pruner, segment, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int prune(Pruner *pruner, const Catalog *catalog, usec_t cutoff, Error *error) {
    /* It is not known which backup is the proven one, until the next drill replaces that document. */
    if (catalog->findings_lock)
        return error_set(error, FAILURE_KEY, "%s", catalog->findings_lock);

    int r = prune_backups(pruner, catalog, cutoff, error);
    if (r < 0)
        return r;

    r = prune_unused_segments(pruner, &catalog->archive, cutoff, error);
    if (r < 0)
        return r;

    return prune_expired_segments(pruner, catalog, cutoff, error);
}

/* A backup's pod may have a new key before this pod does. That must not look like a key that is lost, for
 * which the daemon would take one backup after another. */
static int load_catalog(const Pruner *pruner, Catalog *ret, Error *error) {
    int r = catalog_load(pruner->store, pruner->config->source_id, ret, error);
    if (r < 0)
        return r;

    const LockedBackup *locked = catalog_locked_after(ret, catalog_newest_backup(ret));
    if (!ret->source_lock && locked && locked->modified + KEY_DELAY_USEC > clock_realtime())
        return error_set(error, FAILURE_KEY, "%s", locked->message);
    return catalog_check_keys(ret, error);
}

static int run_round(Pruner *pruner, Error *error) {
    usec_t now = clock_realtime(), cutoff = now - MIN(pruner->config->retention, now);
    _cleanup_catalog_ Catalog catalog = {};

    /* A failure to delete is returned only at the end, so that the catalog is published all the same. */
    _cleanup_error_ Error delete_error = {};
    int delete_result = remove_requested_backups(pruner, &delete_error);

    pruner->catalog_outdated = false;
    int r = load_catalog(pruner, &catalog, error);
    if (r < 0)
        return r;

    if (delete_result >= 0)
        delete_result = prune(pruner, &catalog, cutoff, &delete_error);

    if (pruner->catalog_outdated) {
        r = load_catalog(pruner, &catalog, error);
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
