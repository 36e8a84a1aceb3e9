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

static void count_change(const Record *before, const Record *record) {
    if (before->epoch == 0) {
        seen[SEEN_RECOVERY] += record->epoch > 1;
    } else if (before->state == RECORD_SYNCING && record->state == RECORD_SERVING) {
        bool moved = record->primary.member != before->primary.member;

        seen[SEEN_FORCED] += record->election == ELECTION_FORCED;
        seen[SEEN_FAILOVER] += moved && record->election == ELECTION_FAILOVER;
        seen[SEEN_SWITCHOVER] += moved && record->election == ELECTION_SWITCHOVER;
        seen[SEEN_REELECTION] += !moved && record->election == ELECTION_FAILOVER;
    } else {
        seen[SEEN_CANDIDATE_DROPPED] += before->state == RECORD_SYNCING && record->state == RECORD_FENCING;
        seen[SEEN_VOTER_ADDED] += (record_voters(record) & ~record_voters(before)) != 0;
        seen[SEEN_VOTER_REMOVED] += (record_voters(before) & ~record_voters(record)) != 0;
        seen[SEEN_ACKS_LOWERED] += record->acks < before->acks;
    }
}

void trace_record(const Record *record, const char *change) {
    _cleanup_free_ char *text = record_describe(record, "db");
    char members[MEMBERS_MAX + 1] = {};

    MEMBER_FOREACH (m, MEMBERS_ALL)
        members[m] = "-JFrR"[record->members[m].membership];
    trace("RECORD %s (%s, proven %u, members %s): %s", text, election_to_string(record->election),
          record->proven, members, change);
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
    static const char *const names[] = {"nothing", "a switchover", "a forced promotion", "a rebuild"};

    if (world.request.type != REQUEST_NONE)
        return;
    trace("REQUEST for %s, member %d", names[type], member);
    uuid_invent(world.request_id);
    world.request = (Request){.type = type, .member = member, .id = world.request_id};
    world.request_began = now;
    daemons_notify();
}

void api_conclude(const Decision *decision) {
    Request request = world.request;

    if (decision->outcome != OUTCOME_SUCCEEDED && decision->outcome != OUTCOME_FAILED)
        return;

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
