/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The agents' reports, sorted into sets of members. Every part of the decision works on these sets, so that a
 * question such as "which voters have answered and are healthy?" is one expression:
 *
 *     sets->voters & sets->answered & sets->healthy */

#include "topology/election/decision.h"

typedef struct MemberSets {
    const DecisionInput *input;
    const Record *record;

    MemberSet wanted; /* the ordinals below spec.replicas */
    MemberSet voters;
    MemberSet primary; /* one member, or none while there is no record */

    /* Each of these is a part of the one before. */
    MemberSet reporting; /* report from a usable volume that is not another cluster's */
    MemberSet enrolled;  /* that volume is the one that the record names */
    MemberSet running;   /* have the cluster's data and a running mysqld, so their GTID sets are known */
    MemberSet healthy;   /* not failing, being cloned or diverged, and the applier works */
    MemberSet following; /* have answered, and are connected to the source and hear it */

    MemberSet answered;          /* enrolled, and have finished acting on this very record */
    MemberSet lost_source;       /* voters that have answered, and do not hear the source */
    MemberSet with_acked_writes; /* running voters that still have every write that they acknowledged */
    MemberSet leaving;           /* about to be stopped, or not wanted */
} MemberSets;

MemberSets member_sets_from_reports(const DecisionInput *input);

/* NULL for MEMBER_NONE, and for a member whose agent is not connected. */
static inline const Report *member_sets_report(const MemberSets *sets, int member) {
    return member == MEMBER_NONE ? NULL : sets->input->members[member].report;
}

/* Whether the instance's member reports that same copy of the data: the record's volume, and the same UUID.
 */
bool member_sets_has_instance(const MemberSets *sets, const Instance *instance);

/* Those of the members that hold every GTID in the set. */
MemberSet member_sets_holding(const MemberSets *sets, MemberSet members, const GtidSet *set);

/* The member as it reports itself now, to be put in a record. */
Instance member_sets_instance(const MemberSets *sets, int member);

/* Whether so many voters do not hear the source that it can get no write acknowledged by the rest. */
static inline bool member_sets_quorum_has_lost_source(const MemberSets *sets) {
    return member_count(sets->lost_source) >= record_quorum(sets->record);
}

/* Whether the record has been unchanged for this long. If not, it asks for another decision at that time. */
bool member_sets_waited(const MemberSets *sets, usec_t span, Decision *decision);

/* How long a step that should take milliseconds is given before something else is tried. */
static inline usec_t member_sets_stall_timeout(const MemberSets *sets) {
    return 5 * sets->input->failover_timeout;
}
