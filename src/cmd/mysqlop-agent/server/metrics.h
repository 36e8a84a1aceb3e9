/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The agent's port for Prometheus. mysqld and the volume are asked on a thread of their own, and only when
 * somebody scrapes, so a scrape holds up neither a report nor a probe. */

#include "cmd/mysqlop-agent/mysqld/supervisor.h"
#include "lib/base/worker.h"

typedef struct AgentMetrics AgentMetrics;

/* What the agent knows without asking mysqld. The pointers are kept, and read when a scrape comes. */
typedef struct MemberMetrics {
    const Report *report;
    const MysqldProcess *process;
    bool primary;
    bool ready;
    usec_t lag;
} MemberMetrics;

/* If it cannot listen, it warns and serves nothing: no member should be down for the sake of its metrics. The
 * first update must come before the event loop runs. */
AgentMetrics *agent_metrics_new(WorkerGroup *workers);
void agent_metrics_free(AgentMetrics *metrics);

void agent_metrics_update(AgentMetrics *metrics, const MemberMetrics *member);
