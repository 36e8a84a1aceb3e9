/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the controllers share whose members are the pods of a StatefulSet with the resource's name. Objects
 * stay the observation's. */

#include "lib/runtime/plan.h"

Json *member_pod(const Observation *seen, int member);
Json *member_claim(const Observation *seen, int member);

const char *pod_node(Json *pod);

/* An evicted member whose volume is tied to its node stays away until the drain is over. With a smaller
 * budget than this, the drain of a node that has two of them would never be. */
unsigned members_most_on_one_node(const Observation *seen, int size);

bool claim_is_unbound(Json *claim);
bool claim_has_source(Json *claim);     /* it names a volume, or a snapshot or claim to be filled from */
const char *claim_request(Json *claim); /* the size that it asks for */
void claim_plan_growth(Plan *plan, Json *claim, const char *size);

/* The init container that copies mysqlop-agent into a member's pod. It asks for the member's own resources,
 * which adds nothing to the pod and keeps its quality of service. */
Json *stateful_agent_container(Json *resources, const char *image);
