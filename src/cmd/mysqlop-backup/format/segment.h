/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One object of the binlog archive: a header, and a binlog file of whole transactions. */

#include "cmd/mysqlop-backup/format/pack.h"

/* What a listing tells. Each write takes the next number, and a merged segment those of its parts. */
typedef struct Segment {
    uint64_t first, last;
    usec_t until; /* with those before it, it holds all that was committed up to then */
    uint64_t size;
} Segment;

typedef struct SegmentHeader {
    GtidSet before, after; /* all that had been committed at its start, and at its end */
    uint64_t epoch;        /* of the record that named the primary */
    uint64_t size;         /* of the binlog file; 0 if it has no transactions */
} SegmentHeader;

void segment_header_done(SegmentHeader *header);
#define _cleanup_segment_header_ _cleanup_(segment_header_done)

bool segment_from_name(const char *name, Segment *ret);
char *segment_key(const char *source_id, const Segment *segment);

/* The caller adds header->size bytes, and finishes. */
int segment_begin(Store *store, const char *source_id, const Segment *segment, const SegmentHeader *header,
                  Packer **ret, Error *error);

/* Both replace what *ret held. */
int segment_read_header(Store *store, const char *source_id, const Segment *segment, SegmentHeader *ret,
                        Error *error);
/* Also replaces the file's contents with the binlog. */
int segment_fetch(Store *store, const char *source_id, const Segment *segment, int fd, SegmentHeader *ret,
                  Error *error);
