/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/membership.h"

#include "lib/base/text.h"

void membership_assign_volume(const MemberSets *sets, int member, Record *next) {
    MemberEntry *entry = &next->members[member];

    /* A voter with a new volume stays a voter. The old volume's acknowledgements counted, and the quorum has
     * to allow for their loss until the new volume has caught up. */
    if (entry->membership == MEMBERSHIP_NONE)
        entry->membership = MEMBERSHIP_JOINING;
    memcpy(entry->volume, member_sets_report(sets, member)->volume, sizeof(entry->volume));
    entry->since = next->epoch;
}

void membership_enrol(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    const Instance *source = record_source(record);
    MemberSet new_volumes = sets->reporting & ~sets->enrolled & (sets->wanted | record_members(record));

    if (new_volumes) {
        Record *next = decision_amend(decision, record, "a member has started on a new volume");

        MEMBER_FOREACH (m, new_volumes)
            membership_assign_volume(sets, m, next);
    } else if (source && member_sets_has_instance(sets, source)) {
        Instance now = member_sets_instance(sets, source->member);

        if (!streq(now.address, source->address)) {
            Record *next = decision_amend(decision, record, "the replication source has a new IP address");

            *(source == &record->primary ? &next->primary : &next->candidate) = now;
        }
    }
}

static MemberSet full_voters(const Record *record) {
    return record_voters(record) & record_members_with(record, MEMBERSHIP_FULL);
}

static Record *set_membership(const MemberSets *sets, MemberSet members, Membership membership,
                              const char *change, Decision *decision) {
    Record *next = decision_amend(decision, sets->record, change);

    MEMBER_FOREACH (m, members) {
        next->members[m].membership = membership;
        if (membership == MEMBERSHIP_NONE)
            next->members[m] = (MemberEntry){};
    }
    return next;
}

static void lower_acks(Record *next, unsigned acks) {
    next->acks = MIN(next->acks, acks);
    next->proven = MIN(next->proven, acks);
}

/* Counts the voters that are not retiring and hold the primary's mark, which is all that the primary held
 * when it had acted on this record. A voter that has diverged does not count, since it could not take over.
 */
static unsigned count_caught_up_voters(const MemberSets *sets) {
    if (!(sets->primary & sets->answered & sets->running))
        return 0;

    const Report *primary = member_sets_report(sets, sets->record->primary.member);
    return member_count(member_sets_holding(sets, full_voters(sets->record) & sets->answered & sets->healthy,
                                            &primary->mark));
}

static void lower_acks_if_preferred(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    MemberSet voters = full_voters(record), absent = 0;

    if (sets->input->durability != DURABILITY_PREFERRED || record->acks == 0)
        return;

    /* A voter that the daemon cannot see may be acknowledging all the same. Only the primary knows, and
     * reports `starved` if acknowledgements are lacking. */
    MEMBER_FOREACH (m, voters & sets->reporting)
        if (!(sets->running & MEMBER_BIT(m)) || member_sets_report(sets, m)->terminating)
            absent |= MEMBER_BIT(m);

    unsigned acks = member_count(voters & ~absent);
    if ((sets->primary & sets->answered) && member_sets_report(sets, record->primary.member)->starved)
        acks = MIN(record->acks - 1, member_count(voters & sets->following));

    if (acks < record->acks)
        lower_acks(
            decision_amend(
                decision, record,
                "too few replicas acknowledge, and durability is Preferred, so commits wait for fewer"),
            acks);
}

static void admit_voters(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    MemberSet admitted = sets->wanted & sets->voters & ~full_voters(record);

    /* Each new voter raises the quorum, so it has to be able to count towards the quorum from the start. */
    MEMBER_FOREACH (m, sets->wanted & sets->following & record_members_with(record, MEMBERSHIP_JOINING))
        if (member_sets_report(sets, m)->has_acked_writes)
            admitted |= MEMBER_BIT(m);

    if (admitted)
        set_membership(sets, admitted, MEMBERSHIP_FULL,
                       "a replica has caught up, and now acknowledges writes", decision);
}

static void raise_acks(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    unsigned full = acks_for(member_count(full_voters(record))), following = 0;

    if (record->acks >= full)
        return;

    MEMBER_FOREACH (m, full_voters(record) & sets->following)
        if (member_sets_report(sets, m)->has_acked_writes && !member_sets_report(sets, m)->terminating)
            following++;

    /* Writes need not wait for a voter that is just reconnecting, but they must for one that stays away. */
    bool required = sets->input->durability != DURABILITY_PREFERRED && !record->waived;
    unsigned acks = required && member_sets_waited(sets, member_sets_stall_timeout(sets), decision)
                        ? full
                        : MIN(full, following);

    if (acks > record->acks) {
        Record *next = decision_amend(decision, record, "commits now wait for more replicas");

        next->acks = acks;
        next->waived = record->waived && acks < full;
    }
}

static void raise_proven(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;

    if (record->proven < record->acks && count_caught_up_voters(sets) >= record->acks)
        decision_amend(decision, record, "enough replicas now hold the earlier writes too")->proven =
            record->acks;
}

static void retire_voters(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    MemberSet staying = full_voters(record) & sets->wanted, going = full_voters(record) & ~sets->wanted;
    unsigned acks = acks_for(member_count(staying));

    /* A primary that is to be removed too switches over first, and may need these voters for that. */
    if (going && (sets->primary & sets->wanted) &&
        member_count(staying & sets->following) >= MIN(acks, record->acks))
        lower_acks(set_membership(sets, going, MEMBERSHIP_RETIRING, "the cluster is scaling down", decision),
                   acks);
}

static void confirm_retired(const MemberSets *sets, Decision *decision) {
    MemberSet stopped = record_members_with(sets->record, MEMBERSHIP_RETIRING) & sets->answered;

    if (stopped)
        set_membership(sets, stopped, MEMBERSHIP_RETIRED,
                       "a replica that is to be removed has stopped acknowledging", decision);
}

/* A retired voter may go once enough others hold the primary's mark. The mark belongs to a later epoch than
 * the voter's last acknowledgement, so it includes every write that the voter acknowledged. */
static void remove_members(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    MemberSet going = record_members_with(record, MEMBERSHIP_JOINING) & ~sets->wanted;
    MemberSet retired = record_members_with(record, MEMBERSHIP_RETIRED);

    if (retired && count_caught_up_voters(sets) >= record->proven)
        going |= retired;
    if (going)
        set_membership(sets, going, MEMBERSHIP_NONE, "a member has been removed", decision);
}

void membership_continue(const MemberSets *sets, Decision *decision) {
    static void (*const steps[])(const MemberSets *, Decision *) = {
        lower_acks_if_preferred, admit_voters,    raise_acks,     raise_proven,
        retire_voters,           confirm_retired, remove_members,
    };

    for (size_t i = 0; i < ELEMENTSOF(steps) && !decision_changes(decision); i++)
        steps[i](sets, decision);
}
