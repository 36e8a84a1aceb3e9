/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The steps of redis_decide() that switch running members to TLS, and to a renewed certificate. Only a
 * cluster that mysqlop 0.1.0 created needs the switch. resources/certificates.h says when it begins. */

#include "controllers/redis/decide/decision.h"

/* Switches the cluster bus and replication to TLS, once the TLS Secret says that they must use it. */
bool redis_step_enable_tls(const RedisLayout *layout, RedisDecision *decision);

/* Restarts a replica that still replicates from its master's plain port after the switch. */
bool redis_step_restart_plain_replicas(const RedisLayout *layout, RedisDecision *decision);

/* Keeps the cluster from counting as healthy until redis_certificates_plan() has required TLS. */
bool redis_step_wait_for_tls(const RedisLayout *layout, RedisDecision *decision);

/* Makes the servers load a renewed certificate, without a restart. */
bool redis_step_reload_certificates(const RedisLayout *layout, RedisDecision *decision);
