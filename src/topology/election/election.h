/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* From Fencing through Syncing to Serving. Private to src/topology. */

#include "topology/election/member-sets.h"

/* The first record of an election. The candidate may be MEMBER_NONE for a failover. */
Record *election_begin(const Survey *survey, Election election, int candidate, const char *change,
                       Decision *decision);

/* The replica among these that a switchover could move to now, or MEMBER_NONE and why not. */
int election_find_successor(const Survey *survey, MemberSet among, Obstacle *ret_obstacle);

/* Takes the next step of the election under way, or says in decision->closed what it waits for. */
void election_continue(const Survey *survey, Decision *decision);
