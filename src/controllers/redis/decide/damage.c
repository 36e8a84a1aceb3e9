/* SPDX-License-Identifier: Apache-2.0 */

/* The steps for members that have found damaged files on their volumes (protocol/redis-damage.h).
 *
 * A replica repairs its files and copies its master again, and only has to be reported. A master that has
 * lost writes is held instead, since its replicas would copy the loss. It is released once a replica with a
 * fuller copy has taken over, or once it is clear that there is none. A member that has lost its node ID is
 * held too: it starts empty if the others have every slot, and else gets back the ID that they are missing.
 */

#include <inttypes.h>

#include "controllers/redis/decide/steps.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

#define AWAITING_RECOVERY_FOREACH(m, layout)      \
    for (int m = 0; m < (layout)->n_members; m++) \
        if (!(layout)->members[m].report && (layout)->members[m].damage)

#define PEER_FOREACH(peer, layout)                                     \
    REACHABLE_FOREACH (_viewer, (layout))                              \
        ARRAY_FOREACH (peer, (layout)->members[_viewer].report->peers, \
                       (layout)->members[_viewer].report->n_peers)

static bool all_are_heard_or_held(const RedisLayout *l) {
    for (int m = 0; m < l->n_members; m++)
        if (!l->members[m].report && !l->members[m].damage)
            return false;
    return true;
}

static bool is_accounted_for(const RedisLayout *l, const char *id) {
    AWAITING_RECOVERY_FOREACH (m, l)
        if (streq(l->members[m].damage->node_id, id))
            return true;
    return redis_layout_find(l, id) != NO_MEMBER;
}

static bool may_have_silent_replica(const RedisLayout *l, const char *id) {
    bool known = false;

    if (all_are_heard_or_held(l))
        return false;

    PEER_FOREACH (peer, l) {
        if (streq(peer->master, id) && redis_layout_find(l, peer->id) == NO_MEMBER)
            return true;
        known = known || streq(peer->id, id);
    }
    return !known;
}

/* Counts the members that know the node with slots, or without. */
static int count_views(const RedisLayout *l, const char *id, bool with_slots) {
    int count = 0;

    PEER_FOREACH (peer, l)
        count += streq(peer->id, id) && (peer->n_slots > 0) == with_slots;
    return count;
}

static bool is_replaced(const RedisLayout *l, const char *id) {
    return !slots_any(&l->unowned) || count_views(l, id, false) > 0;
}

/* What a repair has cost, as far as that can be compared. */
static uint64_t loss_of(const RedisDamage *damage) {
    if (!damage)
        return 0;
    return damage->unreadable ? UINT64_MAX : damage->dropped + 1;
}

/* A replica that has just come from another shard still has that shard's keys, which shows once they are
 * counted. */
static bool could_succeed(const RedisLayout *l, int m, const char *master_id) {
    const RedisReport *report = l->members[m].report;
    Slots taken = slots_without(&report->master_slots, &l->unowned);

    if (!streq(report->self.master, master_id) || report->keys == 0)
        return false;
    if (!slots_any(&report->master_slots) || slots_any(&taken))
        return false;
    return !l->input->keys_counted || slots_overlap(&report->with_keys, &report->master_slots);
}

static bool is_fuller(const RedisMember *a, const RedisMember *b) {
    if (loss_of(a->damage) != loss_of(b->damage))
        return loss_of(a->damage) < loss_of(b->damage);
    if (a->report->offset != b->report->offset)
        return a->report->offset > b->report->offset;
    return a->report->keys > b->report->keys;
}

/* The master is known not to serve, so no vote is needed, and there may be no majority to give one. */
static bool promote_fuller_copy(const RedisLayout *l, RedisDecision *d, const char *master_id,
                                uint64_t loss) {
    int successor = NO_MEMBER;

    REACHABLE_FOREACH (m, l)
        if (could_succeed(l, m, master_id) && loss_of(l->members[m].damage) < loss &&
            (successor == NO_MEMBER || is_fuller(&l->members[m], &l->members[successor])))
            successor = m;
    if (successor == NO_MEMBER)
        return false;

    if (!l->input->keys_counted)
        return redis_decision_count_keys(d);
    return redis_decision_force_failover(l, d, successor, "TAKEOVER", "whose files are damaged");
}

static bool release(const RedisLayout *l, RedisDecision *d, int m, const char *answer, const char *how) {
    redis_decision_add_command(d, m, STRV("RPUSH", REDIS_RELEASE_KEY, answer));
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Repairing", "%s starts %s.", l->members[m].name,
                              how);
}

static bool recover_master(const RedisLayout *l, RedisDecision *d, int m) {
    const RedisDamage *damage = l->members[m].damage;

    /* It starts as the master that it was, so whoever it meets first has to know better. */
    if (is_replaced(l, damage->node_id))
        return count_views(l, damage->node_id, true) == 0 &&
               release(l, d, m, REDIS_RELEASE_KEEP, "again, to copy its successor");

    if (promote_fuller_copy(l, d, damage->node_id, loss_of(damage)))
        return true;
    if (damage->unreadable || may_have_silent_replica(l, damage->node_id))
        return false;
    return release(l, d, m, REDIS_RELEASE_KEEP, "with what it can read, since no replica has more");
}

static char *own_line(const RedisNode *node, const Slots *slots) {
    _cleanup_buffer_ Buffer line = {};

    buffer_printf(&line, "%s :0@0 myself,master - 0 0 %" PRIu64 " connected", node->id, node->epoch);
    SLOT_FOREACH (slot, slots) {
        unsigned first = slot;

        while (slot + 1 < SLOTS_TOTAL && slots_has(slots, slot + 1))
            slot++;
        buffer_printf(&line, " %u-%u", first, slot);
    }
    buffer_puts(&line, "\n");
    return buffer_steal(&line);
}

/* The master of all unclaimed slots, if every node that nobody answers for belongs to its shard. */
static const RedisNode *find_missing_master(const RedisLayout *l) {
    const RedisNode *master = NULL;

    PEER_FOREACH (peer, l)
        if (!is_accounted_for(l, peer->id) && peer->n_slots == slots_count(&l->unowned) &&
            (!master || peer->epoch > master->epoch))
            master = peer;
    if (!master)
        return NULL;

    PEER_FOREACH (peer, l)
        if (!is_accounted_for(l, peer->id) && !streq(peer->id, master->id) &&
            !streq(peer->master, master->id))
            return NULL;
    return master;
}

static bool recover_nameless(const RedisLayout *l, RedisDecision *d, int m) {
    bool anyone_missing = false;
    int n_held = 0;

    if (!slots_any(&l->unowned))
        return release(l, d, m, REDIS_RELEASE_DISCARD, "empty, since the others serve every slot");
    if (!all_are_heard_or_held(l))
        return false;

    PEER_FOREACH (peer, l) {
        if (is_accounted_for(l, peer->id))
            continue;
        if (peer->n_slots > 0 && promote_fuller_copy(l, d, peer->id, UINT64_MAX))
            return true;
        anyone_missing = true;
    }

    if (l->members[m].damage->unreadable)
        return false;
    if (!anyone_missing)
        return release(l, d, m, REDIS_RELEASE_KEEP, "as a new node, with its keys");

    AWAITING_RECOVERY_FOREACH (other, l)
        n_held++;
    const RedisNode *master = find_missing_master(l);
    if (!master || n_held > 1)
        return false;

    _cleanup_free_ char *line = own_line(master, &l->unowned);
    return release(l, d, m, line, "with the node ID and the slots that the others remember");
}

bool redis_step_recover_damaged(const RedisLayout *l, RedisDecision *d) {
    AWAITING_RECOVERY_FOREACH (m, l)
        if (l->members[m].damage->node_id && recover_master(l, d, m))
            return true;
    AWAITING_RECOVERY_FOREACH (m, l)
        if (!l->members[m].damage->node_id && recover_nameless(l, d, m))
            return true;
    return false;
}

bool redis_step_check_unrecoverable(const RedisLayout *l, RedisDecision *d) {
    AWAITING_RECOVERY_FOREACH (m, l) {
        const RedisDamage *damage = l->members[m].damage;

        if (all_are_heard_or_held(l) && !(damage->node_id && is_replaced(l, damage->node_id)))
            return redis_decision_set(
                d, REDIS_ACTION_BLOCKED, "DataDamaged",
                "%s does not start, since %s, and no other member can serve its keys. Restore "
                "the file and delete its pod, or delete its claim and its pod to give the keys up.",
                l->members[m].name, damage->message);
    }
    return false;
}

/* This comes after await_sync(), so a replica has copied its master by now. */
bool redis_step_report_damage(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l) {
        const RedisMember *member = &l->members[m];

        if (!member->damage)
            continue;

        redis_decision_add_command(d, m, STRV("ACL", "DELUSER", member->damage_account));
        d->emits_event = d->event_is_warning = true;
        if (l->shard_of[m] != m)
            return redis_decision_set(d, REDIS_ACTION_COMMANDS, "DataRepaired",
                                      "%s has copied its keys from %s, after finding that %s.", member->name,
                                      l->members[l->shard_of[m]].name, member->damage->message);
        if (member->damage->dropped == 0 && !member->damage->unreadable)
            return redis_decision_set(d, REDIS_ACTION_COMMANDS, "DataRepaired",
                                      "%s has started after finding that %s.", member->name,
                                      member->damage->message);
        return redis_decision_set(d, REDIS_ACTION_COMMANDS, "DataDropped",
                                  "%s has dropped what it could not read, and no other member had more: %s.",
                                  member->name, member->damage->message);
    }
    return false;
}
