/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/decide.h"

#include "lib/base/text.h"
#include "topology/election/candidate.h"
#include "topology/election/cutover.h"
#include "topology/election/election.h"
#include "topology/election/harmless.h"
#include "topology/election/membership.h"
#include "topology/election/primary-loss.h"
#include "topology/election/request.h"
#include "topology/election/switchover.h"

/* The newest record on any member's volume, if that is newer than the stored record, or differs from it at
 * the same epoch. NULL otherwise. Either the MySQLCluster was created anew, or etcd was restored, or this
 * daemon's cache is merely behind. In the last case the compare-and-swap of the recovered record fails. */
static const Record *find_newer_copy(const MemberSets *sets) {
    const Record *newest = sets->record;

    MEMBER_FOREACH (m, sets->reporting) {
        const Record *copy = &member_sets_report(sets, m)->record;

        if (copy->epoch > newest->epoch ||
            (newest == sets->record && copy->epoch == newest->epoch && !record_equal(copy, newest)))
            newest = copy;
    }
    return newest == sets->record ? NULL : newest;
}

const Record *topology_newer_copy(const DecisionInput *input) {
    MemberSets sets = member_sets_from_reports(input);

    return find_newer_copy(&sets);
}

/* What keeps a recovered record from being stored, or CAUSE_RECOVERING with no members if nothing does.
 *
 * A primary stores its record before it takes a write. So if every volume that the copy names is here and has
 * nothing newer, none of them has been a later primary. No fewer will do, however many voters are here:
 *
 *   - A forced promotion needs an answer from no member but the one that is promoted.
 *   - The daemon may have raised `proven`, and so lowered a failover's quorum, after the last record that the
 *     remaining members have stored. */
static Blocker find_recovery_blocker(const MemberSets *recovered) {
    MemberSet named = record_members(recovered->record), missing = named & ~recovered->enrolled;
    bool all_report = !(named & ~recovered->reporting);

    return (Blocker){missing && all_report ? CAUSE_VOLUMES_LOST : CAUSE_RECOVERING, missing};
}

/* Stores the members' copy as the record, once it is certain that no later primary has taken writes. */
static void decide_recovery(const MemberSets *sets, const Record *copy, Decision *decision) {
    DecisionInput input = *sets->input;
    Record record = *copy;

    record.epoch += RECOVERY_LEAP;
    input.record = &record;

    MemberSets recovered = member_sets_from_reports(&input);
    decision->closed = find_recovery_blocker(&recovered);
    MemberSet awaited = decision->closed.members;

    /* While members are missing, only a forced promotion can store this record. If that promotion is then
     * given up, no failover may rely on these voters to have the acknowledged writes. */
    if (awaited)
        record.proven = 0;

    request_decide(&recovered, true, decision);
    if (!decision_changes(decision) && !awaited && !input.paused)
        decision_amend(decision, &record, "the topology record was recovered from the members' volumes");
}

static MemberSet claimed_members(const DecisionInput *input) {
    MemberSet claimed = 0;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (input->members[m].claimed)
            claimed |= MEMBER_BIT(m);
    return claimed;
}

/* A restored backup or a standby's seed is on the volume of member 0, and no other has that data. */
static int choose_first_primary(const MemberSets *sets) {
    if (member_sets_report(sets, 0)->executed.count == 0 && !sets->input->has_upstream)
        MEMBER_FOREACH (m, sets->wanted & ~sets->input->ill_placed)
            return m;
    return 0;
}

/* Writes a cluster's first record. The first members are initialised alike
 * and have no GTIDs, so they need no clone. Every volume has to show that it is blank first, since any of
 * them might hold the data of an earlier cluster of this name. */
static void decide_bootstrap(const MemberSets *sets, Decision *decision) {
    MemberSet awaited = sets->wanted | claimed_members(sets->input);

    MEMBER_FOREACH (m, sets->reporting)
        if (member_sets_report(sets, m)->data == DATA_BLANK &&
            member_sets_report(sets, m)->server == SERVER_RUNNING)
            awaited &= ~MEMBER_BIT(m);

    decision->closed = (Blocker){sets->input->paused ? CAUSE_PAUSED : CAUSE_BOOTSTRAPPING, awaited};
    if (sets->input->bootstrap_blocker != CAUSE_NONE && !sets->input->paused)
        decision->closed = (Blocker){sets->input->bootstrap_blocker};
    request_decide(sets, true, decision);
    if (awaited || sets->input->paused || sets->input->bootstrap_blocker != CAUSE_NONE)
        return;

    Record *next = decision_amend(decision, sets->record, "the new cluster's members have all started");
    memcpy(next->cluster, member_sets_report(sets, 0)->volume, sizeof(next->cluster));
    next->state = RECORD_SYNCING;
    next->election = ELECTION_BOOTSTRAP;
    next->primary = next->candidate = member_sets_instance(sets, choose_first_primary(sets));
    next->previous = next->passed_over = MEMBER_NONE;

    /* A seed may have data and no GTIDs, so the other members could not tell that they lack it. They join a
     * standby afterwards, as new members do, by a clone. */
    MemberSet founders = sets->input->has_upstream ? MEMBER_BIT(0) : sets->wanted;
    next->standby = sets->input->has_upstream ? STANDBY_FOLLOWING : STANDBY_NONE;
    next->acks = next->proven = acks_for(member_count(founders) - 1);

    /* After a restore the others clone member 0, and none can be elected without that data. */
    gtid_set_assign(&next->base, &member_sets_report(sets, 0)->executed);
    gtid_set_assign(&next->target, &next->base);
    MEMBER_FOREACH (m, founders) {
        membership_assign_volume(sets, m, next);
        next->members[m].membership = MEMBERSHIP_FULL;
    }
}

/* Why a primary that is not lost serves no clients, or CAUSE_NONE. */
static Blocker find_write_blocker(const MemberSets *sets) {
    MemberSet missing = sets->voters & ~sets->following;

    /* The daemon cannot reach the primary, so it goes by the replicas. */
    if (!(sets->enrolled & sets->primary)) {
        MEMBER_FOREACH (m, sets->healthy)
            if (member_sets_report(sets, m)->following)
                return (Blocker){};

        /* A healthy voter will soon either reconnect to the primary or report that it does not hear it. */
        bool undecided = sets->healthy & sets->voters;
        return (Blocker){undecided ? CAUSE_OPENING : CAUSE_UNREACHABLE, sets->primary};
    }

    const Report *primary = member_sets_report(sets, sets->record->primary.member);
    if (primary->starved)
        return (Blocker){CAUSE_NO_VOTERS, missing};
    /* Just after a cutover, its last report may still be that of a standby's primary. */
    bool open = record_is_standby(sets->record) ? report_leads(primary) : primary->writable;
    return open ? (Blocker){} : (Blocker){CAUSE_OPENING, sets->primary};
}

/* A restore of etcd takes metadata.generation back. Within one epoch, agents ignore a desired state with a
 * lower generation than they have seen, so the epoch has to change. */
static void raise_epoch_after_etcd_restore(const MemberSets *sets, Decision *decision) {
    MEMBER_FOREACH (m, sets->input->generation > 0 ? sets->answered : 0)
        if (member_sets_report(sets, m)->generation > sets->input->generation && !decision_changes(decision))
            decision_amend(decision, sets->record,
                           "a member has seen a later generation of the spec than is stored");
}

/* A deposed primary refuses clients for two minutes at its former IP address, and a new pod ends that wait.
 * Replacing the pod is worth neither a pause in writes nor a clone that starts over. On a cordoned node, the
 * new pod could not be scheduled. */
static MemberSet find_pods_to_replace(const MemberSets *sets) {
    MemberSet acknowledging = sets->following & record_members_with(sets->record, MEMBERSHIP_FULL);

    MEMBER_FOREACH (m, sets->answered & ~sets->primary & ~sets->leaving) {
        const Report *report = member_sets_report(sets, m);

        if (report->wants_new_pod && !report->cloning && !sets->input->members[m].keeps_address &&
            member_count(acknowledging & ~MEMBER_BIT(m)) >= sets->record->acks)
            return MEMBER_BIT(m);
    }
    return 0;
}

static void decide_serving(const MemberSets *sets, Decision *decision) {
    const char *loss = primary_loss_reason(sets);

    decision->closed = loss ? primary_loss_blocker(sets) : find_write_blocker(sets);
    if (loss && decision->closed.cause == CAUSE_NONE) {
        decision->closed.cause = CAUSE_ELECTING;
        election_begin(sets, ELECTION_FAILOVER, MEMBER_NONE, loss, decision);
        return;
    }

    request_decide(sets, loss, decision);
    if (sets->input->paused)
        return;

    /* A decision makes one change at most, so these come in the order of their urgency. */
    if (!decision_changes(decision))
        membership_enrol(sets, decision);
    if (!decision_changes(decision) && !loss)
        switchover_if_leaving(sets, decision);
    if (!decision_changes(decision) && (sets->healthy & sets->primary) &&
        member_sets_has_instance(sets, &sets->record->primary))
        membership_continue(sets, decision);
    if (!decision_changes(decision) && !loss)
        harmless_add_to_base(sets, decision);
    if (!decision_changes(decision))
        cutover_withdraw_if_abandoned(sets, decision);
    raise_epoch_after_etcd_restore(sets, decision);
    if (!decision_changes(decision) && decision->closed.cause == CAUSE_NONE)
        decision->new_pods = find_pods_to_replace(sets);
    if (!decision_changes(decision) && decision->closed.cause == CAUSE_NONE && !decision->new_pods)
        switchover_if_ill_placed(sets, decision);
}

/* This goes on even while the cluster is paused, since an election left half done keeps it closed. */
static void decide_electing(const MemberSets *sets, Decision *decision) {
    election_continue(sets, decision);
    if (decision_changes(decision)) {
        if (streq(sets->input->request.id, sets->record->operation))
            decision->outcome = OUTCOME_RUNNING;
        return;
    }

    request_decide(sets, true, decision);
    if (!decision_changes(decision) && sets->record->state == RECORD_SYNCING)
        membership_enrol(sets, decision);
}

void topology_decide(const DecisionInput *input, Decision *ret) {
    assert(input->size >= 1 && input->size <= MEMBERS_MAX);

    Decision decision = {.recheck = USEC_INFINITY};
    MemberSets sets = member_sets_from_reports(input);
    const Record *copy = find_newer_copy(&sets);
    MemberSet needed = sets.wanted | record_members(input->record) | (copy ? record_members(copy) : 0);

    if (input->record->epoch == 0)
        needed |= claimed_members(input);
    MEMBER_FOREACH (m, needed)
        decision.pods = (unsigned) m + 1;

    if (copy)
        decide_recovery(&sets, copy, &decision);
    else if (input->record->epoch == 0)
        decide_bootstrap(&sets, &decision);
    else if (input->record->state == RECORD_SERVING)
        decide_serving(&sets, &decision);
    else
        decide_electing(&sets, &decision);

    record_update_local(&decision.record);
    *ret = decision;
}

Blocker topology_survives(const DecisionInput *input, MemberSet lost) {
    MemberSets sets = member_sets_from_reports(input);
    Blocker blocker = failover_switched_off(input);
    MemberSet among = sets.reporting & ~sets.primary & ~lost;

    if (input->record->epoch == 0 || input->record->state != RECORD_SERVING || find_newer_copy(&sets))
        return (Blocker){CAUSE_NOT_SERVING};
    if (blocker.cause != CAUSE_NONE)
        return blocker;
    if (!sets.voters)
        return (Blocker){CAUSE_NO_REPLICAS};

    /* A replica that reports that it leads is a lost primary, whose last report stands until the connection
     * to its agent times out. It does not count. */
    MEMBER_FOREACH (m, among)
        if (report_leads(member_sets_report(&sets, m)))
            among &= ~MEMBER_BIT(m);

    /* The reports are from different moments, so which member holds the most just now says nothing. Any voter
     * that keeps up could win. One that is stalled only counts towards the quorum. */
    MemberSet with_acked_writes = sets.with_acked_writes & among, able = 0, slow = 0;
    MEMBER_FOREACH (m, sets.voters & sets.healthy & among) {
        const Report *report = member_sets_report(&sets, m);

        if (report->following && report->lag < LAG_LIMIT_USEC)
            able |= MEMBER_BIT(m);

        /* It still acknowledges writes, so it may be the only one to hold the last of them. */
        if (report->following && report->backlog > BACKLOG_LIMIT_USEC)
            slow |= MEMBER_BIT(m);
    }

    if (member_count(with_acked_writes) < record_quorum(input->record))
        return (Blocker){CAUSE_NO_QUORUM, sets.voters & ~with_acked_writes};
    if (slow)
        return (Blocker){CAUSE_BACKLOG, slow};
    if (!able)
        return (Blocker){CAUSE_NO_CANDIDATE, sets.voters};
    return candidate_check_voters(&sets, among & sets.healthy, candidate_pick_best(&sets, able, MEMBER_NONE));
}

bool topology_will_move_primary(const DecisionInput *input) {
    MemberSets sets = member_sets_from_reports(input);

    return switchover_better_placed(&sets) != 0;
}
