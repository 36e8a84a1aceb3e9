/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/member-sets.h"

#include "lib/base/text.h"

static void survey_add(Survey *survey, int member, const Report *report) {
    const Record *record = survey->record;
    MemberSet bit = MEMBER_BIT(member);

    if (report->terminating)
        survey->leaving |= bit;

    bool foreign =
        record->epoch > 0 && report->record.epoch > 0 && !streq(report->record.cluster, record->cluster);
    if (foreign || isempty(report->volume))
        return;
    survey->reporting |= bit;

    if (!streq(report->volume, record->seats[member].volume))
        return;
    survey->present |= bit;

    /* An answer to an older record proves nothing: the member may have gone back to acknowledging since. */
    bool current = report->epoch == record->epoch && record_equal(&report->record, record);
    if (current)
        survey->answered |= bit;
    if (current && report->silent)
        survey->silent |= bit & survey->voters;

    if (report->data != DATA_JOINED || report->server != SERVER_RUNNING)
        return;
    survey->known |= bit;

    /* Until a volume has seen the record that enrolled it, it cannot know that it stands in for another. */
    if (report->witness && report->record.epoch >= record->seats[member].since)
        survey->witnesses |= bit & survey->voters;

    /* A new primary's first writes can be reported before the daemon has read the record that allows them,
     * but then that record is the one to decide on, and the compare-and-swap on this one fails. */
    if (report->failing || report->broken || report->cloning || !record_in_lineage(record, &report->held))
        return;
    survey->sound |= bit;

    if (current && report->following && !report->silent)
        survey->following |= bit;
}

Survey survey_take(const Situation *situation) {
    const Record *record = situation->record;
    Survey survey = {
        .situation = situation,
        .record = record,
        .wanted = (1U << situation->size) - 1,
        .voters = record_voters(record),
        .primary = record->epoch > 0 ? MEMBER_BIT(record->primary.member) : 0,
    };

    survey.leaving = MEMBERS_ALL & ~survey.wanted;
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        if (situation->members[m].leaving)
            survey.leaving |= MEMBER_BIT(m);
        if (situation->members[m].report)
            survey_add(&survey, m, situation->members[m].report);
    }
    return survey;
}

bool survey_is_intact(const Survey *survey, const Holder *holder) {
    if (!(survey->present & MEMBER_BIT(holder->member)))
        return false;

    const Report *report = survey_report(survey, holder->member);
    return streq(report->uuid, holder->uuid);
}

MemberSet survey_holders(const Survey *survey, MemberSet members, const GtidSet *set) {
    MemberSet holders = 0;

    MEMBER_FOREACH (m, members & survey->known)
        if (gtid_set_contains(&survey_report(survey, m)->held, set))
            holders |= MEMBER_BIT(m);
    return holders;
}

Holder survey_holder(const Survey *survey, int member) {
    Holder holder = {.member = member};

    if (member != MEMBER_NONE) {
        const Sighting *sighting = &survey->situation->members[member];

        memcpy(holder.uuid, sighting->report->uuid, sizeof(holder.uuid));
        strncpy(holder.address, strempty(sighting->address), sizeof(holder.address) - 1);
    }
    return holder;
}

bool survey_waited(const Survey *survey, usec_t span, Decision *decision) {
    usec_t age = survey->situation->record_age;

    if (age < span)
        decision->recheck = MIN(decision->recheck, span - age);
    return age >= span;
}

Record *decision_amend(Decision *decision, const Record *record, const char *change) {
    record_assign(&decision->record, record);
    decision->record.epoch++;
    decision->change = change;
    return &decision->record;
}
