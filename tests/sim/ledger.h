/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The ledger numbers every transaction ("write") of a schedule, and knows the GTID of each. A set of writes,
 * such as the contents of a binlog, is a bit mask of those numbers.
 *
 * The number stands for the transaction's rows, so two transactions that were wrongly given the same GTID can
 * still be told apart. Later transactions have higher numbers, which is also their order in any log. */

#include "topology/record.h"

#define WRITES_MAX 128

typedef unsigned __int128 Writes;

#define WRITE_BIT(write) ((Writes) 1 << (write))
#define WRITES_FOREACH(write, set) \
    for (Writes _left = (set), write; _left && (write = writes_first(_left), true); _left &= _left - 1)

static inline unsigned writes_first(Writes set) {
    return (uint64_t) set ? __builtin_ctzll((uint64_t) set) : 64 + __builtin_ctzll((uint64_t) (set >> 64));
}

static inline unsigned writes_count(Writes set) {
    return __builtin_popcountll((uint64_t) set) + __builtin_popcountll((uint64_t) (set >> 64));
}

/* The earliest `count` writes of the set. */
Writes writes_prefix(Writes set, unsigned count);

void ledger_reset(void);
unsigned ledger_size(void);

/* Returns a new transaction. It gets the GTID that a server with this UUID and this log would issue next.
 * With a NULL UUID it gets none, like the data that a server had before GTIDs were switched on. */
unsigned ledger_issue(const char *uuid, Writes log);

/* The other transactions that have the same GTID as one in the set. */
Writes ledger_duplicates(Writes set);

/* The GTIDs of the set. They are valid until the next call. */
const GtidSet *ledger_gtids(Writes set);

/* The transactions with a GTID in the record's base, or of its primary's UUID. */
Writes ledger_lineage(const Record *record);

void uuid_invent(char uuid[UUID_SIZE]);
