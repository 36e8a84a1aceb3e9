/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about a MySQLOperation that acts on the members. job.h has the others.
 *
 * All that has to be remembered is in the operation's status. The status says Running before anything is done
 * for the operation, so whichever daemon leads carries it on, and none starts it a second time. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

typedef struct OperationObservation {
    bool cluster_missing; /* it is certain that there is no such cluster */
    bool cluster_known;   /* it exists, and has been observed. Only then do the other fields count */
    ClusterObservation cluster;

    const char *waits_for; /* the name of the active operation, if that is another */
    bool others_wait;      /* the cluster has other operations that have not ended */
    bool promotion_waits;  /* one of them is a Promote */
    Outcome outcome;       /* of the active operation, from the topology decision */
    const char *refusal;

    /* Only for a Rebuild, of its member. The observation holds a reference to both objects. */
    Json *claim;
    Json *pod;
    bool node_down;
} OperationObservation;

void operation_observation_done(OperationObservation *operation);
#define _cleanup_operation_observation_ _cleanup_(operation_observation_done)

void operation_decide(const Observation *seen, const OperationObservation *operation, Plan *plan);
