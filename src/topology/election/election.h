/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* An election takes the record from one primary to the next:
 *
 *   Serving --> Fencing --> Syncing --> Serving
 *                  ^           |
 *                  +-----------+  the candidate has lost data, or is too slow
 *
 * Fencing makes sure that the old primary can get no further write acknowledged. In a failover the voters
 * stop receiving from it. In a switchover the primary itself stops taking writes, and the voters receive the
 * rest. Either way the GTID sets in the members' answers are then final. A failover chooses its candidate
 * from them, and a switchover waits until the candidate that it began with holds all that the primary does. A
 * forced promotion fences only the members in reach, and keeps its candidate whatever that member holds.
 *
 * In Syncing the candidate, still read-only, applies its relay log, and the others replicate from it. Once it
 * has executed everything and enough voters hold exactly the same, the record names it as the primary. */

#include "topology/election/member-sets.h"

/* Amends the record to Fencing, and returns it. For a failover the candidate may be MEMBER_NONE. */
Record *election_begin(const MemberSets *sets, Election election, int candidate, const char *change,
                       Decision *decision);

/* Takes the next step of the election under way, or says in decision->closed what it waits for. */
void election_continue(const MemberSets *sets, Decision *decision);
