/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A cluster's Services and its PodDisruptionBudget, and the labels of all its children. Each function that
 * returns Json returns a new reference. */

#include "api/mysql/cluster.h"
#include "api/names.h"
#include "controllers/common/pod.h"

#define MYSQL_USER 999 /* as in the stock image */

/* The member that the primary's Service selects, and the epoch of the topology record that it was
 * taken from. */
typedef struct Route {
    int member;
    uint64_t epoch;
} Route;

Json *children_labels(const char *cluster);
Json *children_selector(const char *cluster);

/* Takes over the annotations, which may be NULL. */
Json *children_metadata(const char *cluster, Child child, Json *annotations);

Json *primary_selector(const char *cluster, int member);

/* The member is MEMBER_NONE unless the Service selects exactly one of ours. */
Route route_of_service(Json *service, const char *cluster);

Json *primary_service(const char *cluster, const ClusterSpec *spec, Route route);
Json *read_service(const char *cluster, const ClusterSpec *spec);
Json *headless_service(const char *cluster);
Json *disruption_budget(const char *cluster, unsigned unavailable);
