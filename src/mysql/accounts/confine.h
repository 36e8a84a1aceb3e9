/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Undoes what an upstream's account statements have done to the rules of a cluster's accounts. A standby
 * applies those statements as they are and cannot write, so this has to wait for the cutover.
 *
 *   - Privileges that root cannot grant are revoked, above all SUPER, which the guard takes for the agent.
 *     Sessions that may still have one are killed.
 *   - Anonymous accounts and any root but root@% are dropped, since MySQL would match them first.
 *   - Root is restored (root.h) if it is missing, locked or short of privileges. The account reconciler sees
 *     to its password. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* On a primary on which the agent can commit. It logs each change, and writes nothing if none is needed. The
 * changes are for this cluster alone (local-scope.h). */
int accounts_confine(Sql *sql, Error *error);

/* The first adds the accounts that would lose privileges or be dropped to a JSON object, and the second ends
 * their sessions. Neither writes, so they also serve a replica, whose sessions the primary cannot end. */
int accounts_note_unconfined(Sql *sql, Json *accounts, Error *error);
int accounts_end_unconfined_sessions(Sql *sql, Json *accounts, Error *error);
