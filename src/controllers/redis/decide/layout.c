/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/layout.h"

#include "lib/base/text.h"
#include "protocol/redis.h"

int redis_layout_find(const RedisLayout *l, const char *id) {
    REACHABLE_FOREACH (m, l)
        if (streq(l->members[m].report->self.id, id))
            return m;
    return NO_MEMBER;
}

unsigned redis_layout_slots(const RedisLayout *l, int member) {
    return l->shard_of[member] == member ? l->members[member].report->self.n_slots : 0;
}

bool redis_layout_stays(const RedisLayout *l, int member) {
    return member < l->input->n_wanted_members;
}

bool redis_layout_in_sync(const RedisLayout *l, int replica) {
    const RedisReport *report = l->members[replica].report;
    int master = l->master_of[replica];

    if (report->tls_bus && report->master_port != REDIS_TLS_PORT)
        return false;
    return master != NO_MEMBER && master == l->shard_of[replica] && report->master_link_up &&
           streq(report->master_host, l->members[master].address);
}

const RedisNode *redis_layout_view(const RedisLayout *l, int viewer, int member) {
    return redis_report_peer(l->members[viewer].report, l->members[member].report->self.id);
}

int redis_layout_shard_size(const RedisLayout *l, int shard) {
    int count = 0;

    REACHABLE_FOREACH (m, l)
        count += l->shard_of[m] == shard && redis_layout_stays(l, m);
    return count;
}

int redis_layout_colocated(const RedisLayout *l, int shard, int member) {
    int count = 0;

    REACHABLE_FOREACH (m, l)
        count += m != member && l->shard_of[m] == shard && redis_layout_stays(l, m) &&
                 streq(l->members[m].k8s_node, l->members[member].k8s_node);
    return count;
}

static bool view_is_current(const RedisNode *view, const RedisNode *node) {
    return view && !view->suspected && !view->failed && view->replica == node->replica &&
           streq(view->master, node->master) && view->slots_digest == node->slots_digest &&
           (node->replica || view->epoch >= node->epoch);
}

int redis_layout_find_stale_view(const RedisLayout *l) {
    REACHABLE_FOREACH (a, l)
        REACHABLE_FOREACH (b, l)
            if (a != b && !view_is_current(redis_layout_view(l, a, b), &l->members[b].report->self))
                return a;

    /* When two masters have the same config epoch, Redis is about to give one of them a new epoch. */
    MASTER_FOREACH (a, l)
        MASTER_FOREACH (b, l)
            if (a != b && l->members[a].report->self.epoch == l->members[b].report->self.epoch)
                return a;
    return NO_MEMBER;
}

static void find_shards(RedisLayout *l) {
    for (int m = 0; m < l->n_members; m++)
        l->master_of[m] = l->shard_of[m] = NO_MEMBER;
    REACHABLE_FOREACH (m, l)
        l->master_of[m] = redis_layout_find(l, l->members[m].report->self.master);

    REACHABLE_FOREACH (m, l) {
        int head = m;

        /* The limit ends the walk if the replicas form a cycle, as they can during a failover. */
        for (int hops = 0; hops < l->n_members && l->master_of[head] != NO_MEMBER; hops++)
            head = l->master_of[head];
        if (l->master_of[head] != NO_MEMBER)
            l->failover_in_progress = true;
        else if (!l->members[head].report->self.replica)
            l->shard_of[m] = head;
    }
}

static void find_unowned_slots(RedisLayout *l) {
    l->unowned = slots_range(0, SLOTS_TOTAL - 1);

    MASTER_FOREACH (m, l) {
        const Slots *owned = &l->members[m].report->owned;
        Slots claimed_twice = slots_without(owned, &l->unowned);

        l->failover_in_progress = l->failover_in_progress || slots_any(&claimed_twice);
        l->unowned = slots_without(&l->unowned, owned);
    }
}

/* A member that is to leave need not be reachable if the cluster is complete without it: every slot has an
 * owner, and every known node ID belongs to a reachable member. Its pod may never have started. */
static int find_first_unreachable(const RedisLayout *l) {
    bool complete = !slots_any(&l->unowned);

    REACHABLE_FOREACH (m, l)
        ARRAY_FOREACH (peer, l->members[m].report->peers, l->members[m].report->n_peers)
            complete = complete && redis_layout_find(l, peer->id) != NO_MEMBER;

    for (int m = 0; m < l->n_members; m++)
        if (!l->members[m].report && (redis_layout_stays(l, m) || !complete))
            return m;
    return NO_MEMBER;
}

/* How good a choice it is to keep this master's shard; 0 if the shard cannot be kept. From the weightiest
 * rule to the lightest, it prefers a shard that has slots, more members that stay, more slots, and a master
 * on a Kubernetes node with fewer of the masters chosen so far.
 *
 * The steps that work towards a choice only raise the rank of the chosen shards. So the next poll makes the
 * same choice, although nothing is stored. */
static int64_t shard_rank(const RedisLayout *l, int master) {
    int64_t slots = redis_layout_slots(l, master), apart = REDIS_MEMBERS_MAX;

    if (slots == 0 && (!redis_layout_stays(l, master) || l->members[master].report->keys > 0))
        return 0;

    MASTER_FOREACH (m, l)
        apart -= l->kept[m] && streq(l->members[m].k8s_node, l->members[master].k8s_node);
    return (int64_t) (slots > 0) << 48 | (int64_t) redis_layout_shard_size(l, master) << 32 | slots << 16 |
           apart;
}

static void choose_kept_shards(RedisLayout *l) {
    for (; l->n_kept_shards < l->n_wanted_shards; l->n_kept_shards++) {
        int64_t highest = 0;
        int best = NO_MEMBER;

        MASTER_FOREACH (m, l) {
            int64_t rank = l->kept[m] ? 0 : shard_rank(l, m);

            if (rank > highest) {
                highest = rank;
                best = m;
            }
        }
        if (best == NO_MEMBER)
            return;
        l->kept[best] = true;
    }
}

void redis_layout_init(RedisLayout *l, const RedisDecisionInput *input) {
    *l = (RedisLayout){
        .input = input,
        .members = input->members,
        .n_members = input->n_members,
        .n_wanted_shards =
            input->wanted_shard_size > 0 ? input->n_wanted_members / input->wanted_shard_size : 0,
    };

    find_shards(l);
    find_unowned_slots(l);
    l->first_unreachable = find_first_unreachable(l);
    choose_kept_shards(l);
}
