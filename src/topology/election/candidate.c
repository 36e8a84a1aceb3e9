/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/candidate.h"

/* What the old primary is taken to need until it accepts writes again, crash recovery included. */
#define REOPENING_USEC (5 * USEC_PER_SEC)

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

/* Whether the old primary could become a voter of this candidate. If its mysqld went down, it stays down
 * until it knows whether to rewind. If mysqld has restarted, crash recovery has committed the end of its
 * binlog, and it cannot replicate from a candidate that lacks those transactions. */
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

/* How good a primary a member would be. The ranks are compared in this order, and the higher value wins. */
enum {
    RANK_NOT_PASSED_OVER,
    RANK_ASKED_FOR,
    RANK_HELD, /* comes early, because a member that holds more than the winner has to be cloned */
    RANK_STAYING,
    RANK_OLDER_VERSION, /* MySQL promises replication only from an older version to a newer one */
    RANK_WELL_PLACED,
    RANK_EXECUTED,
    RANK_NEXT_ORDINAL, /* counted from the member that was passed over, so that equals take turns */
    _RANK_MAX,
};

static void rank_member(const MemberSets *sets, int member, int rival, int passed_over,
                        uint64_t ret[_RANK_MAX]) {
    const Record *record = sets->record;
    const Report *report = member_sets_report(sets, member);

    ret[RANK_NOT_PASSED_OVER] = member != passed_over;
    ret[RANK_ASKED_FOR] = record->state == RECORD_FENCING && member == record->candidate.member;
    ret[RANK_HELD] = gtid_set_size(&report->held);
    ret[RANK_STAYING] = !(sets->leaving & MEMBER_BIT(member));
    ret[RANK_OLDER_VERSION] = report_is_older(report, member_sets_report(sets, rival));
    ret[RANK_WELL_PLACED] = !(sets->input->ill_placed & MEMBER_BIT(member));
    ret[RANK_EXECUTED] = gtid_set_size(&report->executed);
    ret[RANK_NEXT_ORDINAL] = MEMBERS_MAX - (unsigned) (member - passed_over - 1 + MEMBERS_MAX) % MEMBERS_MAX;
}

static bool is_better(const MemberSets *sets, int a, int b, int passed_over) {
    uint64_t rank_a[_RANK_MAX], rank_b[_RANK_MAX];

    rank_member(sets, a, b, passed_over, rank_a);
    rank_member(sets, b, a, passed_over, rank_b);

    for (size_t i = 0; i < _RANK_MAX; i++)
        if (rank_a[i] != rank_b[i])
            return rank_a[i] > rank_b[i];
    return false;
}

int candidate_pick_best(const MemberSets *sets, MemberSet members, int passed_over) {
    int best = MEMBER_NONE;

    MEMBER_FOREACH (m, members)
        if (best == MEMBER_NONE || is_better(sets, m, best, passed_over))
            best = m;
    return best;
}

/* Collects a GTID set that includes every acknowledged write: from a quorum of the voters, or failing that
 * from the primary itself. Returns false if neither is among these members. */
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

bool candidate_is_slower_than_primary(const MemberSets *sets, int candidate) {
    const Instance *primary = &sets->record->primary;
    const Report *report = member_sets_report(sets, primary->member);
    const Report *replica = member_sets_report(sets, candidate);

    if (!replica || !member_sets_has_instance(sets, primary) || report->failing || report->terminating)
        return false;

    /* A mysqld that runs and is not heard is cut off, and could get no write acknowledged. */
    if ((sets->running & sets->primary) && member_sets_quorum_has_lost_source(sets))
        return false;
    return replica->backlog > REOPENING_USEC;
}

CandidateChoice candidate_choose(const MemberSets *sets, MemberSet among, int passed_over) {
    const Instance *primary = &sets->record->primary;
    CandidateChoice choice = choose_among_replicas(sets, among, passed_over);

    if (!(among & sets->primary) || !member_sets_has_instance(sets, primary))
        return choice;

    /* The primary's binlog has every acknowledged write, so the primary is always a safe choice. But the
     * election was held to get away from it, so it comes last, unless it can open sooner. */
    bool unfit = member_sets_report(sets, primary->member)->failing || primary->member == passed_over;
    bool replica_will_do =
        choice.blocker.cause == CAUSE_NONE &&
        (unfit || (choice.winner != passed_over && !candidate_is_slower_than_primary(sets, choice.winner)));
    if (replica_will_do || (unfit && choice.winner != MEMBER_NONE))
        return choice;
    return (CandidateChoice){primary->member, candidate_check_voters(sets, among, primary->member)};
}
