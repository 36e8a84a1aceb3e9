/* SPDX-License-Identifier: Apache-2.0 */
/* The model of the API server: every version that the MySQLCluster has had, and the MySQLOperation that is
 * running. */

#include "coverage.h"
#include "lib/base/alloc.h"
#include "topology/election/describe.h"
#include "world.h"

Resource resources[VERSIONS_MAX];

/* A new version, for the caller to change. */
Resource *api_new_version(void) {
    if (world.version + 1 == VERSIONS_MAX) {
        promise_broken(6, "the record does not stop changing");
        return &resources[world.version];
    }

    const Resource *last = resource();
    Resource *next = &resources[++world.version];

    *next = *last;
    next->record = (Record){};
    record_assign(&next->record, &last->record);
    daemons_notify();
    return next;
}

/* At the end of an election. */
static void count_standby_change(const Record *before, const Record *record) {
    const Volume *primary = &world.nodes[record->primary.member].volume;
    const Volume *former = &world.nodes[before->primary.member].volume;

    if (before->standby == STANDBY_ENTERING) {
        seen[SEEN_DEMOTION]++;
        seen[SEEN_DEMOTION_AHEAD] += upstream_would_lack(primary) != 0;
    } else if (record_is_standby(record) && record->election == ELECTION_FAILOVER && primary != former) {
        seen[SEEN_STANDBY_FAILOVER]++;
        seen[SEEN_STANDBY_AHEAD] += (former->executed & ~primary->executed) != 0;
    } else if (record_is_standby(before) && !record_is_standby(record)) {
        seen[SEEN_CUTOVER]++;
        seen[SEEN_CUTOVER_WITH_LOSS] += (world.upstream.acknowledged & ~primary->executed) != 0;
    }
}

static void count_change(const Record *before, const Record *record) {
    if (before->epoch == 0) {
        seen[SEEN_RECOVERY] += record->epoch > 1;
        seen[SEEN_SEED_WITHOUT_GTIDS] +=
            record->epoch == 1 && record_is_standby(record) && record->base.count == 0;
    } else if (before->state == RECORD_SYNCING && record->state == RECORD_SERVING) {
        bool moved = record->primary.member != before->primary.member;

        count_standby_change(before, record);
        seen[SEEN_FORCED] += record->election == ELECTION_FORCED;
        seen[SEEN_FAILOVER] += moved && record->election == ELECTION_FAILOVER;
        seen[SEEN_SWITCHOVER] += moved && record->election == ELECTION_SWITCHOVER;
        seen[SEEN_REELECTION] += !moved && record->election == ELECTION_FAILOVER;
    } else {
        seen[SEEN_CANDIDATE_DROPPED] += before->state == RECORD_SYNCING && record->state == RECORD_FENCING;
        seen[SEEN_CUTOVER_RACED] += before->standby == STANDBY_LEAVING && record->standby == STANDBY_CHECKING;
        seen[SEEN_VOTER_ADDED] += (record_voters(record) & ~record_voters(before)) != 0;
        seen[SEEN_VOTER_REMOVED] += (record_voters(before) & ~record_voters(record)) != 0;
        seen[SEEN_ACKS_LOWERED] += record->acks < before->acks;
    }
}

void trace_record(const Record *record, const char *change) {
    static const char *const standby[] = {"", ", Entering", ", Following", ", Checking", ", Leaving"};
    _cleanup_free_ char *text = record_describe(record, "db");
    char members[MEMBERS_MAX + 1] = {};

    MEMBER_FOREACH (m, MEMBERS_ALL)
        members[m] = "-JFrR"[record->members[m].membership];
    trace("RECORD %s (%s, proven %u, members %s%s): %s", text, election_to_string(record->election),
          record->proven, members, standby[record->standby], change);
}

void api_store(const Record *record, const char *change) {
    const Record *before = &resource()->record;

    if (tracing)
        trace_record(record, change);
    record_assign(&api_new_version()->record, record);
    world.record_changed = now;
    count_change(before, record);
    check_record(before, record);
    check_guarantee();

    /* The moments at which a write or a fault is most likely to find a flaw. */
    if (chance(50))
        clients_write();
    faults_bring_forward();
}

void api_request(RequestType type, int member) {
    static const char *const names[] = {"nothing",   "a switchover", "a forced promotion",
                                        "a rebuild", "a cutover",    "a demotion"};

    if (world.request.type != REQUEST_NONE)
        return;
    trace("REQUEST for %s, member %d", names[type], member);
    uuid_invent(world.request_id);
    world.request = (Request){.type = type, .member = member, .id = world.request_id};
    world.request_began = now;
    daemons_notify();
}

void api_request_cutover(bool accepts_loss) {
    if (world.request.type != REQUEST_NONE)
        return;
    api_request(REQUEST_CUTOVER, MEMBER_NONE);
    world.request.accepts_loss = accepts_loss;
    world.cutover = (Cutover){.accepts_loss = accepts_loss};
    memcpy(world.cutover.id, world.request_id, UUID_SIZE);
    trace("REQUEST %s", accepts_loss ? "accepts the loss of writes" : "accepts no loss");
}

void api_delete_request(void) {
    /* A record that a daemon has already sent may still be stored. */
    if (world.request.type == REQUEST_CUTOVER) {
        seen[SEEN_CUTOVER_DELETED] += streq(resource()->record.operation, world.cutover.id);
        world.cutover.called_off_at = now + MS(1000);
    }
    trace("REQUEST is deleted");
    world.request = (Request){};
    daemons_notify();
}

static void conclude_cutover(const Decision *decision) {
    const Record *record = &resource()->record;

    if (decision->outcome == OUTCOME_SUCCEEDED)
        return;

    seen[SEEN_CUTOVER_FAILED]++;
    world.cutover.called_off_at = now;

    /* This one failure says that it does not know whether the cluster has been opened. */
    if (decision->refusal.cause != CAUSE_CUTOVER_UNKNOWN && streq(world.opened_by, world.cutover.id))
        promise_broken(2, "a cutover is reported as failed, though it has opened db-%d",
                       record->primary.member);
}

void api_conclude(const Record *cached, const Decision *decision) {
    Request request = world.request;

    if (decision->outcome != OUTCOME_SUCCEEDED && decision->outcome != OUTCOME_FAILED)
        return;

    /* The operation has become Running since this daemon's cache was current, so its update is refused. */
    if (request.type == REQUEST_CUTOVER && streq(resource()->record.operation, request.id) &&
        !streq(cached->operation, request.id))
        return;

    if (request.type == REQUEST_CUTOVER)
        conclude_cutover(decision);
    world.seed_is_lost |= decision->refusal.cause == CAUSE_SEED_LOST && world.faults_over;
    trace("REQUEST ends: %s",
          decision->outcome == OUTCOME_SUCCEEDED ? "succeeded" : blocker_reason(decision->refusal));
    world.request = (Request){};
    daemons_notify();
    if (request.type == REQUEST_REBUILD && decision->outcome == OUTCOME_SUCCEEDED) {
        seen[SEEN_REBUILD]++;
        check_rebuild(request.member);
        pod_erase(request.member);
    }
}
