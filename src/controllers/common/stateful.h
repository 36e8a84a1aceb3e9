/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Helpers for MySQLCluster and RedisCluster, whose members are the pods of a StatefulSet that has the
 * resource's name. A member is identified by its ordinal. The pods, claims and strings that are returned
 * belong to the observation, and are NULL if they do not exist. */

#include "lib/runtime/plan.h"

Json *member_pod(const Observation *seen, int member);
Json *member_claim(const Observation *seen, int member);

const char *pod_node(Json *pod);

/* The largest number of the first "size" members that share a node, and at least 1. This is the
 * maxUnavailable for the PodDisruptionBudget. An evicted member whose volume is tied to its node stays down
 * until the drain is over, so with a smaller budget the drain of a node with two members would never end. */
unsigned members_most_on_one_node(const Observation *seen, int size);

bool claim_is_unbound(Json *claim);
bool claim_has_source(Json *claim);     /* it names a volume, or a snapshot or claim to copy */
const char *claim_request(Json *claim); /* the size that it asks for */
void claim_plan_growth(Plan *plan, Json *claim, const char *size);

/* The init container that copies mysqlop-agent into a member's pod. It requests the same resources as the
 * member's main container, which adds nothing to the pod's total and keeps the pod's QoS class. */
Json *stateful_agent_container(Json *resources, const char *image);
