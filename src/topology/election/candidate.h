/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Who can be made primary without losing an acknowledged write. Private to src/topology. */

#include "topology/election/member-sets.h"

typedef struct CandidateChoice {
    int winner;      /* MEMBER_NONE if nobody provably holds every acknowledged write */
    Blocker blocker; /* why there is no winner, or why it lacks the voters to open */
} CandidateChoice;

/* Counts the reports of these members only. The winner is safe if all of them have been fenced, and
 * otherwise a forecast. */
CandidateChoice candidate_choose(const MemberSets *sets, MemberSet among, int passed_over);

/* The best of the members to be primary, or MEMBER_NONE if the set is empty. */
int candidate_pick_best(const MemberSets *sets, MemberSet members, int passed_over);

/* The voters that a candidate needs before it opens, and who would be asked. */
unsigned candidate_voters_needed(const MemberSets *sets, int candidate);
MemberSet candidate_voters(const MemberSets *sets, int candidate);

/* CAUSE_NONE if enough of these members are in a state to become the candidate's voters. */
Blocker candidate_check_voters(const MemberSets *sets, MemberSet among, int candidate);
