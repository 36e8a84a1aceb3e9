/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Builds a MySQLCluster's status: its members, its phase, and the conditions Ready, Healthy and
 * FailoverReady. A standby is Ready once its primary serves reads; source-status.h has the rest about it.
 *
 * Some states cannot be told from the present alone. A member that is away looks the same whether a rollout
 * has restarted it or it has crashed. In such cases the stored phase, or the status or reason of a stored
 * condition, says how the cluster got there. No message is ever read back. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

/* The spec is NULL if it is invalid, and the trouble is the gravest that planning the children has found.
 * Returns false if the stored status is to stay as it is for now. */
bool cluster_plan_status(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                         const char *agent_image, const Trouble *trouble, Plan *plan);
