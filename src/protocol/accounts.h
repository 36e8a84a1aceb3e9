/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How the daemon tells the primary's agent which databases and accounts should exist.
 *
 * The daemon PUTs the cluster's whole account set to ACCOUNTS_PATH. The agent leaves alone any database or
 * account that the set does not mention, and keeps the set only in memory.
 *
 *     {"version": 1, "wishes": {KEY: {"kind", "metadata": {"name"}, "spec", "password", "drop"}, ...}}
 *
 * Each value of "wishes" is a desired account: a MySQLDatabase, a MySQLUser, or an object of the kind
 * DESIRED_ACCOUNT_KIND_ROOT that has only a password. The response is a stream, with a new line whenever an
 * apply result changes. It ends as soon as no result has an error:
 *
 *     {"version": 1, "domain": the cluster's DNS domain, "outcomes": {KEY: {"usable", "error"}, ...}}
 *
 * An account is "usable" once it has its password, even if one of its grants has failed. */

#include "lib/base/json.h"

#define ACCOUNTS_PATH "/v1/accounts"
#define ACCOUNTS_PROTOCOL_VERSION 1

#define DESIRED_ACCOUNT_KIND_ROOT "Root"
#define DESIRED_ACCOUNT_KEY_ROOT "root"

/* Takes the "outcomes" of a response line, and says whether the stream ends with that line. */
static inline bool apply_results_are_final(Json *outcomes) {
    JSON_OBJECT_FOREACH (outcome, outcomes)
        if (json_get(outcome.value, "error"))
            return false;
    return true;
}
