/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the routing part (routing.h) knows, as plain data, for the pure decisions. */

#include "controllers/mysql/routing/routers.h"

/* Whether a new connection to Service <name> reaches the primary of the record. */
typedef enum Reach {
    REACH_PENDING,
    REACH_STUCK,   /* it does not, although the primary has been taking writes for a long time */
    REACH_PRIMARY, /* the endpoints are the primary or ready routers, and kube-proxy has had time to see that
                    */
} Reach;

typedef struct RoutingState {
    bool known; /* the cache has all that the other fields are made from */
    Reach reach;

    RouterFacts routers;
    bool routers_serve;  /* every new connection to either Service goes through a router */
    bool routers_in_use; /* some may */
    bool same_node;      /* they serve, and the clients on each ready node get that node's router */
} RoutingState;
