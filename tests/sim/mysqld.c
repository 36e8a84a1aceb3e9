/* SPDX-License-Identifier: Apache-2.0 */
/* The model of mysqld: GTIDs, semi-synchronous replication and cloning, as real servers were seen to behave.
 * It knows nothing of topology records. */

#include "coverage.h"
#include "world.h"

/* The rest of the ledger is for the agents' empty commits, and for the write that ends a schedule. */
#define CLIENT_WRITES_MAX 80

bool mysqld_answers(int m) {
    const Mysqld *mysqld = &world.nodes[m].mysqld;

    return mysqld->state == MYSQLD_RUNNING && now >= mysqld->frozen_until;
}

/* Whether member `from` can log in to `m`. Its password is derived from the UUID of the server that it
 * expects. */
bool mysqld_accepts(int m, int from, const char *uuid) {
    return m != MEMBER_NONE && mysqld_answers(m) && reaches(from, m) &&
           streq(world.nodes[m].mysqld.uuid, uuid);
}

int mysqld_at(const char *address) {
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (world.nodes[m].has_pod && streq(world.nodes[m].address, address))
            return m;
    return MEMBER_NONE;
}

static bool is_connected_to(int m, int source) {
    const Mysqld *mysqld = &world.nodes[m].mysqld;

    return mysqld->connected && mysqld->source == source &&
           mysqld->source_life == world.nodes[source].mysqld_life;
}

unsigned mysqld_followers(int m) {
    unsigned followers = 0;

    MEMBER_FOREACH (other, MEMBERS_ALL)
        followers += is_connected_to(other, m) && world.nodes[other].mysqld.replication_source.acknowledges;
    return followers;
}

static void wake_replicas(int m) {
    MEMBER_FOREACH (other, MEMBERS_ALL)
        if (is_connected_to(other, m))
            mysqld_work(other);
}

static void finish_commits(int m, Writes writes) {
    Node *node = &world.nodes[m];

    node->volume.tail &= ~writes;
    node->volume.executed |= writes;
    node->mysqld.waiting_since = now;
    if (writes & node->mysqld.clients)
        check_acknowledgement(m, writes & node->mysqld.clients);
    node->mysqld.clients &= ~writes;
}

static void release_commits(int m) {
    const Node *node = &world.nodes[m];

    WRITES_FOREACH (write, node->volume.tail) {
        unsigned acks = 0;

        MEMBER_FOREACH (other, MEMBERS_ALL)
            acks += (node->mysqld.acked[other] & WRITE_BIT(write)) != 0;
        if (acks < node->mysqld.acks)
            return;
        finish_commits(m, WRITE_BIT(write));
    }
}

Writes mysqld_commit(int m, bool for_client) {
    Node *node = &world.nodes[m];

    if (ledger_size() == WRITES_MAX) {
        promise_broken(3, "the agents do not stop committing");
        return 0;
    }

    if (record_is_standby(&node->volume.stored.record) &&
        node->mysqld.epoch == node->volume.stored.record.epoch)
        promise_broken(2, "db-%d commits a write on a standby", m);

    unsigned write = ledger_issue(node->mysqld.uuid, node->volume.executed | node->volume.tail);
    trace("db-%d: %s commits write %u", m, for_client ? "a client" : "the agent", write);
    if (!node->volume.tail)
        node->mysqld.waiting_since = now;
    node->volume.tail |= WRITE_BIT(write);
    node->mysqld.clients |= for_client ? WRITE_BIT(write) : 0;
    release_commits(m);
    wake_replicas(m);
    return WRITE_BIT(write);
}

/* A statement such as FLUSH, which a read-only server logs. */
void mysqld_log_harmless(int m) {
    Node *node = &world.nodes[m];

    if (!mysqld_answers(m) || node->agent.member.server.access != ACCESS_READS ||
        ledger_size() >= CLIENT_WRITES_MAX)
        return;

    unsigned write = ledger_issue(node->mysqld.uuid, node->volume.executed);
    trace("db-%d: a reader logs write %u, which is harmless", m, write);
    seen[SEEN_HARMLESS]++;
    node->volume.executed |= WRITE_BIT(write);
    world.harmless |= WRITE_BIT(write);
    wake_replicas(m);
}

/* Clients ignore the Service, and write to every mysqld that lets them. */
void clients_write(void) {
    if (!world.faults_over && ledger_size() < CLIENT_WRITES_MAX)
        upstream_commit();
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        const Mysqld *mysqld = &world.nodes[m].mysqld;

        if (mysqld->open && mysqld_answers(m) && writes_count(mysqld->clients) < 3 && !world.faults_over &&
            ledger_size() < CLIENT_WRITES_MAX)
            mysqld_commit(m, true);
    }
}

void mysqld_set_acks(int m, unsigned acks) {
    world.nodes[m].mysqld.acks = acks;
    release_commits(m);
}

/* An acknowledgement names a position, and so covers all that comes before it. */
static void on_acknowledgement(int m, unsigned what) {
    int replica = (int) (what / WRITES_MAX);
    Mysqld *mysqld = &world.nodes[m].mysqld;
    Writes write = WRITE_BIT(what % WRITES_MAX);

    if (!mysqld_answers(m) || !reaches(replica, m)) {
        if (is_connected_to(replica, m))
            after(MS(500), &world.nodes[m].mysqld_life, on_acknowledgement, m, what);
        return;
    }
    mysqld->acked[replica] |= write | (write - 1);
    release_commits(m);
}

static void receiver_connect(int m) {
    Node *node = &world.nodes[m];
    int source = mysqld_at(node->mysqld.replication_source.address);

    if (!mysqld_accepts(source, m, node->mysqld.replication_source.uuid))
        return;
    node->mysqld.connected = true;
    node->mysqld.source = source;
    node->mysqld.source_life = world.nodes[source].mysqld_life;
    world.nodes[source].mysqld.new_replica = true;
}

/* What the source would send. It compares GTIDs only, so it skips a write whose GTID the replica
 * already has. */
static Writes receiver_lacks(const Node *node) {
    const Volume *from = &world.nodes[node->mysqld.source].volume;
    Writes held = volume_writes(&node->volume);

    return (from->executed | from->tail) & ~held & ~ledger_duplicates(held) & ~world.unlogged;
}

/* Whether the source can be heard just now. A connection outlives a short silence. */
static bool receiver_listen(int m) {
    Mysqld *mysqld = &world.nodes[m].mysqld;

    if (!mysqld->connected)
        receiver_connect(m);
    if (!mysqld->connected)
        return false;

    bool alive = is_connected_to(m, mysqld->source), in_reach = reaches(m, mysqld->source);
    if (alive && in_reach && mysqld_answers(mysqld->source)) {
        check_stream(m, mysqld->source);
        mysqld->heard = now;
        return true;
    }

    bool refused = !alive && in_reach && now >= world.nodes[mysqld->source].powered_off_until;
    if (refused || now - mysqld->heard > 2 * world.timeout)
        mysqld->connected = false;
    return false;
}

static void on_receive(int m, unsigned unused) {
    Node *node = &world.nodes[m];
    Mysqld *mysqld = &node->mysqld;

    mysqld->receive_due = false;
    if (!mysqld->receiving || node->volume.from_upstream || !mysqld_answers(m) || !receiver_listen(m))
        return;

    Node *source = &world.nodes[mysqld->source];
    Writes lacking = receiver_lacks(node);
    if (lacking & source->volume.purged) {
        trace("db-%d: the source has purged what it needs", m);
        mysqld->receiving = mysqld->connected = false;
        return;
    }

    Writes batch = chance(70) ? lacking : writes_prefix(lacking, 1 + roll(3));
    if (!batch)
        return;

    unsigned last = writes_first(batch & ~writes_prefix(batch, writes_count(batch) - 1));
    trace("db-%d: receives up to write %u from db-%d", m, last, mysqld->source);
    if (!node->volume.relay)
        mysqld->behind_since = now;
    source->volume.synced |= batch & source->volume.tail;
    node->volume.relay |= batch;
    node->volume.synced =
        mysqld->replication_source.syncs ? node->volume.relay : node->volume.synced & ~batch;
    if (mysqld->replication_source.acknowledges)
        after(latency(), &source->mysqld_life, on_acknowledgement, mysqld->source,
              (unsigned) m * WRITES_MAX + last);
    mysqld_work(m);
}

static void on_apply(int m, unsigned unused) {
    Node *node = &world.nodes[m];

    node->mysqld.apply_due = false;
    if (!node->mysqld.applying || !mysqld_answers(m) || !node->volume.relay || now < node->slow_until)
        return;

    if (node->volume.damage != DAMAGE_NONE || (!world.faults_over && chance(world.slow_percent / 8))) {
        trace("db-%d: the applier fails", m);
        node->mysqld.applying = false;
        node->mysqld.applier_failures++;
        return;
    }

    Writes batch = chance(70) ? node->volume.relay : writes_prefix(node->volume.relay, 1 + roll(3));
    node->volume.relay &= ~batch;
    node->volume.executed |= batch;
    world.applied |= batch;
    node->mysqld.applier_failures = 0;
    node->mysqld.behind_since = now;
    mysqld_work(m);
    wake_replicas(m);
}

usec_t mysqld_batch_delay(void) {
    return !world.faults_over && chance(world.slow_percent) ? between(MS(100), MS(4000)) : latency();
}

/* Sets the receiver and the applier going, where they have something to do. */
void mysqld_work(int m) {
    Node *node = &world.nodes[m];
    Mysqld *mysqld = &node->mysqld;

    if (!mysqld_answers(m))
        return;
    if (node->volume.from_upstream) {
        upstream_receiver_work(m);
    } else if (mysqld->receiving && !mysqld->receive_due && receiver_listen(m) && receiver_lacks(node)) {
        mysqld->receive_due = true;
        after(mysqld_batch_delay(), &node->mysqld_life, on_receive, m, 0);
    }
    if (mysqld->applying && !mysqld->apply_due && node->volume.relay && now >= node->slow_until) {
        mysqld->apply_due = true;
        after(mysqld_batch_delay(), &node->mysqld_life, on_apply, m, 0);
    }
}

void mysqld_discard_relay(int m) {
    Volume *volume = &world.nodes[m].volume;

    volume->relay = 0;
    if (volume->damage == DAMAGE_RELAY)
        volume->damage = DAMAGE_NONE;
}

static void on_cloned(int m, unsigned donor_life) {
    Node *node = &world.nodes[m];
    Mysqld *mysqld = &node->mysqld;
    const Node *donor = &world.nodes[mysqld->donor];

    if (mysqld->clone != CLONE_RUNNING || mysqld->donor_life != donor_life)
        return;
    if (donor->mysqld_life != donor_life || !mysqld_accepts(mysqld->donor, m, donor->mysqld.uuid)) {
        mysqld->clone = CLONE_NONE;
        return;
    }

    /* A donor waits for the commits in its binlog, so that the copy matches its GTIDs. */
    if (donor->volume.tail) {
        after(MS(500), &node->mysqld_life, on_cloned, m, donor_life);
        return;
    }

    mysqld->donor_writes = volume_writes(&donor->volume);
    bool has_data = node->volume.executed && node->volume.stored.data == DATA_JOINED;
    mysqld->clone = now < node->full_until && has_data ? CLONE_NO_ROOM : CLONE_DONE;
    node->volume.has_clone = mysqld->clone == CLONE_DONE;
    node->volume.clone = donor->volume.executed;
    node->volume.clone_from_upstream = donor->volume.from_upstream;
}

bool mysqld_is_donating(int m) {
    MEMBER_FOREACH (other, MEMBERS_ALL) {
        const Mysqld *recipient = &world.nodes[other].mysqld;

        if (recipient->clone == CLONE_RUNNING && recipient->donor == m &&
            recipient->donor_life == world.nodes[m].mysqld_life)
            return true;
    }
    return false;
}

/* The daemon's list of donors can be out of date, so the model ignores it and considers every server. */
static int choose_donor(int m, int source) {
    const Volume *from = &world.nodes[source].volume;
    _cleanup_gtid_set_ GtidSet goal = {};

    gtid_set_assign(&goal, ledger_gtids(from->executed | from->tail));
    MEMBER_FOREACH (other, chance(70) ? MEMBERS_ALL & ~MEMBER_BIT(m) & ~MEMBER_BIT(source) : 0) {
        const Node *node = &world.nodes[other];

        if (node->volume.stored.data == DATA_JOINED && mysqld_accepts(other, m, node->mysqld.uuid) &&
            record_allows_donor(&world.nodes[m].volume.stored.record, &goal,
                                ledger_gtids(node->volume.executed))) {
            seen[SEEN_REPLICA_DONOR]++;
            return other;
        }
    }
    return source;
}

bool mysqld_clone(int m, int source) {
    Node *node = &world.nodes[m];

    if (!mysqld_accepts(source, m, node->agent.source.uuid))
        return false;

    int donor = choose_donor(m, source);
    node->mysqld.clone = CLONE_RUNNING;
    node->mysqld.donor = donor;
    node->mysqld.donor_life = world.nodes[donor].mysqld_life;
    after(between(MS(50), chance(90) ? MS(1500) : MS(15000)), &node->mysqld_life, on_cloned, m,
          node->mysqld.donor_life);
    return true;
}

static void on_started(int m, unsigned unused) {
    world.nodes[m].mysqld.state = MYSQLD_RUNNING;
    after(latency(), &world.nodes[m].agent_life, agent_poll, m, 0);
}

void mysqld_start(int m) {
    Node *node = &world.nodes[m];

    node->mysqld = (Mysqld){.state = MYSQLD_STARTING, .behind_since = now};
    memcpy(node->mysqld.uuid, node->volume.stored.uuid, UUID_SIZE);
    seen[SEEN_TAIL_COMMITTED] += node->volume.tail != 0;
    node->volume.executed |= node->volume.tail;
    node->volume.tail = 0;
    after(between(MS(50), chance(95) ? MS(1000) : MS(8000)), &node->mysqld_life, on_started, m, 0);
}

void mysqld_kill(int m) {
    Node *node = &world.nodes[m];

    node->mysqld = (Mysqld){.donor_writes = node->mysqld.donor_writes};
    node->mysqld_life++;
    if (node->agent.alive)
        after(latency(), &node->agent_life, agent_poll, m, 0);
}

/* A clean shutdown answers OK to every commit that waits. */
void mysqld_shut_down(int m) {
    finish_commits(m, world.nodes[m].volume.tail);
    mysqld_kill(m);
}
