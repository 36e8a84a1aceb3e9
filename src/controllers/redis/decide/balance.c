/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/balance.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/redis.h"

/* The target takes a slot over by raising its config epoch above all the epochs that it knows of. If it had
 * missed an epoch, or if the source were being failed over, the old owner would win the slot back, and the
 * target would drop the keys. */
static bool target_view_is_current(const RedisLayout *l, int source, int target) {
    MASTER_FOREACH (m, l) {
        const RedisNode *view = redis_layout_view(l, target, m);
        uint64_t epoch = l->members[m].report->self.epoch;

        if (m == target)
            continue;
        if (!view || view->replica || view->epoch < epoch || epoch == l->members[target].report->self.epoch)
            return false;
        if (m == source && (view->suspected || view->failed))
            return false;
    }
    return true;
}

static bool migrate(const RedisLayout *l, RedisDecision *d, int source, int target, const Slots *slots) {
    if (!target_view_is_current(l, source, target))
        return redis_decision_wait_for_gossip(l, d, target);

    const RedisNode *view = redis_layout_view(l, source, target);
    if (!view || view->replica)
        return redis_decision_wait_for_gossip(l, d, source);

    d->member = source;
    d->target = target;
    d->slots = slots_lowest(slots, MIGRATION_SLOTS_MAX);
    return redis_decision_set(d, REDIS_ACTION_MIGRATE, "Resharding", "Moving slots from %s to %s.",
                              l->members[source].name, l->members[target].name);
}

/* Those of the owner's slots that the other master is importing, or has keys in. */
static Slots half_migrated_slots(const RedisLayout *l, int owner, int other) {
    Slots slots = l->members[other].report->importing;

    slots_merge(&slots, &l->members[other].report->with_keys);
    return slots_both(&slots, &l->members[owner].report->owned);
}

/* The slots that the master has marked as importing or migrating, except for those without an owner. */
static Slots open_slots(const RedisLayout *l, int master) {
    Slots open = l->members[master].report->importing;

    slots_merge(&open, &l->members[master].report->migrating);
    return slots_without(&open, &l->unowned);
}

static bool has_open_slots(const RedisLayout *l) {
    MASTER_FOREACH (m, l) {
        Slots slots = open_slots(l, m);

        if (slots_any(&slots))
            return true;
    }
    return false;
}

/* An unreachable member may be a master with keys that no other member has, unless it is certain that a
 * replica has taken over from it. */
static bool unreachable_member_may_have_keys(const RedisLayout *l) {
    if (l->first_unreachable == NO_MEMBER)
        return false;

    REACHABLE_FOREACH (m, l)
        if (l->shard_of[m] == NO_MEMBER)
            return true;
    return l->input->wanted_shard_size < 2 || slots_any(&l->unowned);
}

static bool close_open_slots(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (m, l) {
        Slots slots = open_slots(l, m);

        SLOT_FOREACH (slot, &slots) {
            _cleanup_free_ char *number = xasprintf("%u", slot);

            redis_decision_add_command(d, m, STRV("CLUSTER", "SETSLOT", number, "STABLE"));
        }
    }
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Resharding",
                              "Closing slots that an interrupted migration has left open.");
}

/* A replica does not learn which of its master's slots are open. So after a failover on either side, only the
 * keys show where a migration was going. A migration is always finished and never undone: where both masters
 * have a key, the owner's is the one that clients have been writing, and it must replace the other. */
bool redis_step_finish_migration(const RedisLayout *l, RedisDecision *d) {
    bool open = has_open_slots(l);

    if (!l->input->keys_counted)
        return open ? redis_decision_count_keys(d) : false;

    MASTER_FOREACH (owner, l)
        MASTER_FOREACH (other, l) {
            Slots slots = half_migrated_slots(l, owner, other);

            if (other == owner || !slots_any(&slots))
                continue;
            d->resumed = true;
            return migrate(l, d, owner, other, &slots);
        }
    if (!open)
        return false;

    /* No reachable master but the owner has keys in the open slots. */
    if (unreachable_member_may_have_keys(l))
        return redis_decision_wait_for_member(l, d);
    return close_open_slots(l, d);
}

/* Adds "CLUSTER VERB FIRST LAST" for each run of consecutive slots. */
static void add_range_commands(RedisDecision *d, int member, const char *verb, const Slots *slots) {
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

/* Some members may still list the slots under a master that no longer claims them. The new owner has to drop
 * such entries before it can add the slots, and needs a higher epoch for the others to believe it. */
static bool assign(const RedisLayout *l, RedisDecision *d, int master, const Slots *slots) {
    Slots stale = slots_both(slots, &l->members[master].report->assigned);
    bool listed_elsewhere = false;

    REACHABLE_FOREACH (m, l)
        listed_elsewhere = listed_elsewhere || slots_overlap(slots, &l->members[m].report->assigned);

    add_range_commands(d, master, "DELSLOTSRANGE", &stale);
    add_range_commands(d, master, "ADDSLOTSRANGE", slots);
    if (listed_elsewhere)
        redis_decision_add_command(d, master, STRV("CLUSTER", "BUMPEPOCH"));
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Assigning", "Assigning %u slots to %s.",
                              slots_count(slots), l->members[master].name);
}

/* Fills in how many slots each kept shard is to have. The slots do not divide evenly, so the first few shards
 * get one more. Shards are ordered by their lowest ordinals for that, which no failover changes. */
static void compute_shares(const RedisLayout *l, unsigned shares[REDIS_MEMBERS_MAX]) {
    int position = 0;

    REACHABLE_FOREACH (m, l) {
        int shard = l->shard_of[m];

        if (shard == NO_MEMBER || !l->kept[shard] || shares[shard] != 0)
            continue;

        shares[shard] = SLOTS_TOTAL / l->n_kept_shards + (position < SLOTS_TOTAL % l->n_kept_shards);
        position++;
    }
}

static int first_below_share(const RedisLayout *l, const unsigned shares[REDIS_MEMBERS_MAX]) {
    REACHABLE_FOREACH (m, l) {
        int shard = l->shard_of[m];

        if (shard != NO_MEMBER && redis_layout_slots(l, shard) < shares[shard])
            return shard;
    }
    return NO_MEMBER;
}

bool redis_step_assign_slots(const RedisLayout *l, RedisDecision *d) {
    unsigned shares[REDIS_MEMBERS_MAX] = {};

    if (!slots_any(&l->unowned))
        return false;

    /* The members do not report at the same instant, so a slot that is passing from one master to another can
     * seem to have no owner. A slot with keys must go to the master that has those keys. */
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
                "Replica %s has keys in slots that no master serves. If the keys are not needed, delete its "
                "volume claim and its pod.",
                l->members[m].name);

    compute_shares(l, shares);
    int master = first_below_share(l, shares);
    if (master == NO_MEMBER)
        return false;

    Slots slots = slots_lowest(&l->unowned, shares[master] - redis_layout_slots(l, master));
    return assign(l, d, master, &slots);
}

/* Whether only the kept shards have slots, and each is less than one slot away from the exact average. */
static bool is_balanced(const RedisLayout *l) {
    MASTER_FOREACH (m, l) {
        int slots = (int) redis_layout_slots(l, m);

        if (l->kept[m] && abs(slots * l->n_kept_shards - SLOTS_TOTAL) >= l->n_kept_shards)
            return false;
        if (!l->kept[m] && slots > 0)
            return false;
    }
    return true;
}

/* A master that reaches maxmemory refuses the keys, and the slots would stay open. The size of a slot is
 * estimated from the source's memory. The divisor has a floor, since a source that is down to its last few
 * slots uses most of its memory for other things than keys. */
static bool has_room(const RedisLayout *l, int source, int target, unsigned n_slots) {
    const RedisReport *from = l->members[source].report, *to = l->members[target].report;
    uint64_t slot_size = from->used_memory / MAX(from->self.n_slots, SLOTS_TOTAL / (unsigned) l->n_members);

    return to->memory_cap == 0 || to->used_memory + slot_size * n_slots <= to->memory_cap;
}

bool redis_step_rebalance(const RedisLayout *l, RedisDecision *d) {
    unsigned shares[REDIS_MEMBERS_MAX] = {};

    if (l->n_kept_shards < l->n_wanted_shards || is_balanced(l))
        return false;

    /* A count lets redis_step_finish_migration() find an interrupted migration before a new one begins. */
    if (!l->input->keys_counted && !l->input->keys_in_place)
        return redis_decision_count_keys(d);

    compute_shares(l, shares);
    int target = first_below_share(l, shares);
    if (target == NO_MEMBER)
        return false;

    MASTER_FOREACH (source, l) {
        if (redis_layout_slots(l, source) <= shares[source])
            continue;

        unsigned excess = redis_layout_slots(l, source) - shares[source];
        unsigned lacking = shares[target] - redis_layout_slots(l, target);
        unsigned count = MIN(excess, lacking);
        Slots slots = slots_highest(&l->members[source].report->owned, MIN(count, MIGRATION_SLOTS_MAX));

        if (!has_room(l, source, target, slots_count(&slots)))
            return redis_decision_set(d, REDIS_ACTION_BLOCKED, "NoRoom",
                                      "%s has no room for more of the keys of %s. Raise the memory limit or "
                                      "maxmemory, or keep more shards.",
                                      l->members[target].name, l->members[source].name);
        return migrate(l, d, source, target, &slots);
    }
    return false;
}
