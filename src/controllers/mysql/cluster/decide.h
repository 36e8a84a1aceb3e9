/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about a MySQLCluster's children and status. It runs in the work queue, and has no part in
 * a failover: it only follows what the cluster's steps have concluded (see cluster.h).
 *
 * The children themselves are built in resources/, and the status in status.c. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

void cluster_decide(const Observation *seen, const ClusterObservation *cluster, Plan *plan);
