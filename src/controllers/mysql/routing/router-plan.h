/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The routers' share of cluster_decide(): their DaemonSet, and status.router. Whether the Services select the
 * routers is up to routing.h, which this only follows. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

/* Returns false if the plan must not be complete: the DaemonSet is no longer wanted, but has to stay as it is
 * until the Services have left it. */
bool router_plan(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                 const char *agent_image, Plan *plan);

/* The spec is NULL if it is invalid. Sets the change while the routers are being switched on or off, and the
 * trouble if some do not work. */
void router_plan_status(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                        Plan *plan, Trouble *change, Trouble *trouble);
