/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The few figures about each MySQLCluster that metrics and the status line need. They are taken as clusters
 * change, so that a scrape does not hold the loop up by parsing them all. */

#include "lib/base/json.h"
#include "lib/base/metrics.h"

typedef struct ClusterMetrics {
    Hashmap *clusters;
    size_t unhealthy; /* of those that are meant to run */
    Meter elections;
    Meter election_durations;
} ClusterMetrics;

void cluster_metrics_init(ClusterMetrics *metrics);
void cluster_metrics_done(ClusterMetrics *metrics);
void cluster_metrics_forget_clusters(ClusterMetrics *metrics);

/* As an informer's on_change. now is monotonic. */
void cluster_metrics_update(ClusterMetrics *metrics, Json *old, Json *current, usec_t now);

/* Appends, for instance, "; 3 clusters, 1 not healthy". */
void cluster_metrics_describe(const ClusterMetrics *metrics, Buffer *out);

/* Metrics. now is the time of day. */
void cluster_metrics_write_elections(const ClusterMetrics *metrics, Buffer *out);
void cluster_metrics_write_clusters(const ClusterMetrics *metrics, usec_t now, Buffer *out);
