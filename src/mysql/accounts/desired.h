/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Applies one desired account (protocol/accounts.h) to the primary: creates, alters or drops a database or a
 * user, or sets root's password. It reads the present state first, and writes only what differs. So the agent
 * can apply the same account again and again, and adds nothing to the binlog while all is well.
 *
 * Each decision follows from mysql.user and the desired account alone. So another agent, after a restart or a
 * failover, comes to the same one. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* What has come of it, even after a failure. These are the "outcomes" of the protocol. */
typedef struct ApplyOutcome {
    bool usable;
    bool foreign;
    bool keeps_old_password;
    char *definer_of;
    bool locked; /* by a "lock", which desired_account_end_sessions() has to follow */
} ApplyOutcome;

void apply_outcome_done(ApplyOutcome *outcome);

/* Returns 1 if it has changed anything, 0 if not, or a negative errno. *outcome must be zeroed.
 *
 * `memo` is a JSON object that starts empty, and that the caller keeps for this account from call to call.
 * It only saves time: see password_hash_matches(). */
int desired_account_apply(Sql *sql, Json *desired, Json *memo, ApplyOutcome *outcome, Error *error);

/* The connection must be the agent's own, since the reconciler's account cannot kill the sessions of others.
 */
int desired_account_end_sessions(Sql *sql, Json *desired, Error *error);
