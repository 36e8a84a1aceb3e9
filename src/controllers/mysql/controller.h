/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The controllers of MySQLCluster, MySQLOperation and MySQLBackup. */

#include "lib/runtime/runtime.h"
#include "topology/report.h"

extern const Controller mysql_cluster_controller;
extern const Controller mysql_operation_controller;
extern const Controller mysql_backup_controller;

/* The member's latest report, which is only to be read at once; NULL unless its agent is connected. */
const Report *mysql_member_report(Runtime *runtime, const char *namespace, const char *cluster,
                                  unsigned ordinal);
