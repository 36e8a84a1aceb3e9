/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Whether a cluster without a topology record has volumes already, and what is known to be on them. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

typedef enum Volumes {
    VOLUMES_NONE,
    VOLUMES_UNKNOWN, /* some may hold data, which only their members can tell once they run */
    VOLUMES_BLANK,   /* each member has reported that its volume has never been part of a cluster */
} Volumes;

/* Looks at the members from the ordinal `first` on. */
Volumes volumes_examine(const Observation *seen, const ClusterObservation *cluster, int first);

/* A claim that was made by hand, as for a copied volume, has no label, and so volumes_examine() misses it. */
bool volumes_have_unlabelled(const Observation *seen, const ClusterSpec *spec, Plan *plan);
