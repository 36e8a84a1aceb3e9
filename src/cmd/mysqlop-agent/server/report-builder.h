/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Puts the member's Report together from the Member and from the agent's other parts, and says in words what
 * the member is doing or what is wrong with it. That message ends up in the cluster's status. There is no
 * state and no I/O here. */

#include "cmd/mysqlop-agent/init/runner.h"
#include "cmd/mysqlop-agent/mysqld/config-manager.h"
#include "cmd/mysqlop-agent/mysqld/monitor.h"
#include "cmd/mysqlop-agent/replication/clone.h"
#include "cmd/mysqlop-agent/replication/workload.h"
#include "cmd/mysqlop-agent/upstream/check.h"

typedef struct ReportInput {
    const Member *member;
    MemberFault fault;
    const MysqldProcess *process;
    const MysqldObservation *mysqld;
    const SettingsStatus *settings;
    const CloneStatus *clone;
    const InitStatus *init;
    const WorkloadFindings *workload;
    const UpstreamStatus *upstream;
    usec_t backlog;
    bool knows_leader;

    /* Each of these is NULL where there is nothing to say. */
    const char *dns_domain;
    const char *volume_failure;
    const char *settings_fault;
    const char *step_failure;
    const char *events_doubt; /* takeover_doubt() */
    const char *applier_blocker;
} ReportInput;

/* *report must be zeroed. */
void report_build(const ReportInput *input, Report *report);
