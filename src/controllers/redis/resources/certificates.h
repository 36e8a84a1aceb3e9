/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Secret <name>-internal-tls has the cluster's own CA, and the one certificate that the members and the
 * daemon show each other. It is apart from <name>-internal, which users delete to change the token.
 *
 * It also has the lines of redis.conf that say whether the members require TLS of each other. They do, except
 * while there are pods from before mysqlop gave them certificates: a cluster bus speaks either TLS or plain
 * TCP, so it can change over only once every member is able to. That change is never undone. */

#include "controllers/redis/decide/layout.h"
#include "lib/runtime/plan.h"

#define SECRET_KEY_TLS_CONFIG "tls.conf"

char *redis_tls_secret_name(const char *cluster);

/* NULL unless it is ours. */
Json *redis_tls_secret(const Observation *seen);

bool redis_tls_is_required(const Observation *seen);

/* Fills in the CA, the key pair and tls_required, if the Secret is there. */
void redis_certificates_read(const Observation *seen, RedisDecisionInput *input);

/* Makes and renews the Secret, and ConfigMap <name>-ca for clients. all_certified says that every member has
 * answered over TLS. Returns false if the Secret's name is taken. */
bool redis_certificates_plan(const Observation *seen, bool all_certified, Plan *plan, Trouble *trouble);
