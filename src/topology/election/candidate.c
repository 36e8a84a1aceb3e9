/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/candidate.h"

MemberSet candidate_voters(const MemberSets *sets, int candidate) {
    return record_members_with(sets->record, MEMBERSHIP_FULL) & ~MEMBER_BIT(candidate);
}

unsigned candidate_voters_needed(const MemberSets *sets, int candidate) {
    const Record *record = sets->record;

    if (sets->input->durability == DURABILITY_PREFERRED)
        return 0;
    if (record->state != RECORD_SERVING && record->election == ELECTION_FORCED)
        return 0;

    unsigned full = acks_for(member_count(candidate_voters(sets, candidate)));
    return record->waived ? MIN(record->acks, full) : full;
}

/* A primary that went down stays down until it knows whether to rewind. One that has restarted has committed
 * its tail, and cannot follow a candidate that lacks it. */
static bool primary_can_follow(const MemberSets *sets, int candidate) {
    const Record *record = sets->record;
    const Report *report = member_sets_report(sets, record->primary.member);

    if (!member_sets_has_instance(sets, &record->primary))
        return true;
    if (record->state != RECORD_SERVING && (sets->primary & sets->answered & sets->running))
        return member_sets_holding(sets, MEMBER_BIT(candidate), &report->held);
    return report->server != SERVER_STOPPED;
}

Blocker candidate_check_voters(const MemberSets *sets, MemberSet among, int candidate) {
    MemberSet voters = candidate_voters(sets, candidate), able = 0;

    MEMBER_FOREACH (m, voters & among & sets->reporting)
        if (!member_sets_report(sets, m)->failing &&
            (m != sets->record->primary.member || primary_can_follow(sets, candidate)))
            able |= MEMBER_BIT(m);

    if (member_count(able) >= candidate_voters_needed(sets, candidate))
        return (Blocker){};
    return (Blocker){CAUSE_NO_VOTERS, voters & ~able};
}

/* Holding the most comes early, because whoever holds more than the winner has to be cloned. An older version
 * is preferred, since MySQL promises replication only from older to newer. */
static bool is_better(const MemberSets *sets, int a, int b, int passed_over) {
    const Record *record = sets->record;
    uint64_t ranks[2][7];

    for (int i = 0; i < 2; i++) {
        int m = i == 0 ? a : b;
        const Report *report = member_sets_report(sets, m);

        ranks[i][0] = m != passed_over;
        ranks[i][1] = record->state == RECORD_FENCING && m == record->candidate.member;
        ranks[i][2] = gtid_set_size(&report->held);
        ranks[i][3] = !(sets->leaving & MEMBER_BIT(m));
        ranks[i][4] = report_is_older(report, member_sets_report(sets, i == 0 ? b : a));
        ranks[i][5] = gtid_set_size(&report->executed);
        ranks[i][6] =
            MEMBERS_MAX - (unsigned) (m - passed_over - 1 + MEMBERS_MAX) % MEMBERS_MAX; /* in turn */
    }

    for (size_t i = 0; i < ELEMENTSOF(ranks[0]); i++)
        if (ranks[0][i] != ranks[1][i])
            return ranks[0][i] > ranks[1][i];
    return false;
}

int candidate_pick_best(const MemberSets *sets, MemberSet members, int passed_over) {
    int best = MEMBER_NONE;

    MEMBER_FOREACH (m, members)
        if (best == MEMBER_NONE || is_better(sets, m, best, passed_over))
            best = m;
    return best;
}

/* Collects GTIDs that include every acknowledged write, if these members can vouch for that. */
static bool collect_acknowledged(const MemberSets *sets, MemberSet among, GtidSet *ret) {
    const Record *record = sets->record;
    MemberSet counted = sets->with_acked_writes & among;

    if (member_count(counted) < record_quorum(record)) {
        counted = sets->primary & sets->running & among;
        if (!counted || !member_sets_has_instance(sets, &record->primary))
            return false;
    }

    MEMBER_FOREACH (m, counted)
        gtid_set_add(ret, &member_sets_report(sets, m)->held);
    gtid_set_keep(ret, &record->base, record->primary.uuid);
    gtid_set_add(ret, &record->base);
    return true;
}

static CandidateChoice choose_among_replicas(const MemberSets *sets, MemberSet among, int passed_over) {
    _cleanup_gtid_set_ GtidSet acknowledged = {};
    MemberSet eligible = sets->healthy & sets->voters & among;

    if (!collect_acknowledged(sets, among, &acknowledged))
        return (CandidateChoice){MEMBER_NONE,
                                 {CAUSE_NO_QUORUM, (sets->voters & ~(sets->with_acked_writes & among))}};

    MEMBER_FOREACH (m, eligible)
        if (member_sets_report(sets, m)->terminating)
            eligible &= ~MEMBER_BIT(m);

    int winner = candidate_pick_best(sets, member_sets_holding(sets, eligible, &acknowledged), passed_over);
    if (winner == MEMBER_NONE)
        return (CandidateChoice){MEMBER_NONE, {CAUSE_NO_CANDIDATE, sets->voters & ~eligible}};
    return (CandidateChoice){winner, candidate_check_voters(sets, among, winner)};
}

CandidateChoice candidate_choose(const MemberSets *sets, MemberSet among, int passed_over) {
    const Instance *primary = &sets->record->primary;
    CandidateChoice choice = choose_among_replicas(sets, among, passed_over);

    if (!(among & sets->primary) || !member_sets_has_instance(sets, primary))
        return choice;

    /* The primary's binlog has every acknowledged write, so it is always safe. It is also what the election
     * was called to get away from, and comes last. */
    bool unfit = member_sets_report(sets, primary->member)->failing || primary->member == passed_over;
    bool replica_will_do = choice.blocker.cause == CAUSE_NONE && (unfit || choice.winner != passed_over);
    if (replica_will_do || (unfit && choice.winner != MEMBER_NONE))
        return choice;
    return (CandidateChoice){primary->member, candidate_check_voters(sets, among, primary->member)};
}
