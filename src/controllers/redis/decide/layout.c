/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/layout.h"

#include "lib/base/text.h"

void redis_situation_done(RedisSituation *situation) {
    ARRAY_FOREACH (member, situation->members, situation->n_members) {
        free(member->name);
        free(member->account);
        free(member->uid);
        free(member->node);
        free(member->address);
        redis_report_free(member->report);
        free(member->silence);
        redis_damage_free(member->damage);
        free(member->damage_account);
    }
    free(situation->members);
    free(situation->token);
    free(situation->password);
    free(situation->token_hash);
    free(situation->password_hash);
    free(situation->ca);
    key_pair_done(&situation->identity);
    *situation = (RedisSituation){};
}

int layout_find(const RedisLayout *l, const char *id) {
    HEARD_FOREACH (m, l)
        if (streq(l->members[m].report->self.id, id))
            return m;
    return NOBODY;
}

unsigned layout_slots(const RedisLayout *l, int member) {
    return l->shard[member] == member ? l->members[member].report->self.n_slots : 0;
}

bool layout_stays(const RedisLayout *l, int member) {
    return member < l->situation->size;
}

bool layout_in_sync(const RedisLayout *l, int replica) {
    const RedisReport *report = l->members[replica].report;
    int master = l->follows[replica];

    if (report->tls_bus && report->source_port != REDIS_TLS_PORT)
        return false;
    return master != NOBODY && master == l->shard[replica] && report->linked &&
           streq(report->source, l->members[master].address);
}

const RedisNode *layout_view(const RedisLayout *l, int viewer, int member) {
    return redis_report_peer(l->members[viewer].report, l->members[member].report->self.id);
}

int layout_copies(const RedisLayout *l, int shard) {
    int count = 0;

    HEARD_FOREACH (m, l)
        count += l->shard[m] == shard && layout_stays(l, m);
    return count;
}

int layout_neighbours(const RedisLayout *l, int shard, int member) {
    int count = 0;

    HEARD_FOREACH (m, l)
        count += m != member && l->shard[m] == shard && layout_stays(l, m) &&
                 streq(l->members[m].node, l->members[member].node);
    return count;
}

static bool view_is_current(const RedisNode *view, const RedisNode *node) {
    return view && !view->suspected && !view->failed && view->replica == node->replica &&
           streq(view->master, node->master) && view->slots_digest == node->slots_digest &&
           (node->replica || view->epoch >= node->epoch);
}

int layout_dissenter(const RedisLayout *l) {
    HEARD_FOREACH (a, l)
        HEARD_FOREACH (b, l)
            if (a != b && !view_is_current(layout_view(l, a, b), &l->members[b].report->self))
                return a;

    /* One of two masters with the same epoch is about to take a new one. */
    MASTER_FOREACH (a, l)
        MASTER_FOREACH (b, l)
            if (a != b && l->members[a].report->self.epoch == l->members[b].report->self.epoch)
                return a;
    return NOBODY;
}

static void find_shards(RedisLayout *l) {
    for (int m = 0; m < l->n_members; m++)
        l->follows[m] = l->shard[m] = NOBODY;
    HEARD_FOREACH (m, l)
        l->follows[m] = layout_find(l, l->members[m].report->self.master);

    HEARD_FOREACH (m, l) {
        int head = m;

        for (int hops = 0; hops < l->n_members && l->follows[head] != NOBODY; hops++)
            head = l->follows[head];
        if (l->follows[head] != NOBODY)
            l->contested = true;
        else if (!l->members[head].report->self.replica)
            l->shard[m] = head;
    }
}

static void find_claims(RedisLayout *l) {
    l->unclaimed = slots_range(0, SLOTS_TOTAL - 1);

    MASTER_FOREACH (m, l) {
        const Slots *owned = &l->members[m].report->owned;
        Slots taken = slots_without(owned, &l->unclaimed);

        l->contested = l->contested || slots_any(&taken);
        l->unclaimed = slots_without(&l->unclaimed, owned);
    }
}

/* A member that is to leave need not be heard if the cluster is whole without it, as when it never started.
 */
static int find_silent(const RedisLayout *l) {
    bool whole = !slots_any(&l->unclaimed);

    HEARD_FOREACH (m, l)
        ARRAY_FOREACH (peer, l->members[m].report->peers, l->members[m].report->n_peers)
            whole = whole && layout_find(l, peer->id) != NOBODY;

    for (int m = 0; m < l->n_members; m++)
        if (!l->members[m].report && (layout_stays(l, m) || !whole))
            return m;
    return NOBODY;
}

/* Working towards a choice only raises the rank of what was chosen, so the next look chooses the same. */
static int64_t shard_rank(const RedisLayout *l, int master) {
    int64_t slots = layout_slots(l, master), apart = REDIS_MEMBERS_MAX;

    if (slots == 0 && (!layout_stays(l, master) || l->members[master].report->keys > 0))
        return 0;

    MASTER_FOREACH (m, l)
        apart -= l->kept[m] && streq(l->members[m].node, l->members[master].node);
    return (int64_t) (slots > 0) << 48 | (int64_t) layout_copies(l, master) << 32 | slots << 16 | apart;
}

static void choose_shards(RedisLayout *l) {
    for (; l->n_kept < l->n_wanted; l->n_kept++) {
        int64_t highest = 0;
        int best = NOBODY;

        MASTER_FOREACH (m, l) {
            int64_t rank = l->kept[m] ? 0 : shard_rank(l, m);

            if (rank > highest) {
                highest = rank;
                best = m;
            }
        }
        if (best == NOBODY)
            return;
        l->kept[best] = true;
    }
}

void layout_init(RedisLayout *l, const RedisSituation *s) {
    *l = (RedisLayout){
        .situation = s,
        .members = s->members,
        .n_members = s->n_members,
        .n_wanted = s->copies > 0 ? s->size / s->copies : 0,
    };

    find_shards(l);
    find_claims(l);
    l->silent = find_silent(l);
    choose_shards(l);
}
