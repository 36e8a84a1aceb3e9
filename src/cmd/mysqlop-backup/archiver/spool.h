/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Transactions on their way from the primary into the archive, in a local file:
 *
 *     | stored, in small segments | confirmed | received | half a transaction |
 *     ^ start                     ^ stored    ^ confirmed
 *
 * A primary sends a transaction before any replica has acknowledged it, so a failover may yet roll it back.
 * It is confirmed, and may be stored, only once an open primary has executed it. */

#include "cmd/mysqlop-backup/format/segment.h"
#include "mysql/binlog/reader.h"

/* A place between two transactions. */
typedef struct Mark {
    uint64_t offset;
    BinlogEvent format; /* the latest such event before it; of size 0 if there is none */
    GtidSet gtids;      /* all that was committed before it */
} Mark;

typedef struct Spool {
    int fd;
    Buffer unwritten;
    uint64_t size;    /* with that */
    uint64_t missing; /* bytes of the transaction that is arriving */
    Mark start, stored, confirmed;

    usec_t confirmed_time; /* of the last transaction that is, or 0 */
    usec_t waiting_time;   /* of the first that is not, or USEC_INFINITY */
} Spool;

int spool_init(Spool *spool, const GtidSet *known, Error *error);
void spool_done(Spool *spool);

/* Takes each event that the primary sends. */
int spool_add(Spool *spool, const uint8_t *event, size_t size, Error *error);
int spool_confirm(Spool *spool, const GtidSet *executed, Error *error);

/* Writes what lies between two marks as a segment. */
int spool_write(const Spool *spool, const Mark *from, const Mark *to, Store *store, const char *source_id,
                const Segment *segment, uint64_t epoch, Error *error);

void spool_mark_stored(Spool *spool);

/* Frees the room of what is stored. */
int spool_drop_stored(Spool *spool, Error *error);
