/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/membership.h"

#include "lib/base/text.h"
#include "protocol/redis.h"

/* How long a replica must have been without a master that Redis no longer pings, before we promote it. */
#define UNMONITORED_MASTER_SECONDS 10

static bool account_has_password(const RedisReport *report, const char *name, const char *hash) {
    return strstr(strempty(redis_report_account(report, name)), hash);
}

static void set_passwords(const RedisLayout *l, RedisDecision *d, int m) {
    const RedisDecisionInput *input = l->input;
    const RedisReport *report = l->members[m].report;

    /* No resetpass here: the pod's readiness probe logs in with the token that the container started with. */
    if (!account_has_password(report, REDIS_ADMIN, input->token_hash))
        redis_decision_add_command(d, m, STRV("ACL", "SETUSER", REDIS_ADMIN, input->token_hash));

    if (!account_has_password(report, "default", input->password_hash) ||
        !account_has_password(report, "default", input->token_hash))
        redis_decision_add_command(
            d, m, STRV("ACL", "SETUSER", "default", "resetpass", input->password_hash, input->token_hash));

    if (!streq(report->token, input->token))
        redis_decision_add_command(d, m, STRV("CONFIG", "SET", "masterauth", input->token));
}

/* A replica copies whichever server answers at its master's address, and Kubernetes reuses pod addresses. If
 * another shard's master or an empty member let the replica in, the replica would drop its keys. So each
 * member's replication account exists only on the other members of its own shard. */
static void set_replication_accounts(const RedisLayout *l, RedisDecision *d, int m) {
    const RedisReport *report = l->members[m].report;
    const char *hash = l->input->token_hash;

    for (int other = 0; other < l->n_members; other++) {
        const char *account = l->members[other].replication_account;

        if (other == m || l->shard_of[other] == NO_MEMBER || l->shard_of[m] == NO_MEMBER)
            continue;

        bool same_shard = l->shard_of[other] == l->shard_of[m];
        if (same_shard && !account_has_password(report, account, hash))
            redis_decision_add_command(d, m,
                                       STRV("ACL", "SETUSER", account, "reset", "on", hash, "+ping",
                                            "+replconf", "+psync", "+sync"));
        if (!same_shard && redis_report_account(report, account))
            redis_decision_add_command(d, m, STRV("ACL", "DELUSER", account));
    }
}

bool redis_step_set_accounts(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l) {
        set_passwords(l, d, m);
        set_replication_accounts(l, d, m);
    }
    if (d->n_commands == 0)
        return false;
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Securing", "Setting the members' accounts.");
}

static bool are_from_different_clusters(const RedisLayout *l, int a, int b) {
    return !redis_layout_view(l, a, b) && !redis_layout_view(l, b, a) &&
           slots_overlap(&l->members[a].report->owned, &l->members[b].report->owned);
}

/* Whether a has to be sent CLUSTER MEET with the address of b. */
static bool needs_meet(const RedisLayout *l, int a, int b) {
    const RedisNode *view = redis_layout_view(l, a, b);

    /* MEET also corrects the address of a node that is known by its ID. */
    if (view)
        return !streq(view->address, l->members[b].address);

    /* If neither knows the other, one MEET introduces both. */
    return a < b || redis_layout_view(l, b, a);
}

bool redis_step_meet(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (a, l)
        MASTER_FOREACH (b, l)
            if (a != b && are_from_different_clusters(l, a, b))
                return redis_decision_set(
                    d, REDIS_ACTION_BLOCKED, "ForeignData",
                    "%s and %s serve the same slots in different clusters, and one would lose its keys if "
                    "they were joined. Delete the volume claim and the pod of the one that does not belong.",
                    l->members[a].name, l->members[b].name);

    REACHABLE_FOREACH (a, l)
        REACHABLE_FOREACH (b, l)
            if (a != b && needs_meet(l, a, b))
                redis_decision_add_command(d, a,
                                           STRV("CLUSTER", "MEET", l->members[b].address,
                                                redis_report_peer_port(l->members[a].report),
                                                REDIS_BUS_PORT_TEXT));
    if (d->n_commands == 0)
        return false;
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Meeting",
                              "Telling the members each other's addresses.");
}

static bool is_replica_without_master(const RedisLayout *l, int m) {
    return l->members[m].report->self.replica && l->master_of[m] == NO_MEMBER;
}

static bool is_ahead(const RedisReport *a, const RedisReport *b) {
    if (a->offset != b->offset)
        return a->offset > b->offset;
    return a->keys > b->keys;
}

/* Whether no other replica of the same master has more of that master's writes. */
static bool is_most_current_replica(const RedisLayout *l, int replica) {
    const RedisReport *report = l->members[replica].report;

    REACHABLE_FOREACH (m, l) {
        const RedisReport *other = l->members[m].report;

        if (other->self.replica && streq(other->self.master, report->self.master) && is_ahead(other, report))
            return false;
    }
    return true;
}

/* Redis stops pinging a node once another node has answered at its address, and so never marks the first as
 * failed. Some member is unreachable and may be that master, so this uses FORCE, which still needs the votes
 * of most masters. */
static bool replace_unmonitored_master(const RedisLayout *l, RedisDecision *d, int replica) {
    const RedisReport *report = l->members[replica].report;
    const RedisNode *master = redis_report_peer(report, report->self.master);

    if (!master || master->n_slots == 0 || !isempty(master->address) || master->failed)
        return false;
    if (report->master_idle_seconds < UNMONITORED_MASTER_SECONDS)
        return false;
    return redis_decision_force_failover(l, d, replica, "FORCE", "whose address has gone to another pod");
}

/* Whether the replica of a master without slots has keys that a slot migration had brought to that master.
 *
 * A new shard receives keys before it owns their slots, and Redis does not fail over a master without slots.
 * Normally the source still marks those slots as migrating. If the source has been failed over too, its
 * successor knows nothing of the migration. Migrated keys then differ from a stale copy of a whole shard only
 * in that they lie in few slots. */
static bool has_migrated_keys(const RedisLayout *l, int replica) {
    const Slots *with_keys = &l->members[replica].report->with_keys;
    Slots only_here = *with_keys;
    bool migrating = false;

    MASTER_FOREACH (m, l) {
        /* Another replica of the same lost master may have been promoted already. */
        if (redis_layout_slots(l, m) == 0)
            only_here = slots_without(&only_here, &l->members[m].report->with_keys);
        migrating = migrating || slots_any(&l->members[m].report->migrating);
    }
    return slots_any(&only_here) && (migrating || slots_count(with_keys) <= MIGRATION_SLOTS_MAX);
}

/* Every member has answered, and none has the master's node ID. That master cannot come back, so TAKEOVER,
 * which asks for no votes, is safe. */
static bool replace_vanished_master(const RedisLayout *l, RedisDecision *d, int replica) {
    const RedisReport *report = l->members[replica].report;
    bool had_slots = slots_any(&report->master_slots);

    if (!had_slots && report->keys > 0 && !l->input->keys_counted)
        return redis_decision_count_keys(d);
    if (had_slots || has_migrated_keys(l, replica))
        return redis_decision_force_failover(l, d, replica, "TAKEOVER", "whose volume is gone");

    /* The replica has nothing worth keeping, so it joins any shard. It becomes a master if there is none. */
    MASTER_FOREACH (m, l)
        if (redis_layout_slots(l, m) > 0)
            return redis_decision_replicate(l, d, replica, m);
    return redis_decision_force_failover(l, d, replica, "TAKEOVER", "whose volume is gone");
}

bool redis_step_replace_lost_master(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l) {
        if (!is_replica_without_master(l, m) || !is_most_current_replica(l, m))
            continue;

        /* If another member serves the lost master's slots already, this replica will learn that by gossip.
         */
        Slots taken_over = slots_without(&l->members[m].report->master_slots, &l->unowned);
        if (slots_any(&taken_over))
            return redis_decision_wait_for_gossip(l, d, m);

        if (l->first_unreachable == NO_MEMBER)
            return replace_vanished_master(l, d, m);
        if (replace_unmonitored_master(l, d, m))
            return true;
    }
    return false;
}

bool redis_step_flatten_replica_chains(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l) {
        int master = l->shard_of[m];

        if (master != NO_MEMBER && master != m && master != l->master_of[m])
            return redis_decision_replicate(l, d, m, master);
    }
    return false;
}

bool redis_step_forget_nodes(const RedisLayout *l, RedisDecision *d) {
    bool had_slots = false;

    REACHABLE_FOREACH (m, l)
        ARRAY_FOREACH (peer, l->members[m].report->peers, l->members[m].report->n_peers)
            if (redis_layout_find(l, peer->id) == NO_MEMBER) {
                redis_decision_add_command(d, m, STRV("CLUSTER", "FORGET", peer->id));
                had_slots = had_slots || peer->n_slots > 0;
            }
    if (d->n_commands == 0)
        return false;

    if (!had_slots || !slots_any(&l->unowned))
        return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Forgetting",
                                  "Removing the node IDs of former members from the cluster.");

    d->emits_event = d->event_is_warning = true;
    return redis_decision_set(
        d, REDIS_ACTION_COMMANDS, "SlotsLost",
        "Every volume that held the keys of %u slots is gone. Those slots will be served empty.",
        slots_count(&l->unowned));
}

/* When pods swap addresses, a server can credit a master with the epoch of whichever node answers at that
 * master's old address, and never lowers the epoch again. The server then refuses to vote for that master's
 * replica, which asks for votes with the true epoch. */
bool redis_step_bump_epoch(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (m, l)
        REACHABLE_FOREACH (viewer, l) {
            const RedisNode *view = redis_layout_view(l, viewer, m);

            if (!view || redis_layout_slots(l, m) == 0 || view->epoch <= l->members[m].report->self.epoch)
                continue;

            redis_decision_add_command(d, m, STRV("CLUSTER", "BUMPEPOCH"));
            return redis_decision_set(
                d, REDIS_ACTION_COMMANDS, "Converging",
                "Raising the config epoch of %s, since %s has recorded too high a one for it.",
                l->members[m].name, l->members[viewer].name);
        }
    return false;
}
