/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Applies one desired account (protocol/accounts.h) to the primary: creates, alters or drops a database or a
 * user, or sets root's password. It reads the present state first, and writes only what differs. So the agent
 * can apply the same account again and again, and adds nothing to the binlog while all is well. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* Returns 1 if it has changed anything, 0 if not, or a negative errno. *usable is set on failure too: an
 * account that has its password is usable even if a grant has failed.
 *
 * `cache` is a JSON object that starts empty, and that the caller keeps for this account from call to call.
 * It remembers which password goes with the account's stored hash, which saves a test login each time. */
int desired_account_apply(Sql *sql, Json *desired, Json *cache, bool *usable, Error *error);
