/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a restore (restore.h) and a seed (seed.h) have in common: a Job fills the first member's claim before
 * the StatefulSet exists. The cluster is then bootstrapped on that member's data, and the others clone it.
 *
 * An "attempt" identifies the cluster and what its spec asks for. It is written on the claim, into the Job's
 * name and into the status, so that after an edit of the spec nothing of the earlier request is taken for the
 * new one's. Below, `status` is status.restore or status.seed, and `annotation` is the claim's. */

#include "controllers/mysql/backup/context.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/cluster/observation.h"

/* The values of that status' phase. */
#define FILL_RUNNING "Running"
#define FILL_SUCCEEDED "Succeeded"
#define FILL_FAILED "Failed"

typedef struct FillProgress {
    bool holds_members; /* there is to be no StatefulSet yet */
    Json *status;       /* it belongs to the caller */
} FillProgress;

bool fill_has_phase(Json *status, const char *phase);

/* NULL if there is no such claim, it is being deleted, or it was made for something else. */
const char *fill_claim_attempt(Json *claim, const char *annotation);

/* Whether the stored status says that this attempt has filled this claim, which may be NULL. */
bool fill_is_done(Json *status, const char *attempt, Json *claim, const char *annotation);

/* False if the first member's report shows that it lacks the data that the status describes. The report may
 * be NULL. */
bool fill_is_intact(Json *status, const Report *report);

typedef enum FillVolumes {
    FILL_VOLUMES_UNKNOWN,  /* the members have to run, and tell what is on theirs */
    FILL_VOLUMES_REMOVING, /* volumes without data, or their members, have yet to go */
    FILL_VOLUMES_CLEAR,    /* there is no claim but perhaps that of the present attempt */
} FillVolumes;

#define FILL_MESSAGE_UNKNOWN \
    "The members have volumes already, and are started to see whether those hold data."
#define FILL_MESSAGE_REMOVING "Volumes without data are being removed."
#define FILL_MESSAGE_CLAIM "The first member's volume claim is being created."

/* An attempt needs to begin with no volumes, and only those that are proven empty are deleted for it.
 * `leftover` is the caller's word that the first claim, from an earlier attempt, holds nothing of worth. */
FillVolumes fill_clear_volumes(const Observation *seen, const ClusterObservation *cluster,
                               const char *attempt, const char *annotation, bool leftover, Plan *plan);

/* The Job of an attempt, as it is and as it should be. */
typedef struct FillJob {
    Json *live; /* borrowed, and NULL if there is none */
    Json *wanted;
    JobOutcome outcome;
    unsigned failures; /* of the Jobs before this one */
} FillJob;

void fill_job_done(FillJob *job);
#define _cleanup_fill_job_ _cleanup_(fill_job_done)

/* Takes over `wanted`, and `inputs`, which is NULL or whatever else a new Job would find changed. The
 * failures are those that the live Job bears, or else `stored_failures`. */
FillJob fill_job_observe(const Observation *seen, const BackupContext *context, Json *wanted, Json *inputs,
                         unsigned stored_failures, Plan *plan);

/* If the Job is not at work and its inputs have changed, deletes it and returns true. After a change of
 * spec.storage a claim that holds nothing is deleted too, since not every volume can grow. */
bool fill_job_start_over(const FillJob *job, const BackupContext *context, Json *claim, Plan *plan);

/* Keeps or creates the Job, or with `run_again` deletes it for the next pass to create. */
void fill_job_plan(FillJob *job, const Observation *seen, bool run_again, Plan *plan);

/* Sets the cluster's phase in the planned status while `status` says Running, and after it has succeeded
 * until the other members have cloned the first. */
void fill_plan_phase(const Observation *seen, Json *status, ClusterPhase phase, Plan *plan);
