/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The reports sorted into sets of members, and what the parts of the decision share. Private to
 * src/topology. */

#include "topology/election/decide.h"

typedef struct Survey {
    const Situation *situation;
    const Record *record;

    MemberSet wanted; /* within the size that was asked for */
    MemberSet voters;
    MemberSet primary;

    MemberSet reporting; /* from a usable volume that is not another cluster's */
    MemberSet present;   /* of those, from the volume that the record names */
    MemberSet answered;  /* of those, have acted on this very record */
    MemberSet known;     /* present, with the cluster's data and mysqld running: their GTIDs can be read */
    MemberSet witnesses; /* known voters that have forgotten nothing */
    MemberSet sound;     /* known, in working order, and not diverged */
    MemberSet following; /* sound, have answered, and are connected to the source */
    MemberSet silent;    /* voters that do not hear this record's source */
    MemberSet leaving;   /* about to be stopped, or beyond the size */
} Survey;

Survey survey_take(const Situation *situation);

static inline const Report *survey_report(const Survey *survey, int member) {
    return member == MEMBER_NONE ? NULL : survey->situation->members[member].report;
}

/* Whether that member reports the very copy of the data that was named. */
bool survey_is_intact(const Survey *survey, const Holder *holder);

/* Those of the members that hold the whole set. */
MemberSet survey_holders(const Survey *survey, MemberSet members, const GtidSet *set);

Holder survey_holder(const Survey *survey, int member);

/* Whether the record has stood that long. If not, the decision is to be taken again when it has. */
bool survey_waited(const Survey *survey, usec_t span, Decision *decision);

/* How long a step that should take milliseconds is given before something else is tried. */
static inline usec_t survey_patience(const Survey *survey) {
    return 5 * survey->situation->failover_timeout;
}

/* Makes the decision's record a copy of this one with the next epoch, to be changed by the caller. */
Record *decision_amend(Decision *decision, const Record *record, const char *change);

static inline bool decision_changes(const Decision *decision) {
    return decision->record.epoch > 0;
}
