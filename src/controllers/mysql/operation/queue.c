/* SPDX-License-Identifier: Apache-2.0 */

/* Gives a cluster's operations their turns, and puts the current one to the topology's decision. */

#include "api/mysql/operation.h"
#include "api/names.h"
#include "controllers/mysql/cluster/cluster.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static const RequestType request_types[] = {
    [OPERATION_SWITCHOVER] = REQUEST_SWITCHOVER,
    [OPERATION_PROMOTE] = REQUEST_PROMOTE,
    [OPERATION_REBUILD] = REQUEST_REBUILD,
    [OPERATION_RESTART] = REQUEST_NONE, /* is a rolling change */
};

void turn_done(Turn *turn) {
    free(turn->name);
    free(turn->uid);
    free(turn->claim_uid);
    json_unref(turn->pod_uids);
    free(turn->refusal);
    *turn = (Turn){};
}

void turn_wake_operations(Cluster *cluster) {
    STRV_FOREACH (name, cluster->operations)
        resource_handle_wake(runtime_find(resource_handle_runtime(cluster->handle),
                                          &mysql_operation_controller,
                                          resource_handle_namespace(cluster->handle), *name));
}

/* One that runs, then the one that has the turn and may be about to run, then the oldest. */
static int operation_rank(const Turn *turn, Json *operation) {
    return 2 * (operation_phase(operation) == OPERATION_RUNNING) +
           streq(kube_object_uid(operation), turn->uid);
}

static bool operation_precedes(const Turn *turn, Json *a, Json *b) {
    int order = operation_rank(turn, b) - operation_rank(turn, a);

    STRV_FOREACH (key, STRV("creationTimestamp", "name"))
        order = order
                    ?: strcmp(strempty(json_get_string(a, "metadata", *key)),
                              strempty(json_get_string(b, "metadata", *key)));
    return order < 0;
}

static void turn_give(Turn *turn, Json *operation) {
    _cleanup_operation_spec_ OperationSpec spec = {};

    if (!streq(kube_object_uid(operation), turn->uid)) {
        turn_done(turn);
        turn->name = xstrdup(kube_object_name(operation));
        turn->uid = xstrdup(kube_object_uid(operation));
    }

    if (!operation || operation_phase(operation) != OPERATION_RUNNING ||
        operation_spec_parse(operation, &spec, NULL) < 0)
        return;

    text_replace(&turn->claim_uid, json_get_string(operation, "status", "claimUID"));
    json_unref(turn->pod_uids);
    turn->pod_uids = json_ref(json_get(operation, "status", "podUIDs"));
    turn->restarts_all = spec.type == OPERATION_RESTART && !spec.member;
    turn->request =
        (Request){request_types[spec.type], spec.member ? (int) spec.ordinal : MEMBER_NONE, turn->uid};
}

void turn_gather(Cluster *cluster) {
    ResourceHandle *handle = cluster->handle;
    _cleanup_json_ Json *all = runtime_list(resource_handle_runtime(handle), &mysql_operation_controller,
                                            resource_handle_namespace(handle));
    Json *first = NULL;

    strv_free(TAKE_PTR(cluster->operations));
    cluster->promotion_waits = false;
    JSON_ARRAY_FOREACH (operation, all) {
        if (!streq(json_get_string(operation, "spec", "cluster"), resource_handle_name(handle)) ||
            operation_phase_is_final(operation_phase(operation)) || object_is_deleted(operation))
            continue;

        strv_append(&cluster->operations, kube_object_name(operation));
        cluster->promotion_waits |=
            streq(json_get_string(operation, "spec", "type"), operation_type_to_string(OPERATION_PROMOTE));
        if (!first || operation_precedes(&cluster->turn, operation, first))
            first = operation;
    }
    turn_give(&cluster->turn, first);
}

/* A rebuild is about one volume, and has nothing to ask about the one that takes its place. */
static bool turn_is_spent(Cluster *cluster) {
    const Turn *turn = &cluster->turn;

    if (turn->request.type != REQUEST_REBUILD)
        return false;

    _cleanup_free_ char *name =
        member_claim_name(resource_handle_name(cluster->handle), (unsigned) turn->request.member);
    _cleanup_json_ Json *claim = resource_handle_get(cluster->handle, &kind_claim, name);
    return !claim || !streq(kube_object_uid(claim), turn->claim_uid);
}

Request turn_request(Cluster *cluster) {
    Turn *turn = &cluster->turn;
    Request request = turn->request;

    if (request.type == REQUEST_NONE || turn->over || !cluster->live.warm || !cluster_leads(cluster) ||
        turn_is_spent(cluster)) {
        turn->since = 0;
        return (Request){.member = MEMBER_NONE};
    }

    if (turn->since == 0)
        turn->since = clock_monotonic();
    request.age = clock_monotonic() - turn->since;
    return request;
}

void turn_conclude(Cluster *cluster) {
    const ClusterObservation *live = &cluster->live;
    const Decision *decision = &live->decision;
    Turn *turn = &cluster->turn;

    if (turn->over)
        return;

    turn->outcome = OUTCOME_PENDING;
    free(TAKE_PTR(turn->refusal));
    if (live->input.request.type == REQUEST_NONE)
        return;

    /* An outcome counts only for the record that is stored. Leave to erase a volume counts only just now. */
    turn->outcome =
        decision->record.epoch > 0 || cluster->storing.request ? OUTCOME_RUNNING : decision->outcome;
    turn->over = turn->outcome == OUTCOME_FAILED ||
                 (turn->outcome == OUTCOME_SUCCEEDED && turn->request.type != REQUEST_REBUILD);
    if (decision->refusal.cause != CAUSE_NONE)
        turn->refusal = blocker_message(&live->input, decision->refusal);
}
