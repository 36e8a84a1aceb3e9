/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A segment is one object of the binlog archive, named FIRST-LAST-UNTIL.zst. It holds an uncompressed header,
 * and then a compressed binlog file of whole transactions. */

#include "cmd/mysqlop-backup/format/pack.h"

/* What a listing of the store tells about a segment. */
typedef struct Segment {
    /* Sequence numbers. A new segment has the next number as both, and a merged segment has the range of the
     * segments that it replaces. */
    uint64_t first, last;
    usec_t until;  /* this segment and the earlier ones hold everything that was committed up to then */
    uint64_t size; /* of the object */
} Segment;

typedef struct SegmentHeader {
    GtidSet before, after; /* everything that had been committed at the segment's start, and at its end */
    uint64_t epoch;        /* of the topology record that named the primary */
    uint64_t size;         /* of the binlog file; 0 if the segment has no transactions */
    bool plain;            /* set by segment_fetch() if the object is not encrypted */

    /* Record.local, which is empty unless the segment is a standby's. Its other transactions have the
     * upstream's commit times. These have the standby's own, and so may be later than those after them. */
    GtidSet local;
} SegmentHeader;

void segment_header_done(SegmentHeader *header);
#define _cleanup_segment_header_ _cleanup_(segment_header_done)

/* Returns whether the object's name is that of a segment. */
bool segment_from_name(const char *name, Segment *ret);
char *segment_key(const char *source_id, const Segment *segment);

/* Returns a Packer with the header written. The caller adds header->size bytes, and calls packer_finish(). */
int segment_begin(Store *store, const char *source_id, const Segment *segment, const SegmentHeader *header,
                  Packer **ret, Error *error);

/* Reads only the header. Replaces what *ret held. */
int segment_read_header(Store *store, const char *source_id, const Segment *segment, SegmentHeader *ret,
                        Error *error);

/* Like segment_read_header(), and also replaces the contents of the file `fd` with the segment's binlog. */
int segment_fetch(Store *store, const char *source_id, const Segment *segment, int fd, SegmentHeader *ret,
                  Error *error);
