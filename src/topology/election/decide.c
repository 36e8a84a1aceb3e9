/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/decide.h"

#include "lib/base/text.h"
#include "topology/election/candidate.h"
#include "topology/election/election.h"
#include "topology/election/harmless.h"
#include "topology/election/request.h"
#include "topology/election/resize.h"

void decision_done(Decision *decision) {
    record_done(&decision->record);
}

/* A member's copy that the stored record does not descend from: that one was lost or restored. */
static const Record *find_newer_copy(const Survey *survey) {
    const Record *newest = survey->record;

    MEMBER_FOREACH (m, survey->reporting) {
        const Record *copy = &survey_report(survey, m)->record;

        if (copy->epoch > newest->epoch ||
            (newest == survey->record && copy->epoch == newest->epoch && !record_equal(copy, newest)))
            newest = copy;
    }
    return newest == survey->record ? NULL : newest;
}

/* The members whose volumes are gone, if a later primary and its writes could have gone with them. No
 * election can have passed by both the primary and `proven` of its voters. */
static MemberSet find_missing_history(const Survey *survey) {
    const Record *record = survey->record;

    if (record->state == RECORD_SERVING && (survey->primary & survey->present) &&
        member_count(survey->voters & survey->present) >= record->proven)
        return 0;
    return (survey->primary | survey->voters | MEMBER_BIT(record->candidate.member)) & ~survey->present;
}

/* Any member that the copy names may have a newer one still. */
static void decide_recovery(const Survey *survey, const Record *copy, Decision *decision) {
    Situation situation = *survey->situation;
    Record record = *copy;

    record.epoch += RECOVERY_LEAP;
    situation.record = &record;

    Survey recovered = survey_take(&situation);
    MemberSet awaited = (record_members(copy) & ~recovered.reporting) | find_missing_history(&recovered);

    /* Should a promotion be forced and then given up, the voters of an unproven copy vouch for nothing. */
    if (awaited)
        record.proven = 0;

    decision->closed = (Obstacle){CAUSE_RECOVERING, awaited};
    request_decide(&recovered, true, decision);
    if (!decision_changes(decision) && !awaited && !situation.paused)
        decision_amend(decision, &record, "the record was recovered from the members");
}

static MemberSet claimed_members(const Situation *situation) {
    MemberSet claimed = 0;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (situation->members[m].claimed)
            claimed |= MEMBER_BIT(m);
    return claimed;
}

/* Founders are initialised alike and have no GTIDs, so they need no clone. Every volume has to show that it
 * is blank first, since any of them might hold the data of an earlier cluster of this name. */
static void decide_founding(const Survey *survey, Decision *decision) {
    MemberSet awaited = survey->wanted | claimed_members(survey->situation);

    MEMBER_FOREACH (m, survey->reporting)
        if (survey_report(survey, m)->data == DATA_BLANK &&
            survey_report(survey, m)->server == SERVER_RUNNING)
            awaited &= ~MEMBER_BIT(m);

    decision->closed = (Obstacle){survey->situation->paused ? CAUSE_PAUSED : CAUSE_FOUNDING, awaited};
    if (survey->situation->barred != CAUSE_NONE && !survey->situation->paused)
        decision->closed = (Obstacle){survey->situation->barred};
    request_decide(survey, true, decision);
    if (awaited || survey->situation->paused || survey->situation->barred != CAUSE_NONE)
        return;

    Record *next = decision_amend(decision, survey->record, "the cluster is founded");
    memcpy(next->cluster, survey_report(survey, 0)->volume, sizeof(next->cluster));
    next->state = RECORD_SYNCING;
    next->election = ELECTION_FOUNDING;
    next->primary = next->candidate = survey_holder(survey, 0);
    next->previous = next->passed_over = MEMBER_NONE;
    next->acks = next->proven = acks_for(survey->situation->size - 1);

    /* Unless the first has been restored. The others then clone it, and none can be elected without its data.
     */
    gtid_set_assign(&next->base, &survey_report(survey, 0)->executed);
    gtid_set_assign(&next->target, &next->base);
    MEMBER_FOREACH (m, survey->wanted) {
        resize_seat(survey, m, next);
        next->seats[m].standing = STANDING_FULL;
    }
}

/* Why the members think the primary lost, or NULL. That the daemon cannot reach it decides nothing. */
static const char *find_loss(const Survey *survey) {
    const Holder *primary = &survey->record->primary;

    if (member_count(survey->silent) >= record_quorum(survey->record))
        return "the voters do not hear the primary";
    if (!(survey->reporting & survey->primary))
        return survey->silent && !survey->following ? "no voter hears the primary" : NULL;
    if (!survey_is_intact(survey, primary))
        return "the primary has lost its data";
    if (survey_report(survey, primary->member)->failing)
        return "the primary is stuck";
    return survey->known & survey->primary ? NULL : "the primary's mysqld is down";
}

static Obstacle find_switched_off(const Situation *situation) {
    if (situation->paused)
        return (Obstacle){CAUSE_PAUSED};
    return (Obstacle){situation->failover_enabled ? CAUSE_NONE : CAUSE_FAILOVER_DISABLED};
}

/* An election that cannot end would only keep the primary from coming back by itself. */
static Obstacle find_failover_obstacle(const Survey *survey) {
    Obstacle obstacle = find_switched_off(survey->situation);

    if (obstacle.cause == CAUSE_NONE && survey->situation->resuming)
        obstacle.cause = CAUSE_OPENING;
    if (obstacle.cause == CAUSE_NONE) {
        Ballot ballot = ballot_count(survey, survey->reporting, MEMBER_NONE);

        obstacle =
            ballot.winner == survey->record->primary.member ? (Obstacle){CAUSE_OPENING} : ballot.obstacle;
    }
    if (obstacle.cause == CAUSE_NONE && !(survey->reporting & survey->primary) &&
        member_count(survey->silent) < record_quorum(survey->record))
        obstacle.cause = CAUSE_UNREACHABLE;

    bool beyond_hope =
        (survey->reporting & survey->primary) && !survey_is_intact(survey, &survey->record->primary);
    if (obstacle.cause != CAUSE_NONE && !beyond_hope)
        obstacle.members |= survey->primary;
    return obstacle;
}

static Obstacle find_write_obstacle(const Survey *survey) {
    MemberSet missing = survey->voters & ~survey->following;

    if (!(survey->present & survey->primary)) {
        MEMBER_FOREACH (m, survey->sound)
            if (survey_report(survey, m)->following)
                return (Obstacle){};

        /* A voter is about to hear it again, or to say that it does not. */
        bool undecided = survey->sound & survey->voters;
        return (Obstacle){undecided ? CAUSE_OPENING : CAUSE_UNREACHABLE, survey->primary};
    }

    const Report *primary = survey_report(survey, survey->record->primary.member);
    if (primary->starved)
        return (Obstacle){CAUSE_NO_VOTERS, missing};
    return primary->writable ? (Obstacle){} : (Obstacle){CAUSE_OPENING, survey->primary};
}

static void hand_over_if_leaving(const Survey *survey, Decision *decision) {
    Obstacle obstacle;

    if (!(survey->primary & survey->leaving & survey->answered))
        return;
    if (survey->record->passed_over != MEMBER_NONE &&
        !survey_waited(survey, survey_patience(survey), decision))
        return;

    /* The primary still serves, and clients would wait out that time with none. */
    if (survey->situation->routing_busy > 0) {
        decision->recheck = MIN(decision->recheck, survey->situation->routing_busy);
        return;
    }

    int successor = election_find_successor(survey, MEMBERS_ALL, &obstacle);
    if (successor != MEMBER_NONE)
        election_begin(survey, ELECTION_SWITCHOVER, successor, "the primary is leaving", decision);
    else if (obstacle.cause == CAUSE_NOT_CAUGHT_UP)
        decision->awaited |= obstacle.members & ~survey->leaving;
}

/* After etcd was restored, members would take the orders for late ones until the epoch changes. */
static void outrank_lost_spec(const Survey *survey, Decision *decision) {
    MEMBER_FOREACH (m, survey->situation->generation > 0 ? survey->answered : 0)
        if (survey_report(survey, m)->generation > survey->situation->generation &&
            !decision_changes(decision))
            decision_amend(decision, survey->record, "a member has seen a later spec");
}

/* A new pod only shortens a wait, so it is worth neither a pause in writes nor a clone that starts over. On a
 * cordoned node it could not be scheduled. */
static MemberSet find_pods_to_replace(const Survey *survey) {
    MemberSet acknowledging = survey->following & record_standing(survey->record, STANDING_FULL);

    MEMBER_FOREACH (m, survey->answered & ~survey->primary & ~survey->leaving) {
        const Report *report = survey_report(survey, m);

        if (report->wants_new_pod && !report->cloning && !survey->situation->members[m].keeps_address &&
            member_count(acknowledging & ~MEMBER_BIT(m)) >= survey->record->acks)
            return MEMBER_BIT(m);
    }
    return 0;
}

static void decide_serving(const Survey *survey, Decision *decision) {
    const char *loss = find_loss(survey);

    decision->closed = loss ? find_failover_obstacle(survey) : find_write_obstacle(survey);
    if (loss && decision->closed.cause == CAUSE_NONE) {
        decision->closed.cause = CAUSE_ELECTING;
        election_begin(survey, ELECTION_FAILOVER, MEMBER_NONE, loss, decision);
        return;
    }

    request_decide(survey, loss, decision);
    if (survey->situation->paused)
        return;

    if (!decision_changes(decision))
        resize_enrol(survey, decision);
    if (!decision_changes(decision) && !loss)
        hand_over_if_leaving(survey, decision);
    if (!decision_changes(decision) && (survey->sound & survey->primary) &&
        survey_is_intact(survey, &survey->record->primary))
        resize_continue(survey, decision);
    if (!decision_changes(decision) && !loss)
        harmless_add_to_base(survey, decision);
    outrank_lost_spec(survey, decision);
    if (!decision_changes(decision) && decision->closed.cause == CAUSE_NONE)
        decision->new_pods = find_pods_to_replace(survey);
}

/* Also while paused: an election that is left half done keeps the cluster closed. */
static void decide_electing(const Survey *survey, Decision *decision) {
    election_continue(survey, decision);
    if (decision_changes(decision)) {
        if (streq(survey->situation->request.id, survey->record->operation))
            decision->outcome = OUTCOME_RUNNING;
        return;
    }

    request_decide(survey, true, decision);
    if (!decision_changes(decision) && survey->record->state == RECORD_SYNCING)
        resize_enrol(survey, decision);
}

void topology_decide(const Situation *situation, Decision *ret) {
    assert(situation->size >= 1 && situation->size <= MEMBERS_MAX);

    Decision decision = {.recheck = USEC_INFINITY};
    Survey survey = survey_take(situation);
    const Record *copy = find_newer_copy(&survey);
    MemberSet needed = survey.wanted | record_members(situation->record) | (copy ? record_members(copy) : 0);

    if (situation->record->epoch == 0)
        needed |= claimed_members(situation);
    MEMBER_FOREACH (m, needed)
        decision.pods = (unsigned) m + 1;

    if (copy)
        decide_recovery(&survey, copy, &decision);
    else if (situation->record->epoch == 0)
        decide_founding(&survey, &decision);
    else if (situation->record->state == RECORD_SERVING)
        decide_serving(&survey, &decision);
    else
        decide_electing(&survey, &decision);

    *ret = decision;
}

Obstacle topology_survives(const Situation *situation, MemberSet lost) {
    Survey survey = survey_take(situation);
    Obstacle obstacle = find_switched_off(situation);
    MemberSet among = survey.reporting & ~survey.primary & ~lost;

    if (situation->record->epoch == 0 || situation->record->state != RECORD_SERVING ||
        find_newer_copy(&survey))
        return (Obstacle){CAUSE_NOT_SERVING};
    if (obstacle.cause != CAUSE_NONE)
        return obstacle;
    if (!survey.voters)
        return (Obstacle){CAUSE_NO_REPLICAS};

    /* A lost primary's last report stands until its link times out. */
    MEMBER_FOREACH (m, among)
        if (survey_report(&survey, m)->writable)
            among &= ~MEMBER_BIT(m);

    /* Reports are taken at different moments, so who holds the most just now says nothing. A voter that keeps
     * up could win; one that is stalled could only vouch. */
    MemberSet witnesses = survey.witnesses & among, able = 0;
    MEMBER_FOREACH (m, survey.voters & survey.sound & among)
        if (survey_report(&survey, m)->following && survey_report(&survey, m)->lag < LAG_LIMIT_USEC)
            able |= MEMBER_BIT(m);

    if (member_count(witnesses) < record_quorum(situation->record))
        return (Obstacle){CAUSE_NO_QUORUM, survey.voters & ~witnesses};
    if (!able)
        return (Obstacle){CAUSE_NO_CANDIDATE, survey.voters};
    return ballot_check_voters(&survey, among & survey.sound, ballot_pick(&survey, able, MEMBER_NONE));
}
