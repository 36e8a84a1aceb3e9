/* SPDX-License-Identifier: Apache-2.0 */
/* The model of the upstream, the server that spec.source names, and of the receiver that a standby's primary
 * points at it. The upstream is a plain server or another site. It knows nothing of topology records. */

#include "coverage.h"
#include "world.h"

/* A receiver gives up a connection on which it hears nothing. */
#define NET_TIMEOUT_USEC MS(30000)

bool upstream_answers(int m) {
    return now >= world.upstream.down_until && reaches(m, ENDPOINT_UPSTREAM);
}

static void end_connections(void) {
    world.upstream.life++;
}

static void wake_receivers(void) {
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (world.nodes[m].volume.from_upstream)
            mysqld_work(m);
}

UpstreamServer *upstream_named(void) {
    Upstream *upstream = &world.upstream;

    return upstream->names_replica ? &upstream->replica : &upstream->primary;
}

bool upstream_is_read_only(void) {
    const Upstream *upstream = &world.upstream;

    return upstream->names_replica || !upstream->writable || now < upstream->electing_until;
}

Writes upstream_commit(void) {
    Upstream *upstream = &world.upstream;
    UpstreamServer *primary = &upstream->primary;

    if (!upstream->writable || primary->relay || now < MAX(upstream->down_until, upstream->electing_until) ||
        ledger_size() == WRITES_MAX)
        return 0;
    if (upstream->begins_idle && resource()->record.epoch == 0)
        return 0;

    unsigned write = ledger_issue(primary->uuid, primary->executed);
    trace("upstream: ACKNOWLEDGES write %u", write);
    primary->executed |= WRITE_BIT(write);
    upstream->acknowledged |= WRITE_BIT(write);
    wake_receivers();
    return WRITE_BIT(write);
}

void upstream_set_writable(bool writable) {
    if (world.upstream.writable != writable)
        trace("upstream: is made %s", writable ? "writable" : "read-only");
    world.upstream.writable = writable;
}

void upstream_go_down(usec_t span) {
    world.upstream.down_until = now + span;
    end_connections();
}

/* A site that elects a primary is read-only for a moment, and then closes every connection. */
static void on_elected(int unused, unsigned unused_too) {
    end_connections();
}

void upstream_hold_election(void) {
    if (now < world.upstream.electing_until)
        return;

    usec_t span = between(MS(50), UPSTREAM_STEADY_USEC - MS(50));
    world.upstream.electing_until = now + span;
    after(span, NULL, on_elected, 0, 0);
}

static Writes without_last(Writes set, unsigned count) {
    return writes_prefix(set, writes_count(set) - MIN(count, writes_count(set)));
}

void upstream_fail_over(unsigned lost, unsigned unapplied, usec_t span) {
    Upstream *upstream = &world.upstream;
    UpstreamServer *primary = &upstream->primary;
    Writes kept = primary->purged | (primary->executed & world.unlogged);
    Writes held = kept | without_last(primary->executed | primary->relay, lost);

    uuid_invent(primary->uuid);
    primary->executed = kept | without_last(held, unapplied);
    primary->relay = held & ~primary->executed;
    upstream->acknowledged &= held;
    upstream->lags_until = now + span;
    upstream->names_replica = false;
    trace("upstream: fails over, losing up to %u writes and with up to %u to apply", lost, unapplied);
    end_connections();
}

void upstream_name_replica(usec_t span) {
    Upstream *upstream = &world.upstream;

    upstream->replica = upstream->primary;
    upstream->replica.relay = 0;
    uuid_invent(upstream->replica.uuid);
    upstream->names_replica = true;
    upstream->misnamed_until = now + span;
    end_connections();
}

/* As the other site's standby, or as an old server on the way back. It is not semi-synchronous, and so also
 * gets commits that still wait for the voters. */
static void replicate_from_cluster(void) {
    const Record *record = &resource()->record;
    UpstreamServer *server = &world.upstream.primary;
    int m = record->primary.member;

    if (record->epoch == 0 || !mysqld_answers(m) || !upstream_answers(m) || server->relay)
        return;

    Node *node = &world.nodes[m];
    Writes logged = node->volume.executed | node->volume.tail;
    bool serves = node->mysqld.open || node->agent.member.server.access == ACCESS_READS;
    if (!serves || (server->executed & ~logged & ~world.harmless))
        return;

    Writes batch = writes_prefix(logged & ~server->executed, chance(70) ? WRITES_MAX : 1);
    if (batch)
        trace("upstream: receives %u writes from db-%d", writes_count(batch), m);
    node->volume.synced |= batch & node->volume.tail;
    server->executed |= batch;
}

static void on_tick(int unused, unsigned unused_too) {
    Upstream *upstream = &world.upstream;

    after(between(MS(100), MS(900)), NULL, on_tick, 0, 0);
    if (now >= upstream->lags_until) {
        upstream->primary.executed |= upstream->primary.relay;
        upstream->primary.relay = 0;
    }
    if (upstream->names_replica && now >= upstream->misnamed_until) {
        trace("upstream: the name leads to the primary again");
        upstream->names_replica = false;
        end_connections();
    }
    if (upstream->names_replica && chance(20))
        upstream->replica.executed = upstream->primary.executed;
    if (upstream->follows_cluster && !upstream->writable)
        replicate_from_cluster();
}

void upstream_create(bool has_data) {
    Upstream *upstream = &world.upstream;

    *upstream = (Upstream){.exists = true, .writable = has_data, .follows_cluster = chance(75)};
    upstream->begins_idle = chance(20);
    upstream->write_size = chance(25) ? UINT64_C(200) * 1024 * 1024 : 1;
    uuid_invent(upstream->primary.uuid);
    if (has_data) {
        world.unlogged = WRITE_BIT(ledger_issue(NULL, 0));
        upstream->primary.executed = world.unlogged;
        for (unsigned count = roll(3); count > 0; count--)
            upstream_commit();
    }
    on_tick(0, 0);
}

/* ---- A member's receiver */

void upstream_receiver_connect(int m) {
    Mysqld *mysqld = &world.nodes[m].mysqld;

    mysqld->receiving = mysqld->connected = upstream_answers(m);
    mysqld->receiver_failed = !mysqld->connected;
    mysqld->source = MEMBER_NONE;
    mysqld->source_life = world.upstream.life;
    mysqld->heard = now;
    memcpy(mysqld->upstream_uuid, upstream_named()->uuid, UUID_SIZE);
    if (mysqld->connected)
        check_following(m);
}

static void receiver_fail(int m, const char *why) {
    Mysqld *mysqld = &world.nodes[m].mysqld;

    trace("db-%d: the receiver stops, since the upstream %s", m, why);
    mysqld->receiving = mysqld->connected = false;
    mysqld->receiver_failed = true;
}

/* What the upstream would send just now. The receiver never reconnects, and does not always get a reset. */
static Writes receiver_listen(int m) {
    Node *node = &world.nodes[m];
    Mysqld *mysqld = &node->mysqld;
    bool ended = mysqld->source_life != world.upstream.life;

    if (!ended && upstream_answers(m)) {
        mysqld->heard = now;
        return upstream_named()->executed & ~node->volume.executed & ~node->volume.relay & ~world.unlogged;
    }
    if ((ended && upstream_answers(m) && chance(40)) || now - mysqld->heard > NET_TIMEOUT_USEC)
        receiver_fail(m, "has gone");
    return 0;
}

static void on_receive(int m, unsigned unused) {
    Node *node = &world.nodes[m];

    node->mysqld.receive_due = false;
    if (!node->volume.from_upstream || !node->mysqld.receiving || !mysqld_answers(m))
        return;

    Writes lacking = receiver_listen(m);
    if (lacking & upstream_named()->purged)
        return receiver_fail(m, "has purged what it needs");

    Writes batch = chance(70) ? lacking : writes_prefix(lacking, 1 + roll(3));
    if (!batch)
        return;

    trace("db-%d: receives %u writes from the upstream, from write %u on", m, writes_count(batch),
          writes_first(batch));
    check_upstream_stream(m, batch);
    seen[SEEN_UPSTREAM_RECEIVED] += writes_count(batch);
    node->volume.relay |= batch;
    mysqld_work(m);
}

void upstream_receiver_work(int m) {
    Node *node = &world.nodes[m];

    if (node->mysqld.receiving && !node->mysqld.receive_due && receiver_listen(m)) {
        node->mysqld.receive_due = true;
        after(mysqld_batch_delay(), &node->mysqld_life, on_receive, m, 0);
    }
}
