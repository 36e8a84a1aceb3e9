/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon knows about a cluster beyond its objects in Kubernetes. It is the input of the pure
 * decisions about children, status and operations, and borrows all that it points to from the parts of a
 * Cluster. */

#include "controllers/mysql/backup/state.h"
#include "controllers/mysql/bootstrap/seed-watch.h"
#include "controllers/mysql/cluster/pods.h"
#include "controllers/mysql/failover/state.h"
#include "controllers/mysql/resources/credentials.h"
#include "controllers/mysql/rollout/decide.h"
#include "controllers/mysql/routing/state.h"

typedef struct ClusterObservation {
    bool deleted;
    bool paused;
    bool stopped;        /* as the spec says, unless a pause keeps the members running */
    bool renewing_agent; /* a Restart of all members is running, which gives them the daemon's agent image */

    const PodFacts *pods; /* MEMBERS_MAX of them */
    const Credentials *credentials;
    const FailoverState *failover;
    const RoutingState *routing;

    const RolloutGoal *goal;
    const Rollout *rollout; /* counts only if failover->decided */
    usec_t stalled_for;     /* see rollout_driver_stalled_for() */

    const SeedProgress *seed; /* NULL unless a seed's pod has answered */
    const Backups *backups;   /* NULL for a cluster that has never had any */
    const char *dns_domain;   /* of the Kubernetes cluster; NULL until an agent has reported it */
    const char *public_key;   /* see members_public_key() */
} ClusterObservation;

/* Whether the cluster is a standby, or is being seeded to become one. */
static inline bool cluster_awaits_cutover(const FailoverState *failover) {
    return failover->record->epoch == 0 ? failover->input.has_upstream : record_is_standby(failover->record);
}

/* How many pods the StatefulSet is to have. */
static inline unsigned cluster_wanted_pods(const ClusterObservation *cluster) {
    return cluster->failover->decided && !cluster->stopped ? cluster->failover->decision.pods : 0;
}
