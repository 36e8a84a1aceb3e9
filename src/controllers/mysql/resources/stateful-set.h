/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The StatefulSet of a cluster's members. docs/members.md describes the pod. */

#include "api/mysql/cluster.h"

/* Returns a new reference. */
Json *stateful_set(const char *namespace, const char *cluster, const ClusterSpec *spec,
                   const char *agent_image, unsigned pods);

/* A digest of all that a pod takes from the spec, which does not include the agent's image. A pod with
 * another hash is replaced, so any change to how it is computed would restart every cluster.
 *
 * A new field outside spec.pod that reaches the pod has to be added to it, and must add nothing while the
 * field is not set. tests/unit/controllers/test-pod-fields.c fails if the field is forgotten. */
Json *spec_hash(const ClusterSpec *spec);
