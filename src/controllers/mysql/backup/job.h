/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What Kubernetes shows of the Jobs and pods that run mysqlop-backup. */

#include "lib/runtime/plan.h"

#define REASON_INTERRUPTED "Interrupted" /* the program ended without a result */

typedef enum JobState {
    JOB_ABSENT,
    JOB_WAITING, /* its program has not started */
    JOB_RUNNING,
    JOB_SUCCEEDED,
    JOB_FAILED,
} JobState;

typedef struct JobOutcome {
    JobState state;
    usec_t since;    /* in that state */
    Json *result;    /* mysqlop-backup's termination message, if it left one */
    bool refused;    /* another try would fail in the same way */
    bool queued;     /* it waits for another pod with the same task */
    Trouble trouble; /* why it failed, or why it does not start */
} JobOutcome;

void job_outcome_done(JobOutcome *outcome);
#define _cleanup_job_outcome_ _cleanup_(job_outcome_done)

static inline bool job_has_ended(const JobOutcome *outcome) {
    return outcome->state == JOB_SUCCEEDED || outcome->state == JOB_FAILED;
}

/* The newest pod of the Job, or NULL. */
Json *job_pod(Json *job, Json *pods);

/* The Job may be NULL, and the pods are all of its cluster's. */
JobOutcome job_examine(Json *job, Json *pods, usec_t now, Plan *plan);

/* For a resource whose Job cannot start. The first sets a condition that says why, and the second tells from
 * the stored condition whether it is time to give up. */
void job_plan_stall(const Observation *seen, const Trouble *trouble, Plan *plan);
bool job_stall_has_timed_out(const Observation *seen, Plan *plan);

/* The static string for one of mysqlop-backup's reasons, fit for a condition. For any other text it is
 * BACKUP_REASON_FAILED. */
const char *backup_reason(const char *reason);

bool object_has_task(Json *object, const char *task);

/* The newest pod with this task that has not ended, or NULL. */
Json *task_pod(Json *pods, const char *task);

/* Sets the trouble if the pod has taken too long to start. */
void task_pod_diagnose(Json *pod, usec_t now, Plan *plan, Trouble *trouble);
