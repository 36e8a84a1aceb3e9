/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The objects that a cluster is made of. Each function returns a new reference. */

#include "api/names.h"
#include "api/redis/cluster.h"
#include "lib/runtime/plan.h"

Json *redis_child_metadata(const char *cluster, Child child);

/* With which a member replicates, and by which the daemon knows it. */
char *redis_replication_account(const char *member, const char *namespace);

/* Of what the user has said about the pods, so that a daemon with other defaults restarts none. */
Json *redis_spec_hash(Json *object, const RedisSpec *spec);

Json *redis_service(const char *cluster, bool headless);
Json *redis_disruption_budget(const char *cluster, unsigned unavailable);
Json *redis_config_map(const Observation *seen, const RedisSpec *spec);
Json *redis_stateful_set(Json *object, const RedisSpec *spec, const char *agent_image, int pods);
