/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds and kills client sessions on a replica: idle ones, so that their clients reconnect to another member,
 * and those that block the applier. The sessions of mysqlop's own accounts are never touched. */

#include "mysql/client/sql.h"

/* The ID of the newest session. Every later one gets a higher ID. */
int sessions_read_newest(Sql *sql, uint64_t *ret, Error *error);

/* Kills the sessions with an ID up to `newest` that lose nothing by it: those that run no statement, have no
 * open transaction, hold no lock and do not belong to a dump program. Returns how many it has killed. */
int sessions_kill_idle(Sql *sql, uint64_t newest, Error *error);

/* Says which session holds a lock that the applier waits for, such as "session 12 of app@10.0.0.7, which
 * holds a lock on shop.orders". *ret is NULL if there is none. */
int sessions_describe_blocker(Sql *sql, char **ret, Error *error);

/* Kills every session that holds such a lock. Returns how many it has killed. */
int sessions_kill_blockers(Sql *sql, Error *error);
