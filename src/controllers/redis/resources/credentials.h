/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Secret <name>-secret has the password, and is the user's to make or change. <name>-internal follows it: it
 * has a copy, the token with which the daemon and the members log in, and the lines of redis.conf that set
 * both. */

#include "controllers/redis/decide/layout.h"
#include "lib/runtime/plan.h"

#define SECRET_KEY_TOKEN "token"
#define SECRET_KEY_ACCOUNTS "accounts.conf"

/* NULL unless it is ours. */
Json *redis_internal_secret(const Observation *seen);

/* Fills in the token, the password and their hashes, if there are any. */
void redis_credentials_read(const Observation *seen, RedisDecisionInput *input);

/* Returns whether pods can start. */
bool redis_credentials_plan(const Observation *seen, Plan *plan, Trouble *trouble);
