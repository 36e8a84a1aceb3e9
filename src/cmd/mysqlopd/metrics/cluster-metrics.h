/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The few numbers about each MySQLCluster that the metrics and systemd's status line need, and counts of the
 * elections that this daemon has seen. The numbers are extracted whenever a cluster changes. The cache keeps
 * clusters as text, and parsing them all at each scrape would hold up the event loop. */

#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "topology/report.h"

typedef struct ClusterMetrics ClusterMetrics;

ClusterMetrics *cluster_metrics_new(void);
void cluster_metrics_free(ClusterMetrics *metrics);

/* For when the cache is thrown away. The counts of elections stay. */
void cluster_metrics_forget_clusters(ClusterMetrics *metrics);

/* Call it as an informer calls on_change, for a MySQLCluster. `now` is on the monotonic clock. */
void cluster_metrics_update(ClusterMetrics *metrics, Json *old, Json *current, usec_t now);

/* Appends, for instance, "; 3 clusters, 1 not healthy". */
void cluster_metrics_describe(const ClusterMetrics *metrics, Buffer *out);

/* The latest report of a member, or NULL. A standby's lag is read from there, since the status rounds it. */
typedef const Report *ReportFinder(void *userdata, const char *namespace, const char *cluster,
                                   unsigned member);

/* Both append in the text format of Prometheus. `now` is on the real-time clock. */
void cluster_metrics_write_elections(const ClusterMetrics *metrics, Buffer *out);
void cluster_metrics_write_clusters(const ClusterMetrics *metrics, usec_t now, ReportFinder *find,
                                    void *userdata, Buffer *out);
