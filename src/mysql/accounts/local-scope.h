/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Marks the account statements that are meant for this cluster's members, and for no server that follows the
 * cluster from outside. That server has a root of its own, and administrators who need SUPER there.
 *
 * The only filter of MySQL's that can tell one account statement from another goes by the default database.
 * So these statements run in an empty database that exists just for that moment, and a follower ignores it
 * with REPLICATE_IGNORE_DB. A standby's channel does so by itself. */

#include "mysql/client/sql.h"

#define LOCAL_SCOPE_DATABASE "mysqlop_local"

/* Call local_scope_leave() whatever has come of the statements in between. */
int local_scope_enter(Sql *sql, Error *error);
void local_scope_leave(Sql *sql);
