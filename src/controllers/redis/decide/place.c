/* SPDX-License-Identifier: Apache-2.0 */

/* Says which members hold which shard. A replica that goes elsewhere drops its copy, so one does only if its
 * shard has more than it should, or to get off a node that has another. */

#include "controllers/redis/decide/steps.h"
#include "lib/base/text.h"

static bool is_in_use(const RedisLayout *l, int shard) {
    return l->kept[shard] || layout_slots(l, shard) > 0;
}

static bool is_spare(const RedisLayout *l, int m) {
    int shard = l->shard[m];

    return shard != NOBODY && layout_stays(l, m) && !is_in_use(l, shard) &&
           l->members[shard].report->keys == 0;
}

static bool is_surplus(const RedisLayout *l, int m) {
    int shard = l->shard[m];

    return shard != NOBODY && shard != m && layout_stays(l, m) && is_in_use(l, shard) &&
           layout_copies(l, shard) > l->situation->copies;
}

static bool can_be_missed(const RedisLayout *l, int member) {
    if (is_spare(l, member))
        return true;

    HEARD_FOREACH (m, l)
        if (m != member && l->shard[m] == l->shard[member] &&
            (l->members[m].terminating || (l->shard[m] != m && !layout_in_sync(l, m))))
            return false;
    return l->silent == NOBODY;
}

static bool attach(const RedisLayout *l, RedisVerdict *v, int member, int master) {
    const RedisNode *view = layout_view(l, member, master); /* NOLINT(readability-suspicious-call-argument) */

    if (!view || view->replica)
        return verdict_dissent(l, v, member);

    verdict_order(v, member, STRV("CLUSTER", "REPLICATE", l->members[master].report->self.id));
    return verdict_give(v, REDIS_ORDER, "Attaching", "%s follows %s.", l->members[member].name,
                        l->members[master].name);
}

/* Lower is better: apart from the shard's other copies, then idle, then no master that others follow, then
 * from the node that has the most spares, so that the last shard is not left with its own node. */
static int candidate_cost(const RedisLayout *l, int candidate, int shard) {
    bool spare = is_spare(l, candidate), followed = false;
    int crowding = layout_neighbours(l, shard, candidate), nearby = 0;

    if (!spare)
        crowding -= layout_neighbours(l, l->shard[candidate], candidate);
    HEARD_FOREACH (m, l) {
        followed = followed || l->follows[m] == candidate;
        nearby += streq(l->members[m].node, l->members[candidate].node) && l->shard[m] == m;
    }
    return ((crowding * 2 + !spare) * 2 + followed) * (REDIS_MEMBERS_MAX + 1) - nearby;
}

static bool fill(const RedisLayout *l, RedisVerdict *v, int shard) {
    int best = NOBODY, lowest = 0;

    HEARD_FOREACH (m, l) {
        if (l->members[m].terminating || !(is_spare(l, m) || is_surplus(l, m)))
            continue;

        int cost = candidate_cost(l, m, shard);
        if (best == NOBODY || cost < lowest) {
            best = m;
            lowest = cost;
        }
    }
    return best != NOBODY && can_be_missed(l, best) && attach(l, v, best, shard);
}

/* With a member silent, the layout is not known. But a master that serves alone should not wait for that. */
static bool fill_urgently(const RedisLayout *l, RedisVerdict *v) {
    MASTER_FOREACH (shard, l)
        if (l->situation->copies > 1 && layout_slots(l, shard) > 0 && layout_copies(l, shard) == 1 &&
            layout_stays(l, shard))
            MASTER_FOREACH (m, l)
                if (layout_stays(l, m) && layout_slots(l, m) == 0 && l->members[m].report->keys == 0 &&
                    layout_copies(l, m) == 1)
                    return attach(l, v, m, shard);
    return false;
}

bool step_fill(const RedisLayout *l, RedisVerdict *v) {
    if (l->silent != NOBODY)
        return fill_urgently(l, v);

    for (int copies = 0; copies < l->situation->copies; copies++)
        MASTER_FOREACH (shard, l)
            if (l->kept[shard] && layout_copies(l, shard) == copies && fill(l, v, shard))
                return true;
    return false;
}

/* A new shard needs a master, and there are only replicas to spare. Redis refuses the command should the
 * member have become a master with keys since it was asked. */
bool step_free(const RedisLayout *l, RedisVerdict *v) {
    if (l->n_kept == l->n_wanted)
        return false;

    HEARD_FOREACH (m, l)
        if (l->shard[m] != m && (is_spare(l, m) || is_surplus(l, m)) && can_be_missed(l, m)) {
            verdict_order(v, m, STRV("CLUSTER", "RESET", "HARD"));
            return verdict_give(v, REDIS_ORDER, "Detaching",
                                "%s, which %s does not need, starts a new shard.", l->members[m].name,
                                l->members[l->shard[m]].name);
        }
    return false;
}

/* Half of a swap. step_fill() does the other half, once this replica has caught up. */
bool step_spread(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (a, l) {
        if (l->shard[a] == a || layout_neighbours(l, l->shard[a], a) == 0)
            continue;

        HEARD_FOREACH (b, l) {
            if (l->shard[b] == b || l->shard[b] == l->shard[a] ||
                streq(l->members[a].node, l->members[b].node))
                continue;

            int before = layout_neighbours(l, l->shard[a], a) + layout_neighbours(l, l->shard[b], b);
            int after = layout_neighbours(l, l->shard[b], a) + layout_neighbours(l, l->shard[a], b);
            if (after < before)
                return attach(l, v, a, l->shard[b]);
        }
    }
    return false;
}
