/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The MySQLOperations that concern the topology: Switchover, Promote, Rebuild, Cutover and Demote.
 *
 * A request that cannot go ahead yet is postponed, and fails 30 s after it became active. A switchover or
 * a promotion puts its UID in the record as it begins its election, so that it is carried out once, whichever
 * daemon sees it. For a rebuild, the decision says when it is safe for the controller to erase the member. If
 * that member is a primary that has lost its data, the rebuild first begins a failover. */

#include "topology/election/member-sets.h"

/* Sets decision->outcome, and amends the record if the request begins an election now. The caller must have
 * set decision->closed. */
void request_decide(const MemberSets *sets, bool primary_lost, Decision *decision);
