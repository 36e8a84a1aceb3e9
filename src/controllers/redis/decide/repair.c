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
static void secure_passwords(const RedisLayout *l, RedisVerdict *v, int m) {
    const RedisSituation *s = l->situation;
    const RedisReport *report = l->members[m].report;

    if (!account_has(report, REDIS_ADMIN, s->token_hash))
        verdict_order(v, m, STRV("ACL", "SETUSER", REDIS_ADMIN, s->token_hash));
    if (!account_has(report, "default", s->password_hash) || !account_has(report, "default", s->token_hash))
        verdict_order(v, m, STRV("ACL", "SETUSER", "default", "resetpass", s->password_hash, s->token_hash));
    if (!streq(report->token, s->token))
        verdict_order(v, m, STRV("CONFIG", "SET", "masterauth", s->token));
}

/* A replica copies whatever answers at its master's address, and pods inherit addresses. If another shard's
 * master or an empty member let it in, it would drop its keys. So only its own shard knows its account. */
static void secure_replication(const RedisLayout *l, RedisVerdict *v, int m) {
    const RedisReport *report = l->members[m].report;
    const char *hash = l->situation->token_hash;

    for (int other = 0; other < l->n_members; other++) {
        const char *account = l->members[other].account;

        if (other == m || l->shard[other] == NOBODY || l->shard[m] == NOBODY)
            continue;
        if (l->shard[other] == l->shard[m] && !account_has(report, account, hash))
            verdict_order(v, m,
                          STRV("ACL", "SETUSER", account, "reset", "on", hash, "+ping", "+replconf", "+psync",
                               "+sync"));
        if (l->shard[other] != l->shard[m] && redis_report_account(report, account))
            verdict_order(v, m, STRV("ACL", "DELUSER", account));
    }
}

bool step_secure(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l) {
        secure_passwords(l, v, m);
        secure_replication(l, v, m);
    }
    return v->n_orders > 0 && verdict_give(v, REDIS_ORDER, "Securing", "Setting the members' accounts.");
}

/* MEET also corrects the address of a node that is known by its ID. */
bool step_meet(const RedisLayout *l, RedisVerdict *v) {
    MASTER_FOREACH (a, l)
        MASTER_FOREACH (b, l)
            if (a != b && !layout_view(l, a, b) && !layout_view(l, b, a) &&
                slots_overlap(&l->members[a].report->owned, &l->members[b].report->owned))
                return verdict_give(
                    v, REDIS_STUCK, "ForeignData",
                    "%s and %s serve the same slots in different clusters, and one would lose its keys if "
                    "they met. Delete the volume claim and the pod of the one that does not belong.",
                    l->members[a].name, l->members[b].name);

    HEARD_FOREACH (a, l)
        HEARD_FOREACH (b, l) {
            const RedisNode *view = layout_view(l, a, b);

            if (a != b &&
                (view ? !streq(view->address, l->members[b].address) : a < b || layout_view(l, b, a)))
                verdict_order(v, a,
                              STRV("CLUSTER", "MEET", l->members[b].address,
                                   redis_report_peer_port(l->members[a].report), REDIS_BUS_PORT_TEXT));
        }
    return v->n_orders > 0 &&
           verdict_give(v, REDIS_ORDER, "Meeting", "Telling the members each other's addresses.");
}

static bool is_orphan(const RedisLayout *l, int m) {
    return l->members[m].report->self.replica && l->follows[m] == NOBODY;
}

static bool is_best_heir(const RedisLayout *l, int heir) {
    const RedisReport *ours = l->members[heir].report;

    HEARD_FOREACH (m, l) {
        const RedisReport *theirs = l->members[m].report;

        if (theirs->self.replica && streq(theirs->self.master, ours->self.master) &&
            (theirs->offset != ours->offset ? theirs->offset > ours->offset : theirs->keys > ours->keys))
            return false;
    }
    return true;
}

bool verdict_promote(const RedisLayout *l, RedisVerdict *v, int heir, const char *how, const char *why) {
    if (l->situation->promoting == heir)
        return verdict_give(v, REDIS_WAIT, "Converging", "A shard is changing its master.");

    verdict_order(v, heir, STRV("CLUSTER", "FAILOVER", how));
    v->member = heir;
    v->notable = v->alarming = true;
    return verdict_give(v, REDIS_PROMOTE, "Promoting", "%s takes over from a master %s.",
                        l->members[heir].name, why);
}

/* Redis stops pinging a node once another has answered at its address, and so never finds it failed. FORCE
 * still needs the votes of most masters. */
static bool succeed_unwatched(const RedisLayout *l, RedisVerdict *v, int heir) {
    const RedisReport *report = l->members[heir].report;
    const RedisNode *master = redis_report_peer(report, report->self.master);

    return master && master->n_slots > 0 && !*master->address && !master->failed &&
           report->unheard_seconds >= UNWATCHED_SECONDS &&
           verdict_promote(l, v, heir, "FORCE", "whose address has gone to another pod");
}

/* A new shard has keys before it has slots, and Redis fails over no master without slots. A source that has
 * been failed over too has forgotten the move, and then arrivals differ from a stale copy by their few slots.
 */
static bool holds_arrivals(const RedisLayout *l, int heir) {
    Slots alone = l->members[heir].report->stocked;
    bool moving = false;

    MASTER_FOREACH (m, l) {
        if (layout_slots(l, m) == 0) /* such as another replica of the same master, which has taken over */
            alone = slots_without(&alone, &l->members[m].report->stocked);
        moving = moving || slots_any(&l->members[m].report->migrating);
    }
    return slots_any(&alone) && (moving || slots_count(&l->members[heir].report->stocked) <= MOVE_BATCH);
}

/* Every member has answered, and none with the master's ID. It cannot come back, so no vote is needed. */
static bool succeed_departed(const RedisLayout *l, RedisVerdict *v, int heir) {
    const RedisReport *report = l->members[heir].report;

    if (!slots_any(&report->followed) && report->keys > 0 && !l->situation->counted)
        return verdict_count(v);
    if (slots_any(&report->followed) || holds_arrivals(l, heir))
        return verdict_promote(l, v, heir, "TAKEOVER", "whose volume is gone");

    MASTER_FOREACH (m, l)
        if (layout_slots(l, m) > 0) {
            verdict_order(v, heir, STRV("CLUSTER", "REPLICATE", l->members[m].report->self.id));
            return verdict_give(v, REDIS_ORDER, "Attaching", "%s follows %s.", l->members[heir].name,
                                l->members[m].name);
        }
    return verdict_promote(l, v, heir, "TAKEOVER", "whose volume is gone");
}

bool step_succeed(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l) {
        if (!is_orphan(l, m) || !is_best_heir(l, m))
            continue;

        Slots taken = slots_without(&l->members[m].report->followed, &l->unclaimed);
        if (slots_any(&taken)) /* it has a successor, and will hear of it */
            return verdict_dissent(l, v, m);
        if (l->silent == NOBODY ? succeed_departed(l, v, m) : succeed_unwatched(l, v, m))
            return true;
    }
    return false;
}

/* When pods swap addresses, Redis can credit a master with the epoch of whoever answers at its old address,
 * and never lowers it again. It then refuses to vote for that master's replica, which asks with the true
 * epoch. */
bool step_raise_epoch(const RedisLayout *l, RedisVerdict *v) {
    MASTER_FOREACH (m, l)
        HEARD_FOREACH (viewer, l) {
            const RedisNode *view = layout_view(l, viewer, m);

            if (!view || layout_slots(l, m) == 0 || view->epoch <= l->members[m].report->self.epoch)
                continue;

            verdict_order(v, m, STRV("CLUSTER", "BUMPEPOCH"));
            return verdict_give(v, REDIS_ORDER, "Converging",
                                "%s takes a new epoch, since %s has a wrong one for it.", l->members[m].name,
                                l->members[viewer].name);
        }
    return false;
}

bool step_unchain(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l) {
        int master = l->shard[m];

        if (master == NOBODY || master == m || master == l->follows[m])
            continue;

        verdict_order(v, m, STRV("CLUSTER", "REPLICATE", l->members[master].report->self.id));
        return verdict_give(v, REDIS_ORDER, "Attaching", "%s follows %s.", l->members[m].name,
                            l->members[master].name);
    }
    return false;
}

bool step_forget(const RedisLayout *l, RedisVerdict *v) {
    bool had_slots = false;

    HEARD_FOREACH (m, l)
        ARRAY_FOREACH (peer, l->members[m].report->peers, l->members[m].report->n_peers)
            if (layout_find(l, peer->id) == NOBODY) {
                verdict_order(v, m, STRV("CLUSTER", "FORGET", peer->id));
                had_slots = had_slots || peer->n_slots > 0;
            }
    if (v->n_orders == 0)
        return false;

    if (!had_slots || !slots_any(&l->unclaimed))
        return verdict_give(v, REDIS_ORDER, "Forgetting", "Forgetting nodes that have left.");

    v->notable = v->alarming = true;
    return verdict_give(v, REDIS_ORDER, "SlotsLost",
                        "Every volume that held %u slots is gone. They will be served empty.",
                        slots_count(&l->unclaimed));
}
