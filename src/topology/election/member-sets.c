/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/member-sets.h"

#include "lib/base/text.h"

static void member_sets_add(MemberSets *sets, int member, const Report *report) {
    const Record *record = sets->record;
    MemberSet bit = MEMBER_BIT(member);

    if (report->terminating)
        sets->leaving |= bit;

    bool foreign =
        record->epoch > 0 && report->record.epoch > 0 && !streq(report->record.cluster, record->cluster);
    if (foreign || isempty(report->volume))
        return;
    sets->reporting |= bit;

    if (!streq(report->volume, record->members[member].volume))
        return;
    sets->enrolled |= bit;

    /* An answer to an older record proves nothing: the member may have gone back to acknowledging since. */
    bool current = report->epoch == record->epoch && record_equal(&report->record, record);
    if (current)
        sets->answered |= bit;
    if (current && report->source_silent)
        sets->lost_source |= bit & sets->voters;

    if (report->data != DATA_JOINED || report->server != SERVER_RUNNING)
        return;
    sets->running |= bit;

    /* A new volume that replaces a voter's has acknowledged nothing, and so seems to have lost nothing. Only
     * the record that enrolled it tells it that it lacks what the old volume acknowledged. */
    if (report->has_acked_writes && report->record.epoch >= record->members[member].since)
        sets->with_acked_writes |= bit & sets->voters;

    /* A new primary's first writes can be reported before this daemon has read the record that allows them,
     * and then look like divergence. That does no harm: the compare-and-swap against the older record fails.
     */
    if (report->failing || report->applier_failed || report->cloning ||
        !record_admits(record, report->uuid, &report->held))
        return;
    sets->healthy |= bit;

    if (current && report->following && !report->source_silent)
        sets->following |= bit;
}

MemberSets member_sets_from_reports(const DecisionInput *input) {
    const Record *record = input->record;
    MemberSets sets = {
        .input = input,
        .record = record,
        .wanted = (1U << input->size) - 1,
        .voters = record_voters(record),
        .primary = record->epoch > 0 ? MEMBER_BIT(record->primary.member) : 0,
    };

    sets.leaving = (MEMBERS_ALL & ~sets.wanted) | input->to_restart;
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        if (input->members[m].leaving)
            sets.leaving |= MEMBER_BIT(m);
        if (input->members[m].report)
            member_sets_add(&sets, m, input->members[m].report);
    }
    return sets;
}

bool member_sets_has_instance(const MemberSets *sets, const Instance *instance) {
    if (!(sets->enrolled & MEMBER_BIT(instance->member)))
        return false;

    const Report *report = member_sets_report(sets, instance->member);
    return streq(report->uuid, instance->uuid);
}

MemberSet member_sets_holding(const MemberSets *sets, MemberSet members, const GtidSet *set) {
    MemberSet holding = 0;

    MEMBER_FOREACH (m, members & sets->running)
        if (gtid_set_contains(&member_sets_report(sets, m)->held, set))
            holding |= MEMBER_BIT(m);
    return holding;
}

Instance member_sets_instance(const MemberSets *sets, int member) {
    Instance instance = {.member = member};

    if (member != MEMBER_NONE) {
        const MemberObservation *observation = &sets->input->members[member];

        memcpy(instance.uuid, observation->report->uuid, sizeof(instance.uuid));
        strncpy(instance.address, strempty(observation->address), sizeof(instance.address) - 1);
    }
    return instance;
}

bool member_sets_waited(const MemberSets *sets, usec_t span, Decision *decision) {
    usec_t age = sets->input->record_age;

    if (age < span)
        decision->recheck = MIN(decision->recheck, span - age);
    return age >= span;
}
