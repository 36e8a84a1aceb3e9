/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/describe.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "topology/election/member-sets.h"

#define PROMOTE_HINT \
    " To go on without them and accept the loss: mysqlopctl promote MEMBER --accept-data-loss"

typedef struct CauseText {
    const char *reason;
    const char *statement;
    const char *members; /* leads up to their names, where there are any */
    const char *hint;    /* where the cluster is closed for good unless they return */
} CauseText;

static const CauseText cause_texts[] = {
    [CAUSE_NONE] = {"Serving", "The cluster takes writes."},
    [CAUSE_FOUNDING] = {"Creating", "The members are starting.", "Waiting for"},
    [CAUSE_RECOVERING] = {"RecoveringTopology",
                          "The topology record is being recovered from the members' copies.", "Waiting for",
                          PROMOTE_HINT},
    [CAUSE_PAUSED] = {"Paused", "The cluster is paused.", "Waiting for"},
    [CAUSE_FAILOVER_DISABLED] = {"FailoverDisabled", "Failover is disabled.", "Waiting for",
                                 " To elect another primary: mysqlopctl switchover NAME"},
    [CAUSE_ELECTING] = {"Electing", "A primary is being elected."},
    [CAUSE_NO_QUORUM] = {"AwaitingMembers", "Too few members can vouch for the acknowledged writes.",
                         "Waiting for", PROMOTE_HINT},
    [CAUSE_NO_CANDIDATE] = {"NoCandidate", "No replica in working order holds every acknowledged write.",
                            "Waiting for", PROMOTE_HINT},
    [CAUSE_APPLYING] = {"CandidateCatchingUp", "The next primary is applying what it has received.",
                        "Waiting for"},
    [CAUSE_NO_VOTERS] = {"AwaitingVoters", "Too few replicas are there to acknowledge writes.", "Waiting for",
                         " To replace one that is gone for good: mysqlopctl rebuild MEMBER"},
    [CAUSE_OPENING] = {"PrimaryStarting", "The primary is not open.", "Waiting for"},
    [CAUSE_NOT_SERVING] = {"NoPrimary", "The cluster has no primary just now."},
    [CAUSE_NOT_A_MEMBER] = {"NotAMember", "The cluster has no such member."},
    [CAUSE_IS_PRIMARY] = {"IsPrimary", "That member is the primary. Switch over first."},
    [CAUSE_NOT_CAUGHT_UP] = {"NotCaughtUp", "No replica is close enough behind the primary, and staying.",
                             "Waiting for"},
    [CAUSE_UNREACHABLE] = {"Unreachable", "A member does not answer.", "Waiting for", PROMOTE_HINT},
    [CAUSE_GAVE_UP] = {"ElectionWentElsewhere", "The election ended with another primary than was asked for.",
                       "It gave up on"},
    [CAUSE_UNPROVEN] = {"NotSafe", "No other member provably has every acknowledged write.", "Not erasing"},
    [CAUSE_NO_REPLICAS] = {"NoReplicas", "There is no replica to take over."},
    [CAUSE_TAKES_WRITES] = {"TakesWrites",
                            "The cluster takes writes, so nothing need be lost. Use a switchover instead."},
    [CAUSE_RESTORING] = {"Restoring", "The data is being restored."},
    [CAUSE_SURVEYING] = {"Creating", "The store is being checked for the backups of an earlier cluster."},
    [CAUSE_EMPTY] = {"MemberIsEmpty", "That member is empty.", "There is data on"},
};

const char *obstacle_reason(Obstacle obstacle) {
    return cause_texts[obstacle.cause].reason;
}

/* The same obstacles describe a failover that is only imagined, and nobody should be told to force that.
 * Nor can anything be done with no member in reach. */
static bool hint_applies(const Situation *situation) {
    _cleanup_decision_ Decision decision = {};

    topology_decide(situation, &decision);
    return decision.closed.cause != CAUSE_NONE && survey_take(situation).reporting;
}

char *obstacle_message(const Situation *situation, Obstacle obstacle) {
    const CauseText *text = &cause_texts[obstacle.cause];
    unsigned left = text->members ? member_count(obstacle.members) : 0;
    Buffer buffer = {};

    buffer_puts(&buffer, text->statement);
    if (left > 0) {
        buffer_printf(&buffer, " %s ", text->members);
        MEMBER_FOREACH (m, obstacle.members) {
            left--;
            buffer_printf(&buffer, "%s-%d%s", situation->name, m,
                          left > 1    ? ", "
                          : left == 1 ? " and "
                                      : ".");
        }
    }
    if (text->hint && hint_applies(situation))
        buffer_puts(&buffer, text->hint);
    return buffer_steal(&buffer);
}

char *record_describe(const Record *record, const char *name) {
    Buffer buffer = {};

    buffer_printf(&buffer, "epoch %" PRIu64 ": %s, primary %s-%d", record->epoch,
                  record_state_to_string(record->state), name, record->primary.member);
    if (record->candidate.member != MEMBER_NONE)
        buffer_printf(&buffer, ", candidate %s-%d", name, record->candidate.member);
    if (record->state == RECORD_SERVING)
        buffer_printf(&buffer, ", %u of %u voters acknowledge", record->acks,
                      member_count(record_voters(record)));
    return buffer_steal(&buffer);
}

static const char *role_name(const Record *record, int member) {
    if (record->epoch > 0 && record->state == RECORD_SYNCING && member == record->candidate.member)
        return "Candidate";
    if (record->epoch > 0 && member == record->primary.member)
        return "Primary";
    return record->seats[member].standing <= STANDING_JOINING ? "Joining" : "Replica";
}

/* Readers stay where they are while the primary is away: nobody has newer data, and moving them would compete
 * with the one change that matters. */
static bool replica_is_readable(const Survey *survey, int member, bool primary_writes) {
    const Report *report = survey_report(survey, member);

    if (!(survey->sound & ~survey->primary & MEMBER_BIT(member)))
        return false;
    return report->serving && !report->terminating && report->lag < LAG_LIMIT_USEC &&
           (!report->silent || !primary_writes);
}

static const char *find_trouble(const Survey *survey, int member) {
    const Report *report = survey_report(survey, member);
    MemberSet bit = MEMBER_BIT(member);

    if (!report)
        return "its agent does not answer";
    if (!(survey->reporting & bit) && !isempty(report->volume))
        return "its volume holds the data of another cluster; 'mysqlopctl rebuild' erases it";

    bool works = bit == survey->primary ? report->writable && !report->starved
                                        : report->following && report->serving && report->witness &&
                                              report->lag < LAG_LIMIT_USEC;
    if (works && (survey->sound & bit) && survey->record->seats[member].standing != STANDING_JOINING)
        return NULL;
    if (report->message)
        return report->message;
    return report->record.epoch < survey->record->epoch ? "it has not taken up the current record"
                                                        : "it is joining the cluster";
}

MemberState member_describe(const Situation *situation, int member) {
    Survey survey = survey_take(situation);
    const Report *report = survey_report(&survey, member);
    const Report *primary = survey.primary ? survey_report(&survey, survey.record->primary.member) : NULL;
    bool primary_writes = primary && primary->writable && survey.record->state == RECORD_SERVING &&
                          member_count(survey.silent) < record_quorum(survey.record) && survey.following;
    MemberSet readable = 0;

    MEMBER_FOREACH (m, survey.present)
        if (replica_is_readable(&survey, m, primary_writes))
            readable |= MEMBER_BIT(m);

    const char *trouble = find_trouble(&survey, member);
    return (MemberState){
        .role = role_name(survey.record, member),
        .ready = !trouble,
        .lagging = report && report->lag >= LAG_LIMIT_USEC,
        .readable = (readable ? readable : survey.primary) & MEMBER_BIT(member),
        .message = trouble,
    };
}

Json *topology_donors(const Situation *situation, MemberSet damaged) {
    Survey survey = survey_take(situation);
    Json *donors = json_new_array();

    MEMBER_FOREACH (m, survey.sound & survey.witnesses & survey.wanted & ~damaged) {
        Holder holder = survey_holder(&survey, m);

        if (survey_report(&survey, m)->lag < LAG_LIMIT_USEC && !survey_report(&survey, m)->terminating)
            json_append(donors, holder_to_json(&holder));
    }
    return donors;
}

bool topology_is_settled(const Situation *situation) {
    const Record *record = situation->record;
    MemberSet wanted = (1U << situation->size) - 1;

    return record->epoch > 0 && record->state == RECORD_SERVING && record_members(record) == wanted &&
           record_standing(record, STANDING_FULL) == wanted &&
           record->proven == acks_for(situation->size - 1);
}
