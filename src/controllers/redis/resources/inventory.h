/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pod inventory: what the cached StatefulSet, pods and claims say about the members of a RedisCluster.
 * The objects and strings that are returned belong to the observation. */

#include "lib/runtime/plan.h"

/* NULL if it does not exist. */
Json *redis_live_stateful_set(const Observation *seen);

/* How many pods the StatefulSet is to have. That is more than spec.replicas while a member beyond that size
 * still has its claim, and such a claim is deleted only once a poll has allowed the scale-down. So a smaller
 * spec loses no slots, even if the cluster is created anew with that spec on top of its old volumes. */
int redis_pods_needed(const Observation *seen, int n_specified, bool scale_down_allowed);

/* These three take a pod or a pod template. The hash is NULL for a pod that mysqlop has not made. */
const char *redis_pod_spec_hash(Json *pod);
bool redis_pod_has_certificate(Json *pod);
bool redis_pod_is_current(Json *pod, const char *spec_hash); /* it needs no restart for that spec */

/* The image of the init container that installs mysqlop-agent. Takes a pod or a pod template. */
const char *redis_pod_agent_image(Json *pod);

bool redis_pod_server_is_running(Json *pod);

/* The name of an image that the pod's node cannot pull, or NULL. */
const char *redis_pod_missing_image(Json *pod);

/* Why a pod will not start unless something is changed. */
typedef enum RedisPodBlocker {
    REDIS_POD_NOT_BLOCKED,
    REDIS_POD_UNSCHEDULABLE,
    REDIS_POD_IMAGE_MISSING,
    REDIS_POD_CONTAINER_FAILING,
} RedisPodBlocker;

RedisPodBlocker redis_pod_blocker(Json *pod);
