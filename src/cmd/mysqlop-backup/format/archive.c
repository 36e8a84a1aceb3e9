/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/archive.h"

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/cipher.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define SEGMENTS_MAX 500000
#define LOADS_MAX 4

void segments_done(Segments *segments) {
    free(TAKE_STRUCT(*segments).items);
}

void segments_add(Segments *segments, const Segment *segment) {
    /* The array doubles whenever the count is a power of two. */
    if ((segments->count & (segments->count - 1)) == 0)
        segments->items = xreallocarray(segments->items, MAX(segments->count * 2, 1), sizeof(Segment));
    segments->items[segments->count++] = *segment;
}

void archive_done(Archive *archive) {
    segments_done(&archive->segments);
    segments_done(&archive->superseded);
    segments_done(&archive->damaged);
    segments_done(&archive->locked);
    ARRAY_FOREACH (run, archive->runs, archive->run_count) {
        gtid_set_done(&run->before);
        gtid_set_done(&run->after);
    }
    free(archive->runs);
    free(archive->damage);
    free(archive->lock);
    *archive = (Archive){};
}

static int collect_segment(const StoreEntry *entry, void *userdata, Error *error) {
    Segments *segments = userdata;
    Segment segment;

    if (!segment_from_name(entry->name, &segment))
        return 0;
    if (segments->count >= SEGMENTS_MAX)
        return error_set(error, -E2BIG, "the archive has more than %d segments", SEGMENTS_MAX);

    segment.size = entry->size;
    segments_add(segments, &segment);
    return 0;
}

/* Orders by sequence number. A merged segment comes before the segments that it replaces. */
static int segment_compare(const void *left, const void *right) {
    const Segment *a = left, *b = right;

    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    if (a->last != b->last)
        return a->last > b->last ? -1 : 1;
    return (a->until < b->until) - (a->until > b->until);
}

static int list_segments(Store *store, const char *source_id, Archive *archive, Error *error) {
    _cleanup_free_ char *folder = binlogs_folder(source_id);
    _cleanup_(segments_done) Segments all = {};
    const Segment *cover = NULL;

    int r = store_list(store, folder, false, collect_segment, &all, error);
    if (r < 0 || all.count == 0)
        return r;

    qsort(all.items, all.count, sizeof(Segment), segment_compare);
    ARRAY_FOREACH (segment, all.items, all.count) {
        bool covered = cover && segment->last <= cover->last && segment->until <= cover->until;

        segments_add(covered ? &archive->superseded : &archive->segments, segment);
        archive->next = MAX(archive->next, segment->last + 1);
        if (!covered)
            cover = segment;
    }
    return 0;
}

/* Moves the usable segments from index `begin` up to, and without, `end` to another of the archive's lists.
 */
static void set_aside(Archive *archive, size_t begin, size_t end, Segments *list) {
    Segments *segments = &archive->segments;
    const Segment *last = &segments->items[end - 1];

    /* Leave a break in the numbers after these segments. Only the headers at a break are read, so otherwise
     * later loads would not notice them. */
    archive->next = MAX(archive->next, last->last + 2);
    if (end == segments->count) {
        archive->lost_until = MAX(archive->lost_until, MAX(last->until, 1));
        archive->end_locked = archive->end_locked || list == &archive->locked;
    }

    for (size_t i = begin; i < end; i++)
        segments_add(list, &segments->items[i]);
    memmove(segments->items + begin, segments->items + end, (segments->count - end) * sizeof(Segment));
    segments->count -= end - begin;
}

/* The ID is left empty for a segment that is not encrypted, and is "?" for a damaged one. */
static int read_label(Store *store, const char *source_id, const Segment *segment, CipherLabel *ret,
                      Error *error) {
    _cleanup_free_ char *key = segment_key(source_id, segment);

    *ret = (CipherLabel){};
    int r = cipher_read_label(store, key, ret, error);
    if (r != FAILURE_DAMAGED)
        return r;

    *ret = (CipherLabel){"?"};
    return 0;
}

/* Sets aside the locked segment at `index`, and those next to it in the direction of `limit` that have the
 * same key. A key is used for one span of time, which may have thousands of segments, so this is a binary
 * search. */
static int set_aside_locked(Store *store, const char *source_id, Archive *archive, size_t index, size_t limit,
                            Error *error) {
    const Segment *segments = archive->segments.items;
    bool forward = limit >= index;
    size_t low = 1, high = (forward ? limit - index : index - limit) + 1; /* how many have that key */
    CipherLabel locked, other;

    int r = read_label(store, source_id, &segments[index], &locked, error);
    if (r < 0)
        return r;

    while (low < high) {
        size_t distance = low + (high - low) / 2;

        r = read_label(store, source_id, &segments[forward ? index + distance : index - distance], &other,
                       error);
        if (r < 0)
            return r;
        if (streq(other.key_id, locked.key_id))
            low = distance + 1;
        else
            high = distance;
    }

    size_t begin = forward ? index : index + 1 - low;
    set_aside(archive, begin, begin + low, &archive->locked);
    return 0;
}

/* Reads the header of the segment at one end of a stretch, whose other end is at `limit`, and returns 1. If
 * the header is damaged or locked, sets the segment aside and returns 0. */
static int read_or_drop(Store *store, const char *source_id, Archive *archive, size_t index, size_t limit,
                        SegmentHeader *ret, Error *error) {
    int r = segment_read_header(store, source_id, &archive->segments.items[index], ret, error);
    if (r == FAILURE_KEY) {
        text_replace(&archive->lock, error_message(error, r));
        return set_aside_locked(store, source_id, archive, index, limit, error);
    }
    if (r != FAILURE_DAMAGED)
        return r < 0 ? r : 1;

    text_replace(&archive->damage, error_message(error, r));
    set_aside(archive, index, index + 1, &archive->damaged);
    return 0;
}

/* Adds consecutively numbered segments to the last run if their GTIDs continue it, and otherwise as a new
 * run. */
static void add_stretch(Archive *archive, size_t begin, size_t end, const SegmentHeader *first,
                        const SegmentHeader *last) {
    ArchiveRun *run = archive_last_run(archive);

    if (!run || !gtid_set_contains(&run->after, &first->before)) {
        archive->runs = xreallocarray(archive->runs, archive->run_count + 1, sizeof(ArchiveRun));
        run = &archive->runs[archive->run_count++];
        *run = (ArchiveRun){.begin = begin};
        gtid_set_assign(&run->before, &first->before);
    }

    run->end = end;
    run->until = MAX(run->until, archive->segments.items[end - 1].until);
    run->epoch = MAX(run->epoch, last->epoch);
    gtid_set_add(&run->after, &last->after);
}

/* Segments with consecutive numbers continue each other, so only the ends of such a stretch are read. */
static int find_runs(Store *store, const char *source_id, Archive *archive, Error *error) {
    const Segments *segments = &archive->segments;

    for (size_t begin = 0; begin < segments->count;) {
        _cleanup_segment_header_ SegmentHeader first = {}, last = {};
        size_t end = begin + 1;

        while (end < segments->count && segments->items[end].first <= segments->items[end - 1].last + 1)
            end++;

        int r = read_or_drop(store, source_id, archive, begin, end - 1, &first, error);
        if (r < 0)
            return r;
        if (r == 0)
            continue; /* the list has changed, so find the stretch again */

        r = read_or_drop(store, source_id, archive, end - 1, begin, &last, error);
        if (r < 0)
            return r;
        if (r == 0)
            continue;

        add_stretch(archive, begin, end, &first, &last);
        begin = end;
    }
    return 0;
}

static int load_once(Store *store, const char *source_id, Archive *archive, Error *error) {
    int r = list_segments(store, source_id, archive, error);
    if (r < 0)
        return r;

    r = find_runs(store, source_id, archive, error);
    if (r < 0)
        return r;

    if (archive->locked.count > 1)
        qsort(archive->locked.items, archive->locked.count, sizeof(Segment), segment_compare);
    return 0;
}

/* A listing is not atomic. While the archiver merges segments, a listing can name a segment that is gone when
 * its header is read, or miss segments and so show a hole that does not exist. Both cause another attempt. */
int archive_load(Store *store, const char *source_id, Archive *ret, Error *error) {
    for (unsigned load = 1;; load++) {
        _cleanup_archive_ Archive archive = {};

        int r = load_once(store, source_id, &archive, error);
        if (r == -ENOENT && load < LOADS_MAX)
            continue;
        if (r == -ENOENT)
            return FAILURE_STORE;
        if (r < 0)
            return r;
        if (archive.run_count > 1 && load == 1)
            continue;

        *ret = TAKE_STRUCT(archive);
        return 0;
    }
}

static int walk_binlog(int fd, const ArchiveVisitor *visitor, Error *error) {
    BinlogTransaction transaction;
    BinlogEvent event;
    Binlog binlog;

    int r = binlog_open(fd, &binlog, NULL);
    while (r >= 0 && (r = binlog_next_group(&binlog, &event, &transaction)) > 0) {
        if (binlog_type_begins_transaction(event.type))
            r = visitor->on_transaction(&binlog, event.offset, &transaction, visitor->userdata, error);
        else if (event.type == BINLOG_FORMAT_DESCRIPTION)
            r = visitor->on_format ? visitor->on_format(&binlog, &event, visitor->userdata, error) : 0;
        else
            break;
        if (r != 0)
            return r;
    }
    if (r != 0 || binlog.position != binlog.size)
        return error_set(error, FAILURE_DAMAGED,
                         "a segment is damaged: it is not a binlog of whole transactions");
    return 0;
}

static int walk_segment(Store *store, const char *source_id, const Segment *segment, int fd,
                        const ArchiveVisitor *visitor, Error *error) {
    _cleanup_segment_header_ SegmentHeader header = {};

    int r = segment_fetch(store, source_id, segment, fd, &header, error);
    if (r < 0)
        return r;

    if (visitor->on_segment) {
        r = visitor->on_segment(segment, &header, visitor->userdata, error);
        if (r != 0)
            return r;
    }

    if (header.size == 0)
        return 0;
    return walk_binlog(fd, visitor, error);
}

int archive_walk(Store *store, const char *source_id, const Archive *archive, size_t begin, size_t end,
                 int fd, const ArchiveVisitor *visitor, Error *error) {
    _cleanup_archive_ Archive fresh = {};
    const Segments *segments = &archive->segments;
    uint64_t final = begin < end ? segments->items[end - 1].last : 0;

    for (size_t i = begin; begin < end && i < segments->count && segments->items[i].first <= final;) {
        Segment segment = segments->items[i++];

        int r = walk_segment(store, source_id, &segment, fd, visitor, error);
        if (r == 0)
            continue;
        if (r != -ENOENT)
            return r;

        /* The segment has been merged and deleted. List again, and continue with the one that replaced it. */
        archive_done(&fresh);
        r = list_segments(store, source_id, &fresh, error);
        if (r < 0)
            return r;

        segments = &fresh.segments;
        for (i = 0; i < segments->count && segments->items[i].last < segment.first;)
            i++;
        if (i < segments->count && segment_compare(&segments->items[i], &segment) == 0)
            return error_wrap(error, FAILURE_STORE, "the store lists a segment that it cannot return");
    }
    return 0;
}
