/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/operation/resource.h"

#include "api/mysql/operation.h"
#include "api/names.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/cluster/reference.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

struct OperationResource {
    ResourceHandle *handle;
    ClusterReference cluster;
    OperationSpec spec; /* empty if it is invalid; the CRD lets no spec change */
};

OperationResource *operation_resource_new(ResourceHandle *handle, const Controller *clusters) {
    OperationResource *operation = new0(OperationResource, 1);
    _cleanup_json_ Json *object = resource_handle_object(handle);

    *operation = (OperationResource){.handle = handle, .cluster = cluster_reference_make(handle, clusters)};
    (void) operation_spec_parse(object, &operation->spec, NULL);
    return operation;
}

void operation_resource_free(OperationResource *operation) {
    if (!operation)
        return;

    operation_resource_notify(operation);
    operation_spec_done(&operation->spec);
    free(operation);
}

void operation_resource_notify(OperationResource *operation) {
    Cluster *cluster = cluster_reference_find(&operation->cluster, operation->spec.cluster);

    if (cluster)
        cluster_notify_operations(cluster);
}

static bool node_is_down(Runtime *runtime, const char *name) {
    _cleanup_json_ Json *node = NULL;

    if (runtime_node(runtime, name, &node) == -ENODATA)
        return false;
    return !streq(json_get_string(object_get_condition(node, "Ready"), "status"), "True");
}

/* Pods and claims are cached for the cluster's controller. */
static void observe_member(const OperationResource *operation, OperationObservation *observation) {
    const OperationSpec *spec = &operation->spec;
    ResourceHandle *cluster = cluster_reference_handle(&operation->cluster, spec->cluster);
    _cleanup_free_ char *claim = member_claim_name(spec->cluster, spec->ordinal);

    observation->claim = resource_handle_get(cluster, &kind_claim, claim);
    observation->pod = resource_handle_get(cluster, &kind_pod, spec->member);
    observation->node_down = node_is_down(resource_handle_runtime(cluster), pod_node(observation->pod));
}

OperationObservation operation_resource_observation(const OperationResource *operation) {
    const Cluster *cluster = cluster_reference_find(&operation->cluster, operation->spec.cluster);
    if (!cluster)
        return (OperationObservation){.cluster_missing = cluster_reference_has_waited(&operation->cluster)};

    ClusterObservation state = cluster_observation(cluster);
    if (!state.failover->decided || !state.failover->links_tried || state.deleted)
        return (OperationObservation){};

    OperationQueueState queue = operation_queue_state(cluster_operations(cluster));
    OperationObservation observation = {
        .cluster_known = true,
        .cluster = state,
        .waits_for = streq(queue.active, resource_handle_name(operation->handle)) ? NULL : queue.active,
        .others_wait = queue.length > 1,
        .promotion_waits = queue.has_promotion,
        .outcome = queue.outcome,
        .refusal = queue.refusal,
    };
    if (operation->spec.type == OPERATION_REBUILD)
        observe_member(operation, &observation);
    return observation;
}

JobObservation operation_resource_job_observation(const OperationResource *operation, Json *object) {
    ResourceHandle *cluster =
        cluster_reference_handle(&operation->cluster, strempty(json_get_string(object, "spec", "cluster")));

    if (!cluster)
        return (JobObservation){.cluster_missing = cluster_reference_has_waited(&operation->cluster)};
    if (!resource_handle_synced(cluster, &kind_job) || !resource_handle_synced(cluster, &kind_pod))
        return (JobObservation){};

    _cleanup_free_ char *name = operation_job_name(object);
    bool ended = operation_phase_is_final(operation_phase(object));
    return (JobObservation){
        .cluster = resource_handle_object(cluster),
        .job = resource_handle_get(cluster, &kind_job, name),
        .pods = ended ? NULL : resource_handle_list(cluster, &kind_pod),
    };
}
