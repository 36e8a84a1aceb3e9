/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Estimates how long a replica needs to execute all that it holds, which is what a failover to it would wait
 * for. The lag cannot say that: it looks back, and is small when a transaction of an hour has just arrived.
 *
 * The estimate is the larger of two:
 *
 *   - While transactions commit, the number that remain, at the pace of the last ones. One slow transaction
 *     says nothing about those behind it, so a pace is believed only once it has lasted for two periods.
 *   - While none commits, the applier is in one long transaction. If it is seen to get through row events,
 *     the relay log will take as long as it does at that pace. Otherwise, as with DDL, the best guess is that
 *     the transaction will take as long again as it has taken so far.
 *
 * A zeroed Backlog is that of a replica that has caught up. All times are on the monotonic clock. */

#include "lib/base/clock.h"

/* How far the applier has got within a transaction. */
typedef struct ApplierProgress {
    uint64_t unapplied_bytes; /* of the relay logs, from the start of the transaction to their end */
    uint64_t applied_bytes;   /* a counter with any origin, which grows with each row event that is applied */
} ApplierProgress;

typedef struct Backlog {
    uint64_t executed, pending; /* numbers of transactions */
    usec_t committed_at;        /* when `executed` last grew, or the applier got something to do */

    /* The pace of commits: the period under way, and the time for one transaction in the two before it. */
    usec_t period_began_at;
    uint64_t period_executed;
    usec_t paces[2];

    /* The progress since committed_at. */
    ApplierProgress first, last;
    usec_t first_at; /* 0 if none has been seen */
    usec_t moved_at; /* when applied_bytes last grew */
} Backlog;

/* Takes in a poll of mysqld. `pending` is how many transactions the replica holds and has not executed. */
void backlog_note_transactions(Backlog *backlog, usec_t now, uint64_t executed, uint64_t pending);

/* The applier waits for a client's lock. That time does not count, since a failover ends the client. */
void backlog_note_blocked(Backlog *backlog, usec_t now);

/* Whether the applier has been in one transaction for so long that its progress is worth reading. */
bool backlog_needs_progress(const Backlog *backlog, usec_t now);
void backlog_note_progress(Backlog *backlog, usec_t now, ApplierProgress progress);

usec_t backlog_estimate(const Backlog *backlog, usec_t now);
