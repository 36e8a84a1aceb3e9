/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The objects that a cluster is made of. Each function returns a new reference. */

#include "api/mysql/cluster.h"
#include "api/names.h"
#include "controllers/common/pod.h"

#define MYSQL_USER 999 /* as in the stock image */

/* Where the primary's Service leads, and the record that said so. */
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
Json *stateful_set(const char *namespace, const char *cluster, const ClusterSpec *spec,
                   const char *agent_image, unsigned pods);

/* Of all that a pod is made with, but for the agent's image. Any change of this restarts every cluster. */
Json *spec_hash(const ClusterSpec *spec);
