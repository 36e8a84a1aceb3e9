/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/election.h"

#include "lib/base/text.h"
#include "topology/election/candidate.h"

/* How long a failover that has its quorum waits for the other voters. One of them may hold more than the
 * winner, and would then need a clone. */
#define LATE_ANSWER_USEC (250 * USEC_PER_MSEC)

#define SWITCHOVER_DEADLINE_USEC (DRAIN_TIMEOUT_USEC + 2 * USEC_PER_SEC)

static Record *enter_fencing(const MemberSets *sets, Election election, const char *change,
                             Decision *decision) {
    Record *next = decision_amend(decision, sets->record, change);

    next->state = RECORD_FENCING;
    next->election = election;
    gtid_set_done(&next->target);

    /* Another candidate may lack the upstream's last transactions, so the cutover has to check again. */
    if (next->standby == STANDBY_LEAVING)
        next->standby = STANDBY_CHECKING;
    return next;
}

Record *election_begin(const MemberSets *sets, Election election, int candidate, const char *change,
                       Decision *decision) {
    Record *next = enter_fencing(sets, election, change, decision);

    next->candidate = member_sets_instance(sets, candidate);
    next->previous = next->primary.member;
    next->passed_over = MEMBER_NONE;
    if (election == ELECTION_FORCED)
        next->forced = next->epoch;
    return next;
}

static void give_up_candidate(const MemberSets *sets, const char *change, Decision *decision) {
    Record *next = enter_fencing(sets, ELECTION_FAILOVER, change, decision);

    next->passed_over = next->candidate.member;
    next->candidate = (Instance){.member = MEMBER_NONE};
}

/* The target is all that the candidate holds, which includes every acknowledged write unless the promotion is
 * forced. It is put in the record because the candidate may yet lose its relay log. A re-elected primary
 * whose mysqld is down reports no GTIDs, but has everything in its binlog. */
static Record *enter_syncing(const MemberSets *sets, int candidate, const char *change, Decision *decision) {
    Record *next = decision_amend(decision, sets->record, change);
    bool known = sets->running & MEMBER_BIT(candidate);

    next->state = RECORD_SYNCING;
    next->candidate = member_sets_instance(sets, candidate);
    gtid_set_assign(&next->target, known ? &member_sets_report(sets, candidate)->held : &next->base);
    return next;
}

/* A primary that has drained and answered will write no more, so the voters need no fence. */
static void continue_switchover(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    MemberSet candidate = MEMBER_BIT(record->candidate.member);
    bool intact = member_sets_has_instance(sets, &record->primary);
    bool drained = intact && (sets->primary & sets->answered & sets->running);

    if (drained && member_sets_holding(sets, candidate & sets->healthy & sets->answered,
                                       &member_sets_report(sets, record->primary.member)->held)) {
        enter_syncing(sets, record->candidate.member,
                      "the primary has stopped taking writes, and the candidate has received them all",
                      decision);
        return;
    }

    bool late = member_sets_waited(sets, SWITCHOVER_DEADLINE_USEC, decision);
    bool primary_lost =
        !intact || !(sets->primary & sets->running) || member_sets_quorum_has_lost_source(sets);

    if (drained && (late || !(candidate & sets->healthy))) {
        Record *next =
            enter_syncing(sets, record->primary.member, "the candidate did not catch up in time", decision);

        next->passed_over = record->candidate.member;
    } else if (!drained && (late || primary_lost)) {
        enter_fencing(sets, ELECTION_FAILOVER,
                      "the primary did not finish its commits, so the switchover becomes a failover",
                      decision);
    }
}

/* The candidate is recognised by its volume and not by its UUID. A member that took itself for the primary
 * gets a new UUID if it has crashed, or if its commits do not drain. */
static void continue_forced(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    MemberSet candidate = sets->enrolled & MEMBER_BIT(record->candidate.member);
    const Report *report = member_sets_report(sets, record->candidate.member);

    /* The candidate's GTID sets must be known, unless it is the old primary with its data intact. That one
     * has everything in its binlog, and keeps mysqld down until it is promoted. */
    bool readable = (candidate & sets->running) ||
                    ((candidate & sets->primary) && member_sets_has_instance(sets, &record->primary));
    bool is_starting = candidate && report->data == DATA_JOINED && !report->failing;

    if (readable && (candidate & sets->answered)) {
        /* First give every member that can be reached the time to fence itself. */
        if (sets->enrolled == sets->answered ||
            member_sets_waited(sets, sets->input->failover_timeout, decision))
            enter_syncing(sets, record->candidate.member,
                          "the members in reach are fenced for the forced promotion", decision);
    } else if (!is_starting && member_sets_waited(sets, member_sets_stall_timeout(sets), decision)) {
        give_up_candidate(sets, "the member to promote does not answer", decision);
    }
}

static void continue_failover(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    CandidateChoice choice = candidate_choose(sets, sets->answered, record->passed_over);
    MemberSet awaited = sets->voters & sets->running & ~sets->answered;

    if (choice.winner == MEMBER_NONE) {
        if (member_sets_waited(sets, sets->input->failover_timeout, decision))
            decision->closed = choice.blocker;
        return;
    }

    bool winner_is_second_best = choice.winner == record->primary.member ||
                                 choice.winner == record->passed_over || choice.blocker.cause != CAUSE_NONE;

    /* For a poor result it is worth waiting longer, and for the old primary's answer too. */
    if (winner_is_second_best)
        awaited |= sets->primary & sets->enrolled & ~sets->answered;

    /* A winner that is slower than the old primary would be given up again as soon as that one answers. */
    if (record->primary.member != record->passed_over &&
        candidate_is_slower_than_primary(sets, choice.winner))
        awaited |= sets->primary & ~sets->answered;

    usec_t wait = winner_is_second_best ? sets->input->failover_timeout : LATE_ANSWER_USEC;
    if (awaited && !member_sets_waited(sets, wait, decision))
        return;

    enter_syncing(sets, choice.winner, "the candidate holds every acknowledged write", decision);
}

static bool has_executed_target(const MemberSets *sets, int member) {
    return (sets->running & MEMBER_BIT(member)) &&
           gtid_set_contains(&member_sets_report(sets, member)->executed, &sets->record->target);
}

static bool candidate_is_ready(const MemberSets *sets) {
    int candidate = sets->record->candidate.member;
    const Report *report = member_sets_report(sets, candidate);

    return (sets->answered & MEMBER_BIT(candidate)) &&
           member_sets_has_instance(sets, &sets->record->candidate) && has_executed_target(sets, candidate) &&
           gtid_set_contains(&report->executed, &report->held) && !report->failing;
}

/* A cluster becomes a standby, or ceases to be one, only at the end of an election. Enough voters then hold
 * all of the new base, which is what both roles build on. */
static void settle_standby(const MemberSets *sets, Record *next) {
    const Record *record = sets->record;

    /* Whoever has deleted the operation may have opened the upstream to writers again. */
    if (record->standby == STANDBY_LEAVING && streq(sets->input->request.id, record->operation))
        next->standby = STANDBY_NONE;
    else if (record->standby == STANDBY_LEAVING || record->standby == STANDBY_ENTERING)
        next->standby = STANDBY_FOLLOWING;
}

/* Makes the candidate the primary if enough voters replicate from it and hold exactly what it has executed.
 * Otherwise it says which voters are missing. */
static void try_serving(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    int candidate = record->candidate.member;
    const GtidSet *base = &member_sets_report(sets, candidate)->executed;
    MemberSet voters = candidate_voters(sets, candidate), caught_up = 0, expected = 0;

    MEMBER_FOREACH (m, voters & sets->running) {
        const Report *report = member_sets_report(sets, m);

        if ((sets->following & MEMBER_BIT(m)) && gtid_set_equal(&report->held, base))
            caught_up |= MEMBER_BIT(m);
        if (report->record.epoch + 1 >= record->epoch)
            expected |= MEMBER_BIT(m);
    }

    unsigned full = acks_for(member_count(voters)), acks = MIN(full, member_count(caught_up));
    if (acks < candidate_voters_needed(sets, candidate)) {
        bool cloning_restored_data =
            record->election == ELECTION_BOOTSTRAP && base->count > 0 && voters == (voters & sets->enrolled);

        decision->closed =
            (Blocker){cloning_restored_data ? CAUSE_BOOTSTRAPPING : CAUSE_NO_VOTERS, voters & ~caught_up};
        return;
    }

    /* Fewer voters would do, but others have just taken part in this election and should be about to follow.
     */
    if (acks < MIN(full, member_count(expected)) &&
        !member_sets_waited(sets, sets->input->failover_timeout, decision))
        return;

    Record *next = decision_amend(decision, record,
                                  "the candidate has applied every write, and its replicas have caught up");
    next->state = RECORD_SERVING;
    next->primary = member_sets_instance(sets, candidate);
    next->candidate = (Instance){.member = MEMBER_NONE};
    next->members[candidate].membership = MEMBERSHIP_FULL;
    next->acks = next->proven = acks;
    next->waived = acks < full && (record->waived || record->election == ELECTION_FORCED);
    gtid_set_assign(&next->base, base);
    gtid_set_done(&next->target);
    settle_standby(sets, next);
}

static bool candidate_has_lost_data(const MemberSets *sets) {
    const Record *record = sets->record;
    MemberSet candidate = MEMBER_BIT(record->candidate.member);

    if (candidate & sets->reporting & ~sets->enrolled)
        return true;

    /* A report from before this record may be from before the candidate took the UUID that the record names:
     * another daemon may have written the record from a later report than this daemon has received. */
    const Report *report = member_sets_report(sets, record->candidate.member);
    if (!(sets->enrolled & candidate) || report->record.epoch < record->epoch)
        return false;

    if (!member_sets_has_instance(sets, &record->candidate))
        return true;
    return (sets->answered & sets->running & candidate) &&
           !member_sets_holding(sets, candidate, &record->target);
}

/* Whether the candidate has had its time, given that the rival could win in its place. */
static bool candidate_has_stalled(const MemberSets *sets, int rival, Decision *decision) {
    int candidate = sets->record->candidate.member, primary = sets->record->primary.member;
    bool candidate_is_unfit = !(sets->healthy & MEMBER_BIT(candidate)) ||
                              (sets->lost_source && !sets->following) ||
                              candidate_check_voters(sets, MEMBERS_ALL, candidate).cause != CAUSE_NONE;
    if (candidate_is_unfit) {
        /* A primary that is re-elected gets longer, since it has crash recovery to run first. */
        usec_t wait = candidate == primary ? member_sets_stall_timeout(sets) : sets->input->failover_timeout;

        return member_sets_waited(sets, wait, decision);
    }

    MEMBER_FOREACH (m, sets->enrolled)
        if (member_sets_report(sets, m)->cloning)
            return false;

    /* While both are still applying their relay logs, a change of candidate would gain nothing. */
    return (has_executed_target(sets, candidate) || has_executed_target(sets, rival)) &&
           member_sets_waited(sets, member_sets_stall_timeout(sets), decision);
}

/* Going back to Fencing discards no data, but it cancels clones, and helps only if another member can win. */
static void reconsider_candidate(const MemberSets *sets, Decision *decision) {
    int candidate = sets->record->candidate.member, primary = sets->record->primary.member;
    CandidateChoice choice = candidate_choose(sets, sets->reporting, candidate);

    if (choice.winner == MEMBER_NONE || choice.winner == candidate || choice.blocker.cause != CAUSE_NONE)
        return;

    /* The race between a relay log and the old primary's crash recovery goes to whichever should end first.
     * The primary must have answered, since the last report of one that has gone dark stays for seconds. */
    if (candidate == primary && candidate_is_slower_than_primary(sets, choice.winner))
        return;
    if (choice.winner == primary && primary != sets->record->passed_over &&
        (sets->primary & sets->answered) && candidate_is_slower_than_primary(sets, candidate))
        give_up_candidate(sets, "the old primary can open sooner than the candidate can apply its backlog",
                          decision);
    else if (candidate_has_stalled(sets, choice.winner, decision))
        give_up_candidate(sets, "the candidate makes no progress", decision);
}

static void continue_syncing(const MemberSets *sets, Decision *decision) {
    MemberSet candidate = MEMBER_BIT(sets->record->candidate.member);

    if (candidate_has_lost_data(sets)) {
        give_up_candidate(sets, "the candidate has lost data", decision);
        return;
    }

    if (candidate_is_ready(sets))
        try_serving(sets, decision);
    else if (!(sets->enrolled & candidate))
        decision->closed = (Blocker){CAUSE_UNREACHABLE, candidate};
    else
        decision->closed = (Blocker){CAUSE_APPLYING, candidate};

    if (!decision_changes(decision) && sets->record->election != ELECTION_FORCED)
        reconsider_candidate(sets, decision);

    /* Every election waits for these things for some milliseconds. Only a longer wait is worth naming. */
    if (!member_sets_waited(sets, sets->input->failover_timeout, decision))
        decision->closed = (Blocker){CAUSE_ELECTING};
}

void election_continue(const MemberSets *sets, Decision *decision) {
    decision->closed = (Blocker){CAUSE_ELECTING};

    if (sets->record->state == RECORD_SYNCING)
        continue_syncing(sets, decision);
    else if (sets->record->election == ELECTION_SWITCHOVER)
        continue_switchover(sets, decision);
    else if (sets->record->election == ELECTION_FORCED)
        continue_forced(sets, decision);
    else
        continue_failover(sets, decision);
}
