/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about a MySQLCluster's children and status. Observation.state is a ClusterObservation. */

#include "api/mysql/cluster.h"
#include "lib/runtime/plan.h"

void cluster_decide(const Observation *seen, Plan *plan);

/* Its second half. The spec is NULL if it is invalid, and the trouble is the gravest so far. */
void cluster_decide_status(const Observation *seen, const ClusterSpec *spec, const char *agent_image,
                           const Trouble *trouble, Plan *plan);
