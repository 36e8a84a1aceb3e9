/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/harmless.h"

void harmless_known_to_any(const Situation *situation, GtidSet *ret) {
    Survey survey = survey_take(situation);

    gtid_set_done(ret);
    MEMBER_FOREACH (m, survey.present)
        gtid_set_add(ret, &survey_report(&survey, m)->harmless);
    gtid_set_remove(ret, &situation->record->base);
}

void harmless_known_to_all(const Situation *situation, GtidSet *ret) {
    Survey survey = survey_take(situation);

    gtid_set_done(ret);
    if (record_members(situation->record) & ~survey.present)
        return;

    harmless_known_to_any(situation, ret);
    MEMBER_FOREACH (m, record_members(situation->record))
        gtid_set_intersect(ret, &survey_report(&survey, m)->harmless);
}

/* A candidate has to hold all of base, so nothing goes there that is not as safe as an acknowledged write. */
void harmless_add_to_base(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    MemberSet voters = survey->voters & survey->following;
    _cleanup_gtid_set_ GtidSet executed = {};

    if (!(survey->primary & survey->answered) || member_count(voters) < record->proven)
        return;

    gtid_set_assign(&executed, &survey_report(survey, record->primary.member)->harmless_executed);
    MEMBER_FOREACH (m, voters)
        gtid_set_intersect(&executed, &survey_report(survey, m)->harmless_executed);
    if (gtid_set_contains(&record->base, &executed))
        return;

    Record *next = decision_amend(decision, record, "a replica has logged statements that change no data");
    gtid_set_add(&next->base, &executed);
}
