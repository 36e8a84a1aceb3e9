/* SPDX-License-Identifier: Apache-2.0 */

/* Keeps the members one cluster, through restarts, new addresses and lost volumes. */

#include "controllers/redis/decide/steps.h"
#include "lib/base/text.h"

/* How long a replica waits for a master that Redis has stopped watching. */
#define UNWATCHED_SECONDS 10

static bool account_has(const RedisReport *report, const char *name, const char *hash) {
    return strstr(strempty(redis_report_account(report, name)), hash);
}

/* The daemon's account keeps an earlier token, with which the pod's probe may have been started. */
static void secure_passwords(const RedisLayout *l, RedisDecision *d, int m) {
    const RedisDecisionInput *s = l->input;
    const RedisReport *report = l->members[m].report;

    if (!account_has(report, REDIS_ADMIN, s->token_hash))
        redis_decision_add_command(d, m, STRV("ACL", "SETUSER", REDIS_ADMIN, s->token_hash));
    if (!account_has(report, "default", s->password_hash) || !account_has(report, "default", s->token_hash))
        redis_decision_add_command(
            d, m, STRV("ACL", "SETUSER", "default", "resetpass", s->password_hash, s->token_hash));
    if (!streq(report->token, s->token))
        redis_decision_add_command(d, m, STRV("CONFIG", "SET", "masterauth", s->token));
}

/* A replica copies whatever answers at its master's address, and pods inherit addresses. If another shard's
 * master or an empty member let it in, it would drop its keys. So only its own shard knows its account. */
static void secure_replication(const RedisLayout *l, RedisDecision *d, int m) {
    const RedisReport *report = l->members[m].report;
    const char *hash = l->input->token_hash;

    for (int other = 0; other < l->n_members; other++) {
        const char *account = l->members[other].replication_account;

        if (other == m || l->shard_of[other] == NO_MEMBER || l->shard_of[m] == NO_MEMBER)
            continue;
        if (l->shard_of[other] == l->shard_of[m] && !account_has(report, account, hash))
            redis_decision_add_command(d, m,
                                       STRV("ACL", "SETUSER", account, "reset", "on", hash, "+ping",
                                            "+replconf", "+psync", "+sync"));
        if (l->shard_of[other] != l->shard_of[m] && redis_report_account(report, account))
            redis_decision_add_command(d, m, STRV("ACL", "DELUSER", account));
    }
}

bool redis_step_set_accounts(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l) {
        secure_passwords(l, d, m);
        secure_replication(l, d, m);
    }
    return d->n_commands > 0 &&
           redis_decision_set(d, REDIS_ACTION_COMMANDS, "Securing", "Setting the members' accounts.");
}

/* MEET also corrects the address of a node that is known by its ID. */
bool redis_step_meet(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (a, l)
        MASTER_FOREACH (b, l)
            if (a != b && !redis_layout_view(l, a, b) && !redis_layout_view(l, b, a) &&
                slots_overlap(&l->members[a].report->owned, &l->members[b].report->owned))
                return redis_decision_set(
                    d, REDIS_ACTION_BLOCKED, "ForeignData",
                    "%s and %s serve the same slots in different clusters, and one would lose its keys if "
                    "they met. Delete the volume claim and the pod of the one that does not belong.",
                    l->members[a].name, l->members[b].name);

    REACHABLE_FOREACH (a, l)
        REACHABLE_FOREACH (b, l) {
            const RedisNode *view = redis_layout_view(l, a, b);

            if (a != b &&
                (view ? !streq(view->address, l->members[b].address) : a < b || redis_layout_view(l, b, a)))
                redis_decision_add_command(d, a,
                                           STRV("CLUSTER", "MEET", l->members[b].address,
                                                redis_report_peer_port(l->members[a].report),
                                                REDIS_BUS_PORT_TEXT));
        }
    return d->n_commands > 0 && redis_decision_set(d, REDIS_ACTION_COMMANDS, "Meeting",
                                                   "Telling the members each other's addresses.");
}

static bool is_orphan(const RedisLayout *l, int m) {
    return l->members[m].report->self.replica && l->master_of[m] == NO_MEMBER;
}

static bool is_best_heir(const RedisLayout *l, int successor) {
    const RedisReport *ours = l->members[successor].report;

    REACHABLE_FOREACH (m, l) {
        const RedisReport *theirs = l->members[m].report;

        if (theirs->self.replica && streq(theirs->self.master, ours->self.master) &&
            (theirs->offset != ours->offset ? theirs->offset > ours->offset : theirs->keys > ours->keys))
            return false;
    }
    return true;
}

bool redis_decision_force_failover(const RedisLayout *l, RedisDecision *d, int successor, const char *how,
                                   const char *why) {
    if (l->input->failover_replica == successor)
        return redis_decision_set(d, REDIS_ACTION_WAIT, "Converging", "A shard is changing its master.");

    redis_decision_add_command(d, successor, STRV("CLUSTER", "FAILOVER", how));
    d->member = successor;
    d->emits_event = d->event_is_warning = true;
    return redis_decision_set(d, REDIS_ACTION_FAILOVER, "Promoting", "%s takes over from a master %s.",
                              l->members[successor].name, why);
}

/* Redis stops pinging a node once another has answered at its address, and so never finds it failed. FORCE
 * still needs the votes of most masters. */
static bool succeed_unwatched(const RedisLayout *l, RedisDecision *d, int successor) {
    const RedisReport *report = l->members[successor].report;
    const RedisNode *master = redis_report_peer(report, report->self.master);

    return master && master->n_slots > 0 && !*master->address && !master->failed &&
           report->master_idle_seconds >= UNWATCHED_SECONDS &&
           redis_decision_force_failover(l, d, successor, "FORCE", "whose address has gone to another pod");
}

/* A new shard has keys before it has slots, and Redis fails over no master without slots. A source that has
 * been failed over too has forgotten the move, and then arrivals differ from a stale copy by their few slots.
 */
static bool holds_arrivals(const RedisLayout *l, int successor) {
    Slots alone = l->members[successor].report->with_keys;
    bool moving = false;

    MASTER_FOREACH (m, l) {
        if (redis_layout_slots(l, m) ==
            0) /* such as another replica of the same master, which has taken over */
            alone = slots_without(&alone, &l->members[m].report->with_keys);
        moving = moving || slots_any(&l->members[m].report->migrating);
    }
    return slots_any(&alone) &&
           (moving || slots_count(&l->members[successor].report->with_keys) <= MIGRATION_SLOTS_MAX);
}

/* Every member has answered, and none with the master's ID. It cannot come back, so no vote is needed. */
static bool succeed_departed(const RedisLayout *l, RedisDecision *d, int successor) {
    const RedisReport *report = l->members[successor].report;

    if (!slots_any(&report->master_slots) && report->keys > 0 && !l->input->keys_counted)
        return redis_decision_count_keys(d);
    if (slots_any(&report->master_slots) || holds_arrivals(l, successor))
        return redis_decision_force_failover(l, d, successor, "TAKEOVER", "whose volume is gone");

    MASTER_FOREACH (m, l)
        if (redis_layout_slots(l, m) > 0) {
            redis_decision_add_command(d, successor,
                                       STRV("CLUSTER", "REPLICATE", l->members[m].report->self.id));
            return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Attaching", "%s follows %s.",
                                      l->members[successor].name, l->members[m].name);
        }
    return redis_decision_force_failover(l, d, successor, "TAKEOVER", "whose volume is gone");
}

bool redis_step_replace_lost_master(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l) {
        if (!is_orphan(l, m) || !is_best_heir(l, m))
            continue;

        Slots taken = slots_without(&l->members[m].report->master_slots, &l->unowned);
        if (slots_any(&taken)) /* it has a successor, and will hear of it */
            return redis_decision_wait_for_gossip(l, d, m);
        if (l->first_unreachable == NO_MEMBER ? succeed_departed(l, d, m) : succeed_unwatched(l, d, m))
            return true;
    }
    return false;
}

/* When pods swap addresses, Redis can credit a master with the epoch of whoever answers at its old address,
 * and never lowers it again. It then refuses to vote for that master's replica, which asks with the true
 * epoch. */
bool redis_step_bump_epoch(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (m, l)
        REACHABLE_FOREACH (viewer, l) {
            const RedisNode *view = redis_layout_view(l, viewer, m);

            if (!view || redis_layout_slots(l, m) == 0 || view->epoch <= l->members[m].report->self.epoch)
                continue;

            redis_decision_add_command(d, m, STRV("CLUSTER", "BUMPEPOCH"));
            return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Converging",
                                      "%s takes a new epoch, since %s has a wrong one for it.",
                                      l->members[m].name, l->members[viewer].name);
        }
    return false;
}

bool redis_step_flatten_replica_chains(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l) {
        int master = l->shard_of[m];

        if (master == NO_MEMBER || master == m || master == l->master_of[m])
            continue;

        redis_decision_add_command(d, m, STRV("CLUSTER", "REPLICATE", l->members[master].report->self.id));
        return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Attaching", "%s follows %s.", l->members[m].name,
                                  l->members[master].name);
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
        return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Forgetting", "Forgetting nodes that have left.");

    d->emits_event = d->event_is_warning = true;
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "SlotsLost",
                              "Every volume that held %u slots is gone. They will be served empty.",
                              slots_count(&l->unowned));
}
