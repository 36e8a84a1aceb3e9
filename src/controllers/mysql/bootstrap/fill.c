/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/bootstrap/fill.h"

#include "controllers/common/stateful.h"
#include "controllers/mysql/bootstrap/restore-retry.h"
#include "controllers/mysql/bootstrap/volumes.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"

/* On a Job: a digest of all that it was made from, and how many failures were counted before it. */
#define ANNOTATION_INPUTS API_GROUP "/restore-inputs"
#define ANNOTATION_FAILURES API_GROUP "/restore-failures"

static const char *annotation_of(Json *object, const char *key) {
    return json_get_string(object, "metadata", "annotations", key);
}

bool fill_has_phase(Json *status, const char *phase) {
    return streq(json_get_string(status, "phase"), phase);
}

const char *fill_claim_attempt(Json *claim, const char *annotation) {
    return object_is_deleted(claim) ? NULL : annotation_of(claim, annotation);
}

bool fill_is_done(Json *status, const char *attempt, Json *claim, const char *annotation) {
    return fill_has_phase(status, FILL_SUCCEEDED) && streq(json_get_string(status, "attempt"), attempt) &&
           streq(fill_claim_attempt(claim, annotation), attempt);
}

bool fill_is_intact(Json *status, const Report *report) {
    Json *gtids = json_get(status, "gtids");
    _cleanup_gtid_set_ GtidSet filled = {};

    /* This is safe, since no cluster is bootstrapped before its members' mysqld runs. */
    if (!report || report->server != SERVER_RUNNING)
        return true;

    /* The Job leaves the GTIDs out of its result if they do not fit. */
    if (!gtids)
        return report->executed.count > 0;

    if (gtid_set_parse(json_as_string(gtids), &filled) < 0)
        return false;

    /* A standby's data may have no GTIDs, and an emptied volume would have all of those. */
    return filled.count > 0 ? gtid_set_contains(&report->executed, &filled) : report->filled;
}

FillVolumes fill_clear_volumes(const Observation *seen, const ClusterObservation *cluster,
                               const char *attempt, const char *annotation, bool leftover, Plan *plan) {
    Json *claim = member_claim(seen, 0);
    bool has_members = observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));
    bool ours = !has_members && streq(fill_claim_attempt(claim, annotation), attempt);
    Volumes volumes = volumes_examine(seen, cluster, ours || leftover ? 1 : 0);

    if (volumes == VOLUMES_UNKNOWN)
        return FILL_VOLUMES_UNKNOWN;

    if (volumes == VOLUMES_BLANK) {
        MEMBER_FOREACH (m, MEMBERS_ALL)
            plan_remove(plan, &kind_claim, member_claim(seen, m), false);
    } else if (leftover)
        plan_remove(plan, &kind_claim, claim, false);

    return volumes == VOLUMES_NONE && !has_members && (ours || !claim) ? FILL_VOLUMES_CLEAR
                                                                       : FILL_VOLUMES_REMOVING;
}

void fill_job_done(FillJob *job) {
    json_unref(job->wanted);
    job_outcome_done(&job->outcome);
}

static unsigned failures_before(Json *live, unsigned stored) {
    uint64_t count;

    if (!live)
        return stored;
    if (text_to_u64(annotation_of(live, ANNOTATION_FAILURES), &count) < 0)
        return 0;
    return (unsigned) MIN(count, (uint64_t) INT32_MAX - 1);
}

FillJob fill_job_observe(const Observation *seen, const BackupContext *context, Json *wanted, Json *inputs,
                         unsigned stored_failures, Plan *plan) {
    Json *live = observation_get(seen, &kind_job, kube_object_name(wanted));
    unsigned failures = failures_before(live, stored_failures);
    _cleanup_json_ Json *parts =
        JSON_OBJECT({"job", json_ref(json_get(wanted, "spec"))},
                                             {"storage", json_string(context->cluster->storage)},
                                             {"other", inputs});

    json_set(json_get(wanted, "metadata"), "annotations",
             JSON_OBJECT({ANNOTATION_INPUTS, digest_to_json(compare_digest(parts))},
                         {ANNOTATION_FAILURES, json_stringf("%u", failures)}));
    return (FillJob){live, wanted, job_examine(live, observation_list(seen, &kind_pod), seen->now, plan),
                     failures};
}

static bool claim_must_be_replaced(const BackupContext *context, Json *claim, const JobOutcome *outcome,
                                   bool outdated) {
    uint64_t has, wanted;

    if (quantity_parse(strempty(claim_request(claim)), &has) < 0 ||
        quantity_parse(context->cluster->storage, &wanted) < 0)
        return false;
    if (outcome->state == JOB_FAILED)
        return has < wanted && restore_reason_proves_empty(outcome->trouble.reason);
    return outdated && has != wanted && claim_is_unbound(claim);
}

bool fill_job_start_over(const FillJob *job, const BackupContext *context, Json *claim, Plan *plan) {
    bool outdated =
        (job->outcome.state == JOB_WAITING || job->outcome.state == JOB_FAILED) &&
        !streq(annotation_of(job->live, ANNOTATION_INPUTS), annotation_of(job->wanted, ANNOTATION_INPUTS));
    bool replace_claim = claim_must_be_replaced(context, claim, &job->outcome, outdated);

    if (!outdated && !replace_claim)
        return false;

    if (replace_claim)
        plan_remove(plan, &kind_claim, claim, false);
    plan_remove(plan, &kind_job, job->live, false);
    return true;
}

void fill_job_plan(FillJob *job, const Observation *seen, bool run_again, Plan *plan) {
    const char *task = json_get_string(job->wanted, "metadata", "labels", LABEL_TASK);

    /* A Job whose pod has gone with the result is run again too. It finds its work done, and repeats the
     * result. A new Job waits until the pod of the last one has stopped writing to the volume. */
    if (run_again || (job->outcome.state == JOB_SUCCEEDED && !job->outcome.result))
        plan_remove(plan, &kind_job, job->live, false);
    else if (job->live || !task_pod(observation_list(seen, &kind_pod), task))
        plan_child(plan, (DesiredChild){&kind_job, TAKE_PTR(job->wanted)});
}

static bool cluster_has_phase(Json *status, ClusterPhase phase) {
    return fill_has_phase(status, cluster_phase_to_string(phase));
}

void fill_plan_phase(const Observation *seen, Json *status, ClusterPhase phase, Plan *plan) {
    bool was_shown = cluster_has_phase(json_get(seen->object, "status"), phase);
    bool growing = cluster_has_phase(plan->status, CLUSTER_CREATING) ||
                   cluster_has_phase(plan->status, CLUSTER_SCALING) ||
                   cluster_has_phase(plan->status, CLUSTER_DEGRADED);

    if (fill_has_phase(status, FILL_RUNNING) ||
        (fill_has_phase(status, FILL_SUCCEEDED) && was_shown && growing))
        plan_status(plan, "phase", json_string(cluster_phase_to_string(phase)));
}
