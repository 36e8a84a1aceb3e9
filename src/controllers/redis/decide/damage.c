/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/damage.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "protocol/redis.h"

#define AWAITING_RECOVERY_FOREACH(m, layout)      \
    for (int m = 0; m < (layout)->n_members; m++) \
        if (!(layout)->members[m].report && (layout)->members[m].damage)

/* Visits every line that any reachable member's CLUSTER NODES has about another node. */
#define PEER_FOREACH(peer, layout)                                     \
    REACHABLE_FOREACH (_viewer, (layout))                              \
        ARRAY_FOREACH (peer, (layout)->members[_viewer].report->peers, \
                       (layout)->members[_viewer].report->n_peers)

/* Whether each member has answered, with its real server or with a placeholder. */
static bool all_have_answered(const RedisLayout *l) {
    for (int m = 0; m < l->n_members; m++)
        if (!l->members[m].report && !l->members[m].damage)
            return false;
    return true;
}

/* Whether none of the members that have answered has this node ID. */
static bool is_missing_node(const RedisLayout *l, const char *id) {
    AWAITING_RECOVERY_FOREACH (m, l)
        if (streq(l->members[m].damage->node_id, id))
            return false;
    return redis_layout_find(l, id) == NO_MEMBER;
}

/* If no reachable member knows the master at all, nothing rules such a replica out. */
static bool may_have_unreachable_replica(const RedisLayout *l, const char *master_id) {
    bool known = false;

    if (all_have_answered(l))
        return false;

    PEER_FOREACH (peer, l) {
        if (streq(peer->master, master_id) && redis_layout_find(l, peer->id) == NO_MEMBER)
            return true;
        known = known || streq(peer->id, master_id);
    }
    return !known;
}

static bool is_listed_with_slots(const RedisLayout *l, const char *id) {
    PEER_FOREACH (peer, l)
        if (streq(peer->id, id) && peer->n_slots > 0)
            return true;
    return false;
}

/* Whether another master has taken over the slots of the master with this node ID. */
static bool is_replaced(const RedisLayout *l, const char *id) {
    if (!slots_any(&l->unowned))
        return true;

    PEER_FOREACH (peer, l)
        if (streq(peer->id, id) && peer->n_slots == 0)
            return true;
    return false;
}

/* A measure of how much data a member has lost, only for comparing members. Any damage counts for more than
 * none, even if it has cost no bytes. */
static uint64_t data_loss(const RedisDamage *damage) {
    if (!damage)
        return 0;
    return damage->unreadable ? UINT64_MAX : damage->dropped + 1;
}

/* Whether the member is a replica of that master, has the master's keys, and finds the master's slots free.
 */
static bool can_take_over(const RedisLayout *l, int m, const char *master_id) {
    const RedisReport *report = l->members[m].report;
    Slots taken_over = slots_without(&report->master_slots, &l->unowned);

    if (!streq(report->self.master, master_id) || report->keys == 0)
        return false;
    if (!slots_any(&report->master_slots) || slots_any(&taken_over))
        return false;

    /* A replica that has just come from another shard still has that shard's keys. Only a count shows that.
     */
    return !l->input->keys_counted || slots_overlap(&report->with_keys, &report->master_slots);
}

static bool has_more_data(const RedisMember *a, const RedisMember *b) {
    if (data_loss(a->damage) != data_loss(b->damage))
        return data_loss(a->damage) < data_loss(b->damage);
    if (a->report->offset != b->report->offset)
        return a->report->offset > b->report->offset;
    return a->report->keys > b->report->keys;
}

/* Promotes the best of the replicas that have lost less than their master. The master is known not to be
 * serving, so TAKEOVER is safe without votes, and there may be no majority of masters left to give them. */
static bool promote_better_replica(const RedisLayout *l, RedisDecision *d, const char *master_id,
                                   uint64_t master_loss) {
    int best = NO_MEMBER;

    REACHABLE_FOREACH (m, l) {
        if (!can_take_over(l, m, master_id) || data_loss(l->members[m].damage) >= master_loss)
            continue;
        if (best == NO_MEMBER || has_more_data(&l->members[m], &l->members[best]))
            best = m;
    }
    if (best == NO_MEMBER)
        return false;

    if (!l->input->keys_counted)
        return redis_decision_count_keys(d);
    return redis_decision_force_failover(l, d, best, "TAKEOVER", "whose files are damaged");
}

/* Sends one of the answers of protocol/redis-damage.h. "how" ends the sentence "NAME starts". */
static bool let_start(const RedisLayout *l, RedisDecision *d, int m, const char *answer, const char *how) {
    redis_decision_add_command(d, m, STRV("RPUSH", REDIS_RECOVERY_KEY, answer));
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Repairing", "%s starts %s.", l->members[m].name,
                              how);
}

static bool recover_master(const RedisLayout *l, RedisDecision *d, int m) {
    const RedisDamage *damage = l->members[m].damage;

    if (is_replaced(l, damage->node_id)) {
        /* The member will start in the belief that it still is the master. Whichever node it contacts first
         * has to correct that, so all of them must know of the failover. */
        if (is_listed_with_slots(l, damage->node_id))
            return false;
        return let_start(l, d, m, REDIS_RECOVERY_KEEP,
                         "again, as a replica of the master that has replaced it");
    }

    if (promote_better_replica(l, d, damage->node_id, data_loss(damage)))
        return true;
    if (damage->unreadable || may_have_unreachable_replica(l, damage->node_id))
        return false;
    return let_start(l, d, m, REDIS_RECOVERY_KEEP,
                     "with the data that it can read, since no replica has more");
}

/* The "myself" line of nodes.conf for a master with this node ID and epoch, and with these slots. */
static char *nodes_conf_line(const RedisNode *node, const Slots *slots) {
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

/* The missing master that owned all the unowned slots. NULL if there is none, or if a node of another shard
 * is missing too, since the member without a node ID could then have been that node. */
static const RedisNode *find_missing_master(const RedisLayout *l) {
    const RedisNode *master = NULL;

    PEER_FOREACH (peer, l) {
        if (!is_missing_node(l, peer->id) || peer->n_slots != slots_count(&l->unowned))
            continue;
        if (!master || peer->epoch > master->epoch)
            master = peer;
    }
    if (!master)
        return NULL;

    PEER_FOREACH (peer, l)
        if (is_missing_node(l, peer->id) && !streq(peer->id, master->id) && !streq(peer->master, master->id))
            return NULL;
    return master;
}

static bool recover_without_node_id(const RedisLayout *l, RedisDecision *d, int m) {
    bool any_node_missing = false;
    int n_awaiting = 0;

    if (!slots_any(&l->unowned))
        return let_start(l, d, m, REDIS_RECOVERY_DISCARD, "empty, since the other members serve every slot");
    if (!all_have_answered(l))
        return false;

    PEER_FOREACH (peer, l) {
        if (!is_missing_node(l, peer->id))
            continue;
        if (peer->n_slots > 0 && promote_better_replica(l, d, peer->id, UINT64_MAX))
            return true;
        any_node_missing = true;
    }

    if (l->members[m].damage->unreadable)
        return false;
    if (!any_node_missing)
        return let_start(l, d, m, REDIS_RECOVERY_KEEP, "under a new node ID, with its keys");

    /* With several members awaiting recovery, we cannot tell which of them was the missing master. */
    AWAITING_RECOVERY_FOREACH (other, l)
        n_awaiting++;
    const RedisNode *master = find_missing_master(l);
    if (!master || n_awaiting > 1)
        return false;

    _cleanup_free_ char *line = nodes_conf_line(master, &l->unowned);
    return let_start(l, d, m, line, "with the node ID and the slots that the other members remember");
}

bool redis_step_recover_damaged(const RedisLayout *l, RedisDecision *d) {
    AWAITING_RECOVERY_FOREACH (m, l)
        if (l->members[m].damage->node_id && recover_master(l, d, m))
            return true;
    AWAITING_RECOVERY_FOREACH (m, l)
        if (!l->members[m].damage->node_id && recover_without_node_id(l, d, m))
            return true;
    return false;
}

bool redis_step_check_unrecoverable(const RedisLayout *l, RedisDecision *d) {
    if (!all_have_answered(l))
        return false;

    AWAITING_RECOVERY_FOREACH (m, l) {
        const RedisDamage *damage = l->members[m].damage;

        /* A master that has been replaced only waits for gossip. */
        if (damage->node_id && is_replaced(l, damage->node_id))
            continue;

        return redis_decision_set(
            d, REDIS_ACTION_BLOCKED, "DataDamaged",
            "%s does not start, since %s, and no other member can serve its keys. Restore "
            "the file and delete its pod, or delete its claim and its pod to give the keys up.",
            l->members[m].name, damage->message);
    }
    return false;
}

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
        return redis_decision_set(
            d, REDIS_ACTION_COMMANDS, "DataDropped",
            "%s has dropped the data that it could not read, and no other member had more: %s.", member->name,
            member->damage->message);
    }
    return false;
}
