/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/switchover.h"

#include "topology/election/candidate.h"
#include "topology/election/election.h"

/* A switchover begins only once its candidate is at most this far behind. */
#define LAG_MAX_USEC USEC_PER_SEC

/* Clients wait while the candidate applies what it is behind by, so one that is no further behind than this
 * is preferred. */
#define LAG_SLIGHT_USEC (100 * USEC_PER_MSEC)

/* A node is ill placed for a moment whenever the daemon or the API server on another node restarts. */
#define PLACEMENT_STEADY_USEC (30 * USEC_PER_SEC)

/* An ill-placed primary stays for this long after any change of the record, and after an election that gave
 * up on a candidate. */
#define PLACEMENT_PAUSE_USEC (10 * USEC_PER_SEC)
#define PLACEMENT_RETRY_USEC (60 * USEC_PER_SEC)

static const Report *primary_report(const MemberSets *sets) {
    return member_sets_report(sets, sets->record->primary.member);
}

/* Those of the members whose mysqld is of a later version than that of any of the others. */
static MemberSet newer_than_any(const MemberSets *sets, MemberSet members, MemberSet others) {
    MemberSet newer = 0;

    MEMBER_FOREACH (m, members)
        MEMBER_FOREACH (other, others)
            if (report_is_older(member_sets_report(sets, other), member_sets_report(sets, m)))
                newer |= MEMBER_BIT(m);
    return newer;
}

static MemberSet behind_by_at_most(const MemberSets *sets, MemberSet members, usec_t limit) {
    MemberSet found = 0;

    MEMBER_FOREACH (m, members)
        if (MAX(member_sets_report(sets, m)->lag, member_sets_report(sets, m)->backlog) <= limit)
            found |= MEMBER_BIT(m);
    return found;
}

/* Narrows the members down to the preferred ones, unless that would leave only one that was passed over. */
static MemberSet prefer(const MemberSets *sets, MemberSet members, MemberSet preferred) {
    return members & preferred & ~MEMBER_BIT(sets->record->passed_over) ? members & preferred : members;
}

static int find_successor(const MemberSets *sets, MemberSet among, Blocker *ret_blocker) {
    MemberSet voters = sets->voters & record_members_with(sets->record, MEMBERSHIP_FULL) & among;
    MemberSet fit = behind_by_at_most(sets, voters & sets->following & ~sets->leaving, LAG_MAX_USEC);

    /* All of these will have every write, so the version and the node count for more than being ahead just
     * now. */
    fit &= ~newer_than_any(sets, fit, fit & ~MEMBER_BIT(sets->record->passed_over));
    fit = prefer(sets, fit, ~sets->input->ill_placed);
    fit = prefer(sets, fit, behind_by_at_most(sets, fit, LAG_SLIGHT_USEC));

    int successor = candidate_pick_best(sets, fit, sets->record->passed_over);
    if (successor == MEMBER_NONE)
        *ret_blocker = (Blocker){voters ? CAUSE_NOT_CAUGHT_UP : CAUSE_NO_REPLICAS, voters};
    else
        *ret_blocker = candidate_check_voters(sets, sets->following | sets->primary, successor);
    return ret_blocker->cause == CAUSE_NONE ? successor : MEMBER_NONE;
}

/* A primary that has been told to stop has only seconds left, and cannot wait. */
bool switchover_waits_for_write(const MemberSets *sets, Decision *decision) {
    const DecisionInput *input = sets->input;
    const Report *primary = primary_report(sets);

    if (!primary->long_write || primary->terminating || input->waited_for_writes >= input->switchover_wait)
        return false;

    decision->recheck = MIN(decision->recheck, input->switchover_wait - input->waited_for_writes);
    decision->switchover = SWITCHOVER_AWAITS_WRITE;
    return true;
}

int switchover_prepare(const MemberSets *sets, MemberSet among, Blocker *ret_blocker, Decision *decision) {
    int successor = find_successor(sets, among, ret_blocker);

    decision->switchover = SWITCHOVER_DUE;
    if (ret_blocker->cause == CAUSE_NOT_CAUGHT_UP)
        decision->awaited |= ret_blocker->members & ~sets->leaving;
    if (successor == MEMBER_NONE || !switchover_waits_for_write(sets, decision))
        return successor;

    *ret_blocker = (Blocker){CAUSE_LONG_WRITE};
    return MEMBER_NONE;
}

void switchover_if_leaving(const MemberSets *sets, Decision *decision) {
    Blocker blocker;

    if (!(sets->primary & sets->leaving & sets->answered))
        return;

    /* After a failed attempt there is a pause. */
    if (sets->record->passed_over != MEMBER_NONE &&
        !member_sets_waited(sets, member_sets_stall_timeout(sets), decision))
        return;

    int successor = switchover_prepare(sets, MEMBERS_ALL, &blocker, decision);
    if (successor == MEMBER_NONE)
        return;

    /* Wait while the primary still serves. Otherwise clients would spend that time without a primary. */
    if (sets->input->routing_busy > 0)
        decision->recheck = MIN(decision->recheck, sets->input->routing_busy);
    else
        election_begin(sets, ELECTION_SWITCHOVER, successor, "the primary's pod is about to be stopped",
                       decision);
}

MemberSet switchover_better_placed(const MemberSets *sets) {
    const DecisionInput *input = sets->input;
    MemberSet better = sets->voters & sets->enrolled & ~sets->leaving & ~input->ill_placed;

    if (!(sets->primary & input->ill_placed) || !input->failover_enabled)
        return 0;

    /* In the middle of an upgrade, no member may be left to replicate from a later version. */
    return better & ~newer_than_any(sets, better, sets->enrolled);
}

void switchover_if_ill_placed(const MemberSets *sets, Decision *decision) {
    const DecisionInput *input = sets->input;
    Blocker blocker;

    if (!(sets->primary & sets->answered & ~sets->leaving) || input->request.type != REQUEST_NONE ||
        primary_report(sets)->long_write)
        return;

    int successor = find_successor(sets, switchover_better_placed(sets), &blocker);
    if (successor == MEMBER_NONE)
        return;

    if (input->ill_placed_for < PLACEMENT_STEADY_USEC) {
        decision->recheck = MIN(decision->recheck, PLACEMENT_STEADY_USEC - input->ill_placed_for);
        return;
    }

    usec_t pause = sets->record->passed_over == MEMBER_NONE ? PLACEMENT_PAUSE_USEC : PLACEMENT_RETRY_USEC;
    if (member_sets_waited(sets, pause, decision))
        election_begin(sets, ELECTION_SWITCHOVER, successor,
                       "no failover could follow the loss of the primary's node", decision);
}
