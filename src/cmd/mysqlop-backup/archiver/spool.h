/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The spool is a temporary file that holds transactions on their way from a member to the store:
 *
 *     | stored, in small segments | confirmed | received | part of a transaction |
 *     ^ start                     ^ stored    ^ confirmed
 *
 * A primary sends a transaction before any replica has acknowledged it, so a failover may still roll the
 * transaction back. It is "confirmed", and may be stored, only once it is in gtid_executed of a primary that
 * accepts writes, or of a standby's primary. Stored transactions stay in the file until they have been
 * written a second time, as one merged segment.
 *
 * A spool belongs to one session of the binlog streamer, and is used only on the streamer's thread. */

#include "cmd/mysqlop-backup/format/segment.h"
#include "mysql/binlog/reader.h"

typedef struct Spool Spool;

/* `known` is everything that was committed before the first transaction that will be added. `local` is
 * as in SegmentHeader, and the spool disregards the commit times of those transactions. */
int spool_new(const GtidSet *known, const GtidSet *local, Spool **ret, Error *error);
void spool_free(Spool *spool);
DEFINE_CLEANUP(Spool *, spool_free)

/* Call this for every event of the binlog stream. It keeps transactions and format descriptions. */
int spool_add(Spool *spool, const uint8_t *event, size_t size, Error *error);

/* Confirms the whole transactions received, in order, up to the first that is not in `executed`. */
int spool_confirm(Spool *spool, const GtidSet *executed, Error *error);

/* Writes the confirmed transactions that are not stored yet as one segment, which may be empty. They then
 * count as stored. */
int spool_store_confirmed(Spool *spool, Store *store, const char *source_id, const Segment *segment,
                          uint64_t epoch, Error *error);

/* Writes all the stored transactions that the spool still holds again, as one segment. */
int spool_store_merged(const Spool *spool, Store *store, const char *source_id, const Segment *segment,
                       uint64_t epoch, Error *error);

/* Removes the stored transactions from the file. */
int spool_drop_stored(Spool *spool, Error *error);

/* Sizes in bytes: of the whole spool, of its stored part, and of the part that is confirmed and not
 * stored. */
uint64_t spool_size(const Spool *spool);
uint64_t spool_stored_size(const Spool *spool);
uint64_t spool_unstored_size(const Spool *spool);

/* Everything that was committed up to the position "stored" or "confirmed". The spool owns the sets. */
const GtidSet *spool_stored_gtids(const Spool *spool);
const GtidSet *spool_confirmed_gtids(const Spool *spool);

/* The commit time of the last confirmed transaction, or 0 if there has been none. */
usec_t spool_confirmed_time(const Spool *spool);

/* The commit time of the first transaction that spool_confirm() could not confirm, or USEC_INFINITY. */
usec_t spool_unconfirmed_time(const Spool *spool);
