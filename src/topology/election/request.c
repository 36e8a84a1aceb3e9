/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/request.h"

#include "lib/base/text.h"
#include "topology/election/candidate.h"
#include "topology/election/cutover.h"
#include "topology/election/election.h"
#include "topology/election/membership.h"
#include "topology/election/switchover.h"

static void refuse(Decision *decision, Cause cause, MemberSet members) {
    decision->outcome = OUTCOME_FAILED;
    decision->refusal = (Blocker){cause, members};
}

static void postpone(const MemberSets *sets, Blocker blocker, Decision *decision) {
    usec_t age = sets->input->request.age - MIN(sets->input->request.age, sets->input->waited_for_writes);

    decision->refusal = blocker;
    if (age >= REQUEST_DEADLINE_USEC)
        decision->outcome = OUTCOME_FAILED;
    else
        decision->recheck = MIN(decision->recheck, REQUEST_DEADLINE_USEC - age);
}

static Record *begin(const MemberSets *sets, Election election, int candidate, const char *change,
                     Decision *decision) {
    Record *next = election_begin(sets, election, candidate, change, decision);

    strncpy(next->operation, sets->input->request.id, sizeof(next->operation) - 1);
    decision->outcome = OUTCOME_RUNNING;
    return next;
}

/* The outcome of a request that has begun an election. */
static void follow_election(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    int asked = sets->input->request.member, primary = record->primary.member;

    decision->outcome = OUTCOME_RUNNING;
    if (record->state != RECORD_SERVING) {
        /* If the election is stuck, the request has to fail in the end. A forced promotion may be queued
         * behind it. */
        if (decision->closed.cause != CAUSE_ELECTING && decision->closed.cause != CAUSE_APPLYING)
            postpone(sets, decision->closed, decision);
    } else if (sets->input->request.type != REQUEST_DEMOTE &&
               (asked == MEMBER_NONE ? primary == record->previous : primary != asked)) {
        refuse(decision, CAUSE_GAVE_UP, MEMBER_BIT(asked == MEMBER_NONE ? record->passed_over : asked));
    } else if (decision->closed.cause == CAUSE_NONE) {
        decision->outcome = OUTCOME_SUCCEEDED;
    } else {
        postpone(sets, decision->closed, decision);
    }
}

static CandidateChoice forecast_without_primary(const MemberSets *sets) {
    return candidate_choose(sets, sets->reporting & ~sets->primary, MEMBER_NONE);
}

/* A switchover away from a lost primary is a failover by hand. The member that was asked for is preferred,
 * but wins only if it holds every acknowledged write. */
static void begin_failover(const MemberSets *sets, Decision *decision) {
    int asked = sets->input->request.member;
    int preferred = sets->healthy & MEMBER_BIT(asked) ? asked : MEMBER_NONE;
    Blocker blocker = forecast_without_primary(sets).blocker;

    if (blocker.cause != CAUSE_NONE)
        postpone(sets, blocker, decision);
    else
        begin(sets, ELECTION_FAILOVER, preferred, "a failover was requested", decision);
}

static void begin_switchover(const MemberSets *sets, Decision *decision) {
    MemberSet asked = MEMBER_BIT(sets->input->request.member);
    Blocker blocker;
    int successor = switchover_prepare(sets, asked ? asked : MEMBERS_ALL, &blocker, decision);

    if (successor != MEMBER_NONE)
        begin(sets, ELECTION_SWITCHOVER, successor, "a switchover was requested", decision);
    else if (asked && blocker.cause == CAUSE_NO_REPLICAS) /* the member is not a voter yet */
        postpone(sets, (Blocker){CAUSE_NOT_CAUGHT_UP, asked}, decision);
    else
        postpone(sets, blocker, decision);
}

static void decide_switchover(const MemberSets *sets, bool primary_lost, Decision *decision) {
    bool is_primary = sets->input->request.member == sets->record->primary.member;

    if (sets->record->state != RECORD_SERVING)
        postpone(sets, (Blocker){CAUSE_NOT_SERVING}, decision);
    else if (is_primary && primary_lost)
        postpone(sets, decision->closed, decision);
    else if (is_primary)
        decision->outcome = OUTCOME_SUCCEEDED;
    else if (!sets->voters && sets->input->size == 1)
        refuse(decision, CAUSE_NO_REPLICAS, 0);
    else if (primary_lost)
        begin_failover(sets, decision);
    else if (!(sets->primary & sets->answered))
        postpone(sets, (Blocker){CAUSE_UNREACHABLE, sets->primary}, decision);
    else
        begin_switchover(sets, decision);
}

static MemberSet members_with_data(const MemberSets *sets) {
    MemberSet members = 0;

    MEMBER_FOREACH (m, sets->reporting)
        if (member_sets_report(sets, m)->data == DATA_JOINED)
            members |= MEMBER_BIT(m);
    return members;
}

/* Whether the member is the primary by its own copy of the record, which may be an old one. If such a member
 * has crashed, it keeps mysqld down until a newer record says what becomes of the end of its binlog. While
 * the stored record is lost, only a forced promotion will send it one. */
static bool is_primary_in_own_record(const Report *report) {
    const Record *copy = &report->record;

    return copy->epoch > 0 && copy->primary.member == report->member &&
           streq(copy->primary.uuid, report->uuid);
}

/* Whether the member's mysqld runs, or will start once the member is promoted. */
static bool can_run_if_promoted(const MemberSets *sets, int member) {
    const Report *report = member_sets_report(sets, member);
    const Instance *primary = &sets->record->primary;

    if (report->server == SERVER_RUNNING)
        return true;
    if (member == primary->member && member_sets_has_instance(sets, primary))
        return true;
    return is_primary_in_own_record(report) && !report->failing;
}

static void decide_promotion(const MemberSets *sets, Decision *decision) {
    int member = sets->input->request.member;
    MemberSet bit = MEMBER_BIT(member), with_data = members_with_data(sets);

    if (decision->closed.cause == CAUSE_NONE) {
        refuse(decision, CAUSE_TAKES_WRITES, bit);
    } else if (!(sets->reporting & bit)) {
        postpone(sets, (Blocker){CAUSE_UNREACHABLE, bit}, decision);
    } else if (!can_run_if_promoted(sets, member)) {
        postpone(sets, (Blocker){CAUSE_MYSQLD_DOWN, bit}, decision);
    } else if (with_data && !(with_data & bit)) {
        refuse(decision, CAUSE_EMPTY, with_data);
    } else if (!(with_data & bit) && sets->record->standby != STANDBY_NONE) {
        /* GTIDs need not show that it lacks the seed, and a cutover would then find it complete. */
        refuse(decision, CAUSE_SEED_LOST, bit);
    } else {
        Record *next = begin(sets, ELECTION_FORCED, member,
                             "a promotion was forced, accepting the loss of writes", decision);

        if (!(sets->enrolled & bit))
            membership_assign_volume(sets, member, next);
    }
}

/* Whether the source, which must not be the member to erase, has answered this record and has executed every
 * acknowledged write. */
static bool source_is_proven(const MemberSets *sets, bool primary_lost) {
    const Record *record = sets->record;
    const Instance *source = record_source(record);

    if (record->state == RECORD_FENCING || (record->state == RECORD_SERVING && primary_lost))
        return false;
    return source->member != sets->input->request.member && member_sets_has_instance(sets, source) &&
           (sets->answered & sets->healthy & MEMBER_BIT(source->member)) &&
           gtid_set_contains(&member_sets_report(sets, source->member)->executed, &record->target);
}

/* A member may be erased once another provably has every acknowledged write. */
static void decide_rebuild(const MemberSets *sets, bool primary_lost, Decision *decision) {
    const Record *record = sets->record;
    MemberSet member = MEMBER_BIT(sets->input->request.member);
    bool is_primary = record->state == RECORD_SERVING && member == sets->primary;

    if (is_primary && !primary_lost)
        refuse(decision, CAUSE_IS_PRIMARY, member);
    else if (source_is_proven(sets, primary_lost))
        decision->outcome = OUTCOME_SUCCEEDED;
    else
        postpone(sets, (Blocker){CAUSE_UNPROVEN, member}, decision);

    /* The primary is lost with its data, and no failover began because the winner would lack a voter. The
     * rebuilt member will be that voter, so the failover can begin now. */
    if (is_primary && primary_lost && !member_sets_has_instance(sets, &record->primary) &&
        forecast_without_primary(sets).winner != MEMBER_NONE)
        election_begin(sets, ELECTION_FAILOVER, MEMBER_NONE, "the lost primary is to be rebuilt", decision);
}

static void decide_cutover(const MemberSets *sets, Decision *decision) {
    if (sets->record->state != RECORD_SERVING)
        postpone(sets, (Blocker){CAUSE_NOT_SERVING}, decision);
    else if (record_is_standby(sets->record))
        cutover_begin(sets, decision);
    else if (decision->closed.cause != CAUSE_NONE)
        postpone(sets, decision->closed, decision);
    else
        decision->outcome = OUTCOME_SUCCEEDED;
}

static MemberSet members_with_old_agents(const MemberSets *sets) {
    MemberSet members = 0;

    MEMBER_FOREACH (m, sets->reporting)
        if (!member_sets_report(sets, m)->can_stand_by)
            members |= MEMBER_BIT(m);
    return members;
}

/* A demotion is a switchover from the primary to itself, which drains it and puts all its writes into the
 * base. A primary that takes no writes for lack of voters could not finish that election. */
static void decide_demotion(const MemberSets *sets, Decision *decision) {
    const Record *record = sets->record;
    MemberSet old = members_with_old_agents(sets);

    if (record_is_standby(record) && record->standby != STANDBY_LEAVING)
        decision->outcome = OUTCOME_SUCCEEDED;
    else if (!sets->input->has_upstream)
        refuse(decision, CAUSE_NO_UPSTREAM, 0);
    else if (old)
        refuse(decision, CAUSE_OLD_AGENTS, old);
    else if (sets->input->upstream_unusable)
        postpone(sets, (Blocker){CAUSE_UPSTREAM_UNUSABLE}, decision);
    else if (record->state != RECORD_SERVING)
        postpone(sets, (Blocker){CAUSE_NOT_SERVING}, decision);
    else if (decision->closed.cause != CAUSE_NONE)
        postpone(sets, decision->closed, decision);
    else if (!(sets->primary & sets->answered))
        postpone(sets, (Blocker){CAUSE_UNREACHABLE, sets->primary}, decision);
    else if (switchover_waits_for_write(sets, decision))
        postpone(sets, (Blocker){CAUSE_LONG_WRITE}, decision);
    else
        begin(sets, ELECTION_SWITCHOVER, record->primary.member, "the cluster is to become a standby",
              decision)
            ->standby = STANDBY_ENTERING;
}

static bool names_a_member(const MemberSets *sets) {
    const Request *request = &sets->input->request;
    MemberSet members = sets->wanted | record_members(sets->record);

    if (request->member == MEMBER_NONE)
        return request->type != REQUEST_PROMOTE && request->type != REQUEST_REBUILD;

    /* A member that has been removed from the record may be the last one with any data. */
    if (request->type == REQUEST_PROMOTE)
        members |= sets->reporting;
    return request->member < MEMBERS_MAX && (members & MEMBER_BIT(request->member));
}

void request_decide(const MemberSets *sets, bool primary_lost, Decision *decision) {
    const Request *request = &sets->input->request;
    bool recovering = cause_is_recovery(decision->closed.cause);

    if (request->type == REQUEST_NONE)
        return;

    bool begun = streq(request->id, sets->record->operation);
    if (request->type == REQUEST_CUTOVER && (recovering || sets->record->epoch == 0))
        cutover_await_record(sets, decision);
    else if (begun && request->type == REQUEST_CUTOVER)
        cutover_continue(sets, decision);
    else if (begun)
        follow_election(sets, decision);
    else if (sets->input->paused)
        refuse(decision, CAUSE_PAUSED, 0);
    else if (!names_a_member(sets))
        refuse(decision, CAUSE_NOT_A_MEMBER, 0);
    else if (sets->record->epoch == 0 || (recovering && request->type != REQUEST_PROMOTE))
        postpone(sets, decision->closed, decision);
    else if (request->type == REQUEST_SWITCHOVER)
        decide_switchover(sets, primary_lost, decision);
    else if (request->type == REQUEST_PROMOTE)
        decide_promotion(sets, decision);
    else if (request->type == REQUEST_CUTOVER)
        decide_cutover(sets, decision);
    else if (request->type == REQUEST_DEMOTE)
        decide_demotion(sets, decision);
    else
        decide_rebuild(sets, primary_lost, decision);
}
