/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How the daemon tells the primary's agent which databases and accounts there should be. It PUTs all that it
 * knows of. What is left out is left alone, and the agent keeps nothing on its volume.
 *
 *     {"version": 1, "wishes": {KEY: {"kind", "metadata": {"name"}, "spec", "password", "drop"}, ...}}
 *
 * A wish is a MySQLDatabase or a MySQLUser, or has the kind DESIRED_ACCOUNT_KIND_ROOT and only a password.
 * The answer is a stream with a line whenever the outcome changes, which ends once no wish has an error:
 *
 *     {"version": 1, "domain": the cluster's DNS domain, "outcomes": {KEY: {"usable", "error"}, ...}}
 *
 * An account is usable once it has its password, whatever has become of its grants. */

#include "lib/base/json.h"

#define ACCOUNTS_PATH "/v1/accounts"
#define ACCOUNTS_PROTOCOL_VERSION 1

#define DESIRED_ACCOUNT_KIND_ROOT "Root"
#define DESIRED_ACCOUNT_KEY_ROOT "root"

static inline bool outcomes_are_final(Json *outcomes) {
    JSON_OBJECT_FOREACH (outcome, outcomes)
        if (json_get(outcome.value, "error"))
            return false;
    return true;
}
