/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/cutover.h"

#include "lib/base/text.h"
#include "topology/election/candidate.h"
#include "topology/election/election.h"

void cutover_begin(const MemberSets *sets, Decision *decision) {
    Record *next = decision_amend(decision, sets->record, "a cutover was requested");

    next->standby = STANDBY_CHECKING;
    strncpy(next->operation, sets->input->request.id, sizeof(next->operation) - 1);
    decision->outcome = OUTCOME_RUNNING;
}

/* With the loss accepted, the cutover still takes all that it can get, and never makes a second writer of a
 * cluster whose upstream is seen to take writes. */
static Cause find_upstream_cause(const Report *primary, bool accepts_loss) {
    bool on_its_way = primary->upstream == UPSTREAM_FOLLOWING || primary->upstream == UPSTREAM_CONNECTING;

    if (primary->cutover == CUTOVER_COMPLETE)
        return CAUSE_NONE;
    if (primary->cutover == CUTOVER_UNCHECKED)
        return CAUSE_UPSTREAM_UNCHECKED;
    if (primary->cutover == CUTOVER_WRITABLE)
        return CAUSE_UPSTREAM_WRITABLE;
    if (primary->cutover == CUTOVER_BEHIND && on_its_way)
        return CAUSE_UPSTREAM_AHEAD;

    /* One look can fail for many reasons, but an upstream that the receiver still hears is not gone. */
    if (primary->cutover == CUTOVER_UNREACHABLE && primary->upstream == UPSTREAM_FOLLOWING)
        return CAUSE_UPSTREAM_UNREACHABLE;
    if (accepts_loss)
        return primary->upstream_applying ? CAUSE_UPSTREAM_AHEAD : CAUSE_NONE;
    if (primary->cutover == CUTOVER_BEHIND)
        return CAUSE_NOT_FOLLOWING;
    if (primary->cutover == CUTOVER_PREPARED)
        return CAUSE_UPSTREAM_PREPARED;
    return primary->cutover == CUTOVER_REPLICATES ? CAUSE_UPSTREAM_REPLICATES : CAUSE_UPSTREAM_UNREACHABLE;
}

/* The primary, unless the upstream's last transactions are out of reach and another member has more of them,
 * as a former primary may. Such a member is the only kind that is healthy and does not follow. */
static int choose_candidate(const MemberSets *sets) {
    int primary = sets->record->primary.member, best = primary;
    const Report *report = member_sets_report(sets, primary);

    if (report->cutover == CUTOVER_COMPLETE)
        return primary;

    MemberSet rivals = sets->voters & sets->healthy & sets->answered & ~sets->following;
    MEMBER_FOREACH (m, member_sets_holding(sets, rivals, &report->held))
        if (gtid_set_size(&member_sets_report(sets, m)->held) >
            gtid_set_size(&member_sets_report(sets, best)->held))
            best = m;
    return best;
}

/* A new standby serves before its replicas have their clones, but must not take writes without them. */
static Blocker check_voters(const MemberSets *sets, int candidate) {
    MemberSet able = candidate_voters(sets, candidate) & (sets->following | sets->primary);
    unsigned needed = sets->input->durability == DURABILITY_PREFERRED ? 0 : acks_for(sets->input->size - 1);

    if (member_count(able) >= MAX(needed, candidate_voters_needed(sets, candidate)))
        return (Blocker){};
    return (Blocker){CAUSE_NO_VOTERS, sets->wanted & ~able & ~MEMBER_BIT(candidate)};
}

/* A former primary answers once it has applied all that it got from the upstream. While its mysqld starts,
 * nobody knows how much that is. */
static MemberSet find_applying(const MemberSets *sets) {
    MemberSet applying = sets->voters & sets->healthy & ~sets->answered;

    MEMBER_FOREACH (m, sets->voters & sets->enrolled & MEMBER_BIT(sets->record->previous)) {
        const Report *report = member_sets_report(sets, m);

        if (report->server == SERVER_STARTING && !report->failing && !report->terminating)
            applying |= MEMBER_BIT(m);
    }
    return applying;
}

static Blocker find_blocker(const MemberSets *sets, const Decision *decision) {
    if (sets->input->paused)
        return (Blocker){CAUSE_PAUSED};
    if (decision->closed.cause != CAUSE_NONE)
        return decision->closed;
    if (!(sets->primary & sets->healthy))
        return (Blocker){CAUSE_UNREACHABLE, sets->primary};

    const Report *primary = member_sets_report(sets, sets->record->primary.member);
    Cause cause = find_upstream_cause(primary, sets->input->request.accepts_loss);
    if (cause != CAUSE_NONE)
        return (Blocker){cause};

    MemberSet applying = find_applying(sets);
    if (primary->cutover != CUTOVER_COMPLETE && applying)
        return (Blocker){CAUSE_APPLYING, applying};
    return check_voters(sets, choose_candidate(sets));
}

static void leave_standby(const MemberSets *sets, Decision *decision) {
    int candidate = choose_candidate(sets);
    bool complete = member_sets_report(sets, sets->record->primary.member)->cutover == CUTOVER_COMPLETE;
    Record *next =
        election_begin(sets, ELECTION_SWITCHOVER, candidate,
                       complete ? "the source is read-only, and all of it has been applied"
                                : "the cutover goes on without the source, accepting the loss of writes",
                       decision);

    /* Nobody takes writes, so nobody needs a fence. */
    next->state = RECORD_SYNCING;
    next->standby = STANDBY_LEAVING;
    gtid_set_assign(&next->target, &member_sets_report(sets, candidate)->held);
}

static void withdraw(const MemberSets *sets, Decision *decision) {
    decision_amend(decision, sets->record, "the cutover is given up")->standby = STANDBY_FOLLOWING;
}

/* Applying a backlog takes as long as it takes. */
static bool is_progress(const MemberSets *sets, Cause cause) {
    if (cause != CAUSE_UPSTREAM_AHEAD)
        return cause == CAUSE_APPLYING;

    const Report *primary = member_sets_report(sets, sets->record->primary.member);
    return primary->upstream == UPSTREAM_FOLLOWING || primary->upstream_applying;
}

static void decide_open(const MemberSets *sets, Decision *decision) {
    decision->refusal = decision->closed;
    if (decision->closed.cause == CAUSE_NONE) {
        decision->outcome = OUTCOME_SUCCEEDED;
        return;
    }

    /* The cutover is done and cannot fail any more, but a forced promotion may be queued behind it. */
    if (member_sets_waited(sets, REQUEST_DEADLINE_USEC, decision))
        decision->outcome = OUTCOME_SUCCEEDED;
}

void cutover_await_record(const MemberSets *sets, Decision *decision) {
    Cause cause = decision->closed.cause;
    usec_t age = MIN(sets->input->request.age, sets->input->record_age);

    decision->refusal =
        (Blocker){cause == CAUSE_SEEDING || cause == CAUSE_RESTORING ? cause : CAUSE_CUTOVER_UNKNOWN};
    if (streq(sets->input->request.id, sets->record->operation))
        decision->outcome = OUTCOME_RUNNING;
    if (age >= REQUEST_DEADLINE_USEC)
        decision->outcome = OUTCOME_FAILED;
    else
        decision->recheck = MIN(decision->recheck, REQUEST_DEADLINE_USEC - age);
}

void cutover_continue(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;

    decision->outcome = OUTCOME_RUNNING;

    if (!record_is_standby(record))
        return decide_open(sets, decision);

    /* A finding that the primary made under an earlier epoch still explains a failure. */
    decision->refusal = find_blocker(sets, decision);
    bool is_blocked = decision->refusal.cause != CAUSE_NONE;

    if (record->standby == STANDBY_FOLLOWING) {
        bool explained = is_blocked && decision->refusal.cause != CAUSE_UPSTREAM_UNCHECKED;

        if (explained || member_sets_waited(sets, sets->input->failover_timeout, decision))
            decision->outcome = OUTCOME_FAILED;
        if (!explained)
            decision->refusal = (Blocker){CAUSE_WITHDRAWN};
    } else if (!is_blocked && (sets->primary & sets->answered))
        leave_standby(sets, decision);
    else if (!is_progress(sets, decision->refusal.cause) &&
             member_sets_waited(sets, REQUEST_DEADLINE_USEC, decision))
        withdraw(sets, decision);
}

/* A daemon that has just started may not have heard of the operation yet, hence the wait. */
void cutover_withdraw_if_abandoned(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;

    if (record->standby == STANDBY_CHECKING && !streq(sets->input->request.id, record->operation) &&
        member_sets_waited(sets, REQUEST_DEADLINE_USEC, decision))
        withdraw(sets, decision);
}
