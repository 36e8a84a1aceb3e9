/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/election.h"

#include "protocol/agent.h"
#include "topology/election/candidate.h"

/* A replica that answers this much later may hold more than the winner, and would then need a clone. */
#define STRAGGLER_USEC (250 * USEC_PER_MSEC)
#define SWITCHOVER_LAG_USEC USEC_PER_SEC
#define SWITCHOVER_DEADLINE_USEC (AGENT_DRAIN_USEC + 2 * USEC_PER_SEC)

static Record *enter_fencing(const Survey *survey, Election election, const char *change,
                             Decision *decision) {
    Record *next = decision_amend(decision, survey->record, change);

    next->state = RECORD_FENCING;
    next->election = election;
    gtid_set_done(&next->target);
    return next;
}

Record *election_begin(const Survey *survey, Election election, int candidate, const char *change,
                       Decision *decision) {
    Record *next = enter_fencing(survey, election, change, decision);

    next->candidate = survey_holder(survey, candidate);
    next->previous = next->primary.member;
    next->passed_over = MEMBER_NONE;
    if (election == ELECTION_FORCED)
        next->forced = next->epoch;
    return next;
}

static void give_up_candidate(const Survey *survey, const char *change, Decision *decision) {
    Record *next = enter_fencing(survey, ELECTION_FAILOVER, change, decision);

    next->passed_over = next->candidate.member;
    next->candidate = (Holder){.member = MEMBER_NONE};
}

/* The target is all that the candidate holds, which takes in whatever counted. It is written down because the
 * candidate may yet lose its relay log. A primary that is down has everything in its binlog. */
static Record *enter_syncing(const Survey *survey, int candidate, const char *change, Decision *decision) {
    Record *next = decision_amend(decision, survey->record, change);
    bool known = survey->known & MEMBER_BIT(candidate);

    next->state = RECORD_SYNCING;
    next->candidate = survey_holder(survey, candidate);
    gtid_set_assign(&next->target, known ? &survey_report(survey, candidate)->held : &next->base);
    return next;
}

int election_find_successor(const Survey *survey, MemberSet among, Obstacle *ret_obstacle) {
    MemberSet voters = survey->voters & record_standing(survey->record, STANDING_FULL) & among;
    MemberSet close = 0;

    MEMBER_FOREACH (m, voters & survey->following & ~survey->leaving)
        if (survey_report(survey, m)->lag <= SWITCHOVER_LAG_USEC)
            close |= MEMBER_BIT(m);

    /* All of these will catch up, so here the version counts for more than who is ahead just now. */
    MemberSet newer = 0;
    MEMBER_FOREACH (a, close & ~MEMBER_BIT(survey->record->passed_over))
        MEMBER_FOREACH (b, close)
            newer |= report_is_older(survey_report(survey, a), survey_report(survey, b)) ? MEMBER_BIT(b) : 0;

    int successor = ballot_pick(survey, close & ~newer, survey->record->passed_over);
    if (successor == MEMBER_NONE)
        *ret_obstacle = (Obstacle){voters ? CAUSE_NOT_CAUGHT_UP : CAUSE_NO_REPLICAS, voters};
    else
        *ret_obstacle = ballot_check_voters(survey, survey->following | survey->primary, successor);
    return ret_obstacle->cause == CAUSE_NONE ? successor : MEMBER_NONE;
}

/* A primary that has drained and answered will write no more, so the voters need no fence. */
static void continue_switchover(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    MemberSet candidate = MEMBER_BIT(record->candidate.member);
    bool intact = survey_is_intact(survey, &record->primary);
    bool drained = intact && (survey->primary & survey->answered & survey->known);

    if (drained && survey_holders(survey, candidate & survey->sound & survey->answered,
                                  &survey_report(survey, record->primary.member)->held)) {
        enter_syncing(survey, record->candidate.member, "the primary has drained", decision);
        return;
    }

    bool late = survey_waited(survey, SWITCHOVER_DEADLINE_USEC, decision);
    bool primary_lost = !intact || !(survey->primary & survey->known) ||
                        member_count(survey->silent) >= record_quorum(record);

    if (drained && (late || !(candidate & survey->sound)))
        enter_syncing(survey, record->primary.member, "the candidate did not catch up", decision)
            ->passed_over = record->candidate.member;
    else if (!drained && (late || primary_lost))
        enter_fencing(survey, ELECTION_FAILOVER, "the primary did not drain", decision);
}

/* It goes by the candidate's volume and not its UUID: one that took itself for the primary gets a new UUID
 * if its commits do not drain. */
static void continue_forced(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    MemberSet candidate = survey->present & MEMBER_BIT(record->candidate.member);
    const Report *report = survey_report(survey, record->candidate.member);

    /* Only the primary's own copy can be promoted unread: its binlog is whole, and it is down until then. */
    bool readable = (candidate & survey->known) ||
                    ((candidate & survey->primary) && survey_is_intact(survey, &record->primary));
    bool on_its_way = candidate && report->data == DATA_JOINED && !report->failing;

    if (readable && (candidate & survey->answered)) {
        /* Whoever can be fenced is, first. */
        if (survey->present == survey->answered ||
            survey_waited(survey, survey->situation->failover_timeout, decision))
            enter_syncing(survey, record->candidate.member, "promotion is forced", decision);
    } else if (!on_its_way && survey_waited(survey, survey_patience(survey), decision)) {
        give_up_candidate(survey, "the member to promote does not answer", decision);
    }
}

static void continue_failover(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    Ballot ballot = ballot_count(survey, survey->answered, record->passed_over);
    MemberSet awaited = survey->voters & survey->known & ~survey->answered;

    if (ballot.winner == MEMBER_NONE) {
        if (survey_waited(survey, survey->situation->failover_timeout, decision))
            decision->closed = ballot.obstacle;
        return;
    }

    bool settles_for_less = ballot.winner == record->primary.member || ballot.winner == record->passed_over ||
                            ballot.obstacle.cause != CAUSE_NONE;
    if (settles_for_less)
        awaited |= survey->primary & survey->present & ~survey->answered;
    if (awaited &&
        !survey_waited(survey, settles_for_less ? survey->situation->failover_timeout : STRAGGLER_USEC,
                       decision))
        return;

    enter_syncing(survey, ballot.winner, "the candidate holds every acknowledged write", decision);
}

static bool has_executed_target(const Survey *survey, int member) {
    return (survey->known & MEMBER_BIT(member)) &&
           gtid_set_contains(&survey_report(survey, member)->executed, &survey->record->target);
}

static bool candidate_is_ready(const Survey *survey) {
    int candidate = survey->record->candidate.member;
    const Report *report = survey_report(survey, candidate);

    return (survey->answered & MEMBER_BIT(candidate)) &&
           survey_is_intact(survey, &survey->record->candidate) && has_executed_target(survey, candidate) &&
           gtid_set_contains(&report->executed, &report->held) && !report->failing;
}

/* Opens if enough voters stand behind the candidate, or says who is missing. */
static void try_opening(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    int candidate = record->candidate.member;
    const GtidSet *base = &survey_report(survey, candidate)->executed;
    MemberSet voters = ballot_voters_of(survey, candidate), behind = 0, expected = 0;

    MEMBER_FOREACH (m, voters & survey->known) {
        const Report *report = survey_report(survey, m);

        if ((survey->following & MEMBER_BIT(m)) && gtid_set_equal(&report->held, base))
            behind |= MEMBER_BIT(m);
        if (report->record.epoch + 1 >= record->epoch)
            expected |= MEMBER_BIT(m);
    }

    unsigned full = acks_for(member_count(voters)), acks = MIN(full, member_count(behind));
    if (acks < ballot_voters_needed(survey, candidate)) {
        bool seeding =
            record->election == ELECTION_FOUNDING && base->count > 0 && voters == (voters & survey->present);

        decision->closed = (Obstacle){seeding ? CAUSE_FOUNDING : CAUSE_NO_VOTERS, voters & ~behind};
        return;
    }
    if (acks < MIN(full, member_count(expected)) &&
        !survey_waited(survey, survey->situation->failover_timeout, decision))
        return;

    Record *next = decision_amend(decision, record, "the candidate and its voters hold the same");
    next->state = RECORD_SERVING;
    next->primary = survey_holder(survey, candidate);
    next->candidate = (Holder){.member = MEMBER_NONE};
    next->seats[candidate].standing = STANDING_FULL;
    next->acks = next->proven = acks;
    next->waived = acks < full && (record->waived || record->election == ELECTION_FORCED);
    gtid_set_assign(&next->base, base);
    gtid_set_done(&next->target);
}

static bool candidate_has_lost_data(const Survey *survey) {
    const Record *record = survey->record;
    MemberSet candidate = MEMBER_BIT(record->candidate.member);

    if ((survey->reporting & candidate) && !survey_is_intact(survey, &record->candidate))
        return true;
    return (survey->answered & survey->known & candidate) &&
           !survey_holders(survey, candidate, &record->target);
}

/* Going back to Fencing discards nothing, but it cancels clones, and helps only if somebody else can win. */
static bool another_would_do_better(const Survey *survey, Decision *decision) {
    int candidate = survey->record->candidate.member;
    Ballot ballot = ballot_count(survey, survey->reporting, candidate);

    if (ballot.winner == MEMBER_NONE || ballot.winner == candidate || ballot.obstacle.cause != CAUSE_NONE)
        return false;

    bool troubled = !(survey->sound & MEMBER_BIT(candidate)) || (survey->silent && !survey->following) ||
                    ballot_check_voters(survey, MEMBERS_ALL, candidate).cause != CAUSE_NONE;
    /* A primary that is re-elected has crash recovery to run first. */
    if (troubled)
        return survey_waited(survey,
                             candidate == survey->record->primary.member
                                 ? survey_patience(survey)
                                 : survey->situation->failover_timeout,
                             decision);

    MEMBER_FOREACH (m, survey->present)
        if (survey_report(survey, m)->cloning)
            return false;
    return (has_executed_target(survey, candidate) || has_executed_target(survey, ballot.winner)) &&
           survey_waited(survey, survey_patience(survey), decision);
}

static void continue_syncing(const Survey *survey, Decision *decision) {
    MemberSet candidate = MEMBER_BIT(survey->record->candidate.member);

    if (candidate_has_lost_data(survey)) {
        give_up_candidate(survey, "the candidate has lost data", decision);
        return;
    }

    if (candidate_is_ready(survey))
        try_opening(survey, decision);
    else if (!(survey->present & candidate))
        decision->closed = (Obstacle){CAUSE_UNREACHABLE, candidate};
    else
        decision->closed = (Obstacle){CAUSE_APPLYING, candidate};

    if (!decision_changes(decision) && survey->record->election != ELECTION_FORCED &&
        another_would_do_better(survey, decision))
        give_up_candidate(survey, "the candidate makes no progress", decision);

    /* Every election passes through those states for some milliseconds. */
    if (!survey_waited(survey, survey->situation->failover_timeout, decision))
        decision->closed = (Obstacle){CAUSE_ELECTING};
}

void election_continue(const Survey *survey, Decision *decision) {
    decision->closed = (Obstacle){CAUSE_ELECTING};

    if (survey->record->state == RECORD_SYNCING)
        continue_syncing(survey, decision);
    else if (survey->record->election == ELECTION_SWITCHOVER)
        continue_switchover(survey, decision);
    else if (survey->record->election == ELECTION_FORCED)
        continue_forced(survey, decision);
    else
        continue_failover(survey, decision);
}
