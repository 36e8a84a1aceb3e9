/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/election/describe.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"
#include "topology/election/member-sets.h"

#define PROMOTE_HINT \
    " To go on without them and accept the loss: mysqlopctl promote MEMBER --accept-data-loss"

typedef struct CauseText {
    const char *reason; /* of the condition */
    const char *statement;
    const char *members; /* the words before the members' names, if the blocker has any */
    const char *hint;    /* the way out, for a cluster that stays closed unless those members return */
} CauseText;

static const CauseText cause_texts[] = {
    [CAUSE_NONE] = {"Serving", "The cluster takes writes."},
    [CAUSE_BOOTSTRAPPING] = {"Creating", "The members are starting.", "Waiting for"},
    [CAUSE_RECOVERING] = {"RecoveringTopology",
                          "The topology record is being recovered from the members' copies.", "Waiting for",
                          PROMOTE_HINT},
    [CAUSE_VOLUMES_LOST] =
        {"RecoveringTopology",
         "The topology record is lost, and so are volumes that may hold a later primary's writes.",
         "Waiting for the former volumes of", PROMOTE_HINT},
    [CAUSE_PAUSED] = {"Paused", "The cluster is paused.", "Waiting for"},
    [CAUSE_FAILOVER_DISABLED] = {"FailoverDisabled", "Failover is disabled.", "Waiting for",
                                 " To elect another primary: mysqlopctl switchover NAME"},
    [CAUSE_ELECTING] = {"Electing", "A primary is being elected."},
    [CAUSE_NO_QUORUM] = {"AwaitingMembers",
                         "Too few members are up with their data to be sure of every acknowledged write.",
                         "Waiting for", PROMOTE_HINT},
    [CAUSE_NO_CANDIDATE] = {"NoCandidate", "No healthy replica has every acknowledged write.", "Waiting for",
                            PROMOTE_HINT},
    [CAUSE_APPLYING] = {"CandidateCatchingUp", "The next primary is applying its relay log.", "Waiting for"},
    [CAUSE_NO_VOTERS] = {"AwaitingVoters", "Too few replicas are available to acknowledge writes.",
                         "Waiting for", " To replace one that is gone for good: mysqlopctl rebuild MEMBER"},
    [CAUSE_OPENING] = {"PrimaryStarting", "The primary does not accept writes yet.", "Waiting for"},
    [CAUSE_NOT_SERVING] = {"NoPrimary", "The cluster has no primary just now."},
    [CAUSE_NOT_A_MEMBER] = {"NotAMember", "The cluster has no such member."},
    [CAUSE_IS_PRIMARY] = {"IsPrimary", "That member is the primary. Switch over first."},
    [CAUSE_NOT_CAUGHT_UP] = {"NotCaughtUp",
                             "Every replica that could take over is lagging, disconnected or about to stop.",
                             "Waiting for"},
    [CAUSE_UNREACHABLE] = {"Unreachable", "A member does not answer.", "Waiting for", PROMOTE_HINT},
    [CAUSE_MYSQLD_DOWN] = {"Unreachable",
                           "That member's mysqld is not running; 'mysqlopctl status' says why.",
                           "Waiting for"},
    [CAUSE_GAVE_UP] = {"ElectionWentElsewhere", "The election did not choose the member that was asked for.",
                       "It gave up on"},
    [CAUSE_UNPROVEN] = {"NotSafe", "No other member is known to have every acknowledged write.",
                        "Not erasing"},
    [CAUSE_NO_REPLICAS] = {"NoReplicas", "There is no replica to take over."},
    [CAUSE_TAKES_WRITES] =
        {"TakesWrites",
         "The cluster has a working primary, so nothing need be lost. Use a switchover instead."},
    [CAUSE_RESTORING] = {"Restoring", "The data is being restored."},
    [CAUSE_CHECKING_STORE] = {"Creating",
                              "The store is being checked for the backups of an earlier cluster."},
    [CAUSE_EMPTY] = {"MemberIsEmpty", "That member is empty.", "There is data on"},
    [CAUSE_LONG_WRITE] = {"LongWrite", "The switchover waits for a long write to end."},
    [CAUSE_BACKLOG] = {"ReplicaBacklog", "A failover would have to wait for a relay log to be applied.",
                       "The backlog is on"},
    [CAUSE_SEEDING] = {"Seeding", "The data is being copied from the source."},
    [CAUSE_NO_UPSTREAM] = {"NoSource", "The cluster has no server to follow. Set spec.source first."},
    [CAUSE_UPSTREAM_UNUSABLE] =
        {"SourceUnusable", "spec.source or one of its Secrets cannot be used; 'mysqlopctl status' says why."},
    [CAUSE_OLD_AGENTS] =
        {"AgentsTooOld",
         "Some members run an agent that cannot follow a source. Run 'mysqlopctl restart' first.",
         "They are"},
    [CAUSE_UPSTREAM_UNCHECKED] = {"CheckingSource", "The primary is checking the source."},
    [CAUSE_UPSTREAM_UNREACHABLE] =
        {"SourceUnreachable",
         "The source cannot be checked, so it may take writes, or have some that this cluster lacks."},
    [CAUSE_UPSTREAM_WRITABLE] =
        {"SourceWritable",
         "The source still takes writes. Make it read-only: SET GLOBAL super_read_only = ON, or the parameter read_only of a managed service, or 'mysqlopctl demote' on another site."},
    [CAUSE_UPSTREAM_REPLICATES] =
        {"SourceIsReplica",
         "The source is the replica of another server, which may still take writes. Make that server read-only, let the source catch up, and run STOP REPLICA and RESET REPLICA ALL on the source. Of a replication group, name the only primary in spec.source."},
    [CAUSE_UPSTREAM_PREPARED] =
        {"SourceHasPrepared",
         "The source has prepared XA transactions, which it can commit though it is read-only. XA RECOVER lists them. Commit them or roll them back there."},
    [CAUSE_UPSTREAM_AHEAD] = {"CatchingUp", "The cluster is applying the source's last transactions."},
    [CAUSE_NOT_FOLLOWING] = {"SourceNotFollowed",
                             "The source has transactions that this cluster lacks and cannot get."},
    [CAUSE_WITHDRAWN] = {"CutoverWithdrawn",
                         "The cutover was given up, and the cluster is still a standby. Try again."},
    [CAUSE_CUTOVER_UNKNOWN] =
        {"OutcomeUnknown",
         "The cluster has no topology record just now, so it cannot tell whether it has been opened to writers. Keep the source read-only until its status says that it is a standby."},
    [CAUSE_SEED_LOST] =
        {"NotSeeded",
         "That member is empty, and following the source would not bring the earlier data back. If no member has data, delete the cluster and its volume claims, and create it again."},
};

const char *blocker_reason(Blocker blocker) {
    return cause_texts[blocker.cause].reason;
}

/* The same blockers also describe a failover that is only forecast, for FailoverReady, and nobody should be
 * told to force that one. Nor would any command help while no member can be reached. */
static bool hint_applies(const DecisionInput *input) {
    _cleanup_decision_ Decision decision = {};

    topology_decide(input, &decision);
    return decision.closed.cause != CAUSE_NONE && member_sets_from_reports(input).reporting;
}

static void describe_long_write(const DecisionInput *input, Buffer *buffer) {
    const Report *primary = input->members[input->record->primary.member].report;
    _cleanup_free_ char *limit = duration_format(input->switchover_wait);

    buffer_printf(buffer, " It is that of %s, and is cut off after failover.switchoverWait, which is %s.",
                  primary->long_write, limit);
}

/* The estimate is coarse, so that the status does not change with each report. */
static void describe_backlog(const DecisionInput *input, MemberSet members, Buffer *buffer) {
    static const unsigned steps[] = {15, 20, 30, 45, 60, 90, 120, 180, 300, 600, 1200, 1800, 3600};
    usec_t longest = 0;

    MEMBER_FOREACH (m, members)
        longest = MAX(longest, input->members[m].report->backlog);

    ARRAY_FOREACH (seconds, steps, ELEMENTSOF(steps))
        if (longest <= *seconds * USEC_PER_SEC) {
            _cleanup_free_ char *estimate = duration_format(*seconds * USEC_PER_SEC);

            return (void) buffer_printf(buffer, " It could take about %s.", estimate);
        }
    buffer_puts(buffer, " It could take over an hour.");
}

static void describe_upstream(const DecisionInput *input, Buffer *buffer) {
    const Report *primary = input->members[input->record->primary.member].report;

    if (primary && primary->upstream_message)
        buffer_printf(buffer, " The primary reports: %s.", primary->upstream_message);
    buffer_puts(
        buffer,
        " To go on without the source, once it is off for good: mysqlopctl cutover NAME --accept-data-loss");
}

char *blocker_message(const DecisionInput *input, Blocker blocker) {
    const CauseText *text = &cause_texts[blocker.cause];
    unsigned left = text->members ? member_count(blocker.members) : 0;
    Buffer buffer = {};

    buffer_puts(&buffer, text->statement);
    if (left > 0) {
        buffer_printf(&buffer, " %s ", text->members);
        MEMBER_FOREACH (m, blocker.members) {
            left--;
            buffer_printf(&buffer, "%s-%d%s", input->name, m, left > 1 ? ", " : left == 1 ? " and " : ".");
        }
    }

    if (blocker.cause == CAUSE_LONG_WRITE)
        describe_long_write(input, &buffer);
    if (blocker.cause == CAUSE_UPSTREAM_UNREACHABLE || blocker.cause == CAUSE_NOT_FOLLOWING)
        describe_upstream(input, &buffer);
    if (blocker.cause == CAUSE_BACKLOG)
        describe_backlog(input, blocker.members, &buffer);

    /* Status names no primary while the record is lost, and a person has to choose the member to promote. */
    const Record *copy = blocker.cause == CAUSE_VOLUMES_LOST ? topology_newer_copy(input) : NULL;
    if (copy)
        buffer_printf(&buffer, " The last known primary is %s-%d.", input->name, copy->primary.member);

    if (text->hint && hint_applies(input))
        buffer_puts(&buffer, text->hint);
    return buffer_steal(&buffer);
}

char *record_describe(const Record *record, const char *name) {
    int primary = record->primary.member, candidate = record->candidate.member;
    unsigned voters = member_count(record_voters(record));
    Buffer buffer = {};

    switch (record->state) {
    case RECORD_SERVING:
        buffer_printf(&buffer, "%s-%d is the primary", name, primary);
        if (record_is_standby(record))
            buffer_puts(&buffer, ", and follows the source");
        else if (voters > 0)
            buffer_printf(&buffer, ", and commits wait for %u of %u replica%s", record->acks, voters,
                          voters == 1 ? "" : "s");
        break;
    case RECORD_FENCING:
        buffer_printf(&buffer, "writes to %s-%d are being stopped", name, primary);
        if (candidate != MEMBER_NONE && candidate != primary)
            buffer_printf(&buffer, ", so that %s-%d can take over", name, candidate);
        break;
    case RECORD_SYNCING:
        buffer_printf(&buffer, "%s-%d is to become the primary", name, candidate);
        break;
    }
    buffer_printf(&buffer, " (%s, epoch %" PRIu64 ")", record_state_to_string(record->state), record->epoch);
    return buffer_steal(&buffer);
}

static const char *role_name(const Record *record, int member) {
    if (record->epoch > 0 && record->state == RECORD_SYNCING && member == record->candidate.member)
        return "Candidate";
    if (record->epoch > 0 && member == record->primary.member)
        return "Primary";
    return record->members[member].membership <= MEMBERSHIP_JOINING ? "Joining" : "Replica";
}

/* While there is no primary, a replica that hears no source stays readable. No member has newer data, and a
 * change of the read-only Service would delay the move of the primary's Service in kube-proxy. */
static bool replica_is_readable(const MemberSets *sets, int member, bool primary_writes) {
    const Report *report = member_sets_report(sets, member);

    if (!(sets->healthy & ~sets->primary & MEMBER_BIT(member)))
        return false;
    return report->serving && !report->terminating && report->lag < LAG_LIMIT_USEC &&
           (!report->source_silent || !primary_writes);
}

static const char *why_not_ready(const MemberSets *sets, int member) {
    const Report *report = member_sets_report(sets, member);
    MemberSet bit = MEMBER_BIT(member);

    if (!report)
        return "its agent does not answer";
    if (!(sets->reporting & bit) && !isempty(report->volume))
        return "its volume holds the data of another cluster; 'mysqlopctl rebuild' erases it";

    bool works = bit == sets->primary ? report_leads(report) && !report->starved
                                      : report->following && report->serving && report->has_acked_writes &&
                                            report->lag < LAG_LIMIT_USEC;
    if (works && (sets->healthy & bit) && sets->record->members[member].membership != MEMBERSHIP_JOINING)
        return NULL;
    if (report->message)
        return report->message;
    return report->record.epoch < sets->record->epoch ? "it has not yet heard who the primary is"
                                                      : "it is joining the cluster";
}

MemberState member_describe(const DecisionInput *input, int member) {
    MemberSets sets = member_sets_from_reports(input);
    const Report *report = member_sets_report(&sets, member);
    const Report *primary = sets.primary ? member_sets_report(&sets, sets.record->primary.member) : NULL;
    bool primary_writes = primary && report_leads(primary) && sets.record->state == RECORD_SERVING &&
                          !member_sets_quorum_has_lost_source(&sets) && sets.following;
    MemberSet readable = 0;

    MEMBER_FOREACH (m, sets.enrolled)
        if (replica_is_readable(&sets, m, primary_writes) && !input->members[m].sidecar_unready)
            readable |= MEMBER_BIT(m);

    const char *problem = why_not_ready(&sets, member);
    return (MemberState){
        .role = role_name(sets.record, member),
        .ready = !problem,
        .lagging = report && report->lag >= LAG_LIMIT_USEC,
        .readable = (readable ? readable : sets.primary) & MEMBER_BIT(member),
        .message = problem,
    };
}

Json *topology_donors(const DecisionInput *input, MemberSet damaged) {
    MemberSets sets = member_sets_from_reports(input);
    Json *donors = json_new_array();

    MEMBER_FOREACH (m, sets.healthy & sets.with_acked_writes & sets.wanted & ~damaged) {
        Instance instance = member_sets_instance(&sets, m);

        if (member_sets_report(&sets, m)->lag < LAG_LIMIT_USEC && !member_sets_report(&sets, m)->terminating)
            json_append(donors, instance_to_json(&instance));
    }
    return donors;
}

bool topology_is_settled(const DecisionInput *input) {
    const Record *record = input->record;
    MemberSet wanted = (1U << input->size) - 1;

    return record->epoch > 0 && record->state == RECORD_SERVING && record_members(record) == wanted &&
           record_members_with(record, MEMBERSHIP_FULL) == wanted &&
           record->proven == acks_for(input->size - 1);
}
