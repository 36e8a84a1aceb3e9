/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/harmless.h"

void harmless_known_to_any(const DecisionInput *input, GtidSet *ret) {
    MemberSets sets = member_sets_from_reports(input);

    gtid_set_done(ret);
    MEMBER_FOREACH (m, sets.enrolled)
        gtid_set_add(ret, &member_sets_report(&sets, m)->harmless);
    gtid_set_remove(ret, &input->record->base);
}

void harmless_known_to_all(const DecisionInput *input, GtidSet *ret) {
    MemberSets sets = member_sets_from_reports(input);

    gtid_set_done(ret);
    if (record_members(input->record) & ~sets.enrolled)
        return;

    harmless_known_to_any(input, ret);
    MEMBER_FOREACH (m, record_members(input->record))
        gtid_set_keep(ret, &member_sets_report(&sets, m)->harmless, NULL);
}

/* Every future candidate has to hold all of base. So a GTID goes there only once it is on as many members as
 * an acknowledged write. */
void harmless_add_to_base(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    MemberSet voters = sets->voters & sets->following;
    _cleanup_gtid_set_ GtidSet executed = {};

    /* A standby's members go on remembering them, since the upstream lacks them. */
    if (record_is_standby(record))
        return;
    if (!(sets->primary & sets->answered) || member_count(voters) < record->proven)
        return;

    gtid_set_assign(&executed, &member_sets_report(sets, record->primary.member)->harmless_executed);
    MEMBER_FOREACH (m, voters)
        gtid_set_keep(&executed, &member_sets_report(sets, m)->harmless_executed, NULL);
    if (gtid_set_contains(&record->base, &executed))
        return;

    Record *next = decision_amend(decision, record, "a replica has logged statements that change no data");
    gtid_set_add(&next->base, &executed);
}
