/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The structure of a source's binlog archive, and a way to read its transactions in order.
 *
 * The archive is a sequence of segments (segment.h). A "run" is a series of segments with no transaction
 * missing between them, and between two runs there is a "hole". archive_load() works this out from the
 * listing and from a few segments' headers, so it stays cheap for a large archive. */

#include "cmd/mysqlop-backup/format/segment.h"
#include "mysql/binlog/reader.h"

typedef struct Segments {
    Segment *items;
    size_t count;
} Segments;

void segments_add(Segments *segments, const Segment *segment);
void segments_done(Segments *segments);

typedef struct ArchiveRun {
    size_t begin, end;     /* indexes into the archive's segments; `end` is one past the last */
    GtidSet before, after; /* everything that had been committed at the run's start, and at its end */
    usec_t until;          /* the time that the run reaches */
    uint64_t epoch;        /* the highest in its segments */
} ArchiveRun;

typedef struct Archive {
    Segments segments;   /* the usable ones, in order */
    Segments superseded; /* those that a merged segment has replaced */
    Segments damaged;    /* those whose header was read and found damaged */
    Segments locked; /* those at either end of a run whose key is missing, in order. A run may have more */
    ArchiveRun *runs;
    size_t run_count;
    uint64_t next; /* the sequence number that continues the last run; a higher one may begin another */
    char *damage;  /* a message about a damaged segment, or NULL */
    char *lock;    /* a message about a locked segment, or NULL */

    /* 0 if the archive's end is whole. If its newest segment is damaged or locked, the time that this segment
     * reaches. USEC_INFINITY if segments are known to be missing there. */
    usec_t lost_until;
    bool end_locked; /* locked segments follow the last usable one */
} Archive;

void archive_done(Archive *archive);
#define _cleanup_archive_ _cleanup_(archive_done)

int archive_load(Store *store, const char *source_id, Archive *ret, Error *error);

/* NULL if the archive is empty. */
static inline ArchiveRun *archive_last_run(const Archive *archive) {
    return archive->run_count > 0 ? &archive->runs[archive->run_count - 1] : NULL;
}

/* Each callback returns a negative errno, 0 to continue, or 1 to end the walk. Only on_transaction is
 * required. */
typedef struct ArchiveVisitor {
    int (*on_segment)(const Segment *segment, const SegmentHeader *header, void *userdata, Error *error);
    int (*on_format)(const Binlog *binlog, const BinlogEvent *event, void *userdata, Error *error);
    int (*on_transaction)(const Binlog *binlog, uint64_t offset, const BinlogTransaction *transaction,
                          void *userdata, Error *error);
    void *userdata;
} ArchiveVisitor;

/* Visits the segments from index `begin` up to, and without, `end`. Each is first unpacked into the scratch
 * file `fd`, so the visitor sees nothing of a segment whose checksum is wrong. The archiver may merge
 * segments during the walk, and a transaction can then be visited twice. */
int archive_walk(Store *store, const char *source_id, const Archive *archive, size_t begin, size_t end,
                 int fd, const ArchiveVisitor *visitor, Error *error);
