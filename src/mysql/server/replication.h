/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A replica's receiver and applier. */

#include "mysql/client/sql.h"
#include "topology/member/member.h"

/* With the receiver stopped: points it at the source and starts both. *ret_forgot says whether that has cost
 * relay logs, which it does if the applier was not running. */
int replication_follow(Sql *sql, const ReplicationSource *replication_source, const char *password,
                       usec_t failover_timeout, bool *ret_forgot, Error *error);

int replication_stop_receiving(Sql *sql, Error *error);
int replication_start_applier(Sql *sql, Error *error);

/* Stops both at once, and keeps the relay logs. */
int replication_stop(Sql *sql, Error *error);

/* Stops both, and discards the relay logs and the source. */
int replication_reset(Sql *sql, Error *error);

/* mysqld can deadlock when a replication thread starts or ends while another connection sets a variable that
 * concerns the relay log, such as max_binlog_size: each takes the same two locks, in the other order. So
 * threads do either only in their turn. After waiting for that long, one goes ahead without it. */
bool replication_lock_acquire(usec_t patience);
void replication_lock_release(const bool *taken);
#define REPLICATION_LOCK(patience) \
    _cleanup_(replication_lock_release) const bool turn = replication_lock_acquire(patience)
