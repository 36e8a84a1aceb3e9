/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/operation/decide.h"

#include "api/mysql/operation.h"
#include "api/names.h"
#include "controllers/mysql/cluster/diagnose.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* How long an operation that gets nowhere may keep others waiting. */
#define PATIENCE_STALL USEC_PER_MINUTE

_printf_(5, 6) static void report(const Observation *seen, Plan *plan, OperationPhase phase,
                                  const char *reason, const char *format, ...) {
    _cleanup_free_ char *now = timestamp_format(seen->now, false);
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *message = xvasprintf(format, arguments);
    va_end(arguments);

    STRV_FOREACH (key, STRV("startTime", "member", "claimUID", "podUIDs", "progress"))
        plan_status(plan, *key, json_ref(json_get(seen->object, "status", *key)));
    if (phase == OPERATION_RUNNING && !json_get(plan->status, "startTime"))
        plan_status(plan, "startTime", json_string(now));
    if (operation_phase_is_final(phase))
        plan_status(plan, "completionTime", json_string(now));

    plan_status(plan, "phase", json_string(operation_phase_to_string(phase)));
    plan_status(plan, "reason", json_string(reason));
    plan_status(plan, "message", json_string(message));
    plan_condition(plan, seen,
                   (Condition){CONDITION_SUCCEEDED, phase == OPERATION_SUCCEEDED, reason, message,
                               phase == OPERATION_FAILED ? ANNOUNCE_WARNING : ANNOUNCE_NORMAL});
}

static MemberSet restart_members(const OperationSpec *spec, const ClusterObservation *live) {
    return ((1U << live->input.size) - 1) &
           (spec->member ? 1U << MIN(spec->ordinal, MEMBERS_MAX) : MEMBERS_ALL);
}

/* It names the pods, so that none is restarted twice, whoever else deletes one meanwhile. */
static void decide_restart_start(const Observation *seen, const OperationSpec *spec, Plan *plan) {
    const OperationObservation *prospect = seen->state;
    MemberSet members = restart_members(spec, prospect->live);

    if (prospect->paused)
        return report(seen, plan, OPERATION_FAILED, "Refused", "The cluster is paused.");
    if (!members)
        return report(seen, plan, OPERATION_FAILED, "NotAMember", "The cluster has no such member.");

    Json *uids = json_new_array();
    MEMBER_FOREACH (m, members)
        json_append(uids, json_string(prospect->pod_uids[m]));

    report(seen, plan, OPERATION_RUNNING, "Started", "The operation has begun.");
    plan_status(plan, "member", json_string(spec->member));
    plan_status(plan, "podUIDs", uids);
}

static void decide_restart(const Observation *seen, const OperationSpec *spec, Plan *plan) {
    const OperationObservation *prospect = seen->state;
    const ClusterObservation *live = prospect->live;
    MemberSet members = restart_members(spec, live), left = 0;

    MEMBER_FOREACH (m, members) {
        bool done = live->pods[m].ready && member_describe(&live->input, m).ready;

        JSON_ARRAY_FOREACH (uid, json_get(seen->object, "status", "podUIDs"))
            done = done && !streq(json_as_string(uid), prospect->pod_uids[m]);
        left |= done ? 0 : MEMBER_BIT(m);
    }

    if (!left)
        report(seen, plan, OPERATION_SUCCEEDED, "Restarted", "%s has been restarted.",
               spec->member ?: "Every member");
    else if (live->rollout.step == ROLLOUT_DONE)
        report(seen, plan, OPERATION_RUNNING, "Restarting", "Waiting for %s-%d.", spec->cluster,
               __builtin_ctz(left));
    else {
        _cleanup_free_ char *message = rollout_describe(&live->input, &live->rollout);

        report(seen, plan, OPERATION_RUNNING, "Restarting", "%s", message);
    }
    plan_status(plan, "progress", json_int(100 - 100 * member_count(left) / MAX(member_count(members), 1U)));
}

/* These two wait for members for as long as it takes, and the way out may be the very operation behind them.
 */
static bool gives_way(const Observation *seen, Plan *plan) {
    const OperationObservation *prospect = seen->state;
    const ClusterObservation *live = prospect->live;

    if (!prospect->others_wait)
        return false;

    plan_requeue(plan, PATIENCE_STALL / 10);
    if (live->stalled_for < PATIENCE_STALL &&
        !(prospect->promotion_waits && live->decision.closed.cause != CAUSE_NONE))
        return false;

    report(
        seen, plan, OPERATION_FAILED, "GaveWay",
        "It was getting nowhere, and other operations were waiting. The cluster's status names the cause.");
    return true;
}

static void decide_start(const Observation *seen, const OperationSpec *spec, Plan *plan) {
    const OperationObservation *prospect = seen->state;

    if (prospect->ahead)
        return report(seen, plan, OPERATION_PENDING, "Queued", "Waiting for operation %s to end.",
                      prospect->ahead);
    if (spec->type == OPERATION_RESTART)
        return decide_restart_start(seen, spec, plan);
    if (spec->type == OPERATION_REBUILD && !prospect->claim)
        return report(seen, plan, OPERATION_FAILED, "NotAMember", "%s has no volume claim.", spec->member);

    report(seen, plan, OPERATION_RUNNING, "Started", "The operation has begun.");
    plan_status(plan, "member", json_string(spec->member));
    plan_status(plan, "claimUID", json_string(kube_object_uid(prospect->claim)));
}

/* Force removes the pod without word from its node, so it is only for a node that will not give any. */
static bool pod_needs_force(const Observation *seen, const OperationSpec *spec) {
    const OperationObservation *prospect = seen->state;
    usec_t deadline = 0;

    if (live_contact(prospect->live, spec->ordinal)->connected)
        return false;
    return prospect->node_down ||
           (timestamp_parse(json_get_string(prospect->pod, "metadata", "deletionTimestamp"), &deadline) >=
                0 &&
            deadline < seen->now);
}

/* The claim has been deleted, and there is no way back. */
static void decide_replacement(const Observation *seen, const OperationSpec *spec, bool claim_lingers,
                               Plan *plan) {
    const OperationObservation *prospect = seen->state;
    const ClusterObservation *live = prospect->live;
    MemberState state = member_describe(&live->input, (int) spec->ordinal);

    if (claim_lingers) {
        if (object_is_deleted(prospect->pod) && gives_way(seen, plan))
            return;

        /* A pod with no node is already the new one, and does not hold the claim. */
        if (pod_node(prospect->pod) && !prospect->paused)
            plan_remove(plan, &kind_pod, prospect->pod, pod_needs_force(seen, spec));
        plan_requeue(plan, 5 * USEC_PER_SEC);
        report(seen, plan, OPERATION_RUNNING, "Erasing", "%s",
               seen->trouble.message ?: "Deleting the member's pod and volume.");
    } else if (spec->ordinal >= live_pods(live))
        report(seen, plan, OPERATION_SUCCEEDED, "Erased", "The volume of %s has been deleted.", spec->member);
    else if (state.ready && pod_is_ready(prospect->pod) && prospect->claim)
        report(seen, plan, OPERATION_SUCCEEDED, "Rebuilt", "%s has been rebuilt.", spec->member);
    else if (!gives_way(seen, plan))
        report(seen, plan, OPERATION_RUNNING, "Rebuilding", "Waiting for the new %s: %s", spec->member,
               state.message ?: "its pod is not ready");
}

static void decide_progress(const Observation *seen, const OperationSpec *spec, Plan *plan) {
    const OperationObservation *prospect = seen->state;

    if (spec->type == OPERATION_RESTART) {
        if (!gives_way(seen, plan))
            decide_restart(seen, spec, plan);
        return;
    }

    if (spec->type == OPERATION_REBUILD) {
        bool same =
            streq(kube_object_uid(prospect->claim), json_get_string(seen->object, "status", "claimUID"));

        if (!same || object_is_deleted(prospect->claim))
            return decide_replacement(seen, spec, same, plan);
    }

    if (seen->trouble.reason)
        report(seen, plan, OPERATION_RUNNING, seen->trouble.reason, "%s", seen->trouble.message);
    else if (prospect->outcome == OUTCOME_FAILED)
        report(seen, plan, OPERATION_FAILED, "Refused", "%s", prospect->refusal ?: "It could not be done.");
    else if (prospect->outcome == OUTCOME_PENDING && prospect->refusal)
        report(seen, plan, OPERATION_RUNNING, "Waiting", "%s", prospect->refusal);
    else if (prospect->outcome != OUTCOME_SUCCEEDED || prospect->paused)
        return;
    else if (spec->type == OPERATION_REBUILD)
        plan_remove(plan, &kind_claim, prospect->claim, false);
    else {
        _cleanup_free_ char *primary =
            member_name(spec->cluster, (unsigned) prospect->live->record.primary.member);

        report(seen, plan, OPERATION_SUCCEEDED, "Promoted", "%s is the primary.", primary);
        plan_status(plan, "member", json_string(primary));
        plan_status(plan, "epoch", json_int((int64_t) prospect->live->record.epoch));
    }
}

void operation_decide(const Observation *seen, Plan *plan) {
    const OperationObservation *prospect = seen->state;
    OperationPhase phase = operation_phase(seen->object);
    _cleanup_operation_spec_ OperationSpec spec = {};
    _cleanup_error_ Error error = {};

    if (operation_phase_is_final(phase))
        return;

    int r = operation_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        report(seen, plan, OPERATION_FAILED, "InvalidSpec", "%s", error_message(&error, r));
    else if (prospect->cluster_missing)
        report(seen, plan, OPERATION_FAILED, "ClusterNotFound", "There is no " KIND_CLUSTER " %s.",
               spec.cluster);
    else if (!prospect->live)
        plan_requeue(plan, USEC_PER_SEC);
    else if (prospect->live->stopped)
        report(seen, plan, OPERATION_FAILED, "ClusterStopped", "The cluster is stopped. Start it first.");
    else if (phase == OPERATION_PENDING)
        decide_start(seen, &spec, plan);
    else if (!prospect->ahead)
        decide_progress(seen, &spec, plan);
}
