/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/operation/decide.h"

#include "api/mysql/operation.h"
#include "api/names.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/operation/status.h"
#include "controllers/mysql/rollout/describe.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/decide.h"
#include "topology/election/describe.h"

/* How long an operation that makes no progress may keep others waiting. */
#define STALL_TIMEOUT USEC_PER_MINUTE

#define MESSAGE_REFUSED "The operation could not be carried out."
#define MESSAGE_STOPPED "The cluster is stopped. Start it first."

/* The arguments of one decision. */
typedef struct Context {
    const Observation *seen;
    const OperationObservation *operation;
    const ClusterObservation *cluster;
    const OperationSpec *spec;
    Plan *plan;
} Context;

void operation_observation_done(OperationObservation *operation) {
    json_unref(operation->claim);
    json_unref(operation->pod);
    *operation = (OperationObservation){};
}

_printf_(4, 5) static void set_status(const Context *c, OperationPhase phase, const char *reason,
                                      const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    operation_plan_status(c->seen, c->plan, phase, reason, format, arguments);
    va_end(arguments);
}

/* A Restart and a Rebuild wait for members without a time limit, and the way out may be the very operation
 * that is queued behind them. Returns true after failing the operation to let that one run. */
static bool give_way_if_stalled(const Context *c) {
    if (!c->operation->others_wait)
        return false;

    plan_requeue(c->plan, STALL_TIMEOUT / 10);

    bool takes_writes = c->cluster->failover->decision.closed.cause == CAUSE_NONE;
    bool promotion_is_urgent = c->operation->promotion_waits && !takes_writes;
    if (c->cluster->stalled_for < STALL_TIMEOUT && !promotion_is_urgent)
        return false;

    set_status(c, OPERATION_FAILED, "GaveWay",
               "The operation made no progress, and was given up to let other operations run. The cluster's "
               "status names the cause.");
    return true;
}

static MemberSet restart_members(const Context *c) {
    MemberSet members = (1U << c->cluster->failover->input.size) - 1;

    if (c->spec->member)
        members &= 1U << MIN(c->spec->ordinal, MEMBERS_MAX);
    return members;
}

/* The status lists the UIDs of the pods, so that none is restarted twice, whoever else deletes
 * one meanwhile. */
static void start_restart(const Context *c) {
    MemberSet members = restart_members(c);

    if (c->cluster->paused)
        return set_status(c, OPERATION_FAILED, "Refused", "The cluster is paused.");
    if (!members)
        return set_status(c, OPERATION_FAILED, "NotAMember", "The cluster has no such member.");

    Json *uids = json_new_array();
    MEMBER_FOREACH (m, members)
        json_append(uids, json_string(c->cluster->pods[m].uid));

    set_status(c, OPERATION_RUNNING, "Started", "The operation has begun.");
    plan_status(c->plan, "member", json_string(c->spec->member));
    plan_status(c->plan, "podUIDs", uids);
}

static void decide_start(const Context *c) {
    const OperationObservation *operation = c->operation;

    if (operation->waits_for)
        return set_status(c, OPERATION_PENDING, "Queued", "Waiting for operation %s to end.",
                          operation->waits_for);
    if (c->spec->type == OPERATION_RESTART)
        return start_restart(c);
    if (c->spec->type == OPERATION_REBUILD && !operation->claim)
        return set_status(c, OPERATION_FAILED, "NotAMember", "%s has no volume claim.", c->spec->member);

    set_status(c, OPERATION_RUNNING, "Started", "The operation has begun.");
    plan_status(c->plan, "member", json_string(c->spec->member));
    plan_status(c->plan, "claimUID", json_string(kube_object_uid(operation->claim)));
}

static bool member_is_restarted(const Context *c, int m) {
    const PodFacts *pod = &c->cluster->pods[m];

    JSON_ARRAY_FOREACH (uid, json_get(c->seen->object, "status", "podUIDs"))
        if (streq(json_as_string(uid), pod->uid))
            return false;
    return pod->ready && member_describe(&c->cluster->failover->input, m).ready;
}

static void decide_restart(const Context *c) {
    MemberSet members = restart_members(c), left = 0;

    if (give_way_if_stalled(c))
        return;

    MEMBER_FOREACH (m, members)
        if (!member_is_restarted(c, m))
            left |= MEMBER_BIT(m);

    if (!left)
        set_status(c, OPERATION_SUCCEEDED, "Restarted", "%s has been restarted.",
                   c->spec->member ?: "Every member");
    else if (c->cluster->rollout->step == ROLLOUT_DONE)
        set_status(c, OPERATION_RUNNING, "Restarting", "Waiting for %s-%d.", c->spec->cluster,
                   __builtin_ctz(left));
    else {
        _cleanup_free_ char *message = rollout_describe(c->cluster->failover, c->cluster->rollout);

        set_status(c, OPERATION_RUNNING, "Restarting", "%s", message);
    }
    plan_status(c->plan, "progress",
                json_int(100 - 100 * member_count(left) / MAX(member_count(members), 1U)));
}

/* A forced deletion does not wait for the kubelet to confirm that the containers have stopped. So it is only
 * for a node that will not confirm anything, and never while the agent still answers. */
static bool pod_needs_force(const Context *c) {
    usec_t deadline = 0;

    if (failover_report(c->cluster->failover, (int) c->spec->ordinal))
        return false;
    if (c->operation->node_down)
        return true;
    if (timestamp_parse(json_get_string(c->operation->pod, "metadata", "deletionTimestamp"), &deadline) < 0)
        return false;
    return deadline < c->seen->now;
}

/* The claim has been deleted, but Kubernetes keeps it for as long as the pod uses it. */
static void decide_erasing(const Context *c) {
    Json *pod = c->operation->pod;

    if (object_is_deleted(pod) && give_way_if_stalled(c))
        return;

    /* A pod with no node is already the new one, and does not hold the claim. */
    if (pod_node(pod) && !c->cluster->paused)
        plan_remove(c->plan, &kind_pod, pod, pod_needs_force(c));
    plan_requeue(c->plan, 5 * USEC_PER_SEC);
    set_status(c, OPERATION_RUNNING, "Erasing", "%s",
               c->seen->trouble.message ?: "Deleting the member's pod and volume.");
}

/* The old claim is gone. */
static void decide_rebuilding(const Context *c) {
    const char *member = c->spec->member;

    if (c->spec->ordinal >= cluster_wanted_pods(c->cluster))
        return set_status(c, OPERATION_SUCCEEDED, "Erased", "The volume of %s has been deleted.", member);

    MemberState state = member_describe(&c->cluster->failover->input, (int) c->spec->ordinal);
    if (state.ready && pod_is_ready(c->operation->pod) && c->operation->claim)
        return set_status(c, OPERATION_SUCCEEDED, "Rebuilt", "%s has been rebuilt.", member);

    if (!give_way_if_stalled(c))
        set_status(c, OPERATION_RUNNING, "Rebuilding", "Waiting for the new %s: %s", member,
                   state.message ?: "its pod is not ready");
}

/* Follows the topology decision's answer to a Switchover, a Promote, or a Rebuild that has erased nothing
 * yet. */
static void decide_request(const Context *c) {
    const OperationObservation *operation = c->operation;
    const Trouble *trouble = &c->seen->trouble;

    if (trouble->reason)
        return set_status(c, OPERATION_RUNNING, trouble->reason, "%s", trouble->message);
    if (operation->outcome == OUTCOME_FAILED)
        return set_status(c, OPERATION_FAILED, "Refused", "%s", operation->refusal ?: MESSAGE_REFUSED);
    if (operation->outcome == OUTCOME_PENDING && operation->refusal)
        return set_status(c, OPERATION_RUNNING, "Waiting", "%s", operation->refusal);
    if (operation->outcome != OUTCOME_SUCCEEDED || c->cluster->paused)
        return;

    if (c->spec->type == OPERATION_REBUILD)
        return plan_remove(c->plan, &kind_claim, operation->claim, false);

    const Record *record = c->cluster->failover->record;
    _cleanup_free_ char *primary = member_name(c->spec->cluster, (unsigned) record->primary.member);

    set_status(
        c, OPERATION_SUCCEEDED, "Promoted", "%s is the primary.%s", primary,
        topology_will_move_primary(&c->cluster->failover->input)
            ? " No failover could follow the loss of its node, so another member will soon take over again."
            : "");
    plan_status(c->plan, "member", json_string(primary));
    plan_status(c->plan, "epoch", json_int((int64_t) record->epoch));
}

static char *describe_role_change(const Context *c, const char *primary) {
    const char *name = c->spec->cluster;
    bool changed = streq(c->cluster->failover->record->operation, kube_object_uid(c->seen->object));

    if (c->spec->type == OPERATION_DEMOTE)
        return xasprintf(changed ? "%s is now a standby, and takes no writes." : "%s is a standby already.",
                         name);
    if (!changed)
        return xasprintf("%s is no standby, and takes writes already. No source has been checked.", name);
    return xasprintf("%s now takes writes, on %s, and no longer follows its source.", name, primary);
}

/* The cluster is no standby any more, so the cutover cannot fail, whatever keeps clients away. It waits for
 * them to get through, unless that may take long and the way out may be an operation that is queued behind
 * it. Returns false if they do get through. */
static bool await_clients(const Context *c) {
    const FailoverState *failover = c->cluster->failover;
    Blocker closed = failover->decision.closed;
    Reach reach = c->cluster->routing->reach;

    if (closed.cause == CAUSE_NONE && reach == REACH_PRIMARY)
        return false;

    bool gives_way = c->operation->others_wait && (closed.cause != CAUSE_NONE || reach == REACH_STUCK);
    _cleanup_free_ char *cause =
        closed.cause != CAUSE_NONE ? blocker_message(&failover->input, closed)
                                   : xasprintf("Service %s does not lead to the primary.", c->spec->cluster);

    set_status(c, gives_way ? OPERATION_SUCCEEDED : OPERATION_RUNNING, gives_way ? "CutOver" : "Waiting",
               "%s is no standby any more, so keep its source read-only. But clients cannot write yet: %s",
               c->spec->cluster, cause);
    return true;
}

/* Follows the topology decision's answer to a Cutover or a Demote. */
static void decide_role_change(const Context *c) {
    const OperationObservation *operation = c->operation;
    const Record *record = c->cluster->failover->record;
    bool is_cutover = c->spec->type == OPERATION_CUTOVER;

    /* While the record is lost, the refusal warns that the outcome is unknown, and has to be shown. */
    bool record_is_known =
        record->epoch > 0 && !cause_is_recovery(c->cluster->failover->decision.closed.cause);
    if (operation->outcome == OUTCOME_FAILED && c->cluster->stopped && record_is_known)
        return set_status(c, OPERATION_FAILED, "ClusterStopped", MESSAGE_STOPPED);
    if (operation->outcome == OUTCOME_FAILED)
        return set_status(c, OPERATION_FAILED, "Refused", "%s%s",
                          !is_cutover && record->standby != STANDBY_NONE
                              ? "The demotion has not been taken back, so the cluster takes no writes. "
                              : "",
                          operation->refusal ?: MESSAGE_REFUSED);
    if (operation->outcome != OUTCOME_SUCCEEDED) {
        if (operation->refusal)
            set_status(c, OPERATION_RUNNING, "Waiting", "%s", operation->refusal);
        return;
    }
    if (is_cutover && await_clients(c))
        return;

    _cleanup_free_ char *primary = member_name(c->spec->cluster, (unsigned) record->primary.member);
    _cleanup_free_ char *message = describe_role_change(c, primary);

    set_status(c, OPERATION_SUCCEEDED, is_cutover ? "CutOver" : "Demoted", "%s", message);
    plan_status(c->plan, "member", json_string(primary));
    plan_status(c->plan, "epoch", json_int((int64_t) record->epoch));
}

static void decide_rebuild(const Context *c) {
    Json *claim = c->operation->claim;

    if (!streq(kube_object_uid(claim), json_get_string(c->seen->object, "status", "claimUID")))
        decide_rebuilding(c);
    else if (object_is_deleted(claim))
        decide_erasing(c);
    else
        decide_request(c);
}

void operation_decide(const Observation *seen, const OperationObservation *operation, Plan *plan) {
    OperationPhase phase = operation_phase(seen->object);
    _cleanup_operation_spec_ OperationSpec spec = {};
    _cleanup_error_ Error error = {};
    const Context c = {seen, operation, &operation->cluster, &spec, plan};

    if (operation_phase_is_final(phase))
        return;

    int r = operation_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        return set_status(&c, OPERATION_FAILED, "InvalidSpec", "%s", error_message(&error, r));

    bool cutover_runs = spec.type == OPERATION_CUTOVER && phase == OPERATION_RUNNING;
    if (operation->cluster_missing)
        return set_status(&c, OPERATION_FAILED, "ClusterNotFound", "There is no " KIND_CLUSTER " %s.%s",
                          spec.cluster,
                          cutover_runs ? " It may have taken writes before it was deleted." : "");
    if (!operation->cluster_known)
        return plan_requeue(plan, USEC_PER_SEC);
    if (operation->cluster.stopped && !cutover_runs)
        return set_status(&c, OPERATION_FAILED, "ClusterStopped", MESSAGE_STOPPED);

    if (phase == OPERATION_PENDING)
        return decide_start(&c);
    if (operation->waits_for)
        return;

    if (spec.type == OPERATION_RESTART)
        decide_restart(&c);
    else if (spec.type == OPERATION_REBUILD)
        decide_rebuild(&c);
    else if (operation_changes_role(spec.type))
        decide_role_change(&c);
    else
        decide_request(&c);
}
