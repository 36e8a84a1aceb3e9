/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a cluster's router pods are good for, and the pure decision whether the Services should select them.
 *
 * A router helps only the clients on its own node, which share its fate. There are two ways to have
 * kube-proxy choose that router. trafficDistribution: PreferSameNode falls back on another node's router by
 * itself, but needs Kubernetes 1.34. internalTrafficPolicy: Local works everywhere, but drops the connections
 * of a node that has no ready router, so it is used only while every ready node has one. */

#include "controllers/mysql/failover/state.h"
#include "controllers/mysql/resources/children.h"

/* The Services wait this long for the remaining routers once the first is ready. A client that connects
 * meanwhile would keep a connection through another node. */
#define ROUTERS_WAIT_FOR_ALL (15 * USEC_PER_SEC)

/* The Services go back to the members once no router has been ready for this long. */
#define ROUTERS_WAIT_FOR_ANY (5 * USEC_PER_SEC)

typedef struct RouterFacts {
    unsigned pods; /* not counting those that are being deleted */
    unsigned ready;
    unsigned missing;   /* not ready, although their node is not down and has no other router that is */
    bool on_every_node; /* every ready node has a ready router */
    Locality locality;  /* the best that is safe */
    Json *addresses;    /* an array with those of all the pods; NULL without any */
} RouterFacts;

/* The pods are all of the cluster's. The nodes are NULL if they cannot be seen. */
RouterFacts router_facts_make(Json *pods, Json *nodes);
void router_facts_done(RouterFacts *facts);

/* For routers that are wanted: whether the Services should select them, given whether they do now, and for
 * how long it has been true that some router is ready, or that none is. *recheck is lowered to the time after
 * which the answer changes. */
bool routers_should_serve(const RouterFacts *facts, bool selected, usec_t steady_for, usec_t *recheck);

/* The members whose agents are connected, and cannot serve routers. */
MemberSet members_not_announcing(const FailoverState *failover);
