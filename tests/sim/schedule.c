/* SPDX-License-Identifier: Apache-2.0 */
/* One schedule: a cluster is bootstrapped, faults hit it, they stop, and the cluster has to heal
 * by itself. */

#include "coverage.h"
#include "topology/election/describe.h"
#include "world.h"

#define HEALING_USEC MS(180000)
#define PLACING_USEC MS(60000) /* on top of that, for a primary that is ill placed */
#define STUCK_USEC MS(12000)

World world;

static void on_client(int unused, unsigned unused_too) {
    clients_write();
    if (!world.faults_over)
        after(between(MS(20), MS(2000)), NULL, on_client, 0, 0);
}

static void world_create(uint64_t seed) {
    static const unsigned sizes[] = {1, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, 5};
    Resource *first = &resources[0];

    engine_reset(seed);
    ledger_reset();
    report_pool_reset();

    *first = (Resource){.generation = 1, .failover_enabled = true};
    first->size = chance(96) ? sizes[roll(ELEMENTSOF(sizes))] : 6 + roll(4);
    first->durability = (Durability) roll(3);
    world.daemon_count = chance(30) ? 2 : 1;
    world.timeout = chance(70) ? MS(1000) : MS(2000);
    world.slow_percent = chance(60) ? 0 : roll(70);
    world.ill_placed = chance(10) ? MEMBER_BIT((int) roll(3)) : 0;
    world.checks_json = chance(15);
    trace("SPEC size %u, durability %d, time-out %u s, %d daemons", first->size, first->durability,
          (unsigned) (world.timeout / USEC_PER_SEC), world.daemon_count);

    if (chance(35)) {
        world.begins_as_standby = chance(75);
        upstream_create(world.begins_as_standby);
    }
    for (int d = 0; d < world.daemon_count; d++)
        daemon_tick(d, 0);
    pods_tick(0, 0);
    on_client(0, 0);
    faults_begin();
}

static void world_destroy(void) {
    world.faults_over = true;
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        agent_kill(m);
        persistent_state_done(&world.nodes[m].volume.stored);
    }
    for (int d = 0; d < world.daemon_count; d++)
        daemon_kill(d, 0);
    ARRAY_FOREACH (version, resources, world.version + 1)
        record_done(&version->record);
    free(world.latent_failure);
    world = (World){};
}

void run_for(usec_t span) {
    for (usec_t end = now + span; now < end && !world.failure;)
        engine_run_next();
}

/* The writes that change data, and have a GTID. */
static Writes data_of(Writes writes) {
    return writes & ~world.harmless & ~world.unlogged;
}

static bool follows_upstream(const Node *node) {
    return node->agent.report->upstream == UPSTREAM_FOLLOWING && node->mysqld.connected &&
           node->mysqld.source_life == world.upstream.life && !world.upstream.names_replica &&
           !world.upstream.primary.relay &&
           data_of(world.upstream.primary.executed) == data_of(node->volume.executed);
}

static bool member_is_settled(int m, const Record *record) {
    const Node *node = &world.nodes[m], *primary = &world.nodes[record->primary.member];
    const Report *report = node->agent.report;

    if (!report || node->agent.step != STEP_IDLE || node->deleting || report->epoch != record->epoch ||
        !report->serving || report->failing || node->mysqld.state != MYSQLD_RUNNING ||
        data_of(node->volume.executed) != data_of(primary->volume.executed) ||
        !gtid_set_equal(&report->executed, &report->held) || node->volume.tail ||
        record->members[m].membership != MEMBERSHIP_FULL)
        return false;
    if (node == primary && record_is_standby(record))
        return follows_upstream(node) && streq(node->address, record->primary.address);
    if (node == primary)
        return node->mysqld.open && node->mysqld.acks == record->acks && !report->starved &&
               streq(node->address, record->primary.address);
    return report->following && report->has_acked_writes && node->mysqld.connected &&
           node->mysqld.replication_source.acknowledges && node->mysqld.applying && !node->mysqld.commits;
}

static bool cluster_is_settled(void) {
    const Record *record = &resource()->record;
    unsigned size = resource()->size;
    MemberSet wanted = (1U << size) - 1;

    if (record->epoch == 0 || record->state != RECORD_SERVING || record_members(record) != wanted ||
        record->proven != size / 2 || record->acks != size / 2 || world.pods != size ||
        world.request.type != REQUEST_NONE || record->standby == STANDBY_CHECKING)
        return false;
    if (size > 1 && resource()->failover_enabled && (world.ill_placed & MEMBER_BIT(record->primary.member)))
        return false;
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (wanted & MEMBER_BIT(m) ? !member_is_settled(m, record) : world.nodes[m].has_pod)
            return false;
    return (world.settled || daemons_are_current()) && world.daemons[0].closed.cause == CAUSE_NONE;
}

/* Whom a person would promote: the member that has the most. */
static int find_most_complete(void) {
    int best = 0;
    unsigned most = 0;

    MEMBER_FOREACH (m, (1U << world.pods) - 1) {
        const Volume *volume = &world.nodes[m].volume;
        unsigned has = volume->stored.data == DATA_JOINED ? 1 + writes_count(volume_writes(volume)) : 0;

        if (has > most) {
            best = m;
            most = has;
        }
    }
    return best;
}

static bool is_closed_for_good(usec_t since) {
    Cause cause = world.daemons[0].closed.cause;

    return (cause == CAUSE_NO_QUORUM || cause_is_recovery(cause)) && world.request.type == REQUEST_NONE &&
           now - MAX(since, world.record_changed) >= STUCK_USEC && daemons_are_current() &&
           closing_is_justified();
}

static bool has_member_ahead_of(const Node *primary) {
    MEMBER_FOREACH (m, record_members(&resource()->record))
        if (data_of(world.nodes[m].volume.executed) & ~primary->volume.executed)
            return true;
    return false;
}

/* A standby is right to wait for an upstream that lacks its writes or has purged what it needs, if it says
 * so. A person then gives the upstream what it lacks. And a member is right to stay ahead of its primary
 * until the upstream's next write shows that it has forked. Returns whether anything was done. */
static bool help_standby(void) {
    const Record *record = &resource()->record;
    const Node *node = &world.nodes[record->primary.member];
    UpstreamServer *upstream = &world.upstream.primary;

    if (!record_is_standby(record) || record->state != RECORD_SERVING || !node->agent.report ||
        world.request.type != REQUEST_NONE)
        return false;

    /* A cutover has made its harmless GTIDs an ordinary part of the cluster's history. So has a forced
     * promotion of a member whose agent had not found them yet. */
    Writes excused = record->forced > 0 ? 0 : world.harmless & ~world.inherited;
    Writes lacked = node->volume.executed & ~upstream->executed & ~world.unlogged;
    UpstreamState state = node->agent.report->upstream;
    if (state == UPSTREAM_DIVERGED && (lacked & ~excused)) {
        seen[SEEN_UPSTREAM_DIVERGED]++;
        upstream->executed |= lacked;
    } else if (state == UPSTREAM_PURGED && (upstream->purged & ~node->volume.executed)) {
        seen[SEEN_UPSTREAM_PURGED]++;
        upstream->purged = 0;
    } else if (state == UPSTREAM_FOLLOWING && data_of(lacked)) {
        promise_broken(2, "db-%d goes on following an upstream that lacks write %u", record->primary.member,
                       writes_first(data_of(lacked)));
    } else if (follows_upstream(node) && has_member_ahead_of(node)) {
        upstream_set_writable(true);
        upstream_commit();
    } else {
        return false;
    }
    trace("HELP for the standby");
    return true;
}

static bool is_over(void) {
    return world.failure || world.seed_is_lost;
}

static void await_settling(bool may_force) {
    unsigned helps_left = 4;

    for (usec_t since = now; !is_over() && !cluster_is_settled(); run_for(MS(300))) {
        if (helps_left > 0 && now - MAX(since, world.record_changed) >= STUCK_USEC && help_standby()) {
            helps_left--;
            since = now;
        }
        if (may_force && is_closed_for_good(since)) {
            seen[SEEN_CLOSED_FOR_GOOD]++;
            api_request(REQUEST_PROMOTE, find_most_complete());
            may_force = false;
            since = now;
        }
        if (now - since > HEALING_USEC + (world.ill_placed ? PLACING_USEC : 0))
            promise_broken(3, "the cluster does not settle (%s, %s)",
                           record_state_to_string(resource()->record.state),
                           blocker_reason(world.daemons[0].closed));
    }
}

static void check_healed(void) {
    int primary = resource()->record.primary.member;
    bool is_standby = record_is_standby(&resource()->record);

    if (is_standby)
        upstream_set_writable(true);
    Writes write = is_standby ? upstream_commit() : mysqld_commit(primary, true);

    await_settling(false);
    if (!((is_standby ? world.upstream.acknowledged : world.acknowledged) & write))
        promise_broken(3, "a write to the settled cluster is not acknowledged");
    MEMBER_FOREACH (m, record_members(&resource()->record))
        if (world.acknowledged & ~world.nodes[m].volume.executed)
            promise_broken(1, "db-%d ends without write %u", m,
                           writes_first(world.acknowledged & ~world.nodes[m].volume.executed));
}

static void check_status(void) {
    DecisionInput input = daemon_decision_input(&world.daemons[0]);

    if (!topology_is_settled(&input))
        promise_broken(3, "status does not call the cluster settled");
    MEMBER_FOREACH (m, record_members(input.record))
        if (!member_describe(&input, m).ready)
            promise_broken(3, "status does not call db-%d ready", m);
}

/* Only some schedules wait for longer than every time-out of topology_decide(), since that is slow. */
static void check_stays_settled(void) {
    trace("SETTLED");
    world.settled = true;
    run_for(chance(20) ? 6 * world.timeout : world.timeout);
    if (!cluster_is_settled())
        promise_broken(6, "the cluster does not stay settled");
}

static void trace_end(void) {
    trace("THE END, with size %u and durability %d", resource()->size, resource()->durability);
    if (resource()->record.epoch > 0)
        trace_record(&resource()->record, "it stands");
    ARRAY_FOREACH (node, world.nodes, MEMBERS_MAX)
        if (node->agent.report)
            trace_report(node->agent.report);
}

char *schedule_run(uint64_t seed) {
    world_create(seed);
    while (!world.faults_over && !world.failure)
        engine_run_next();

    await_settling(true);
    seen[SEEN_SEED_LOST] += world.seed_is_lost;
    for (int turn = 0; turn < 2 && world.upstream.exists && !is_over() && chance(40); turn++) {
        if (record_is_standby(&resource()->record))
            drill_cutover();
        else
            drill_demotion();
        await_settling(false);
    }
    if (!is_over() && chance(15)) {
        if (chance(70))
            drill_failover();
        else
            drill_without_daemon();
        await_settling(false);
    }
    if (!is_over() && chance(10)) {
        drill_without_replicas();
        await_settling(false);
    }
    if (!is_over())
        check_healed();
    if (!is_over())
        check_status();
    if (!is_over())
        check_stays_settled();
    if (tracing)
        trace_end();

    char *failure = world.failure ? TAKE_PTR(world.failure) : TAKE_PTR(world.latent_failure);
    world_destroy();
    return failure;
}
