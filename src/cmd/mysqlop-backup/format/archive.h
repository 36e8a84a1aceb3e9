/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A source's binlog archive, as its listing and a few headers show it. */

#include "cmd/mysqlop-backup/format/segment.h"
#include "mysql/binlog/reader.h"

typedef struct Segments {
    Segment *items;
    size_t count;
} Segments;

/* Segments with nothing missing between them. There is a hole between any two runs. */
typedef struct ArchiveRun {
    size_t begin, end; /* in the archive's segments */
    GtidSet before, after;
    usec_t until;
    uint64_t epoch;
} ArchiveRun;

typedef struct Archive {
    Segments segments;   /* in order */
    Segments superseded; /* those that a merged one has replaced */
    Segments damaged;    /* those whose header is damaged */
    ArchiveRun *runs;
    size_t run_count;
    uint64_t next;    /* the number that continues the last run; any higher one begins another */
    char *damage;     /* about a damaged segment, or NULL */
    bool damaged_end; /* the newest of all is one, or is known to be missing */
} Archive;

void archive_done(Archive *archive);
#define _cleanup_archive_ _cleanup_(archive_done)

int archive_load(Store *store, const char *source_id, Archive *ret, Error *error);

/* NULL if there is none. */
static inline ArchiveRun *archive_last_run(const Archive *archive) {
    return archive->run_count > 0 ? &archive->runs[archive->run_count - 1] : NULL;
}

/* Each returns a negative errno, 0 to go on, or 1 to end the walk. All but the last are optional. */
typedef struct ArchiveVisitor {
    int (*on_segment)(const Segment *segment, const SegmentHeader *header, void *userdata, Error *error);
    int (*on_format)(const Binlog *binlog, const BinlogEvent *event, void *userdata, Error *error);
    int (*on_transaction)(const Binlog *binlog, uint64_t offset, const BinlogTransaction *transaction,
                          void *userdata, Error *error);
    void *userdata;
} ArchiveVisitor;

/* Reads the segments from begin up to end, through a scratch file, and passes on nothing of one before its
 * checksum is known to be right. The archiver may merge segments meanwhile, so a transaction can come twice.
 */
int archive_walk(Store *store, const char *source_id, const Archive *archive, size_t begin, size_t end,
                 int fd, const ArchiveVisitor *visitor, Error *error);
