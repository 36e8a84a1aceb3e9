/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/member/failure-detector.h"

/* A primary that has heard nobody for this long assumes that it is the one that is cut off. */
#define ISOLATION_USEC USEC_PER_SEC

#define MYSQLD_HUNG_USEC (30 * USEC_PER_SEC)
#define STEP_FAILURES_MAX 3

/* No mysqld and no disk that works takes this long to answer, however busy it is. */
static usec_t hang_timeout(usec_t failover_timeout) {
    return MAX(5 * failover_timeout, 5 * USEC_PER_SEC);
}

void mysqld_history_add(MysqldHistory *history, const MysqldSample *sample, unsigned acks, usec_t now) {
    /* A mysqld that has just come up gets a full time-out for everything. */
    if (history->answered_at == 0)
        history->committed_at = history->followed_at = history->members_heard_at = now;
    history->answered_at = now;

    if (sample->receiver_heard)
        history->receiver_heard_at = now;
    if (sample->progressed || !sample->commits_wait)
        history->committed_at = now;

    /* The connection to a replica whose node has lost power looks alive for minutes, and a large commit looks
     * stuck. The replicas' source checks tell the two apart. */
    bool heard = sample->progressed || !sample->has_sessions || sample->members_heard >= acks;
    if (heard)
        history->members_heard_at = now;
    if (sample->semi_sync_replicas >= acks && (heard || !sample->commits_wait))
        history->followed_at = now;

    /* A donor finishes no clone while one of its commits waits. If that commit needs the acknowledgement of
     * the very replica that is cloning, neither ever ends. */
    bool stuck = history->committed_at < now;
    bool lacks_voters = MIN(sample->semi_sync_replicas, sample->members_with_data) < acks;
    if (!stuck || !lacks_voters || !sample->donating || sample->members_needing_clone == 0)
        history->deadlocked_since = 0;
    else if (history->deadlocked_since == 0)
        history->deadlocked_since = now;
}

void source_history_note_asked(SourceHistory *history, usec_t now) {
    if (history->unanswered_since == 0)
        history->unanswered_since = now;
}

void source_history_note_result(SourceHistory *history, bool answered, usec_t now) {
    history->failed = !answered;
    if (answered) {
        history->answered_at = now;
        history->unanswered_since = 0;
    }
}

static usec_t mysqld_unanswered_for(const Member *member, const FailureEvidence *evidence) {
    if (member->server.state != MYSQLD_RUNNING)
        return 0;
    return time_since(evidence->now, evidence->mysqld.answered_at);
}

usec_t failure_source_heard_at(const FailureEvidence *evidence) {
    usec_t heard_at = MAX(evidence->mysqld.receiver_heard_at, evidence->source.answered_at);

    /* A member that had no link to any daemon may have been cut off itself. Now that it is back, the source
     * gets a full time-out to be heard, just as a new source does. */
    usec_t fresh_start = MAX(evidence->source.began_at, evidence->daemon.reconnect_at);
    return MAX(heard_at, fresh_start);
}

bool failure_allows_source_check(const Member *member, const FailureEvidence *evidence) {
    return mysqld_unanswered_for(member, evidence) < evidence->failover_timeout;
}

bool failure_needs_sessions(const Member *member, const FailureEvidence *evidence) {
    bool stuck = evidence->mysqld.committed_at < evidence->mysqld.answered_at;

    return member_is_primary(member) && (!evidence->daemon.has_leader || stuck);
}

/* A replica's vote that the primary is lost. It takes two independent signs, so that neither a stuck receiver
 * nor a source that refuses one more connection is enough. */
static bool source_is_silent(const Member *member, const FailureEvidence *evidence) {
    usec_t timeout = evidence->failover_timeout, unanswered_since = evidence->source.unanswered_since;

    if (!member_source_to_check(member))
        return false;

    bool nothing_heard = evidence->mysqld.answered_at >= failure_source_heard_at(evidence) + timeout;
    bool asked_in_vain = unanswered_since > 0 && time_since(evidence->now, unanswered_since) >= timeout / 2;
    return nothing_heard && asked_in_vain;
}

static bool source_is_reachable(const Member *member, const FailureEvidence *evidence) {
    usec_t age = time_since(evidence->now, evidence->source.answered_at);
    usec_t slack = evidence->failover_timeout / 4;

    if (evidence->source.answered_at == 0 || evidence->source.failed)
        return false;

    /* While the receiver is connected, an answer holds until the next routine check is overdue. Without the
     * receiver, the source may have failed since, so only a very recent answer counts. */
    return age < slack + (member->server.connected ? SOURCE_CHECK_PERIOD_USEC : 0);
}

static bool primary_is_starved(const Member *member, const FailureEvidence *evidence) {
    const MysqldHistory *mysqld = &evidence->mysqld;

    if (member_acks(member) == 0 || member->server.state != MYSQLD_RUNNING)
        return false;
    if (mysqld->answered_at >= mysqld->followed_at + evidence->failover_timeout)
        return true;

    /* Replicas can look alive and still acknowledge nothing, but no commit is so large as to take
     * this long. */
    return mysqld->answered_at >= mysqld->committed_at + 2 * hang_timeout(evidence->failover_timeout);
}

static bool primary_is_isolated(const FailureEvidence *evidence) {
    usec_t last_contact = MAX(evidence->mysqld.members_heard_at, evidence->daemon.leader_at);

    return evidence->mysqld.answered_at > last_contact + ISOLATION_USEC;
}

/* A voter that is merely restarting gets some time to end the wait, since the cure is a restart of the
 * primary, which costs the clients their commits and the clone its progress. */
static bool primary_is_deadlocked(const FailureEvidence *evidence) {
    const MysqldHistory *mysqld = &evidence->mysqld;

    return mysqld->deadlocked_since > 0 &&
           mysqld->answered_at >= mysqld->deadlocked_since + hang_timeout(evidence->failover_timeout);
}

static bool record_is_confirmed(const Member *member, const FailureEvidence *evidence) {
    /* The wait gives the daemon its chance to fail over instead. */
    if (time_since(evidence->now, evidence->mysqld_stopped_at) < evidence->failover_timeout)
        return false;
    return evidence->daemon.has_leader || evidence->confirming_voters >= member->stored.record.acks;
}

MemberFault failure_detect_disk(const DiskEvidence *disk, usec_t failover_timeout) {
    if (disk->busy_for >= hang_timeout(failover_timeout))
        return MEMBER_FAULT_DISK_HUNG;
    if (disk->full)
        return MEMBER_FAULT_DISK_FULL;
    if (disk->unwritable)
        return MEMBER_FAULT_DISK_UNWRITABLE;
    return MEMBER_FAULT_NONE;
}

static MemberFault find_fault(const Member *member, const FailureEvidence *evidence) {
    if (evidence->volume_unusable)
        return MEMBER_FAULT_VOLUME;

    MemberFault disk_fault = failure_detect_disk(&evidence->disk, evidence->failover_timeout);
    if (disk_fault != MEMBER_FAULT_NONE)
        return disk_fault;

    if (evidence->settings_unusable)
        return MEMBER_FAULT_SETTINGS;
    if (evidence->start_failed)
        return MEMBER_FAULT_START;
    if (mysqld_unanswered_for(member, evidence) >= hang_timeout(evidence->failover_timeout))
        return MEMBER_FAULT_UNRESPONSIVE;
    if (evidence->step_failures >= STEP_FAILURES_MAX)
        return MEMBER_FAULT_STEP;
    return MEMBER_FAULT_NONE;
}

FailureVerdict failure_detect(const Member *member, const FailureEvidence *evidence) {
    usec_t hung_after = MAX(MYSQLD_HUNG_USEC, hang_timeout(evidence->failover_timeout));
    MemberFault fault = find_fault(member, evidence);
    Failures failures = {
        .source_silent = source_is_silent(member, evidence),
        .source_reachable = source_is_reachable(member, evidence),
        .starved = primary_is_starved(member, evidence),
        .isolated = primary_is_isolated(evidence),
        .deadlocked = primary_is_deadlocked(evidence),
        .failing = fault != MEMBER_FAULT_NONE,
        .record_confirmed = record_is_confirmed(member, evidence),
    };

    return (FailureVerdict){
        .failures = failures,
        .fault = fault,
        .mysqld_hung = mysqld_unanswered_for(member, evidence) >= hung_after,
    };
}
