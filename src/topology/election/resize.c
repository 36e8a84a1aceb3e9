/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/resize.h"

#include "lib/base/text.h"

void resize_seat(const Survey *survey, int member, Record *next) {
    Seat *seat = &next->seats[member];

    /* A voter's new volume stays a voter. The old one's acknowledgements counted, and the quorum must go on
     * allowing for them until the new one is a witness. */
    if (seat->standing == STANDING_NONE)
        seat->standing = STANDING_JOINING;
    memcpy(seat->volume, survey_report(survey, member)->volume, sizeof(seat->volume));
    seat->since = next->epoch;
}

void resize_enrol(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    const Holder *source = record_source(record);
    MemberSet unnamed = survey->reporting & ~survey->present & (survey->wanted | record_members(record));

    if (unnamed) {
        Record *next = decision_amend(decision, record, "a new volume has appeared");

        MEMBER_FOREACH (m, unnamed)
            resize_seat(survey, m, next);
    } else if (source && survey_is_intact(survey, source)) {
        Holder now = survey_holder(survey, source->member);

        if (!streq(now.address, source->address)) {
            Record *next = decision_amend(decision, record, "the source has a new address");

            *(source == &record->primary ? &next->primary : &next->candidate) = now;
        }
    }
}

static MemberSet full_voters(const Record *record) {
    return record_voters(record) & record_standing(record, STANDING_FULL);
}

static Record *set_standing(const Survey *survey, MemberSet members, Standing standing, const char *change,
                            Decision *decision) {
    Record *next = decision_amend(decision, survey->record, change);

    MEMBER_FOREACH (m, members) {
        next->seats[m].standing = standing;
        if (standing == STANDING_NONE)
            next->seats[m] = (Seat){};
    }
    return next;
}

static void lower_acks(Record *next, unsigned acks) {
    next->acks = MIN(next->acks, acks);
    next->proven = MIN(next->proven, acks);
}

/* The voters that will stay and hold all that the primary held when it had acted on this record. One that
 * has diverged could not take over with it. */
static unsigned count_up_to_mark(const Survey *survey) {
    if (!(survey->primary & survey->answered & survey->known))
        return 0;

    const Report *primary = survey_report(survey, survey->record->primary.member);
    return member_count(survey_holders(survey, full_voters(survey->record) & survey->answered & survey->sound,
                                       &primary->mark));
}

static void relieve_primary(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    MemberSet voters = full_voters(record), absent = 0;

    if (survey->situation->durability != DURABILITY_PREFERRED || record->acks == 0)
        return;

    /* A voter that the daemon cannot see may be acknowledging all the same. Only the primary knows. */
    MEMBER_FOREACH (m, voters & survey->reporting)
        if (!(survey->known & MEMBER_BIT(m)) || survey_report(survey, m)->terminating)
            absent |= MEMBER_BIT(m);

    unsigned acks = member_count(voters & ~absent);
    if ((survey->primary & survey->answered) && survey_report(survey, record->primary.member)->starved)
        acks = MIN(record->acks - 1, member_count(voters & survey->following));

    if (acks < record->acks)
        lower_acks(decision_amend(decision, record, "too few voters follow, and durability is Preferred"),
                   acks);
}

static void admit_voters(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    MemberSet admitted = survey->wanted & survey->voters & ~full_voters(record);

    /* Each voter raises the quorum, so it has to be a witness from the start. */
    MEMBER_FOREACH (m, survey->wanted & survey->following & record_standing(record, STANDING_JOINING))
        if (survey_report(survey, m)->witness)
            admitted |= MEMBER_BIT(m);

    if (admitted)
        set_standing(survey, admitted, STANDING_FULL, "a member has become a voter", decision);
}

static void raise_acks(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    unsigned full = acks_for(member_count(full_voters(record))), following = 0;

    if (record->acks >= full)
        return;

    MEMBER_FOREACH (m, full_voters(record) & survey->following)
        following += survey_report(survey, m)->witness && !survey_report(survey, m)->terminating;

    /* Writes need not wait for a voter that is just reconnecting, but they must for one that stays away. */
    bool required = survey->situation->durability != DURABILITY_PREFERRED && !record->waived;
    unsigned acks =
        required && survey_waited(survey, survey_patience(survey), decision) ? full : MIN(full, following);

    if (acks > record->acks) {
        Record *next = decision_amend(decision, record, "commits wait for more voters");

        next->acks = acks;
        next->waived = record->waived && acks < full;
    }
}

static void raise_proven(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;

    if (record->proven < record->acks && count_up_to_mark(survey) >= record->acks)
        decision_amend(decision, record, "enough voters hold the earlier writes")->proven = record->acks;
}

static void retire_voters(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    MemberSet staying = full_voters(record) & survey->wanted, going = full_voters(record) & ~survey->wanted;
    unsigned acks = acks_for(member_count(staying));

    /* A primary beyond the size hands over first, and may need these voters for that. */
    if (going && (survey->primary & survey->wanted) &&
        member_count(staying & survey->following) >= MIN(acks, record->acks))
        lower_acks(set_standing(survey, going, STANDING_RETIRING, "the cluster is shrinking", decision),
                   acks);
}

static void confirm_retired(const Survey *survey, Decision *decision) {
    MemberSet stopped = record_standing(survey->record, STANDING_RETIRING) & survey->answered;

    if (stopped)
        set_standing(survey, stopped, STANDING_RETIRED, "a voter has stopped acknowledging", decision);
}

/* The primary's mark is younger than their last acknowledgement, because it belongs to a later epoch. */
static void dismiss_members(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    MemberSet going = record_standing(record, STANDING_JOINING) & ~survey->wanted;
    MemberSet retired = record_standing(record, STANDING_RETIRED);

    if (retired && count_up_to_mark(survey) >= record->proven)
        going |= retired;
    if (going)
        set_standing(survey, going, STANDING_NONE, "a member has left", decision);
}

void resize_continue(const Survey *survey, Decision *decision) {
    static void (*const steps[])(const Survey *, Decision *) = {
        relieve_primary, admit_voters,    raise_acks,      raise_proven,
        retire_voters,   confirm_retired, dismiss_members,
    };

    for (size_t i = 0; i < ELEMENTSOF(steps) && !decision_changes(decision); i++)
        steps[i](survey, decision);
}
