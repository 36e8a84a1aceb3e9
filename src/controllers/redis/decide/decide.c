/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/decide.h"

#include "controllers/redis/decide/balance.h"
#include "controllers/redis/decide/damage.h"
#include "controllers/redis/decide/membership.h"
#include "controllers/redis/decide/placement.h"
#include "controllers/redis/decide/rollout.h"
#include "controllers/redis/decide/tls.h"

static bool wait_for_failover(const RedisLayout *l, RedisDecision *d) {
    if (!l->failover_in_progress)
        return false;
    return redis_decision_wait_for_failover(d);
}

static bool wait_for_members(const RedisLayout *l, RedisDecision *d) {
    if (l->first_unreachable == NO_MEMBER)
        return false;
    return redis_decision_wait_for_member(l, d);
}

static bool wait_for_valid_spec(const RedisLayout *l, RedisDecision *d) {
    if (l->input->wanted_shard_size != 0)
        return false;
    return redis_decision_set(d, REDIS_ACTION_WAIT, "InvalidSpec", "The spec is invalid.");
}

static bool wait_for_stable_cluster(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->members[m].terminating)
            return redis_decision_set(d, REDIS_ACTION_WAIT, "MemberNotReady",
                                      "The pod of %s is being deleted.", l->members[m].name);

    int stale = redis_layout_find_stale_view(l);
    if (stale != NO_MEMBER)
        return redis_decision_wait_for_gossip(l, d, stale);

    REACHABLE_FOREACH (m, l)
        if (!l->members[m].report->cluster_ok)
            return redis_decision_wait_for_gossip(l, d, m);
    return false;
}

static bool wait_for_replicas(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->shard_of[m] != m && !redis_layout_in_sync(l, m))
            return redis_decision_set(d, REDIS_ACTION_WAIT, "Syncing",
                                      "%s has not caught up with its master.", l->members[m].name);
    return false;
}

static bool shards_match_spec(const RedisLayout *l) {
    MASTER_FOREACH (m, l) {
        if (l->kept[m] && redis_layout_shard_size(l, m) != l->input->wanted_shard_size)
            return false;
        if (!l->kept[m] && redis_layout_slots(l, m) > 0)
            return false;
    }
    return l->n_kept_shards == l->n_wanted_shards;
}

/* Keeps scale_down() from deleting a volume whose keys no remaining member has. */
static bool check_shards(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (m, l) {
        if (redis_layout_slots(l, m) > 0 || l->members[m].report->keys == 0)
            continue;

        /* A count may show that the keys come from an interrupted migration, which is then finished. */
        if (!l->input->keys_counted)
            return redis_decision_count_keys(d);
        return redis_decision_set(
            d, REDIS_ACTION_BLOCKED, "StrayKeys",
            "%s has keys and no slots. If the keys are not needed, delete its volume claim and its pod.",
            l->members[m].name);
    }

    if (shards_match_spec(l))
        return false;
    return redis_decision_set(d, REDIS_ACTION_WAIT, "Converging", "The shards are not as specified yet.");
}

static bool scale_down(const RedisLayout *l, RedisDecision *d) {
    if (l->n_members <= l->input->n_wanted_members)
        return false;
    return redis_decision_set(d, REDIS_ACTION_SCALE_DOWN, "Removing",
                              "Removing %s and the members with higher ordinals, which serve no slots.",
                              l->members[l->input->n_wanted_members].name);
}

void redis_decide(const RedisLayout *layout, RedisDecision *decision) {
    static bool (*const steps[])(const RedisLayout *, RedisDecision *) = {
        /* Repairs that work with whichever members are reachable. */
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

        /* These need a report from every member. */
        wait_for_members,
        redis_step_forget_nodes,
        wait_for_valid_spec,
        redis_step_start_new_shard,
        redis_step_assign_slots,

        /* These also need all members to agree on roles and slots. */
        wait_for_stable_cluster,
        redis_step_bump_epoch,
        redis_step_restart_lagging_replicas,
        redis_step_restart_plain_replicas,

        /* These also need every replica to be in sync. */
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
