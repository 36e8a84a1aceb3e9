/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A cluster's Services and its PodDisruptionBudget, and the labels of all its children. Each function that
 * returns Json returns a new reference. */

#include "api/mysql/cluster.h"
#include "api/names.h"
#include "controllers/common/pod.h"

#define MYSQL_USER 999 /* as in the stock image */

#define TRAFFIC_SAME_NODE "PreferSameNode"

/* Which router kube-proxy gives a client: see routing/routers.h. */
typedef enum Locality {
    LOCALITY_ANY,
    LOCALITY_PREFERRED, /* trafficDistribution: PreferSameNode */
    LOCALITY_REQUIRED,  /* internalTrafficPolicy: Local */
} Locality;

/* Where Service <name> or <name>-ro leads. */
typedef struct Route {
    /* Only for <name>: the member that it selects, and the epoch of the topology record that the last such
     * member was taken from. */
    int member;
    uint64_t epoch;

    bool routers; /* it selects them, and no member */
    Locality locality;
} Route;

Json *children_labels(const char *cluster);
Json *children_selector(const char *cluster);

/* Takes over the annotations, which may be NULL. */
Json *children_metadata(const char *cluster, Child child, Json *annotations);

Json *primary_selector(const char *cluster, int member);
Json *router_selector(const char *cluster);

/* The pod has the cluster's label, or is NULL. */
bool pod_is_router(Json *pod);

/* The member is MEMBER_NONE unless the Service selects exactly one of ours. */
Route route_of_service(Json *service, const char *cluster);

/* The child is CHILD_SERVICE_PRIMARY or CHILD_SERVICE_READ. */
Json *client_service(const char *cluster, Child child, const ClusterSpec *spec, Route route);

/* A JSON patch that gives that Service another route, unless the Service has changed meanwhile. */
Json *client_service_patch(const char *cluster, Child child, Json *service, Route route);

Json *headless_service(const char *cluster);
Json *disruption_budget(const char *cluster, unsigned unavailable);
