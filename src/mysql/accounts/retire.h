/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What becomes of an account when its MySQLUser is deleted, or moves to another cluster.
 *
 * A view, routine, trigger or event stops working when its definer is dropped, but not when the definer is
 * locked. The lock that is set here is the one that an import sets (placeholder.h), so a later MySQLUser
 * lifts it. */

#include "mysql/accounts/account-row.h"

/* Returns whether it has changed anything. A lock that an administrator has set stays theirs. */
int retire_lock(Sql *sql, const char *user, const char *host, const AccountRow *row, Error *error);

/* Drops the account, or locks it if it is a definer. In that case *definer_of is replaced by a clause such as
 * "shop@% is the definer of the view shop.totals". Returns whether it has changed anything. */
int retire_drop(Sql *sql, const char *user, const char *host, const AccountRow *row, char **definer_of,
                Error *error);

/* Kills the user's sessions from the addresses that the host admits. The connection needs CONNECTION_ADMIN.
 */
int retire_end_sessions(Sql *sql, const char *user, const char *host, Error *error);
