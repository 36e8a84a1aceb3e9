/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How a MySQLOperation, MySQLBackup, MySQLDatabase or MySQLUser finds the cluster that its spec.cluster
 * names. The cluster is looked up each time, since it may be created later or deleted earlier than the
 * resource. */

#include "controllers/mysql/cluster/cluster.h"

typedef struct ClusterReference {
    ResourceHandle *from;
    const Controller *clusters;
    usec_t since;
} ClusterReference;

ClusterReference cluster_reference_make(ResourceHandle *from, const Controller *clusters);

/* Both return NULL if the cache has no such cluster in the resource's namespace. */
ResourceHandle *cluster_reference_handle(const ClusterReference *reference, const char *name);
Cluster *cluster_reference_find(const ClusterReference *reference, const char *name);

/* Whether the cache has been filled, so that a cluster that it lacks does not exist. */
bool cluster_reference_is_synced(const ClusterReference *reference);

/* The same for a resource that fails for good without its cluster. It also allows a moment for a cluster that
 * was applied together with the resource, and arrives by another watch. */
bool cluster_reference_has_waited(const ClusterReference *reference);
