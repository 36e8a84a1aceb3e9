/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Who can be made primary without losing an acknowledged write. Private to src/topology. */

#include "topology/election/member-sets.h"

typedef struct Ballot {
    int winner;        /* MEMBER_NONE if nobody provably holds every acknowledged write */
    Obstacle obstacle; /* why there is no winner, or why it lacks the voters to open */
} Ballot;

/* Counts the reports of these members only. The winner is safe if all of them have been fenced, and
 * otherwise a forecast. */
Ballot ballot_count(const Survey *survey, MemberSet among, int passed_over);

/* The best of the members to be primary, or MEMBER_NONE if the set is empty. */
int ballot_pick(const Survey *survey, MemberSet members, int passed_over);

/* The voters that a candidate needs before it opens, and who would be asked. */
unsigned ballot_voters_needed(const Survey *survey, int candidate);
MemberSet ballot_voters_of(const Survey *survey, int candidate);

/* CAUSE_NONE if enough of these members are in a state to become the candidate's voters. */
Obstacle ballot_check_voters(const Survey *survey, MemberSet among, int candidate);
