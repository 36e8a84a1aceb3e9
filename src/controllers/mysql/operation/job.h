/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about a MySQLOperation that runs a Job: a Verify or an Export. It depends on the
 * cluster's spec and store alone, so it works without a primary, and beside the operations in the cluster's
 * queue.
 *
 * The Job's name follows from the operation's UID, and the status notes the Job's UID, so no daemon starts a
 * second one. The operation owns its Job, which the garbage collector therefore deletes with it. */

#include "lib/runtime/plan.h"

/* It holds a reference to each Json. */
typedef struct JobObservation {
    bool cluster_missing; /* it is certain that there is no such cluster */
    Json *cluster;        /* NULL if it has not been observed yet, and then the rest is not filled in */
    Json *job;            /* the one with the name below, whoever made it */
    Json *pods;           /* all of the cluster's; only until the operation has ended */
} JobObservation;

void job_observation_done(JobObservation *observation);
#define _cleanup_job_observation_ _cleanup_(job_observation_done)

/* The caller frees it. */
char *operation_job_name(Json *object);

void operation_job_decide(const Observation *seen, const JobObservation *observation, Plan *plan);
