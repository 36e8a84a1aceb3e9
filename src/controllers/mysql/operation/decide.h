/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about a MySQLOperation. Its status is all its memory: it is Running there before anything
 * is done for it, so any daemon carries it on, and none runs it again. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

/* Observation.state for an operation. */
typedef struct OperationObservation {
    bool cluster_missing;           /* for certain */
    const ClusterObservation *live; /* NULL if the cluster is not known, and then so is the rest */
    bool paused;
    const char *ahead; /* the operation whose turn it is, if that is another */
    bool others_wait;
    bool promotion_waits;
    const char *pod_uids[MEMBERS_MAX];
    Outcome outcome;
    const char *refusal;

    /* Of the member to rebuild. */
    Json *claim;
    Json *pod;
    bool node_down;
} OperationObservation;

void operation_decide(const Observation *seen, Plan *plan);
