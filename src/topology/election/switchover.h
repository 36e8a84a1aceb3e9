/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* When a switchover may begin, and to which replica. election.c takes over once it has begun.
 *
 * A switchover is planned, so it waits while the primary still serves: for a replica to catch up, and for
 * long writes to end. The drain would cut those off, and every other client would wait for it meanwhile. */

#include "topology/election/member-sets.h"

/* For a switchover that is due. Returns the replica among these that can take over now. Otherwise it returns
 * MEMBER_NONE and what is in the way, and notes in the decision what is being waited for. The primary must
 * have answered. */
int switchover_prepare(const MemberSets *sets, MemberSet among, Blocker *ret_blocker, Decision *decision);

/* Begins a switchover if the primary's pod is to be stopped. */
void switchover_if_leaving(const MemberSets *sets, Decision *decision);

/* The replicas to which an ill-placed primary (see DecisionInput) may be moved, whether or not they are
 * current yet. There are none if the primary is well placed. */
MemberSet switchover_better_placed(const MemberSets *sets);

/* Begins a switchover to one of those once it is current.
 * Nobody waits for this one, so it yields to everything else, and never cuts a long write off. */
void switchover_if_ill_placed(const MemberSets *sets, Decision *decision);

/* Whether the primary's drain is to be put off for a long write, which the decision then notes. */
bool switchover_waits_for_write(const MemberSets *sets, Decision *decision);
