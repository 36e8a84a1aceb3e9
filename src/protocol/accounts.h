/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How the daemon tells the primary's agent which databases and accounts should exist, and every agent which
 * passwords clients log in with.
 *
 * The daemon PUTs the cluster's whole account set to ACCOUNTS_PATH. The agent leaves alone any database or
 * account that the set does not mention, and keeps the set only in memory.
 *
 *     {"version": 1, "wishes": {KEY: {"kind", "metadata": {"name"}, "spec", ...}, ...}}
 *
 * Each value of "wishes" is a desired account: a MySQLDatabase, a MySQLUser, or an object of the kind
 * DESIRED_ACCOUNT_KIND_ROOT that has only a password. It may also have:
 *
 *     "password" or "hash"  what a user logs in with
 *     "oldPassword"         stays valid as the second password, if the account has it. Any other is discarded
 *     "predecessor"         the name of a MySQLUser whose account this one inherits
 *     "drop"                the resource is being deleted
 *     "lock"                the resource has moved to another cluster
 *     "revision"            the ACCOUNTS_REVISION that the agent needs to apply all of it
 *
 * The response is a stream, with a new line whenever an apply result changes. It ends as soon as no result
 * has an error:
 *
 *     {"version": 1, "revision", "domain": the cluster's DNS domain, "outcomes": {KEY: {...}, ...}}
 *
 *     "error"             why something could not be applied
 *     "usable"            the account has its password, even if one of its grants has failed
 *     "foreign"           the account exists, is not this resource's, and has been left alone
 *     "keepsOldPassword"  the "oldPassword" works
 *     "definerOf"         an account was locked and not dropped: which, and for the sake of what object
 *
 * The daemon also PUTs the "logins" to LOGINS_PATH on every member, under the same keys. The agent's reports
 * say which set it has, by its ID, and which of the logins do not work on that member yet.
 *
 *     {"version": 1, "id", "logins": {KEY: {"user", "host", "password" or "hash", "oldPassword"}, ...}} */

#include "lib/base/json.h"

#define ACCOUNTS_PATH "/v1/accounts"
#define LOGINS_PATH "/v1/logins"
#define ACCOUNTS_PROTOCOL_VERSION 1

/* An agent ignores the fields that it does not know, so the daemon has to learn which those are. The agent of
 * 0.1.0 sends no revision. Revision 1 has added roles, hashes, "lock" and the privileges of a binlog reader.
 */
#define ACCOUNTS_REVISION 1

#define DESIRED_ACCOUNT_KIND_ROOT "Root"
#define DESIRED_ACCOUNT_KEY_ROOT "root"

/* Takes the "outcomes" of a response line, and says whether the stream ends with that line. */
static inline bool apply_results_are_final(Json *outcomes) {
    JSON_OBJECT_FOREACH (outcome, outcomes)
        if (json_get(outcome.value, "error"))
            return false;
    return true;
}
