/* SPDX-License-Identifier: Apache-2.0 */
/* Faults that are not undone. A cluster that heals once every fault is over could still be waiting for too
 * much, such as for its old primary or for a daemon. So here the primary, the replicas or the daemons stay
 * away, and writes must resume. */

#include "coverage.h"
#include "topology/election/describe.h"
#include "world.h"

#define DEADLINE_USEC MS(90000)

/* What taking a write is to a standby. */
static bool applies_a_write(MemberSet members) {
    upstream_set_writable(true);
    Writes write = upstream_commit();

    for (usec_t end = now + DEADLINE_USEC; now < end && !world.failure; run_for(MS(200)))
        MEMBER_FOREACH (m, members)
            if (world.nodes[m].volume.from_upstream && (world.nodes[m].volume.executed & write))
                return true;
    return false;
}

static bool takes_a_write(MemberSet members) {
    Writes write = 0;

    if (record_is_standby(&resource()->record))
        return applies_a_write(members);

    for (usec_t end = now + DEADLINE_USEC; now < end && !world.failure; run_for(MS(200))) {
        if (write & world.acknowledged)
            return true;
        MEMBER_FOREACH (m, members)
            if (world.nodes[m].mysqld.open && mysqld_answers(m) && !world.nodes[m].mysqld.clients)
                write |= mysqld_commit(m, true);
    }
    return false;
}

static void take_away(int m) {
    Node *node = &world.nodes[m];

    switch (roll(5)) {
    case 0:
        node_cut_power(m, DEADLINE_USEC);
        break;
    case 1:
        node->mysqld.frozen_until = node->hung_until = USEC_INFINITY;
        break;
    case 2:
        mysqld_kill(m);
        node->unstartable_until = USEC_INFINITY;
        break;
    case 3:
        pod_delete(m);
        node->down_until = USEC_INFINITY;
        break;
    default:
        for (int end = 0, ends = chance(50) ? MEMBERS_MAX : ENDPOINTS; end < ends; end++)
            world.cut_until[m][end] = world.cut_until[end][m] = USEC_INFINITY;
    }
}

/* Two members can fail over only where the survivor may carry on alone. */
void drill_failover(void) {
    int primary = resource()->record.primary.member;
    bool can = resource()->size >= (resource()->durability == DURABILITY_PREFERRED ? 2 : 3);
    DecisionInput input = daemon_decision_input(&world.daemons[0]);
    Blocker forecast = topology_survives(&input, 0);

    if (can != (forecast.cause == CAUSE_NONE))
        promise_broken(3, "FailoverReady is wrong about %u members: %s", resource()->size,
                       blocker_reason(forecast));
    if (!can)
        return;

    trace("FAULT at db-%d, for good", primary);
    take_away(primary);
    if (!takes_a_write(MEMBERS_ALL & ~MEMBER_BIT(primary)))
        promise_broken(3, "there is no failover (%s)", blocker_reason(world.daemons[0].closed));
    seen[SEEN_FAILOVER_DRILL]++;
    faults_end();
}

/* With durability Preferred, writes go on however many replicas are gone. Any member may take them: replicas
 * that are only cut off from the primary can elect another. */
void drill_without_replicas(void) {
    MemberSet replicas = record_voters(&resource()->record);

    if (resource()->durability != DURABILITY_PREFERRED || !replicas)
        return;

    trace("FAULT at every replica, for good");
    MEMBER_FOREACH (m, replicas)
        take_away(m);
    if (!takes_a_write(MEMBERS_ALL))
        promise_broken(3, "writes do not go on without the replicas (%s)",
                       blocker_reason(world.daemons[0].closed));
    seen[SEEN_REPLICAS_DRILL]++;
    faults_end();
}

void drill_without_daemon(void) {
    trace("FAULT: the daemons stop, and members restart");
    for (int d = 0; d < world.daemon_count; d++)
        daemon_kill(d, 2 * DEADLINE_USEC);

    MemberSet restarting = roll(MEMBERS_ALL + 1);
    MEMBER_FOREACH (m, restarting) {
        if (chance(50))
            node_cut_power(m, between(0, MS(5000)));
        else
            pod_delete(m);
    }

    run_for(MS(1000));
    if (!takes_a_write(MEMBERS_ALL))
        promise_broken(4, "the members do not resume their roles with no daemon");
    seen[SEEN_DAEMON_DRILL]++;
    faults_end();
}

static void await_request(void) {
    for (usec_t end = now + DEADLINE_USEC; now < end && !world.failure && world.request.type != REQUEST_NONE;)
        run_for(MS(200));
}

void drill_cutover(void) {
    upstream_set_writable(true);
    upstream_commit();
    upstream_set_writable(false);
    api_request_cutover(false);
    await_request();

    if (record_is_standby(&resource()->record) || !takes_a_write(MEMBERS_ALL))
        promise_broken(3, "a cutover from a read-only upstream does not open the cluster");
    seen[SEEN_CUTOVER_DRILL]++;
}

/* The upstream is the other site, which has been following this one. It takes over once it has everything. */
void drill_demotion(void) {
    const Volume *primary = &world.nodes[resource()->record.primary.member].volume;

    if ((world.upstream.primary.executed | world.upstream.primary.relay) & ~primary->executed &
        ~world.harmless)
        return;

    upstream_set_writable(false);
    world.upstream.follows_cluster = true;
    mysqld_commit(resource()->record.primary.member, true);
    api_request(REQUEST_DEMOTE, MEMBER_NONE);
    await_request();
    for (usec_t end = now + DEADLINE_USEC; now < end && !world.failure && upstream_would_lack(primary);)
        run_for(MS(200));

    uint64_t clones = seen[SEEN_CLONE];
    if (!record_is_standby(&resource()->record) || !applies_a_write(MEMBERS_ALL) ||
        seen[SEEN_CLONE] != clones)
        promise_broken(3, "a demoted site does not follow the other with the data that it has");
    seen[SEEN_DEMOTION_DRILL]++;
}
