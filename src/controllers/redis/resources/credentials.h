/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The two Secrets with a RedisCluster's credentials.
 *
 * Secret <name>-secret holds the password for clients. The user may create or change it, and otherwise it is
 * generated. Secret <name>-internal holds a copy of that password, the token with which the daemon and the
 * members log in, and the lines of redis.conf that set both. If <name>-secret is deleted, it is restored from
 * the copy. */

#include "controllers/redis/members/decision-input.h"
#include "lib/runtime/plan.h"

#define SECRET_KEY_TOKEN "token"
#define SECRET_KEY_ACCOUNTS "accounts.conf"

/* The cached Secret <name>-internal. NULL if it does not exist or belongs to something else. */
Json *redis_internal_secret(const Observation *seen);

/* Fills in the token, the password and their hashes. The token stays NULL unless both are usable. */
void redis_credentials_read(const Observation *seen, RedisDecisionInput *input);

/* Plans both Secrets. Returns whether <name>-internal exists with a valid token, so that pods can start. */
bool redis_credentials_plan(const Observation *seen, Plan *plan, Trouble *trouble);
