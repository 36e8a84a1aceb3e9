/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/rollout.h"

#include "lib/base/text.h"

/* A server that restarts before the kubelet has refreshed its accounts file can come up with neither the
 * current token nor the current password. It then fails its readiness probe, and only a new pod lets anyone
 * in. The same goes for a member whose certificate is from a CA that has been replaced. */
static bool is_locked_out(const RedisMember *member) {
    if (member->auth_failed && member->older_than_token && !member->ready)
        return true;
    return member->certificate_rejected && member->older_than_ca;
}

bool redis_step_restart_locked_out(const RedisLayout *l, RedisDecision *d) {
    for (int m = 0; m < l->n_members; m++) {
        const RedisMember *member = &l->members[m];

        if (is_locked_out(member) && !member->terminating && !member->claim_deleted)
            return redis_decision_restart(l, d, m);
    }
    return false;
}

bool redis_step_restart_lagging_replicas(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (l->members[m].outdated && l->shard_of[m] != m && !redis_layout_in_sync(l, m))
            return redis_decision_restart(l, d, m);
    return false;
}

bool redis_step_wait_for_pods(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l)
        if (!l->members[m].ready && !l->members[m].outdated)
            return redis_decision_set(d, REDIS_ACTION_WAIT, "MemberNotReady", "The pod of %s is not ready.",
                                      l->members[m].name);
    return false;
}

static int first_replica(const RedisLayout *l, int master) {
    REACHABLE_FOREACH (m, l)
        if (l->master_of[m] == master)
            return m;
    return NO_MEMBER;
}

/* In a plain CLUSTER FAILOVER the master pauses writes until the replica has them all, so none is lost.
 * Returns false if the master has no replica. */
static bool fail_over_gracefully(const RedisLayout *l, RedisDecision *d, int master) {
    RedisAction action = REDIS_ACTION_WAIT;

    int replica = first_replica(l, master);
    if (replica == NO_MEMBER)
        return false;

    if (l->input->failover_replica != replica) {
        redis_decision_add_command(d, replica, STRV("CLUSTER", "FAILOVER"));
        action = REDIS_ACTION_FAILOVER;
    }
    d->member = replica;
    d->emits_event = true;
    return redis_decision_set(d, action, "HandingOver", "%s takes over from %s.", l->members[replica].name,
                              l->members[master].name);
}

static bool restart_loses_keys(const RedisLayout *l, int m) {
    return l->members[m].claim_deleted && l->shard_of[m] == m && l->members[m].report->keys > 0;
}

/* Members without slots go first, since a newer replica can replicate from an older master, and the reverse
 * does not always work. */
bool redis_step_roll_out(const RedisLayout *l, RedisDecision *d) {
    REACHABLE_FOREACH (m, l) {
        if (!l->members[m].outdated || redis_layout_slots(l, m) > 0 || restart_loses_keys(l, m))
            continue;

        if (redis_step_wait_for_pods(l, d))
            return true;
        return redis_decision_restart(l, d, m);
    }

    MASTER_FOREACH (m, l) {
        if (!l->members[m].outdated || redis_layout_slots(l, m) == 0)
            continue;

        if (redis_step_wait_for_pods(l, d))
            return true;
        if (fail_over_gracefully(l, d, m))
            return true;
        if (!restart_loses_keys(l, m))
            return redis_decision_restart(l, d, m);
    }
    return false;
}

/* The shard has a member that stays. Those have the lowest ordinals, so first_replica() picks one of them. */
bool redis_step_fail_over_leaving_masters(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (m, l)
        if (l->kept[m] && !redis_layout_stays(l, m) && redis_layout_shard_size(l, m) > 0)
            return fail_over_gracefully(l, d, m);
    return false;
}

bool redis_step_check_last_copies(const RedisLayout *l, RedisDecision *d) {
    MASTER_FOREACH (m, l)
        if (l->members[m].outdated && restart_loses_keys(l, m))
            return redis_decision_set(
                d, REDIS_ACTION_BLOCKED, "LastCopy",
                "%s is not restarted, since its claim is being deleted and no replica has its keys. "
                "Raise replicasPerShard, or delete its pod to give the keys up.",
                l->members[m].name);
    return false;
}
