/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The SQL that starts and stops replication on a replica. As in MySQL's manual, the "receiver" is the I/O
 * thread that writes the relay log, and the "applier" is the SQL thread with its workers. All of these block.
 */

#include "mysql/client/sql.h"
#include "topology/member/member.h"

/* Points the receiver, which must be stopped, at the source, and starts both threads. -EAGAIN if there is a
 * channel and its applier is not running, because changing the source would then discard the relay logs.
 * The applier can still stop just after that check, so *ret_discarded says whether received transactions have
 * been discarded. Once the change has been tried it is set on failure too, and is true if in doubt. */
int replication_follow(Sql *sql, const ReplicationSource *replication_source, const char *password,
                       usec_t failover_timeout, bool *ret_discarded, Error *error);

int replication_stop_receiving(Sql *sql, Error *error);
int replication_start_applier(Sql *sql, Error *error);

/* Stops both threads without waiting for a half-received transaction, and keeps the relay logs. */
int replication_stop(Sql *sql, Error *error);

/* Stops both threads, and discards the relay logs and the channel. */
int replication_reset(Sql *sql, Error *error);

/* mysqld can deadlock when a replication thread starts or ends while another connection sets a variable that
 * concerns the relay log, such as max_binlog_size. Each takes the same two locks, in opposite order. So the
 * agent's threads hold this process-wide lock while they do either.
 *
 * REPLICATION_LOCK() holds it until the end of the scope. If the lock is not free within the timeout, the
 * caller goes ahead without it. */
bool replication_lock_acquire(usec_t timeout);
void replication_lock_release(const bool *taken);
#define REPLICATION_LOCK(timeout) \
    _cleanup_(replication_lock_release) const bool replication_lock_taken = replication_lock_acquire(timeout)
