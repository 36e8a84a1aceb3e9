/* SPDX-License-Identifier: Apache-2.0 */

/* Ties an operation's subject to its cluster's. */

#include "api/mysql/operation.h"
#include "api/names.h"
#include "controllers/mysql/cluster/cluster.h"
#include "controllers/mysql/cluster/diagnose.h"
#include "controllers/mysql/controller.h"
#include "controllers/mysql/operation/decide.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* For a cluster that was applied together with the operation, and comes by another watch. */
#define PATIENCE_CLUSTER (2 * USEC_PER_SEC)

typedef struct Operation {
    ResourceHandle *handle;
    OperationSpec spec; /* empty if it is invalid; it cannot change */
    usec_t since;
    OperationObservation prospect;
} Operation;

static Cluster *operation_cluster(const Operation *operation) {
    return resource_handle_state(
        runtime_find(resource_handle_runtime(operation->handle), &mysql_cluster_controller,
                     resource_handle_namespace(operation->handle), operation->spec.cluster));
}

static void prospect_done(OperationObservation *prospect) {
    json_unref(prospect->claim);
    json_unref(prospect->pod);
    *prospect = (OperationObservation){};
}

static void *operation_attach(ResourceHandle *handle) {
    Operation *operation = new0(Operation, 1);
    _cleanup_json_ Json *object = resource_handle_object(handle);

    *operation = (Operation){.handle = handle, .since = clock_monotonic()};
    operation_spec_parse(object, &operation->spec, NULL);
    return operation;
}

static void operation_notify(void *state, const Kind *kind) {
    Cluster *cluster = operation_cluster(state);

    if (cluster)
        cluster_schedule(cluster, STALE_OPERATIONS);
}

static void operation_detach(void *state) {
    Operation *operation = state;

    operation_notify(operation, NULL);
    prospect_done(&operation->prospect);
    operation_spec_done(&operation->spec);
    free(operation);
}

static void observe_member(Operation *operation, Cluster *cluster) {
    OperationObservation *prospect = &operation->prospect;
    _cleanup_free_ char *claim = member_claim_name(operation->spec.cluster, operation->spec.ordinal);
    _cleanup_json_ Json *node = NULL;

    prospect->claim = resource_handle_get(cluster->handle, &kind_claim, claim);
    prospect->pod = resource_handle_get(cluster->handle, &kind_pod, operation->spec.member);
    prospect->node_down =
        runtime_node(resource_handle_runtime(cluster->handle), pod_node(prospect->pod), &node) != -ENODATA &&
        !streq(json_get_string(object_get_condition(node, "Ready"), "status"), "True");
}

static const void *operation_observe(void *state) {
    Operation *operation = state;
    ResourceHandle *handle = operation->handle;
    OperationObservation *prospect = &operation->prospect;
    Cluster *cluster = operation_cluster(operation);

    prospect_done(prospect);
    if (!cluster) {
        prospect->cluster_missing = clock_monotonic() - operation->since > PATIENCE_CLUSTER &&
                                    runtime_synced(resource_handle_runtime(handle), &mysql_cluster_controller,
                                                   resource_handle_namespace(handle));
        return prospect;
    }

    const ClusterObservation *live = cluster_live(cluster);
    if (!live->decided || !live->warm || cluster->deleted)
        return prospect;

    *prospect = (OperationObservation){
        .live = live,
        .paused = cluster->paused,
        .ahead = streq(cluster->turn.name, resource_handle_name(handle)) ? NULL : cluster->turn.name,
        .others_wait = strv_length(cluster->operations) > 1,
        .promotion_waits = cluster->promotion_waits,
        .outcome = cluster->turn.outcome,
        .refusal = cluster->turn.refusal,
    };
    MEMBER_FOREACH (m, MEMBERS_ALL)
        prospect->pod_uids[m] = cluster->members[m].pod_uid;
    if (operation->spec.type == OPERATION_REBUILD)
        observe_member(operation, cluster);
    return prospect;
}

static void on_operation_decide(const Observation *seen, const void *state, Plan *plan) {
    operation_decide(seen, plan);
}

const Controller mysql_operation_controller = {
    .name = "mysql",
    .resource = &(const KubeResource){API_GROUP_VERSION, KIND_OPERATION, PLURAL_OPERATION},
    .decide = on_operation_decide,
    .attach = operation_attach,
    .detach = operation_detach,
    .notify = operation_notify,
    .observe = operation_observe,
};
