/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/placement.h"

#include "lib/base/text.h"

static bool shard_is_in_use(const RedisLayout *l, int shard) {
    return l->kept[shard] || redis_layout_slots(l, shard) > 0;
}

static bool is_spare(const RedisLayout *l, int m) {
    int shard = l->shard_of[m];

    return shard != NO_MEMBER && redis_layout_stays(l, m) && !shard_is_in_use(l, shard) &&
           l->members[shard].report->keys == 0;
}

static bool is_surplus(const RedisLayout *l, int m) {
    int shard = l->shard_of[m];

    return shard != NO_MEMBER && shard != m && redis_layout_stays(l, m) && shard_is_in_use(l, shard) &&
           redis_layout_shard_size(l, shard) > l->input->wanted_shard_size;
}

/* A surplus replica may drop its keys only while all the other members of its shard have good copies. */
static bool can_leave_shard(const RedisLayout *l, int member) {
    if (is_spare(l, member))
        return true;

    REACHABLE_FOREACH (m, l) {
        if (m == member || l->shard_of[m] != l->shard_of[member])
            continue;
        if (l->members[m].terminating)
            return false;
        if (l->shard_of[m] != m && !redis_layout_in_sync(l, m))
            return false;
    }
    return l->first_unreachable == NO_MEMBER;
}

/* Redis refuses CLUSTER REPLICATE unless the member knows the other node, and knows it as a master. */
static bool attach(const RedisLayout *l, RedisDecision *d, int member, int master) {
    /* NOLINTNEXTLINE(readability-suspicious-call-argument) */
    const RedisNode *view = redis_layout_view(l, member, master);

    if (!view || view->replica)
        return redis_decision_wait_for_gossip(l, d, member);
    return redis_decision_replicate(l, d, member, master);
}

/* The cost of moving the candidate into the shard. From the weightiest rule to the lightest, it prefers:
 *
 *   1. the move that leaves the fewest members of one shard on the same Kubernetes node;
 *   2. a spare to a surplus replica;
 *   3. a member that has no replicas of its own;
 *   4. a member on the node with the most masters. Spares are masters too, so this uses up the spares of all
 *      nodes evenly, and the last shard is not left with only those on its own master's node. */
static int candidate_cost(const RedisLayout *l, int candidate, int shard) {
    bool spare = is_spare(l, candidate), has_replicas = false;
    int colocated = redis_layout_colocated(l, shard, candidate), masters_on_node = 0;

    if (!spare)
        colocated -= redis_layout_colocated(l, l->shard_of[candidate], candidate);
    REACHABLE_FOREACH (m, l) {
        has_replicas = has_replicas || l->master_of[m] == candidate;
        masters_on_node +=
            streq(l->members[m].k8s_node, l->members[candidate].k8s_node) && l->shard_of[m] == m;
    }
    return ((colocated * 2 + !spare) * 2 + has_replicas) * (REDIS_MEMBERS_MAX + 1) - masters_on_node;
}

static bool add_replica(const RedisLayout *l, RedisDecision *d, int shard) {
    int best = NO_MEMBER, lowest = 0;

    REACHABLE_FOREACH (m, l) {
        if (l->members[m].terminating || !(is_spare(l, m) || is_surplus(l, m)))
            continue;

        int cost = candidate_cost(l, m, shard);
        if (best == NO_MEMBER || cost < lowest) {
            best = m;
            lowest = cost;
        }
    }
    if (best == NO_MEMBER || !can_leave_shard(l, best))
        return false;
    return attach(l, d, best, shard);
}

static bool is_lone_master(const RedisLayout *l, int master) {
    return redis_layout_stays(l, master) && redis_layout_shard_size(l, master) == 1;
}

/* While a member is unreachable, we cannot tell which shards lack members. But a master that serves slots
 * without any replica should not have to wait for that, so it gets an empty master as its replica. */
static bool add_first_replica(const RedisLayout *l, RedisDecision *d) {
    if (l->input->wanted_shard_size <= 1)
        return false;

    MASTER_FOREACH (shard, l) {
        if (redis_layout_slots(l, shard) == 0 || !is_lone_master(l, shard))
            continue;

        MASTER_FOREACH (m, l)
            if (is_lone_master(l, m) && redis_layout_slots(l, m) == 0 && l->members[m].report->keys == 0)
                return attach(l, d, m, shard);
    }
    return false;
}

bool redis_step_add_replicas(const RedisLayout *l, RedisDecision *d) {
    if (l->first_unreachable != NO_MEMBER)
        return add_first_replica(l, d);

    for (int size = 0; size < l->input->wanted_shard_size; size++)
        MASTER_FOREACH (shard, l)
            if (l->kept[shard] && redis_layout_shard_size(l, shard) == size && add_replica(l, d, shard))
                return true;
    return false;
}

/* CLUSTER RESET drops a replica's keys. If the member has become a master with keys since it reported, Redis
 * refuses the command. */
bool redis_step_start_new_shard(const RedisLayout *l, RedisDecision *d) {
    if (l->n_kept_shards == l->n_wanted_shards)
        return false;

    REACHABLE_FOREACH (m, l) {
        if (l->shard_of[m] == m || !(is_spare(l, m) || is_surplus(l, m)) || !can_leave_shard(l, m))
            continue;

        redis_decision_add_command(d, m, STRV("CLUSTER", "RESET", "HARD"));
        return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Detaching",
                                  "Making %s, a surplus replica of %s, the master of a new shard.",
                                  l->members[m].name, l->members[l->shard_of[m]].name);
    }
    return false;
}

/* This moves only replica a. That leaves b's shard too large and a's too small, so redis_step_add_replicas()
 * completes the swap once a has caught up with its new master. */
bool redis_step_spread_replicas(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (a, l) {
        int shard_a = l->shard_of[a];

        if (shard_a == a || redis_layout_colocated(l, shard_a, a) == 0)
            continue;

        REACHABLE_FOREACH (b, l) {
            int shard_b = l->shard_of[b];

            if (shard_b == b || shard_b == shard_a || streq(l->members[a].k8s_node, l->members[b].k8s_node))
                continue;

            int before = redis_layout_colocated(l, shard_a, a) + redis_layout_colocated(l, shard_b, b);
            int after = redis_layout_colocated(l, shard_b, a) + redis_layout_colocated(l, shard_a, b);
            if (after < before)
                return attach(l, d, a, shard_b);
        }
    }
    return false;
}
