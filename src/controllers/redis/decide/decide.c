/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/steps.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

void redis_decision_done(RedisDecision *d) {
    ARRAY_FOREACH (order, d->commands, d->n_commands)
        strv_free(order->argv);
    free(d->commands);
    free(d->message);
    *d = (RedisDecision){};
}

bool redis_decision_set(RedisDecision *d, RedisAction step, const char *reason, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    d->action = step;
    d->reason = reason;
    d->message = xvasprintf(format, arguments);
    va_end(arguments);
    return true;
}

bool redis_decision_count_keys(RedisDecision *d) {
    return redis_decision_set(d, REDIS_ACTION_COUNT_KEYS, "Counting",
                              "Looking for keys outside their shards.");
}

bool redis_decision_wait_for_member(const RedisLayout *l, RedisDecision *d) {
    const RedisMember *member = &l->members[l->first_unreachable];

    return redis_decision_set(d, REDIS_ACTION_WAIT, "MemberNotReady", "%s is not ready: %s", member->name,
                              member->why_unreachable);
}

bool redis_decision_wait_for_gossip(const RedisLayout *l, RedisDecision *d, int member) {
    return redis_decision_set(d, REDIS_ACTION_WAIT, "Converging",
                              "%s does not see the others as they see themselves yet.",
                              l->members[member].name);
}

void redis_decision_add_command(RedisDecision *d, int member, const char *const *command) {
    RedisCommand order = {member};

    STRV_FOREACH (word, command)
        strv_append(&order.argv, *word);
    d->commands = xreallocarray(d->commands, d->n_commands + 1, sizeof(RedisCommand));
    d->commands[d->n_commands++] = order;
}

static bool wait_for_failover(const RedisLayout *l, RedisDecision *d) {
    return l->failover_in_progress &&
           redis_decision_set(d, REDIS_ACTION_WAIT, "Converging", "A shard is changing its master.");
}

static bool wait_for_members(const RedisLayout *l, RedisDecision *d) {
    return l->first_unreachable != NO_MEMBER && redis_decision_wait_for_member(l, d);
}

static bool wait_for_valid_spec(const RedisLayout *l, RedisDecision *d) {
    return l->input->wanted_shard_size == 0 &&
           redis_decision_set(d, REDIS_ACTION_WAIT, "InvalidSpec", "The spec is invalid.");
}

static bool wait_for_gossip(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->members[m].terminating)
            return redis_decision_set(d, REDIS_ACTION_WAIT, "MemberNotReady",
                                      "The pod of %s is being deleted.", l->members[m].name);

    int dissenter = redis_layout_find_stale_view(l);
    REACHABLE_FOREACH (m, l)
        if (dissenter == NO_MEMBER && !l->members[m].report->cluster_ok)
            dissenter = m;
    return dissenter != NO_MEMBER && redis_decision_wait_for_gossip(l, d, dissenter);
}

static bool wait_for_replicas(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->shard_of[m] != m && !redis_layout_in_sync(l, m))
            return redis_decision_set(d, REDIS_ACTION_WAIT, "Syncing",
                                      "%s has not caught up with its master.", l->members[m].name);
    return false;
}

/* One that is outdated may never be ready. */
static bool redis_step_wait_for_pods(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (!l->members[m].ready && !l->members[m].outdated)
            return redis_decision_set(d, REDIS_ACTION_WAIT, "MemberNotReady", "The pod of %s is not ready.",
                                      l->members[m].name);
    return false;
}

bool redis_decision_restart(const RedisLayout *l, RedisDecision *d, int member) {
    d->member = member;
    return redis_decision_set(d, REDIS_ACTION_RESTART, "Updating", "Restarting %s.", l->members[member].name);
}

/* A server that restarts before the kubelet has refreshed its accounts can come up with neither the token nor
 * the password of today. It then fails its probe, and only a new pod lets anyone in. The same goes
 * for a member whose certificate is from a CA that has been replaced. */
static bool redis_step_restart_locked_out(const RedisLayout *l, RedisDecision *d) {
    for (int m = 0; m < l->n_members; m++) {
        const RedisMember *member = &l->members[m];
        bool locked_out = (member->auth_failed && member->older_than_token && !member->ready) ||
                          (member->certificate_rejected && member->older_than_ca);

        if (locked_out && !member->terminating && !member->claim_deleted)
            return redis_decision_restart(l, d, m);
    }
    return false;
}

/* The master stops taking writes until its replica has them all, so this loses none. */
static bool hand_over(const RedisLayout *l, RedisDecision *d, int master) {
    int successor = NO_MEMBER;

    REACHABLE_FOREACH (m, l)
        if (l->master_of[m] == master && successor == NO_MEMBER)
            successor = m;
    if (successor == NO_MEMBER)
        return false;

    if (l->input->failover_replica != successor)
        redis_decision_add_command(d, successor, STRV("CLUSTER", "FAILOVER"));
    d->member = successor;
    d->emits_event = true;
    return redis_decision_set(d, d->n_commands == 0 ? REDIS_ACTION_WAIT : REDIS_ACTION_FAILOVER,
                              "HandingOver", "%s takes over from %s.", l->members[successor].name,
                              l->members[master].name);
}

/* Such a replica may be unable to read what a newer master sends, and would be waited for in vain. */
static bool redis_step_restart_lagging_replicas(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->members[m].outdated && l->shard_of[m] != m && !redis_layout_in_sync(l, m))
            return redis_decision_restart(l, d, m);
    return false;
}

static bool restart_loses_keys(const RedisLayout *l, int m) {
    return l->members[m].claim_deleted && l->shard_of[m] == m && l->members[m].report->keys > 0;
}

/* Replicas go first, since a newer one can follow an older master and not always the reverse. */
static bool redis_step_roll_out(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->members[m].outdated && redis_layout_slots(l, m) == 0 && !restart_loses_keys(l, m))
            return redis_step_wait_for_pods(l, d) || redis_decision_restart(l, d, m);

    MASTER_FOREACH (m, l)
        if (l->members[m].outdated && redis_layout_slots(l, m) > 0 &&
            (redis_step_wait_for_pods(l, d) || hand_over(l, d, m) ||
             (!restart_loses_keys(l, m) && redis_decision_restart(l, d, m))))
            return true;
    return false;
}

/* What step_update() has passed over, and no later step has relieved of its keys. */
static bool redis_step_check_last_copies(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (m, l)
        if (l->members[m].outdated && restart_loses_keys(l, m))
            return redis_decision_set(
                d, REDIS_ACTION_BLOCKED, "LastCopy",
                "%s is not restarted, since its claim is being deleted and no replica has its keys. "
                "Raise replicasPerShard, or delete its pod to give them up.",
                l->members[m].name);
    return false;
}

/* Its heir stays, since those that do come first. */
static bool redis_step_fail_over_leaving_masters(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (m, l)
        if (l->kept[m] && !redis_layout_stays(l, m) && redis_layout_shard_size(l, m) > 0)
            return hand_over(l, d, m);
    return false;
}

static bool check_shards(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->shard_of[m] == m && redis_layout_slots(l, m) == 0 && l->members[m].report->keys > 0)
            return !l->input->keys_counted
                       ? redis_decision_count_keys(d)
                       : redis_decision_set(
                             d, REDIS_ACTION_BLOCKED, "StrayKeys",
                             "%s has keys and no slots. If they are of no use, delete its volume claim and its pod.",
                             l->members[m].name);

    bool shaped = l->n_kept_shards == l->n_wanted_shards;
    MASTER_FOREACH (m, l)
        if (l->kept[m] ? redis_layout_shard_size(l, m) != l->input->wanted_shard_size
                       : redis_layout_slots(l, m) > 0)
            shaped = false;
    return !shaped &&
           redis_decision_set(d, REDIS_ACTION_WAIT, "Converging", "The shards are not as specified yet.");
}

static bool scale_down(const RedisLayout *l, RedisDecision *d) {
    return l->n_members > l->input->n_wanted_members &&
           redis_decision_set(d, REDIS_ACTION_SCALE_DOWN, "Removing",
                              "Removing the members from %s on, which serve no slots.",
                              l->members[l->input->n_wanted_members].name);
}

void redis_decide(const RedisLayout *layout, RedisDecision *decision) {
    static bool (*const steps[])(const RedisLayout *, RedisDecision *) = {
        /* Whoever answers: */
        redis_step_enable_tls,
        redis_step_set_accounts,
        redis_step_meet,
        wait_for_failover,
        redis_step_recover_damaged,
        redis_step_replace_lost_master,
        redis_step_flatten_replica_chains,
        redis_step_finish_migration,
        redis_step_add_replicas,
        redis_step_restart_locked_out,

        redis_step_check_unrecoverable,
        wait_for_members,
        redis_step_forget_nodes,
        wait_for_valid_spec,
        redis_step_start_new_shard,
        redis_step_assign_slots,

        wait_for_gossip,
        redis_step_bump_epoch,
        redis_step_restart_lagging_replicas,
        redis_step_restart_plain_replicas,

        /* Only to a cluster that is whole: */
        wait_for_replicas,
        redis_step_report_damage,
        redis_step_roll_out,
        redis_step_fail_over_leaving_masters,
        redis_step_rebalance,
        check_shards,
        scale_down,
        redis_step_spread_replicas,
        redis_step_check_last_copies,
        redis_step_wait_for_tls,
        redis_step_reload_certificates,
        redis_step_wait_for_pods,
    };

    ARRAY_FOREACH (step, steps, ELEMENTSOF(steps))
        if ((*step)(layout, decision))
            return;
}
