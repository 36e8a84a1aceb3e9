/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Chooses the next primary, so that no acknowledged write is lost.
 *
 * No single replica need have every acknowledged write, but a quorum of the voters has them between them (see
 * record_quorum()). So the GTID sets of those voters are united, and the winner is a healthy replica that
 * holds the whole union. Without a quorum, the old primary's own GTID set takes the place of that union. If
 * no replica will do, or the winner has a long relay log to apply, the old primary can win again, as long as
 * its data is intact. */

#include "topology/election/member-sets.h"

typedef struct CandidateChoice {
    int winner;      /* MEMBER_NONE if no member provably holds every acknowledged write */
    Blocker blocker; /* why there is no winner, or why the winner would have too few voters */
} CandidateChoice;

/* Goes by the reports of the members in `among` only. If all of them have been fenced, the winner is safe to
 * promote; otherwise the result is a forecast. `passed_over` wins only if no other member can. */
CandidateChoice candidate_choose(const MemberSets *sets, MemberSet among, int passed_over);

/* Whether the old primary is there with its data, and should accept writes sooner than this replica could. */
bool candidate_is_slower_than_primary(const MemberSets *sets, int candidate);

/* The best of the members to be primary, or MEMBER_NONE if the set is empty. */
int candidate_pick_best(const MemberSets *sets, MemberSet members, int passed_over);

/* How many voters must replicate from a candidate before it may accept writes, and which members can be those
 * voters. */
unsigned candidate_voters_needed(const MemberSets *sets, int candidate);
MemberSet candidate_voters(const MemberSets *sets, int candidate);

/* CAUSE_NONE if enough of these members are in a state to become the candidate's voters. */
Blocker candidate_check_voters(const MemberSets *sets, MemberSet among, int candidate);
