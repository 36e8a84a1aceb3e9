/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What Kubernetes shows of the members. Objects stay the observation's. */

#include "controllers/common/stateful.h"
#include "controllers/redis/decide/layout.h"

Json *roster_set(const Observation *seen);
const char *roster_spec_hash(Json *pod); /* or of a template */
bool roster_is_certified(Json *pod);     /* or a template: whether it mounts the cluster's certificate */

/* Whether the pod or template needs no restart for the spec with this hash. */
bool roster_is_current(Json *pod, const char *hash);

/* The name of an image that the pod's node cannot pull, or NULL. */
const char *roster_missing_image(Json *pod);

/* How many pods there are to be. A member lasts as long as its claim, which goes only once it has been
 * released: so no slots are lost with a smaller spec, even one that a cluster is created with over its old
 * volumes. */
int roster_size(const Observation *seen, int specified, bool released);

/* Why the pod will not start as it is, or NULL: Unschedulable, ImageMissing or ContainerFailing. */
const char *roster_obstacle(Json *pod);

/* All but the reports. */
RedisSituation roster_situation(const Observation *seen);
