/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The controllers of the five MySQL kinds, and all that the rest of the daemon sees of this folder.
 *
 * Each kind has a pure decision (decide.h in its folder), and an object that holds what the daemon knows
 * about one resource beyond Kubernetes (cluster/cluster.h, or resource.h in its folder). This module connects
 * the two to the runtime. The controllers are defined together because they look up each other's resources:
 * an operation finds its cluster, and a cluster lists its operations. */

#include "lib/runtime/runtime.h"
#include "topology/report.h"

extern const Controller mysql_cluster_controller;
extern const Controller mysql_operation_controller;
extern const Controller mysql_backup_controller;
extern const Controller mysql_database_controller;
extern const Controller mysql_user_controller;

/* The member's latest report, or NULL unless its agent is connected. It is valid until the loop next runs. */
const Report *mysql_member_report(Runtime *runtime, const char *namespace, const char *cluster,
                                  unsigned ordinal);
