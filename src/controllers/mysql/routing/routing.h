/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Leads clients to the members that the stored topology record names, and finds out whether they get there.
 *
 * Without routers, it points the selector of Service <name> at the primary, and labels the pods that belong
 * behind Service <name>-ro. While routers are ready (routers.h), both Services select those instead, and a
 * failover does not touch them. Either way the Services keep a selector, so that Kubernetes follows a new pod
 * with no daemon, and slice-writer.h steps in when the controller manager does not.
 *
 * After each change of any endpoints, kube-proxy delays the next change by up to a second. Writes are down
 * until the primary's Service has moved, so that change has to come first: no label changes while the Service
 * may be about to move, and a planned switchover waits until kube-proxy is free (routing_busy_for()). For the
 * same reason, a change of endpoints counts as being in force only a second later.
 *
 * This part only patches. The Services are created and otherwise kept right by cluster_decide(). */

#include "controllers/mysql/cluster/config.h"
#include "controllers/mysql/cluster/pods.h"
#include "controllers/mysql/cluster/step-trigger.h"
#include "controllers/mysql/failover/state.h"
#include "controllers/mysql/routing/state.h"

typedef struct Routing Routing;

Routing *routing_new(ResourceHandle *handle, StepTrigger *trigger);
void routing_free(Routing *routing);

/* The pointer stays the same for as long as the Routing exists. */
const RoutingState *routing_state(const Routing *routing);

/* Reads the Services, their EndpointSlices and the routers from the cache. The object is the MySQLCluster.
 * Returns whether the routers' addresses have changed. */
bool routing_observe(Routing *routing, Json *object, const PodFacts pods[static MEMBERS_MAX]);

/* Notices the changes of pods that keep kube-proxy busy. */
void routing_observe_pods(Routing *routing, const PodFacts pods[static MEMBERS_MAX], MemberSet leaving);

/* For any other reason to believe that endpoints have just changed. */
void routing_note_endpoint_change(Routing *routing);

/* How much longer kube-proxy would delay a move of the Service, or 0. With routers no Service moves, but the
 * wait still helps: a replica that has only just become ready catches up meanwhile. */
usec_t routing_busy_for(const Routing *routing);

/* Brings the state up to date. Call it after each topology decision. */
void routing_note_decision(Routing *routing, const FailoverState *failover);

/* Sends the patches that are due. Only for a daemon that leads, after a topology decision. */
void routing_update(Routing *routing, const FailoverState *failover, const PodFacts pods[static MEMBERS_MAX],
                    const ClusterConfig *config);
