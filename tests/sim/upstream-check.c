/* SPDX-License-Identifier: Apache-2.0 */
/* The model of the looks that the agent of a standby's primary takes at the upstream. A look reads the
 * upstream some time after it began, and its result arrives later still. */

#include "world.h"

#define SILENT_USEC MS(10000)

static void on_result(int m, unsigned unused) {
    Agent *agent = &world.nodes[m].agent;
    UpstreamCheck *check = &agent->upstream_check;
    UpstreamView *view = &agent->member.upstream;

    *view = (UpstreamView){
        .epoch = check->epoch,
        .answered = check->answered,
        .silent = view->silent && !check->answered,
        .fresh = check->began_at > check->receiver_changed_at,
        .executed = view->executed,
        .held = view->held,
        .purged = view->purged,
        .read_only = check->read_only_since > 0,
        .steady = check->steady,
        .replicates = check->replicates,
    };
    memcpy(view->uuid, check->server.uuid, UUID_SIZE);
    gtid_set_assign(&view->executed, ledger_gtids(check->server.executed));
    gtid_set_assign(&view->held, ledger_gtids(check->server.executed | check->server.relay));
    gtid_set_assign(&view->purged, ledger_gtids(check->server.purged));

    check->under_way = false;
    if (check->answered)
        check->heard_at = now;
    agent_poll(m, 0);
}

static void on_read(int m, unsigned unused) {
    Node *node = &world.nodes[m];
    UpstreamCheck *check = &node->agent.upstream_check;

    check->answered = upstream_answers(m);
    if (!check->answered || check->connection_life != world.upstream.life || !upstream_is_read_only())
        check->read_only_since = 0;
    if (check->answered && upstream_is_read_only() && check->read_only_since == 0)
        check->read_only_since = now;

    check->connection_life = world.upstream.life;
    check->steady = check->read_only_since > 0 && now - check->read_only_since >= UPSTREAM_STEADY_USEC;
    check->replicates = world.upstream.names_replica;
    check->server = check->answered ? *upstream_named() : (UpstreamServer){};
    after(latency(), &node->upstream_check_life, on_result, m, 0);
}

void upstream_check_reset(int m) {
    Node *node = &world.nodes[m];

    node->upstream_check_life++;
    node->agent.upstream_check = (UpstreamCheck){};
    upstream_view_done(&node->agent.member.upstream);
}

void upstream_check_update(int m) {
    Node *node = &world.nodes[m];
    Member *member = &node->agent.member;
    UpstreamCheck *check = &node->agent.upstream_check;
    const Record *record = &member->stored.record;

    if (!member_is_standby_primary(member)) {
        if (check->began_at > 0)
            upstream_check_reset(m);
        return;
    }

    if (check->began_at == 0)
        check->heard_at = now;
    if (member->server.from_upstream && member->server.connected)
        check->heard_at = MAX(check->heard_at, node->agent.mysqld_history.receiver_heard_at);
    member->upstream.silent = now - check->heard_at >= SILENT_USEC;

    usec_t period = record->standby == STANDBY_CHECKING ? MS(150) : MS(1000);
    if (check->under_way || (check->epoch == record->epoch && now - check->began_at < period))
        return;

    /* Each epoch has a connection of its own. */
    if (check->epoch != record->epoch)
        check->read_only_since = 0;
    check->epoch = record->epoch;
    check->began_at = now;
    check->under_way = true;
    after(latency(), &node->upstream_check_life, on_read, m, 0);
}
