/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finding and ending the sessions of clients on a replica. mysqlop's own are never touched. */

#include "mysql/client/sql.h"

/* The ID of the newest session. Every later one gets a higher ID. */
int sessions_read_newest(Sql *sql, uint64_t *ret, Error *error);

/* Ends the sessions up to that ID which would lose nothing by it: those that run no statement, have no open
 * transaction, hold no lock and belong to no dump program. Returns how many. */
int sessions_end_idle(Sql *sql, uint64_t newest, Error *error);

/* Says which session holds a lock that the applier waits for, such as "session 12 of app@10.0.0.7, which
 * holds a lock on shop.orders". *ret is NULL if there is none. */
int sessions_describe_blocker(Sql *sql, char **ret, Error *error);

/* Ends every session that holds such a lock. Returns how many. */
int sessions_end_blockers(Sql *sql, Error *error);
