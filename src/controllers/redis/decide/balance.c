/* SPDX-License-Identifier: Apache-2.0 */

/* Gives every slot one master, and every shard its share. */

#include "controllers/redis/decide/steps.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* The target takes each slot by raising its epoch above all that it knows of. If it missed one, or the source
 * were being failed over, the old owner would win the slot back, and the target would drop the keys. */
static bool move(const RedisLayout *l, RedisDecision *d, int source, int target, const Slots *slots) {
    MASTER_FOREACH (m, l) {
        const RedisNode *view = redis_layout_view(l, target, m);
        uint64_t epoch = l->members[m].report->self.epoch;

        if (m == target)
            continue;
        if (!view || view->replica || view->epoch < epoch || epoch == l->members[target].report->self.epoch ||
            (m == source && (view->suspected || view->failed)))
            return redis_decision_wait_for_gossip(l, d, target);
    }

    const RedisNode *view = redis_layout_view(l, source, target);
    if (!view || view->replica)
        return redis_decision_wait_for_gossip(l, d, source);

    d->member = source;
    d->target = target;
    d->slots = slots_lowest(slots, MIGRATION_SLOTS_MAX);
    return redis_decision_set(d, REDIS_ACTION_MIGRATE, "Resharding", "Moving slots from %s to %s.",
                              l->members[source].name, l->members[target].name);
}

/* Those of the owner's slots that the other master has keys in, or is waiting for. */
static Slots slots_begun(const RedisLayout *l, int owner, int other) {
    Slots begun = l->members[other].report->importing;

    slots_merge(&begun, &l->members[other].report->with_keys);
    return slots_both(&begun, &l->members[owner].report->owned);
}

static Slots slots_open(const RedisLayout *l, int master) {
    Slots open = l->members[master].report->importing;

    slots_merge(&open, &l->members[master].report->migrating);
    return slots_without(&open, &l->unowned);
}

/* A replica does not learn that its master's slots are open. After a failover on either side, only the keys
 * say where a move was going. It is always finished, and never undone: where both have a key, the owner's is
 * the one that clients have been writing. */
bool redis_step_finish_migration(const RedisLayout *l, RedisDecision *d) {
    bool open = false, headless = false;

    MASTER_FOREACH (m, l) {
        Slots slots = slots_open(l, m);

        open = open || slots_any(&slots);
    }
    if (!l->input->keys_counted)
        return open && redis_decision_count_keys(d);

    MASTER_FOREACH (owner, l)
        MASTER_FOREACH (other, l) {
            Slots begun = slots_begun(l, owner, other);

            if (other == owner || !slots_any(&begun))
                continue;
            d->resumed = true;
            return move(l, d, owner, other, &begun);
        }
    if (!open)
        return false;

    /* No master that answers has any of their keys. One that does not answer may, unless it has a successor.
     */
    REACHABLE_FOREACH (m, l)
        headless = headless || l->shard_of[m] == NO_MEMBER;
    if (l->first_unreachable != NO_MEMBER &&
        (headless || l->input->wanted_shard_size < 2 || slots_any(&l->unowned)))
        return redis_decision_wait_for_member(l, d);

    MASTER_FOREACH (m, l) {
        Slots slots = slots_open(l, m);

        SLOT_FOREACH (slot, &slots) {
            _cleanup_free_ char *number = xasprintf("%u", slot);

            redis_decision_add_command(d, m, STRV("CLUSTER", "SETSLOT", number, "STABLE"));
        }
    }
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Resharding",
                              "Closing slots that a move has left open.");
}

static void order_ranges(RedisDecision *d, int member, const char *verb, const Slots *slots) {
    unsigned first = 0;

    SLOT_FOREACH (slot, slots) {
        if (slot == 0 || !slots_has(slots, slot - 1))
            first = slot;
        if (slot + 1 < SLOTS_TOTAL && slots_has(slots, slot + 1))
            continue;

        _cleanup_free_ char *from = xasprintf("%u", first), *to = xasprintf("%u", slot);
        redis_decision_add_command(d, member, STRV("CLUSTER", verb, from, to));
    }
}

/* Some may still believe that a slot is with a master that has given it up. */
static bool assign(const RedisLayout *l, RedisDecision *d, int master, const Slots *slots) {
    Slots believed = slots_both(slots, &l->members[master].report->assigned);
    bool disputed = false;

    REACHABLE_FOREACH (m, l)
        disputed = disputed || slots_overlap(slots, &l->members[m].report->assigned);

    order_ranges(d, master, "DELSLOTSRANGE", &believed);
    order_ranges(d, master, "ADDSLOTSRANGE", slots);
    if (disputed)
        redis_decision_add_command(d, master, STRV("CLUSTER", "BUMPEPOCH"));
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Assigning", "Giving %u slots to %s.",
                              slots_count(slots), l->members[master].name);
}

/* The shards that are kept take the remainder in the order of their lowest members, which no failover
 * changes. */
static void find_shares(const RedisLayout *l, unsigned *shares) {
    int place = 0;

    REACHABLE_FOREACH (m, l) {
        int shard = l->shard_of[m];

        if (shard != NO_MEMBER && l->kept[shard] && shares[shard] == 0)
            shares[shard] = SLOTS_TOTAL / l->n_kept_shards + (place++ < SLOTS_TOTAL % l->n_kept_shards);
    }
}

static int first_below_share(const RedisLayout *l, const unsigned *shares) {
    REACHABLE_FOREACH (m, l)
        if (l->shard_of[m] != NO_MEMBER && redis_layout_slots(l, l->shard_of[m]) < shares[l->shard_of[m]])
            return l->shard_of[m];
    return NO_MEMBER;
}

bool redis_step_assign_slots(const RedisLayout *l, RedisDecision *d) {
    unsigned shares[REDIS_MEMBERS_MAX] = {};

    if (!slots_any(&l->unowned))
        return false;

    /* Members are not asked at the same instant, so a slot on its way between two may seem to have no owner.
     */
    if (!l->input->keys_counted)
        return redis_decision_count_keys(d);

    MASTER_FOREACH (m, l) {
        Slots with_keys = slots_both(&l->unowned, &l->members[m].report->with_keys);

        if (slots_any(&with_keys))
            return assign(l, d, m, &with_keys);
    }

    REACHABLE_FOREACH (m, l)
        if (slots_overlap(&l->unowned, &l->members[m].report->with_keys))
            return redis_decision_set(
                d, REDIS_ACTION_BLOCKED, "StrayKeys",
                "Replica %s has keys in slots that no master serves. If they are of no use, delete its "
                "volume claim and its pod.",
                l->members[m].name);

    find_shares(l, shares);
    int master = first_below_share(l, shares);
    if (master == NO_MEMBER)
        return false;

    Slots slots = slots_lowest(&l->unowned, shares[master] - redis_layout_slots(l, master));
    return assign(l, d, master, &slots);
}

static bool is_balanced(const RedisLayout *l) {
    MASTER_FOREACH (m, l) {
        int slots = (int) redis_layout_slots(l, m);

        if (l->kept[m] ? abs(slots * l->n_kept_shards - SLOTS_TOTAL) >= l->n_kept_shards : slots > 0)
            return false;
    }
    return true;
}

/* A master that is full refuses the keys, and the slots would stay open. */
static bool lacks_room(const RedisLayout *l, RedisDecision *d, int source, int target, unsigned count) {
    const RedisReport *from = l->members[source].report, *to = l->members[target].report;
    uint64_t needed =
        from->used_memory / MAX(from->self.n_slots, SLOTS_TOTAL / (unsigned) l->n_members) * count;

    return to->memory_cap > 0 && to->used_memory + needed > to->memory_cap &&
           redis_decision_set(
               d, REDIS_ACTION_BLOCKED, "NoRoom",
               "%s has no room for more of the keys of %s. Raise the memory limit or maxmemory, or keep more shards.",
               l->members[target].name, l->members[source].name);
}

bool redis_step_rebalance(const RedisLayout *l, RedisDecision *d) {
    unsigned shares[REDIS_MEMBERS_MAX] = {};

    if (l->n_kept_shards < l->n_wanted_shards || is_balanced(l))
        return false;
    if (!l->input->keys_counted && !l->input->keys_in_place)
        return redis_decision_count_keys(d);

    find_shares(l, shares);
    int target = first_below_share(l, shares);

    MASTER_FOREACH (source, l) {
        if (target == NO_MEMBER || redis_layout_slots(l, source) <= shares[source])
            continue;

        unsigned count = MIN(redis_layout_slots(l, source) - shares[source],
                             shares[target] - redis_layout_slots(l, target));
        Slots slots = slots_highest(&l->members[source].report->owned, MIN(count, MIGRATION_SLOTS_MAX));

        return lacks_room(l, d, source, target, slots_count(&slots)) || move(l, d, source, target, &slots);
    }
    return false;
}
