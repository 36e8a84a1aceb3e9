/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The reports sorted into sets of members, and what the parts of the decision share. Private to
 * src/topology. */

#include "topology/election/decide.h"

typedef struct MemberSets {
    const DecisionInput *input;
    const Record *record;

    MemberSet wanted; /* within the size that was asked for */
    MemberSet voters;
    MemberSet primary;

    MemberSet reporting; /* from a usable volume that is not another cluster's */
    MemberSet enrolled;  /* of those, from the volume that the record names */
    MemberSet answered;  /* of those, have acted on this very record */
    MemberSet running;   /* present, with the cluster's data and mysqld running: their GTIDs can be read */
    MemberSet with_acked_writes; /* known voters that have forgotten nothing */
    MemberSet healthy;           /* known, in working order, and not diverged */
    MemberSet following;         /* sound, have answered, and are connected to the source */
    MemberSet lost_source;       /* voters that do not hear this record's source */
    MemberSet leaving;           /* about to be stopped, or beyond the size */
} MemberSets;

MemberSets member_sets_from_reports(const DecisionInput *input);

static inline const Report *member_sets_report(const MemberSets *sets, int member) {
    return member == MEMBER_NONE ? NULL : sets->input->members[member].report;
}

/* Whether that member reports the very copy of the data that was named. */
bool member_sets_has_instance(const MemberSets *sets, const Instance *instance);

/* Those of the members that hold the whole set. */
MemberSet member_sets_holding(const MemberSets *sets, MemberSet members, const GtidSet *set);

Instance member_sets_instance(const MemberSets *sets, int member);

/* Whether the record has stood that long. If not, the decision is to be taken again when it has. */
bool member_sets_waited(const MemberSets *sets, usec_t span, Decision *decision);

/* How long a step that should take milliseconds is given before something else is tried. */
static inline usec_t member_sets_stall_timeout(const MemberSets *sets) {
    return 5 * sets->input->failover_timeout;
}

/* Makes the decision's record a copy of this one with the next epoch, to be changed by the caller. */
Record *decision_amend(Decision *decision, const Record *record, const char *change);

static inline bool decision_changes(const Decision *decision) {
    return decision->record.epoch > 0;
}
