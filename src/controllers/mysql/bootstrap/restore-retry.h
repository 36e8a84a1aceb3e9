/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Decides what a Job's trouble means for a restore: whether the restore is shown as Failed, and whether the
 * Job is run again. Every restore ends, so that whoever waits for it learns that it needs attention.
 *
 *   The trouble                               Is Failed                    Is run again
 *   the program has refused the request       at once                      no
 *   the store refuses, or a key is missing    at once                      until it works
 *   the store is away                         after 30 minutes             until it works
 *   the pod does not start                    after a while, by the cause  Kubernetes keeps trying
 *   any other failure                         at the fifth                 until then
 *
 * A Job that is run again is deleted first, so status.restore carries "failures" and "heldUpSince" from one
 * Job to the next. */

#include "controllers/mysql/backup/job.h"

#define RESTORE_TRIES_MAX 5

typedef struct RestoreSetback {
    Trouble trouble; /* not set if nothing holds the restore up */
    bool failed;
    bool run_again;       /* the Job is to be deleted now */
    unsigned failures;    /* of those that count towards RESTORE_TRIES_MAX */
    usec_t held_up_since; /* 0 unless a Job has failed, and another is to follow */
} RestoreSetback;

void restore_setback_done(RestoreSetback *setback);
#define _cleanup_restore_setback_ _cleanup_(restore_setback_done)

/* `stored` is status.restore, or NULL if that is about another request. `failures` were counted before this
 * Job. `advice` is a sentence that ends the message of a Job that has failed. */
RestoreSetback restore_setback_judge(const JobOutcome *outcome, Json *stored, unsigned failures,
                                     const char *advice, usec_t now, Plan *plan);

/* Whether a Job that has failed for this reason has found no data on the volume, and has left none. */
bool restore_reason_proves_empty(const char *reason);
