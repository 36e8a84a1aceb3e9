/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/reference.h"

#define ARRIVAL_GRACE (2 * USEC_PER_SEC)

ClusterReference cluster_reference_make(ResourceHandle *from, const Controller *clusters) {
    return (ClusterReference){.from = from, .clusters = clusters, .since = clock_monotonic()};
}

ResourceHandle *cluster_reference_handle(const ClusterReference *reference, const char *name) {
    return runtime_find(resource_handle_runtime(reference->from), reference->clusters,
                        resource_handle_namespace(reference->from), name);
}

Cluster *cluster_reference_find(const ClusterReference *reference, const char *name) {
    return resource_handle_state(cluster_reference_handle(reference, name));
}

bool cluster_reference_is_synced(const ClusterReference *reference) {
    return runtime_synced(resource_handle_runtime(reference->from), reference->clusters,
                          resource_handle_namespace(reference->from));
}

bool cluster_reference_has_waited(const ClusterReference *reference) {
    return clock_monotonic() - reference->since > ARRIVAL_GRACE && cluster_reference_is_synced(reference);
}
