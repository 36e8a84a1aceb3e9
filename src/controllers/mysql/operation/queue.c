/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/operation/queue.h"

#include "api/mysql/operation.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"

typedef struct ActiveOperation {
    char *name;
    char *uid;

    /* These are set once its status says Running. */
    Request request;
    char *claim_uid; /* that a Rebuild deletes */
    Json *pod_uids;  /* that a Restart replaces */
    bool restarts_all;

    usec_t requested_since; /* 0 while the request is not being made */
    Outcome outcome;
    char *refusal;
    bool ended; /* the outcome is final, and the request is no longer made, so that it cannot run after all */
} ActiveOperation;

struct OperationQueue {
    ResourceHandle *handle;
    const Controller *operations;
    char **names;     /* of the operations that have not ended */
    char **job_names; /* the same for those that run a Job, which are only woken */
    bool has_promotion;
    ActiveOperation active;
};

static const RequestType request_types[] = {
    [OPERATION_SWITCHOVER] = REQUEST_SWITCHOVER,
    [OPERATION_PROMOTE] = REQUEST_PROMOTE,
    [OPERATION_REBUILD] = REQUEST_REBUILD,
    [OPERATION_RESTART] = REQUEST_NONE, /* is carried out as a rollout */
    [OPERATION_CUTOVER] = REQUEST_CUTOVER,
    [OPERATION_DEMOTE] = REQUEST_DEMOTE,
};

static void active_operation_done(ActiveOperation *active) {
    free(active->name);
    free(active->uid);
    free(active->claim_uid);
    json_unref(active->pod_uids);
    free(active->refusal);
    *active = (ActiveOperation){};
}

OperationQueue *operation_queue_new(ResourceHandle *handle, const Controller *operations) {
    OperationQueue *queue = new0(OperationQueue, 1);

    *queue = (OperationQueue){.handle = handle, .operations = operations};
    return queue;
}

void operation_queue_free(OperationQueue *queue) {
    if (!queue)
        return;

    operation_queue_wake(queue); /* so that they find their cluster gone */
    active_operation_done(&queue->active);
    strv_free(queue->names);
    strv_free(queue->job_names);
    free(queue);
}

void operation_queue_wake(const OperationQueue *queue) {
    Runtime *runtime = resource_handle_runtime(queue->handle);
    const char *namespace = resource_handle_namespace(queue->handle);

    STRV_FOREACH (name, queue->names)
        resource_handle_enqueue(runtime_find(runtime, queue->operations, namespace, *name));
    STRV_FOREACH (name, queue->job_names)
        resource_handle_enqueue(runtime_find(runtime, queue->operations, namespace, *name));
}

/* An operation that is running comes first. Next comes the active one, whose status may be about to say
 * Running. */
static int operation_rank(const OperationQueue *queue, Json *operation) {
    return 2 * (operation_phase(operation) == OPERATION_RUNNING) +
           streq(kube_object_uid(operation), queue->active.uid);
}

static int compare_metadata(Json *a, Json *b, const char *key) {
    return strcmp(strempty(json_get_string(a, "metadata", key)),
                  strempty(json_get_string(b, "metadata", key)));
}

static bool operation_precedes(const OperationQueue *queue, Json *a, Json *b) {
    int order = operation_rank(queue, b) - operation_rank(queue, a);

    if (order == 0)
        order = compare_metadata(a, b, "creationTimestamp");
    if (order == 0)
        order = compare_metadata(a, b, "name");
    return order < 0;
}

/* The operation may be NULL. */
static void active_operation_set(ActiveOperation *active, Json *operation) {
    _cleanup_operation_spec_ OperationSpec spec = {};

    if (!streq(kube_object_uid(operation), active->uid)) {
        active_operation_done(active);
        active->name = xstrdup(kube_object_name(operation));
        active->uid = xstrdup(kube_object_uid(operation));
    }

    if (!operation || operation_phase(operation) != OPERATION_RUNNING)
        return;
    if (operation_spec_parse(operation, &spec, NULL) < 0)
        return;

    text_replace(&active->claim_uid, json_get_string(operation, "status", "claimUID"));
    json_unref(active->pod_uids);
    active->pod_uids = json_ref(json_get(operation, "status", "podUIDs"));
    active->restarts_all = spec.type == OPERATION_RESTART && !spec.member;
    active->request = (Request){
        .type = request_types[spec.type],
        .member = spec.member ? (int) spec.ordinal : MEMBER_NONE,
        .id = active->uid,
        .accepts_loss = spec.accept_data_loss,
    };
}

void operation_queue_observe(OperationQueue *queue) {
    ResourceHandle *handle = queue->handle;
    _cleanup_json_ Json *all =
        runtime_list(resource_handle_runtime(handle), queue->operations, resource_handle_namespace(handle));
    Json *first = NULL;

    strv_free(TAKE_PTR(queue->names));
    strv_free(TAKE_PTR(queue->job_names));
    queue->has_promotion = false;

    JSON_ARRAY_FOREACH (operation, all) {
        if (!streq(json_get_string(operation, "spec", "cluster"), resource_handle_name(handle)))
            continue;
        if (operation_phase_is_final(operation_phase(operation)) || object_is_deleted(operation))
            continue;
        if (operation_object_runs_job(operation)) {
            strv_append(&queue->job_names, kube_object_name(operation));
            continue;
        }

        strv_append(&queue->names, kube_object_name(operation));
        if (streq(json_get_string(operation, "spec", "type"), operation_type_to_string(OPERATION_PROMOTE)))
            queue->has_promotion = true;
        if (!first || operation_precedes(queue, operation, first))
            first = operation;
    }
    active_operation_set(&queue->active, first);
}

/* A Rebuild asks for permission to erase one claim. It must not ask again about the claim that
 * replaces it. */
static bool claim_is_rebuilt(const OperationQueue *queue) {
    const ActiveOperation *active = &queue->active;

    if (active->request.type != REQUEST_REBUILD)
        return false;

    _cleanup_free_ char *name =
        member_claim_name(resource_handle_name(queue->handle), (unsigned) active->request.member);
    _cleanup_json_ Json *claim = resource_handle_get(queue->handle, &kind_claim, name);
    return !claim || !streq(kube_object_uid(claim), active->claim_uid);
}

Request operation_queue_request(OperationQueue *queue, bool may_run) {
    ActiveOperation *active = &queue->active;
    Request request = active->request;

    /* Another daemon may carry the cutover on meanwhile, so an outcome that was never stored is void. */
    if (request.type == REQUEST_CUTOVER && !may_run)
        active->ended = false;

    if (request.type == REQUEST_NONE || active->ended || !may_run || claim_is_rebuilt(queue)) {
        active->requested_since = 0;
        return (Request){.type = REQUEST_NONE, .member = MEMBER_NONE};
    }

    if (active->requested_since == 0)
        active->requested_since = clock_monotonic();
    request.age = clock_monotonic() - active->requested_since;
    return request;
}

static void active_operation_await_service(ActiveOperation *active, const FailoverState *failover,
                                           Reach reach) {
    const char *name = failover->input.name;
    int primary = failover->record->primary.member;

    if (reach == REACH_STUCK) {
        active->outcome = OUTCOME_FAILED;
        active->refusal =
            xasprintf("%s-%d is the primary, but Service %s does not lead to it.", name, primary, name);
    } else {
        active->outcome = OUTCOME_PENDING;
        active->refusal = xasprintf("Waiting for Service %s to lead to %s-%d.", name, name, primary);
    }
}

/* A cutover that has just begun is blocked by what the primary found before, such as a source that took
 * writes a moment ago. That is nothing to tell the user, who has most likely just made the source read-only.
 */
static bool refusal_is_outdated(const FailoverState *failover) {
    const Record *record = failover->record;

    if (failover->input.request.type != REQUEST_CUTOVER || record->standby != STANDBY_CHECKING)
        return false;

    const Report *primary = failover_report(failover, record->primary.member);
    return failover->decision.refusal.cause == CAUSE_UPSTREAM_WRITABLE && primary &&
           primary->record.epoch != record->epoch;
}

void operation_queue_note_decision(OperationQueue *queue, const FailoverState *failover, bool storing_record,
                                   Reach reach) {
    const Decision *decision = &failover->decision;
    ActiveOperation *active = &queue->active;

    if (active->ended)
        return;

    active->outcome = OUTCOME_PENDING;
    free(TAKE_PTR(active->refusal));
    if (failover->input.request.type == REQUEST_NONE)
        return;

    /* An outcome holds only for the record that it was decided on, so it does not count while that is being
     * replaced. */
    bool record_changes = decision->record.epoch > 0 || storing_record;
    active->outcome = record_changes ? OUTCOME_RUNNING : decision->outcome;

    /* A Service that is stuck must not fail a Cutover, so operation_decide() does the waiting for that. */
    bool awaits_service = active->request.type != REQUEST_REBUILD && active->request.type != REQUEST_CUTOVER;
    if (active->outcome == OUTCOME_SUCCEEDED && awaits_service && reach != REACH_PRIMARY)
        active_operation_await_service(active, failover, reach);
    else if (decision->refusal.cause != CAUSE_NONE && !refusal_is_outdated(failover))
        active->refusal = blocker_message(&failover->input, decision->refusal);

    /* For a Rebuild, success is the permission to erase a volume. That is never final: each step grants it
     * anew. */
    active->ended = active->outcome == OUTCOME_FAILED ||
                    (active->outcome == OUTCOME_SUCCEEDED && active->request.type != REQUEST_REBUILD);
}

MemberSet operation_queue_pods_to_restart(const OperationQueue *queue,
                                          const PodFacts pods[static MEMBERS_MAX]) {
    MemberSet members = 0;

    JSON_ARRAY_FOREACH (uid, queue->active.pod_uids)
        MEMBER_FOREACH (m, MEMBERS_ALL)
            if (streq(json_as_string(uid), pods[m].uid))
                members |= MEMBER_BIT(m);
    return members;
}

bool operation_queue_restarts_all(const OperationQueue *queue) {
    return queue->active.restarts_all;
}

OperationQueueState operation_queue_state(const OperationQueue *queue) {
    return (OperationQueueState){
        .active = queue->active.name,
        .length = strv_length(queue->names),
        .has_promotion = queue->has_promotion,
        .outcome = queue->active.outcome,
        .refusal = queue->active.refusal,
    };
}
