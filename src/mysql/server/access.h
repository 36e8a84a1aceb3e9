/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The SQL that controls whether clients can connect to mysqld and write, and how many replicas must
 * acknowledge a commit.
 *
 * mysqld starts with offline_mode and super_read_only on. The agent decides when to change that
 * (topology/member), and calls these functions on a worker thread to do it.
 *
 * A "barrier" is a commit that changes no data. Replicas acknowledge the binlog in order, so once they have
 * acknowledged a barrier, they have every transaction before it. */

#include "mysql/client/sql.h"

/* How the statement of a barrier begins, so that it can be recognised in the binlog. */
#define BARRIER_STATEMENT "DROP VIEW IF EXISTS mysql.mysqlop_barrier_"

/* Sets offline_mode, which disconnects all clients and refuses new ones. Commits that wait for an
 * acknowledgement go on waiting. */
int access_set_offline(Sql *sql, bool offline, Error *error);

/* Disconnects the clients and turns super_read_only on. It returns once no commit is in progress, so it
 * blocks for as long as a commit waits for an acknowledgement. drain.h has what can be done for the clients
 * first. */
int access_drain(Sql *sql, Error *error);

/* Lets clients connect and write, and starts the event scheduler. */
int access_open(Sql *sql, Error *error);

/* Turns off only super_read_only, so that the agent can commit and clients still cannot. */
int access_open_for_barrier(Sql *sql, Error *error);

/* Starts a barrier, and does not wait for it to commit. The connection can only be freed afterwards. */
int access_send_barrier(Sql *sql, Error *error);

/* Commits an empty transaction under a GTID that some other server has issued. */
int access_commit_empty(Sql *sql, const char *uuid, uint64_t number, Error *error);

/* Sets how many replicas must acknowledge a commit. 0 turns semi-synchronous replication off, which also lets
 * every waiting commit succeed. */
int access_set_acks(Sql *sql, unsigned acks, Error *error);
