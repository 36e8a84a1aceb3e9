/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What Kubernetes shows of the members. Objects stay the observation's. */

#include "controllers/common/stateful.h"
#include "controllers/redis/decide/layout.h"

Json *redis_live_stateful_set(const Observation *seen);
const char *redis_pod_spec_hash(Json *pod); /* or of a template */
bool redis_pod_has_certificate(Json *pod);  /* or a template: whether it mounts the cluster's certificate */

/* Whether the pod or template needs no restart for the spec with this hash. */
bool redis_pod_is_current(Json *pod, const char *hash);

/* The name of an image that the pod's node cannot pull, or NULL. */
const char *redis_pod_missing_image(Json *pod);

/* How many pods there are to be. A member lasts as long as its claim, which goes only once it has been
 * released: so no slots are lost with a smaller spec, even one that a cluster is created with over its old
 * volumes. */
int redis_pods_needed(const Observation *seen, int specified, bool released);

/* Why the pod will not start as it is, or NULL: Unschedulable, ImageMissing or ContainerFailing. */
const char *redis_pod_blocker(Json *pod);

/* All but the reports. */
RedisDecisionInput redis_observe(const Observation *seen);
