/* SPDX-License-Identifier: Apache-2.0 */

/* Says which members hold which shard. A replica that goes elsewhere drops its copy, so one does only if its
 * shard has more than it should, or to get off a node that has another. */

#include "controllers/redis/decide/steps.h"
#include "lib/base/text.h"

static bool is_in_use(const RedisLayout *l, int shard) {
    return l->kept[shard] || redis_layout_slots(l, shard) > 0;
}

static bool is_spare(const RedisLayout *l, int m) {
    int shard = l->shard_of[m];

    return shard != NO_MEMBER && redis_layout_stays(l, m) && !is_in_use(l, shard) &&
           l->members[shard].report->keys == 0;
}

static bool is_surplus(const RedisLayout *l, int m) {
    int shard = l->shard_of[m];

    return shard != NO_MEMBER && shard != m && redis_layout_stays(l, m) && is_in_use(l, shard) &&
           redis_layout_shard_size(l, shard) > l->input->wanted_shard_size;
}

static bool can_be_missed(const RedisLayout *l, int member) {
    if (is_spare(l, member))
        return true;

    REACHABLE_FOREACH (m, l)
        if (m != member && l->shard_of[m] == l->shard_of[member] &&
            (l->members[m].terminating || (l->shard_of[m] != m && !redis_layout_in_sync(l, m))))
            return false;
    return l->first_unreachable == NO_MEMBER;
}

static bool attach(const RedisLayout *l, RedisDecision *d, int member, int master) {
    const RedisNode *view =
        redis_layout_view(l, member, master); /* NOLINT(readability-suspicious-call-argument) */

    if (!view || view->replica)
        return redis_decision_wait_for_gossip(l, d, member);

    redis_decision_add_command(d, member, STRV("CLUSTER", "REPLICATE", l->members[master].report->self.id));
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Attaching", "%s follows %s.",
                              l->members[member].name, l->members[master].name);
}

/* Lower is better: apart from the shard's other copies, then idle, then no master that others follow, then
 * from the node that has the most spares, so that the last shard is not left with its own node. */
static int candidate_cost(const RedisLayout *l, int candidate, int shard) {
    bool spare = is_spare(l, candidate), followed = false;
    int crowding = redis_layout_colocated(l, shard, candidate), nearby = 0;

    if (!spare)
        crowding -= redis_layout_colocated(l, l->shard_of[candidate], candidate);
    REACHABLE_FOREACH (m, l) {
        followed = followed || l->master_of[m] == candidate;
        nearby += streq(l->members[m].k8s_node, l->members[candidate].k8s_node) && l->shard_of[m] == m;
    }
    return ((crowding * 2 + !spare) * 2 + followed) * (REDIS_MEMBERS_MAX + 1) - nearby;
}

static bool fill(const RedisLayout *l, RedisDecision *d, int shard) {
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
    return best != NO_MEMBER && can_be_missed(l, best) && attach(l, d, best, shard);
}

/* With a member silent, the layout is not known. But a master that serves alone should not wait for that. */
static bool fill_urgently(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (shard, l)
        if (l->input->wanted_shard_size > 1 && redis_layout_slots(l, shard) > 0 &&
            redis_layout_shard_size(l, shard) == 1 && redis_layout_stays(l, shard))
            MASTER_FOREACH (m, l)
                if (redis_layout_stays(l, m) && redis_layout_slots(l, m) == 0 &&
                    l->members[m].report->keys == 0 && redis_layout_shard_size(l, m) == 1)
                    return attach(l, d, m, shard);
    return false;
}

bool redis_step_add_replicas(const RedisLayout *l, RedisDecision *d) {
    if (l->first_unreachable != NO_MEMBER)
        return fill_urgently(l, d);

    for (int copies = 0; copies < l->input->wanted_shard_size; copies++)
        MASTER_FOREACH (shard, l)
            if (l->kept[shard] && redis_layout_shard_size(l, shard) == copies && fill(l, d, shard))
                return true;
    return false;
}

/* A new shard needs a master, and there are only replicas to spare. Redis refuses the command should the
 * member have become a master with keys since it was asked. */
bool redis_step_start_new_shard(const RedisLayout *l, RedisDecision *d) {
    if (l->n_kept_shards == l->n_wanted_shards)
        return false;

    REACHABLE_FOREACH (m, l)
        if (l->shard_of[m] != m && (is_spare(l, m) || is_surplus(l, m)) && can_be_missed(l, m)) {
            redis_decision_add_command(d, m, STRV("CLUSTER", "RESET", "HARD"));
            return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Detaching",
                                      "%s, which %s does not need, starts a new shard.", l->members[m].name,
                                      l->members[l->shard_of[m]].name);
        }
    return false;
}

/* Half of a swap. step_fill() does the other half, once this replica has caught up. */
bool redis_step_spread_replicas(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (a, l) {
        if (l->shard_of[a] == a || redis_layout_colocated(l, l->shard_of[a], a) == 0)
            continue;

        REACHABLE_FOREACH (b, l) {
            if (l->shard_of[b] == b || l->shard_of[b] == l->shard_of[a] ||
                streq(l->members[a].k8s_node, l->members[b].k8s_node))
                continue;

            int before =
                redis_layout_colocated(l, l->shard_of[a], a) + redis_layout_colocated(l, l->shard_of[b], b);
            int after =
                redis_layout_colocated(l, l->shard_of[b], a) + redis_layout_colocated(l, l->shard_of[a], b);
            if (after < before)
                return attach(l, d, a, l->shard_of[b]);
        }
    }
    return false;
}
