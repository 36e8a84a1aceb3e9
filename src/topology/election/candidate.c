/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/candidate.h"

MemberSet ballot_voters_of(const Survey *survey, int candidate) {
    return record_standing(survey->record, STANDING_FULL) & ~MEMBER_BIT(candidate);
}

unsigned ballot_voters_needed(const Survey *survey, int candidate) {
    const Record *record = survey->record;

    if (survey->situation->durability == DURABILITY_PREFERRED)
        return 0;
    if (record->state != RECORD_SERVING && record->election == ELECTION_FORCED)
        return 0;

    unsigned full = acks_for(member_count(ballot_voters_of(survey, candidate)));
    return record->waived ? MIN(record->acks, full) : full;
}

/* A primary that went down stays down until it knows whether to rewind. One that has restarted has committed
 * its tail, and cannot follow a candidate that lacks it. */
static bool primary_can_follow(const Survey *survey, int candidate) {
    const Record *record = survey->record;
    const Report *report = survey_report(survey, record->primary.member);

    if (!survey_is_intact(survey, &record->primary))
        return true;
    if (record->state != RECORD_SERVING && (survey->primary & survey->answered & survey->known))
        return survey_holders(survey, MEMBER_BIT(candidate), &report->held);
    return report->server != SERVER_STOPPED;
}

Obstacle ballot_check_voters(const Survey *survey, MemberSet among, int candidate) {
    MemberSet voters = ballot_voters_of(survey, candidate), able = 0;

    MEMBER_FOREACH (m, voters & among & survey->reporting)
        if (!survey_report(survey, m)->failing &&
            (m != survey->record->primary.member || primary_can_follow(survey, candidate)))
            able |= MEMBER_BIT(m);

    if (member_count(able) >= ballot_voters_needed(survey, candidate))
        return (Obstacle){};
    return (Obstacle){CAUSE_NO_VOTERS, voters & ~able};
}

/* Holding the most comes early, because whoever holds more than the winner has to be cloned. An older version
 * is preferred, since MySQL promises replication only from older to newer. */
static bool is_better(const Survey *survey, int a, int b, int passed_over) {
    const Record *record = survey->record;
    uint64_t ranks[2][7];

    for (int i = 0; i < 2; i++) {
        int m = i == 0 ? a : b;
        const Report *report = survey_report(survey, m);

        ranks[i][0] = m != passed_over;
        ranks[i][1] = record->state == RECORD_FENCING && m == record->candidate.member;
        ranks[i][2] = gtid_set_size(&report->held);
        ranks[i][3] = !(survey->leaving & MEMBER_BIT(m));
        ranks[i][4] = report_is_older(report, survey_report(survey, i == 0 ? b : a));
        ranks[i][5] = gtid_set_size(&report->executed);
        ranks[i][6] =
            MEMBERS_MAX - (unsigned) (m - passed_over - 1 + MEMBERS_MAX) % MEMBERS_MAX; /* in turn */
    }

    for (size_t i = 0; i < ELEMENTSOF(ranks[0]); i++)
        if (ranks[0][i] != ranks[1][i])
            return ranks[0][i] > ranks[1][i];
    return false;
}

int ballot_pick(const Survey *survey, MemberSet members, int passed_over) {
    int best = MEMBER_NONE;

    MEMBER_FOREACH (m, members)
        if (best == MEMBER_NONE || is_better(survey, m, best, passed_over))
            best = m;
    return best;
}

/* Collects GTIDs that include every acknowledged write, if these members can vouch for that. */
static bool collect_acknowledged(const Survey *survey, MemberSet among, GtidSet *ret) {
    const Record *record = survey->record;
    MemberSet counted = survey->witnesses & among;

    if (member_count(counted) < record_quorum(record)) {
        counted = survey->primary & survey->known & among;
        if (!counted || !survey_is_intact(survey, &record->primary))
            return false;
    }

    MEMBER_FOREACH (m, counted)
        gtid_set_add(ret, &survey_report(survey, m)->held);
    gtid_set_keep(ret, &record->base, record->primary.uuid);
    gtid_set_add(ret, &record->base);
    return true;
}

static Ballot count_replicas(const Survey *survey, MemberSet among, int passed_over) {
    _cleanup_gtid_set_ GtidSet acknowledged = {};
    MemberSet eligible = survey->sound & survey->voters & among;

    if (!collect_acknowledged(survey, among, &acknowledged))
        return (Ballot){MEMBER_NONE, {CAUSE_NO_QUORUM, (survey->voters & ~(survey->witnesses & among))}};

    MEMBER_FOREACH (m, eligible)
        if (survey_report(survey, m)->terminating)
            eligible &= ~MEMBER_BIT(m);

    int winner = ballot_pick(survey, survey_holders(survey, eligible, &acknowledged), passed_over);
    if (winner == MEMBER_NONE)
        return (Ballot){MEMBER_NONE, {CAUSE_NO_CANDIDATE, survey->voters & ~eligible}};
    return (Ballot){winner, ballot_check_voters(survey, among, winner)};
}

Ballot ballot_count(const Survey *survey, MemberSet among, int passed_over) {
    const Holder *primary = &survey->record->primary;
    Ballot ballot = count_replicas(survey, among, passed_over);

    if (!(among & survey->primary) || !survey_is_intact(survey, primary))
        return ballot;

    /* The primary's binlog has every acknowledged write, so it is always safe. It is also what the election
     * was called to get away from, and comes last. */
    bool unfit = survey_report(survey, primary->member)->failing || primary->member == passed_over;
    bool replica_will_do = ballot.obstacle.cause == CAUSE_NONE && (unfit || ballot.winner != passed_over);
    if (replica_will_do || (unfit && ballot.winner != MEMBER_NONE))
        return ballot;
    return (Ballot){primary->member, ballot_check_voters(survey, among, primary->member)};
}
