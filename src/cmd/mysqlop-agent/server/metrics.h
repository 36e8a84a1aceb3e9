/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The agent's port for Prometheus. mysqld and the volume are asked on a thread of their own, and only when
 * somebody scrapes, so a scrape holds up neither a report nor a probe. */

typedef struct Agent Agent;
typedef struct AgentMetrics AgentMetrics;

/* NULL, after a warning, if it cannot listen: no member should be down for the sake of its metrics. */
AgentMetrics *agent_metrics_new(Agent *agent);
void agent_metrics_free(AgentMetrics *metrics);
