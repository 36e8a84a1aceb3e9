/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* From Fencing through Syncing to Serving. Private to src/topology. */

#include "topology/election/member-sets.h"

/* The first record of an election. The candidate may be MEMBER_NONE for a failover. */
Record *election_begin(const MemberSets *sets, Election election, int candidate, const char *change,
                       Decision *decision);

/* The replica among these that a switchover could move to now, or MEMBER_NONE and why not. */
int election_find_successor(const MemberSets *sets, MemberSet among, Blocker *ret_blocker);

/* Takes the next step of the election under way, or says in decision->closed what it waits for. */
void election_continue(const MemberSets *sets, Decision *decision);
