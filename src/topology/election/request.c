/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/request.h"

#include "lib/base/text.h"
#include "topology/election/candidate.h"
#include "topology/election/election.h"
#include "topology/election/resize.h"

/* How long a request waits for its moment. */
#define REQUEST_DEADLINE_USEC (30 * USEC_PER_SEC)

static void refuse(Decision *decision, Cause cause, MemberSet members) {
    decision->outcome = OUTCOME_FAILED;
    decision->refusal = (Obstacle){cause, members};
}

static void postpone(const Survey *survey, Obstacle obstacle, Decision *decision) {
    usec_t age = survey->situation->request.age;

    decision->refusal = obstacle;
    if (age >= REQUEST_DEADLINE_USEC)
        decision->outcome = OUTCOME_FAILED;
    else
        decision->recheck = MIN(decision->recheck, REQUEST_DEADLINE_USEC - age);
}

/* The record carries the request's ID, so that it is carried out once, whichever daemon sees it. */
static Record *begin(const Survey *survey, Election election, int candidate, const char *change,
                     Decision *decision) {
    Record *next = election_begin(survey, election, candidate, change, decision);

    strncpy(next->operation, survey->situation->request.id, sizeof(next->operation) - 1);
    decision->outcome = OUTCOME_RUNNING;
    return next;
}

static void follow_election(const Survey *survey, Decision *decision) {
    const Record *record = survey->record;
    int asked = survey->situation->request.member, primary = record->primary.member;

    decision->outcome = OUTCOME_RUNNING;
    if (record->state != RECORD_SERVING) {
        /* A stuck election must not keep a forced promotion from its turn. */
        if (decision->closed.cause != CAUSE_ELECTING && decision->closed.cause != CAUSE_APPLYING)
            postpone(survey, decision->closed, decision);
    } else if (asked == MEMBER_NONE ? primary == record->previous : primary != asked) {
        refuse(decision, CAUSE_GAVE_UP, MEMBER_BIT(asked == MEMBER_NONE ? record->passed_over : asked));
    } else if (decision->closed.cause == CAUSE_NONE) {
        decision->outcome = OUTCOME_SUCCEEDED;
    } else {
        postpone(survey, decision->closed, decision);
    }
}

static Ballot forecast_without_primary(const Survey *survey) {
    return ballot_count(survey, survey->reporting & ~survey->primary, MEMBER_NONE);
}

/* The safe way to fail over by hand. The member that was asked for wins only if it is safe too. */
static void begin_failover(const Survey *survey, Decision *decision) {
    int asked = survey->situation->request.member;
    int favourite = survey->sound & MEMBER_BIT(asked) ? asked : MEMBER_NONE;
    Obstacle obstacle = forecast_without_primary(survey).obstacle;

    if (obstacle.cause != CAUSE_NONE)
        postpone(survey, obstacle, decision);
    else
        begin(survey, ELECTION_FAILOVER, favourite, "a failover was requested", decision);
}

static void begin_switchover(const Survey *survey, Decision *decision) {
    MemberSet asked = MEMBER_BIT(survey->situation->request.member);
    Obstacle obstacle;
    int successor = election_find_successor(survey, asked ? asked : MEMBERS_ALL, &obstacle);

    if (successor != MEMBER_NONE)
        begin(survey, ELECTION_SWITCHOVER, successor, "a switchover was requested", decision);
    else if (asked && obstacle.cause == CAUSE_NO_REPLICAS) /* it is no voter yet */
        postpone(survey, (Obstacle){CAUSE_NOT_CAUGHT_UP, asked}, decision);
    else
        postpone(survey, obstacle, decision);

    if (obstacle.cause == CAUSE_NOT_CAUGHT_UP)
        decision->awaited = obstacle.members & ~survey->leaving;
}

static void decide_switchover(const Survey *survey, bool primary_lost, Decision *decision) {
    bool is_primary = survey->situation->request.member == survey->record->primary.member;

    if (survey->record->state != RECORD_SERVING)
        postpone(survey, (Obstacle){CAUSE_NOT_SERVING}, decision);
    else if (is_primary && primary_lost)
        postpone(survey, decision->closed, decision);
    else if (is_primary)
        decision->outcome = OUTCOME_SUCCEEDED;
    else if (!survey->voters && survey->situation->size == 1)
        refuse(decision, CAUSE_NO_REPLICAS, 0);
    else if (primary_lost)
        begin_failover(survey, decision);
    else if (!(survey->primary & survey->answered))
        postpone(survey, (Obstacle){CAUSE_UNREACHABLE, survey->primary}, decision);
    else
        begin_switchover(survey, decision);
}

static MemberSet members_with_data(const Survey *survey) {
    MemberSet members = 0;

    MEMBER_FOREACH (m, survey->reporting)
        if (survey_report(survey, m)->data == DATA_JOINED)
            members |= MEMBER_BIT(m);
    return members;
}

static void decide_promotion(const Survey *survey, Decision *decision) {
    int member = survey->situation->request.member;
    MemberSet bit = MEMBER_BIT(member), with_data = members_with_data(survey);
    bool is_primary = bit == survey->primary && survey_is_intact(survey, &survey->record->primary);

    if (decision->closed.cause == CAUSE_NONE) {
        refuse(decision, CAUSE_TAKES_WRITES, bit);
    } else if (!(survey->reporting & bit) ||
               (!is_primary && survey_report(survey, member)->server != SERVER_RUNNING)) {
        postpone(survey, (Obstacle){CAUSE_UNREACHABLE, bit}, decision);
    } else if (with_data && !(with_data & bit)) {
        refuse(decision, CAUSE_EMPTY, with_data);
    } else {
        Record *next = begin(survey, ELECTION_FORCED, member, "promotion was forced", decision);

        if (!(survey->present & bit))
            resize_seat(survey, member, next);
    }
}

/* Whether the source has answered this record, and shows every acknowledged write. */
static bool source_is_proven(const Survey *survey, bool primary_lost) {
    const Record *record = survey->record;
    const Holder *source = record_source(record);

    if (record->state == RECORD_FENCING || (record->state == RECORD_SERVING && primary_lost))
        return false;
    return source->member != survey->situation->request.member && survey_is_intact(survey, source) &&
           (survey->answered & survey->sound & MEMBER_BIT(source->member)) &&
           gtid_set_contains(&survey_report(survey, source->member)->executed, &record->target);
}

/* A member may be erased once another provably has every acknowledged write. */
static void decide_rebuild(const Survey *survey, bool primary_lost, Decision *decision) {
    const Record *record = survey->record;
    MemberSet member = MEMBER_BIT(survey->situation->request.member);
    bool is_primary = record->state == RECORD_SERVING && member == survey->primary;

    if (is_primary && !primary_lost)
        refuse(decision, CAUSE_IS_PRIMARY, member);
    else if (source_is_proven(survey, primary_lost))
        decision->outcome = OUTCOME_SUCCEEDED;
    else
        postpone(survey, (Obstacle){CAUSE_UNPROVEN, member}, decision);

    /* No failover was begun, since the winner would lack a voter. This member is going to be it. */
    if (is_primary && primary_lost && !survey_is_intact(survey, &record->primary) &&
        forecast_without_primary(survey).winner != MEMBER_NONE)
        election_begin(survey, ELECTION_FAILOVER, MEMBER_NONE, "the lost primary is to be rebuilt", decision);
}

static bool names_a_member(const Survey *survey) {
    const Request *request = &survey->situation->request;
    MemberSet members = survey->wanted | record_members(survey->record);

    if (request->member == MEMBER_NONE)
        return request->type == REQUEST_SWITCHOVER;

    /* One that has been dismissed may be the last with data. */
    if (request->type == REQUEST_PROMOTE)
        members |= survey->reporting;
    return request->member < MEMBERS_MAX && (members & MEMBER_BIT(request->member));
}

void request_decide(const Survey *survey, bool primary_lost, Decision *decision) {
    const Request *request = &survey->situation->request;
    bool recovering = decision->closed.cause == CAUSE_RECOVERING;

    if (request->type == REQUEST_NONE)
        return;

    if (streq(request->id, survey->record->operation))
        follow_election(survey, decision);
    else if (survey->situation->paused)
        refuse(decision, CAUSE_PAUSED, 0);
    else if (!names_a_member(survey))
        refuse(decision, CAUSE_NOT_A_MEMBER, 0);
    else if (survey->record->epoch == 0 || (recovering && request->type != REQUEST_PROMOTE))
        postpone(survey, decision->closed, decision);
    else if (request->type == REQUEST_SWITCHOVER)
        decide_switchover(survey, primary_lost, decision);
    else if (request->type == REQUEST_PROMOTE)
        decide_promotion(survey, decision);
    else
        decide_rebuild(survey, primary_lost, decision);
}
