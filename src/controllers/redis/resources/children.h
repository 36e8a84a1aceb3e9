/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Builds the Services, the ConfigMap, the PodDisruptionBudget and the StatefulSet of a RedisCluster. Each
 * function returns a new reference. The Secrets are in credentials.h and certificates.h. */

#include "api/redis/cluster.h"
#include "lib/runtime/plan.h"

/* The name of the ACL user with which the member replicates. The daemon also recognizes the member's server
 * by this name. */
char *redis_replication_account(const char *member, const char *namespace);

/* The hash that decides whether a pod is outdated. It covers what the user has written about the pods, and
 * not the finished template, so that a daemon with other defaults restarts no pod.
 *
 * It takes spec.pod as a whole. Any other new field that reaches the pod has to be added to it, and
 * tests/unit/controllers/test-pod-fields.c fails if the field is forgotten. */
Json *redis_spec_hash(Json *object, const RedisSpec *spec);

Json *redis_service(const char *cluster, bool headless);
Json *redis_disruption_budget(const char *cluster, unsigned unavailable);
Json *redis_config_map(const Observation *seen, const RedisSpec *spec);
Json *redis_stateful_set(Json *object, const RedisSpec *spec, const char *agent_image, int pods);
