/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A replica's receiver and applier. */

#include "mysql/client/sql.h"
#include "topology/member/member.h"

/* With the receiver stopped: points it at the source and starts both. *ret_forgot says whether that has cost
 * relay logs, which it does if the applier was not running. */
int channel_follow(Sql *sql, const Feed *feed, const char *password, usec_t failover_timeout,
                   bool *ret_forgot, Error *error);

int channel_stop_receiving(Sql *sql, Error *error);
int channel_start_applier(Sql *sql, Error *error);

/* Stops both at once, and keeps the relay logs. */
int channel_stop(Sql *sql, Error *error);

/* Stops both, and discards the relay logs and the source. */
int channel_reset(Sql *sql, Error *error);

/* mysqld can deadlock when a replication thread starts or ends while another connection sets a variable that
 * concerns the relay log, such as max_binlog_size: each takes the same two locks, in the other order. So
 * threads do either only in their turn. After waiting for that long, one goes ahead without it. */
bool channel_take_turn(usec_t patience);
void channel_end_turn(const bool *taken);
#define CHANNEL_TURN(patience) _cleanup_(channel_end_turn) const bool turn = channel_take_turn(patience)
