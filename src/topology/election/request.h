/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The MySQLOperations that concern the topology: Switchover, Promote and Rebuild.
 *
 * A request that cannot go ahead yet is postponed, and fails after 30 s. One that begins an election puts its
 * UID in the record, so that it is carried out once, whichever daemon sees it. A rebuild changes no record:
 * the decision only says when it is safe for the controller to erase the member. */

#include "topology/election/member-sets.h"

/* Sets decision->outcome, and amends the record if the request begins an election now. The caller must have
 * set decision->closed. */
void request_decide(const MemberSets *sets, bool primary_lost, Decision *decision);
