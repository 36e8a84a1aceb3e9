/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Secret <name>-internal-tls holds the cluster's own CA, and the one certificate that the members and the
 * daemon show each other. It is separate from Secret <name>-internal, which users delete to change the token.
 *
 * The Secret also holds the lines of redis.conf that say whether the members require TLS of each other. They
 * do, except while there are pods of mysqlop 0.1.0, which have no certificate. A cluster bus speaks either
 * TLS or plain TCP, so it can switch only once every member is able to. The switch is never undone. */

#include "controllers/redis/members/decision-input.h"
#include "lib/runtime/plan.h"

#define SECRET_KEY_TLS_CONFIG "tls.conf"

char *redis_tls_secret_name(const char *cluster);

/* The cached Secret. NULL if it does not exist or belongs to something else. */
Json *redis_tls_secret(const Observation *seen);

bool redis_tls_is_required(const Observation *seen);

/* Fills in ca, identity and tls_required, if the Secret exists. */
void redis_certificates_read(const Observation *seen, RedisDecisionInput *input);

/* Plans the Secret, with renewed certificates if they are due, and ConfigMap <name>-ca for clients.
 * all_use_tls says that every member has answered over TLS. Returns false if something else has taken the
 * Secret's name. */
bool redis_certificates_plan(const Observation *seen, bool all_use_tls, Plan *plan, Trouble *trouble);
