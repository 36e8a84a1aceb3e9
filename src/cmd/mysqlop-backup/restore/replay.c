/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/restore/replay.h"

#include <fcntl.h>
#include <inttypes.h>

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/restore/applier.h"
#include "cmd/mysqlop-backup/restore/relay-log.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"

#define BATCH_SIZE ((uint64_t) 32 * 1024 * 1024)

typedef struct Replay {
    ReplayJob job;
    RecoveryPoint *point;
    bool arrived;  /* the walk has reached the first transaction after the target */
    GtidSet local; /* of the segment that is being read */
    RelayLog batch;
    Applier *applier;
} Replay;

static void replay_done(Replay *replay) {
    gtid_set_done(&replay->local);
    relay_log_done(&replay->batch);
    applier_free(replay->applier);
}

static bool replay_has(const Replay *replay, const GtidSet *gtids) {
    return catalog_covers(replay->job.catalog, &replay->point->gtids, gtids);
}

static int replay_failed(int r, Error *error) {
    return error_wrap(error, r == FAILURE_REPLAY || r == -ENOSPC ? r : -EIO, "cannot replay the archive");
}

static int apply_batch(Replay *replay, Error *error) {
    _cleanup_free_ char *time = timestamp_format(replay->point->time, false);

    if (replay->batch.size == 0)
        return 0;
    relay_log_close(&replay->batch);

    int r = applier_add(replay->applier, replay->batch.path, &replay->point->gtids, error);
    if (r < 0)
        return replay_failed(r, error);

    log_info("Replaying up to %s, which makes %" PRIu64 " transactions.", time, replay->point->transactions);
    return 0;
}

static int on_segment(const Segment *segment, const SegmentHeader *header, void *userdata, Error *error) {
    Replay *replay = userdata;
    _cleanup_free_ char *time = timestamp_format(replay->point->time, true);

    if (!replay_has(replay, &header->before))
        return error_set(error, FAILURE_GAP, "the archive lacks transactions from after %s", time);

    replay->point->plain_segments += header->plain;
    gtid_set_assign(&replay->local, &header->local);
    return 0;
}

static int on_format(const Binlog *binlog, const BinlogEvent *event, void *userdata, Error *error) {
    Replay *replay = userdata;

    return relay_log_add_format(&replay->batch, binlog, event, error);
}

static int on_transaction(const Binlog *binlog, uint64_t offset, const BinlogTransaction *transaction,
                          void *userdata, Error *error) {
    Replay *replay = userdata;
    const RecoveryTarget *target = replay->job.target;
    RecoveryPoint *point = replay->point;

    if (transaction_is_in(transaction, &replay->job.catalog->abandoned))
        return 0;

    bool known = transaction_is_in(transaction, &point->gtids);
    bool is_timed = !transaction_is_in(transaction, &replay->local);
    if (transaction_is_in(transaction, &target->before) ||
        (target->has_time && is_timed && transaction->time > target->time)) {
        replay->arrived = true;
        if (known)
            return error_set(error, FAILURE_WINDOW, "the backup has a transaction from after that point");
        return 1;
    }
    if (known || (target->exactly && !transaction_is_in(transaction, target->exactly)))
        return 0;

    int r = relay_log_add_transaction(&replay->batch, binlog, offset, transaction, error);
    if (r < 0)
        return r;

    transaction_add_to(transaction, &point->gtids);
    if (is_timed)
        point->time = transaction->time;
    point->standby |= replay->local.count > 0;
    point->transactions++;
    if (target->exactly && replay_has(replay, target->exactly))
        return 1;
    return replay->batch.size >= BATCH_SIZE ? apply_batch(replay, error) : 0;
}

/* Finds the first segment to read. The search starts at the backup's time and goes back, since the donor may
 * have lagged behind the primary, until the backup has everything that precedes the segment. Older segments
 * are never read, so damage in them does no harm. */
static int find_start(const Replay *replay, size_t *ret, Error *error) {
    const ArchiveRun *run = replay->job.run;
    const Catalog *catalog = replay->job.catalog;
    const Segment *segments = catalog->archive.segments.items;
    size_t i = run->begin;

    while (i + 1 < run->end && segments[i].until <= replay->point->time)
        i++;

    for (; i > run->begin; i--) {
        _cleanup_segment_header_ SegmentHeader header = {};

        int r = segment_read_header(replay->job.store, catalog->source_id, &segments[i], &header, error);
        if (r == -ENOENT)
            continue; /* the segment has just been merged, and an earlier one will do */
        if (r < 0)
            return r;
        if (replay_has(replay, &header.before))
            break;
    }
    *ret = i;
    return 0;
}

int replay_run(const ReplayJob *job, RecoveryPoint *point, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/segment", job->directory);
    _cleanup_free_ char *batch_path = xasprintf("%s/batch", job->directory);
    _cleanup_(replay_done) Replay replay = {*job, point, .batch = {batch_path, .fd = -1}};
    const ArchiveVisitor visitor = {on_segment, on_format, on_transaction, &replay};
    const GtidSet *goal = job->target->exactly ?: &job->run->after;
    size_t begin = 0;

    if (replay_has(&replay, goal))
        return 0;

    _cleanup_close_ int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot create %s", path);

    int r = find_start(&replay, &begin, error);
    if (r < 0)
        return r;

    replay.applier = applier_new(job->sql, job->directory, job->one_thread);
    r = archive_walk(job->store, job->catalog->source_id, &job->catalog->archive, begin, job->run->end, fd,
                     &visitor, error);
    if (r < 0)
        return r;

    if (!replay.arrived && (job->target->before.count > 0 || !replay_has(&replay, goal)))
        return error_set(error, FAILURE_GAP, "the archive has lost the transactions at its end");

    r = apply_batch(&replay, error);
    if (r < 0)
        return r;

    r = applier_finish(replay.applier, error);
    return r < 0 ? replay_failed(r, error) : 0;
}
