/* SPDX-License-Identifier: Apache-2.0 */

/* Gives every slot one master, and every shard its share. */

#include "controllers/redis/decide/steps.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* The target takes each slot by raising its epoch above all that it knows of. If it missed one, or the source
 * were being failed over, the old owner would win the slot back, and the target would drop the keys. */
static bool move(const RedisLayout *l, RedisVerdict *v, int source, int target, const Slots *slots) {
    MASTER_FOREACH (m, l) {
        const RedisNode *view = layout_view(l, target, m);
        uint64_t epoch = l->members[m].report->self.epoch;

        if (m == target)
            continue;
        if (!view || view->replica || view->epoch < epoch || epoch == l->members[target].report->self.epoch ||
            (m == source && (view->suspected || view->failed)))
            return verdict_dissent(l, v, target);
    }

    const RedisNode *view = layout_view(l, source, target);
    if (!view || view->replica)
        return verdict_dissent(l, v, source);

    v->member = source;
    v->target = target;
    v->slots = slots_lowest(slots, MOVE_BATCH);
    return verdict_give(v, REDIS_MOVE, "Resharding", "Moving slots from %s to %s.", l->members[source].name,
                        l->members[target].name);
}

/* Those of the owner's slots that the other master has keys in, or is waiting for. */
static Slots slots_begun(const RedisLayout *l, int owner, int other) {
    Slots begun = l->members[other].report->importing;

    slots_merge(&begun, &l->members[other].report->stocked);
    return slots_both(&begun, &l->members[owner].report->owned);
}

static Slots slots_open(const RedisLayout *l, int master) {
    Slots open = l->members[master].report->importing;

    slots_merge(&open, &l->members[master].report->migrating);
    return slots_without(&open, &l->unclaimed);
}

/* A replica does not learn that its master's slots are open. After a failover on either side, only the keys
 * say where a move was going. It is always finished, and never undone: where both have a key, the owner's is
 * the one that clients have been writing. */
bool step_settle(const RedisLayout *l, RedisVerdict *v) {
    bool open = false, headless = false;

    MASTER_FOREACH (m, l) {
        Slots slots = slots_open(l, m);

        open = open || slots_any(&slots);
    }
    if (!l->situation->counted)
        return open && verdict_count(v);

    MASTER_FOREACH (owner, l)
        MASTER_FOREACH (other, l) {
            Slots begun = slots_begun(l, owner, other);

            if (other == owner || !slots_any(&begun))
                continue;
            v->resumed = true;
            return move(l, v, owner, other, &begun);
        }
    if (!open)
        return false;

    /* No master that answers has any of their keys. One that does not answer may, unless it has a successor.
     */
    HEARD_FOREACH (m, l)
        headless = headless || l->shard[m] == NOBODY;
    if (l->silent != NOBODY && (headless || l->situation->copies < 2 || slots_any(&l->unclaimed)))
        return verdict_silence(l, v);

    MASTER_FOREACH (m, l) {
        Slots slots = slots_open(l, m);

        SLOT_FOREACH (slot, &slots) {
            _cleanup_free_ char *number = xasprintf("%u", slot);

            verdict_order(v, m, STRV("CLUSTER", "SETSLOT", number, "STABLE"));
        }
    }
    return verdict_give(v, REDIS_ORDER, "Resharding", "Closing slots that a move has left open.");
}

static void order_ranges(RedisVerdict *v, int member, const char *verb, const Slots *slots) {
    unsigned first = 0;

    SLOT_FOREACH (slot, slots) {
        if (slot == 0 || !slots_has(slots, slot - 1))
            first = slot;
        if (slot + 1 < SLOTS_TOTAL && slots_has(slots, slot + 1))
            continue;

        _cleanup_free_ char *from = xasprintf("%u", first), *to = xasprintf("%u", slot);
        verdict_order(v, member, STRV("CLUSTER", verb, from, to));
    }
}

/* Some may still believe that a slot is with a master that has given it up. */
static bool assign(const RedisLayout *l, RedisVerdict *v, int master, const Slots *slots) {
    Slots believed = slots_both(slots, &l->members[master].report->assigned);
    bool disputed = false;

    HEARD_FOREACH (m, l)
        disputed = disputed || slots_overlap(slots, &l->members[m].report->assigned);

    order_ranges(v, master, "DELSLOTSRANGE", &believed);
    order_ranges(v, master, "ADDSLOTSRANGE", slots);
    if (disputed)
        verdict_order(v, master, STRV("CLUSTER", "BUMPEPOCH"));
    return verdict_give(v, REDIS_ORDER, "Assigning", "Giving %u slots to %s.", slots_count(slots),
                        l->members[master].name);
}

/* The shards that are kept take the remainder in the order of their lowest members, which no failover
 * changes. */
static void find_shares(const RedisLayout *l, unsigned *shares) {
    int place = 0;

    HEARD_FOREACH (m, l) {
        int shard = l->shard[m];

        if (shard != NOBODY && l->kept[shard] && shares[shard] == 0)
            shares[shard] = SLOTS_TOTAL / l->n_kept + (place++ < SLOTS_TOTAL % l->n_kept);
    }
}

static int first_below_share(const RedisLayout *l, const unsigned *shares) {
    HEARD_FOREACH (m, l)
        if (l->shard[m] != NOBODY && layout_slots(l, l->shard[m]) < shares[l->shard[m]])
            return l->shard[m];
    return NOBODY;
}

bool step_assign(const RedisLayout *l, RedisVerdict *v) {
    unsigned shares[REDIS_MEMBERS_MAX] = {};

    if (!slots_any(&l->unclaimed))
        return false;

    /* Members are not asked at the same instant, so a slot on its way between two may seem to have no owner.
     */
    if (!l->situation->counted)
        return verdict_count(v);

    MASTER_FOREACH (m, l) {
        Slots stocked = slots_both(&l->unclaimed, &l->members[m].report->stocked);

        if (slots_any(&stocked))
            return assign(l, v, m, &stocked);
    }

    HEARD_FOREACH (m, l)
        if (slots_overlap(&l->unclaimed, &l->members[m].report->stocked))
            return verdict_give(
                v, REDIS_STUCK, "StrayKeys",
                "Replica %s has keys in slots that no master serves. If they are of no use, delete its "
                "volume claim and its pod.",
                l->members[m].name);

    find_shares(l, shares);
    int master = first_below_share(l, shares);
    if (master == NOBODY)
        return false;

    Slots slots = slots_lowest(&l->unclaimed, shares[master] - layout_slots(l, master));
    return assign(l, v, master, &slots);
}

static bool is_balanced(const RedisLayout *l) {
    MASTER_FOREACH (m, l) {
        int slots = (int) layout_slots(l, m);

        if (l->kept[m] ? abs(slots * l->n_kept - SLOTS_TOTAL) >= l->n_kept : slots > 0)
            return false;
    }
    return true;
}

/* A master that is full refuses the keys, and the slots would stay open. */
static bool lacks_room(const RedisLayout *l, RedisVerdict *v, int source, int target, unsigned count) {
    const RedisReport *from = l->members[source].report, *to = l->members[target].report;
    uint64_t needed =
        from->used_memory / MAX(from->self.n_slots, SLOTS_TOTAL / (unsigned) l->n_members) * count;

    return to->memory_cap > 0 && to->used_memory + needed > to->memory_cap &&
           verdict_give(
               v, REDIS_STUCK, "NoRoom",
               "%s has no room for more of the keys of %s. Raise the memory limit or maxmemory, or keep more shards.",
               l->members[target].name, l->members[source].name);
}

bool step_balance(const RedisLayout *l, RedisVerdict *v) {
    unsigned shares[REDIS_MEMBERS_MAX] = {};

    if (l->n_kept < l->n_wanted || is_balanced(l))
        return false;
    if (!l->situation->counted && !l->situation->swept)
        return verdict_count(v);

    find_shares(l, shares);
    int target = first_below_share(l, shares);

    MASTER_FOREACH (source, l) {
        if (target == NOBODY || layout_slots(l, source) <= shares[source])
            continue;

        unsigned count =
            MIN(layout_slots(l, source) - shares[source], shares[target] - layout_slots(l, target));
        Slots slots = slots_highest(&l->members[source].report->owned, MIN(count, MOVE_BATCH));

        return lacks_room(l, v, source, target, slots_count(&slots)) || move(l, v, source, target, &slots);
    }
    return false;
}
