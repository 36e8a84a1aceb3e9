/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Whom mysqld lets in, and what its commits wait for. */

#include "mysql/client/sql.h"

/* What a barrier starts with in the binlog. */
#define BARRIER_STATEMENT "DROP VIEW IF EXISTS mysql.mysqlop_barrier_"

/* Drops every client and refuses new ones, or the opposite. Commits that wait go on waiting. */
int access_set_offline(Sql *sql, bool offline, Error *error);

/* Returns once nothing can commit any more, which is never while a commit waits for an acknowledgement. If
 * gently, commits under way get a second to tell their clients before those are dropped. */
int access_drain(Sql *sql, bool gently, Error *error);

int access_open(Sql *sql, Error *error);

/* Lets the agent commit, and nobody else. */
int access_open_for_barrier(Sql *sql, Error *error);

/* Starts a commit that changes nothing, and waits for no answer, so the connection is spent. Its
 * acknowledgement stands for all before it in the binlog. */
int access_send_barrier(Sql *sql, Error *error);

/* Commits an empty transaction under a GTID that some other server has issued. */
int access_commit_empty(Sql *sql, const char *uuid, uint64_t number, Error *error);

/* 0 lets every waiting commit succeed. */
int access_set_acks(Sql *sql, unsigned acks, Error *error);
