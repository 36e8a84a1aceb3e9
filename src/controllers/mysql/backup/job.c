/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/job.h"

#include "api/names.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/backup/state.h"
#include "controllers/mysql/cluster/pods.h"
#include "controllers/mysql/cluster/timing.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "protocol/backup.h"

/* How long a pod may take to be created and scheduled, and to start, before that is worth a warning. */
#define SCHEDULER_GRACE (30 * USEC_PER_SEC)
#define START_GRACE (3 * USEC_PER_MINUTE)

/* A Job that cannot start is given up after this long. Until then a backup's Job keeps the CronJob from
 * starting another, whose spec may have been corrected. */
#define STALL_TIMEOUT (30 * USEC_PER_MINUTE)

static usec_t created(Json *object) {
    return timestamp_or_zero(json_get_string(object, "metadata", "creationTimestamp"));
}

bool object_has_task(Json *object, const char *task) {
    return streq(json_get_string(object, "metadata", "labels", LABEL_TASK), task);
}

static bool pod_has_ended(Json *pod) {
    return strv_contains(STRV("Succeeded", "Failed"), strempty(json_get_string(pod, "status", "phase")));
}

Json *task_pod(Json *pods, const char *task) {
    Json *newest = NULL;

    JSON_ARRAY_FOREACH (pod, pods)
        if (object_has_task(pod, task) && !pod_has_ended(pod) && created(pod) >= created(newest))
            newest = pod;
    return newest;
}

static Json *program_state(Json *pod, const char *state) {
    Json *status = json_find(json_get(pod, "status", "containerStatuses"), "name", CONTAINER_BACKUP);

    return json_get(status, "state", state);
}

/* The kubelet's own messages change with each attempt, so only its reasons go into ours. */
static void diagnose_containers(Json *pod, const char *containers, const char *statuses, Trouble *trouble) {
    const char *name = kube_object_name(pod);

    JSON_ARRAY_FOREACH (status, json_get(pod, "status", statuses)) {
        const char *reason = strempty(json_get_string(status, "state", "waiting", "reason"));
        Json *container =
            json_find(json_get(pod, "spec", containers), "name", json_get_string(status, "name"));

        if (strstr(reason, "Image"))
            trouble_set(trouble, "ImageMissing", "The node of pod %s cannot pull image %s.", name,
                        strempty(json_get_string(container, "image")));
        else if (strstr(reason, "Error") || strstr(reason, "BackOff"))
            trouble_set(trouble, "ContainerFailing", "Pod %s does not run (%s). See kubectl logs %s.", name,
                        reason, name);
    }
}

void task_pod_diagnose(Json *pod, usec_t now, Plan *plan, Trouble *trouble) {
    const char *name = kube_object_name(pod);

    if (!pod || program_state(pod, "running"))
        return;

    diagnose_containers(pod, "initContainers", "initContainerStatuses", trouble);
    diagnose_containers(pod, "containers", "containerStatuses", trouble);
    if (pod_is_unschedulable(pod) && time_has_come(created(pod) + SCHEDULER_GRACE, now, plan))
        trouble_set(trouble, "Unschedulable", "No node can take pod %s: %s", name,
                    strempty(json_get_string(object_get_condition(pod, "PodScheduled"), "message")));
    if (time_has_come(created(pod) + START_GRACE, now, plan))
        trouble_set(trouble, "PodPending", "Pod %s has not started. See kubectl describe pod %s.", name,
                    name);
}

void job_outcome_done(JobOutcome *outcome) {
    json_unref(outcome->result);
    trouble_done(&outcome->trouble);
    *outcome = (JobOutcome){};
}

Json *job_pod(Json *job, Json *pods) {
    Json *newest = NULL;

    JSON_ARRAY_FOREACH (pod, pods)
        if (child_is_owned(pod, job) && created(pod) >= created(newest))
            newest = pod;
    return newest;
}

static Json *job_condition(Json *job, const char *type) {
    Json *condition = object_get_condition(job, type);

    return streq(json_get_string(condition, "status"), "True") ? condition : NULL;
}

/* Whether the pod is unscheduled while another has the same task: see backup_pod_run_alone(). */
static bool pod_is_queued(Json *pod, Json *pods) {
    const char *task = json_get_string(pod, "metadata", "labels", LABEL_TASK);

    if (pod && !pod_node(pod))
        JSON_ARRAY_FOREACH (other, pods)
            if (object_has_task(other, task) && pod_node(other) && !pod_has_ended(other))
                return true;
    return false;
}

const char *backup_reason(const char *reason) {
    STRV_FOREACH (known, STRV(BACKUP_REASON_STORE, BACKUP_REASON_SOURCE, BACKUP_REASON_INVALID,
                              BACKUP_REASON_NOT_FOUND, BACKUP_REASON_DAMAGED, BACKUP_REASON_GAP,
                              BACKUP_REASON_WINDOW, BACKUP_REASON_MEMBER_DAMAGED, BACKUP_REASON_KEY,
                              BACKUP_REASON_VOLUME, BACKUP_REASON_INCOMPATIBLE, BACKUP_REASON_REPLAY,
                              BACKUP_REASON_DRILL, BACKUP_REASON_UNFIT))
        if (streq(*known, reason))
            return *known;
    return BACKUP_REASON_FAILED;
}

static void take_exit(JobOutcome *outcome, Json *pod, Json *exit) {
    const char *text = strempty(json_get_string(exit, "message"));
    int status = (int) json_get_int(exit, "exitCode");

    (void) json_parse(text, strlen(text), &outcome->result, NULL);
    outcome->state = status == 0 ? JOB_SUCCEEDED : JOB_FAILED;
    outcome->since = timestamp_or_zero(json_get_string(exit, "finishedAt")) ?: created(pod);
    if (status == 0)
        return;

    const char *reason = json_get_string(outcome->result, "reason");
    outcome->refused = reason && status == BACKUP_EXIT_REFUSED;
    if (reason)
        trouble_set(&outcome->trouble, backup_reason(reason), "%s",
                    strempty(json_get_string(outcome->result, "message")));
    else
        trouble_set(&outcome->trouble, REASON_INTERRUPTED, "Pod %s ended with status %d (%s).",
                    kube_object_name(pod), status, strempty(json_get_string(exit, "reason")));
}

JobOutcome job_examine(Json *job, Json *pods, usec_t now, Plan *plan) {
    Json *pod = job ? job_pod(job, pods) : NULL;
    Json *complete = job_condition(job, "Complete");
    Json *failed = job_condition(job, "Failed") ?: job_condition(job, "FailureTarget");
    JobOutcome outcome = {.state = job ? JOB_WAITING : JOB_ABSENT, .since = created(job)};

    if (program_state(pod, "terminated"))
        take_exit(&outcome, pod, program_state(pod, "terminated"));
    else if (complete && !pod)
        outcome.state = JOB_SUCCEEDED;
    else if (failed && (!program_state(pod, "running") || object_is_deleted(pod))) {
        outcome.state = JOB_FAILED;
        outcome.since = timestamp_or_zero(json_get_string(failed, "lastTransitionTime"));
        trouble_set(&outcome.trouble, REASON_INTERRUPTED, "Job %s %s.", kube_object_name(job),
                    streq(json_get_string(failed, "reason"), "DeadlineExceeded") ? "has run out of time"
                                                                                 : "has lost its pod");
    } else if (program_state(pod, "running")) {
        outcome.state = JOB_RUNNING;
        outcome.since = timestamp_or_zero(json_get_string(program_state(pod, "running"), "startedAt"));
    } else if (pod_is_queued(pod, pods))
        outcome.queued = true;
    else if (pod)
        task_pod_diagnose(pod, now, plan, &outcome.trouble);
    else if (job && time_has_come(created(job) + SCHEDULER_GRACE, now, plan))
        trouble_set(&outcome.trouble, "PodMissing",
                    "Job %s has no pod. See kubectl describe job %s for a quota or a policy that refuses it.",
                    kube_object_name(job), kube_object_name(job));
    return outcome;
}

void job_plan_stall(const Observation *seen, const Trouble *trouble, Plan *plan) {
    plan_condition(plan, seen,
                   (Condition){BACKUP_CONDITION_STALLED, true, trouble->reason, trouble->message,
                               CONDITION_EVENT_WARNING});
}

bool job_stall_has_timed_out(const Observation *seen, Plan *plan) {
    Json *stored = object_get_condition(seen->object, BACKUP_CONDITION_STALLED);
    usec_t since = timestamp_or_zero(json_get_string(stored, "lastTransitionTime"));

    return stored && time_has_come(since + STALL_TIMEOUT, seen->now, plan);
}
