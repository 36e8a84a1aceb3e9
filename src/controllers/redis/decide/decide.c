/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/steps.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

void redis_verdict_done(RedisVerdict *v) {
    ARRAY_FOREACH (order, v->orders, v->n_orders)
        strv_free(order->command);
    free(v->orders);
    free(v->message);
    *v = (RedisVerdict){};
}

bool verdict_give(RedisVerdict *v, RedisStep step, const char *reason, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    v->step = step;
    v->reason = reason;
    v->message = xvasprintf(format, arguments);
    va_end(arguments);
    return true;
}

bool verdict_count(RedisVerdict *v) {
    return verdict_give(v, REDIS_COUNT, "Counting", "Looking for keys outside their shards.");
}

bool verdict_silence(const RedisLayout *l, RedisVerdict *v) {
    const RedisMember *member = &l->members[l->silent];

    return verdict_give(v, REDIS_WAIT, "MemberNotReady", "%s is not ready: %s", member->name,
                        member->silence);
}

bool verdict_dissent(const RedisLayout *l, RedisVerdict *v, int member) {
    return verdict_give(v, REDIS_WAIT, "Converging", "%s does not see the others as they see themselves yet.",
                        l->members[member].name);
}

void verdict_order(RedisVerdict *v, int member, const char *const *command) {
    RedisOrder order = {member};

    STRV_FOREACH (word, command)
        strv_append(&order.command, *word);
    v->orders = xreallocarray(v->orders, v->n_orders + 1, sizeof(RedisOrder));
    v->orders[v->n_orders++] = order;
}

static bool await_election(const RedisLayout *l, RedisVerdict *v) {
    return l->contested && verdict_give(v, REDIS_WAIT, "Converging", "A shard is changing its master.");
}

static bool await_members(const RedisLayout *l, RedisVerdict *v) {
    return l->silent != NOBODY && verdict_silence(l, v);
}

static bool await_spec(const RedisLayout *l, RedisVerdict *v) {
    return l->situation->copies == 0 && verdict_give(v, REDIS_WAIT, "InvalidSpec", "The spec is invalid.");
}

static bool await_agreement(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l)
        if (l->members[m].terminating)
            return verdict_give(v, REDIS_WAIT, "MemberNotReady", "The pod of %s is being deleted.",
                                l->members[m].name);

    int dissenter = layout_dissenter(l);
    HEARD_FOREACH (m, l)
        if (dissenter == NOBODY && !l->members[m].report->serving)
            dissenter = m;
    return dissenter != NOBODY && verdict_dissent(l, v, dissenter);
}

static bool await_sync(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l)
        if (l->shard[m] != m && !layout_in_sync(l, m))
            return verdict_give(v, REDIS_WAIT, "Syncing", "%s has not caught up with its master.",
                                l->members[m].name);
    return false;
}

/* One that is outdated may never be ready. */
static bool await_pods(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l)
        if (!l->members[m].ready && !l->members[m].outdated)
            return verdict_give(v, REDIS_WAIT, "MemberNotReady", "The pod of %s is not ready.",
                                l->members[m].name);
    return false;
}

bool verdict_restart(const RedisLayout *l, RedisVerdict *v, int member) {
    v->member = member;
    return verdict_give(v, REDIS_RESTART, "Updating", "Restarting %s.", l->members[member].name);
}

/* A server that restarts before the kubelet has refreshed its accounts can come up with neither the token nor
 * the password of today. It then fails its probe, and only a new pod lets anyone in. The same goes
 * for a member whose certificate is from a CA that has been replaced. */
static bool step_readmit(const RedisLayout *l, RedisVerdict *v) {
    for (int m = 0; m < l->n_members; m++) {
        const RedisMember *member = &l->members[m];
        bool locked_out = (member->refuses && member->predates_token && !member->ready) ||
                          (member->unverified && member->predates_ca);

        if (locked_out && !member->terminating && !member->doomed)
            return verdict_restart(l, v, m);
    }
    return false;
}

/* The master stops taking writes until its replica has them all, so this loses none. */
static bool hand_over(const RedisLayout *l, RedisVerdict *v, int master) {
    int heir = NOBODY;

    HEARD_FOREACH (m, l)
        if (l->follows[m] == master && heir == NOBODY)
            heir = m;
    if (heir == NOBODY)
        return false;

    if (l->situation->promoting != heir)
        verdict_order(v, heir, STRV("CLUSTER", "FAILOVER"));
    v->member = heir;
    v->notable = true;
    return verdict_give(v, v->n_orders == 0 ? REDIS_WAIT : REDIS_PROMOTE, "HandingOver",
                        "%s takes over from %s.", l->members[heir].name, l->members[master].name);
}

/* Such a replica may be unable to read what a newer master sends, and would be waited for in vain. */
static bool step_update_stragglers(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l)
        if (l->members[m].outdated && l->shard[m] != m && !layout_in_sync(l, m))
            return verdict_restart(l, v, m);
    return false;
}

static bool restart_loses_keys(const RedisLayout *l, int m) {
    return l->members[m].doomed && l->shard[m] == m && l->members[m].report->keys > 0;
}

/* Replicas go first, since a newer one can follow an older master and not always the reverse. */
static bool step_update(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l)
        if (l->members[m].outdated && layout_slots(l, m) == 0 && !restart_loses_keys(l, m))
            return await_pods(l, v) || verdict_restart(l, v, m);

    MASTER_FOREACH (m, l)
        if (l->members[m].outdated && layout_slots(l, m) > 0 &&
            (await_pods(l, v) || hand_over(l, v, m) ||
             (!restart_loses_keys(l, m) && verdict_restart(l, v, m))))
            return true;
    return false;
}

/* What step_update() has passed over, and no later step has relieved of its keys. */
static bool check_last_copies(const RedisLayout *l, RedisVerdict *v) {
    MASTER_FOREACH (m, l)
        if (l->members[m].outdated && restart_loses_keys(l, m))
            return verdict_give(
                v, REDIS_STUCK, "LastCopy",
                "%s is not restarted, since its claim is being deleted and no replica has its keys. "
                "Raise replicasPerShard, or delete its pod to give them up.",
                l->members[m].name);
    return false;
}

/* Its heir stays, since those that do come first. */
static bool step_relieve(const RedisLayout *l, RedisVerdict *v) {
    MASTER_FOREACH (m, l)
        if (l->kept[m] && !layout_stays(l, m) && layout_copies(l, m) > 0)
            return hand_over(l, v, m);
    return false;
}

static bool check_shape(const RedisLayout *l, RedisVerdict *v) {
    HEARD_FOREACH (m, l)
        if (l->shard[m] == m && layout_slots(l, m) == 0 && l->members[m].report->keys > 0)
            return !l->situation->counted
                       ? verdict_count(v)
                       : verdict_give(
                             v, REDIS_STUCK, "StrayKeys",
                             "%s has keys and no slots. If they are of no use, delete its volume claim and its pod.",
                             l->members[m].name);

    bool shaped = l->n_kept == l->n_wanted;
    MASTER_FOREACH (m, l)
        if (l->kept[m] ? layout_copies(l, m) != l->situation->copies : layout_slots(l, m) > 0)
            shaped = false;
    return !shaped && verdict_give(v, REDIS_WAIT, "Converging", "The shards are not as specified yet.");
}

static bool step_release(const RedisLayout *l, RedisVerdict *v) {
    return l->n_members > l->situation->size &&
           verdict_give(v, REDIS_RELEASE, "Removing",
                        "Removing the members from %s on, which serve no slots.",
                        l->members[l->situation->size].name);
}

void redis_decide(const RedisLayout *layout, RedisVerdict *verdict) {
    static bool (*const steps[])(const RedisLayout *, RedisVerdict *) = {
        /* Whoever answers: */
        step_require_tls,
        step_secure,
        step_meet,
        await_election,
        step_recover,
        step_succeed,
        step_unchain,
        step_settle,
        step_fill,
        step_readmit,

        check_held,
        await_members,
        step_forget,
        await_spec,
        step_free,
        step_assign,

        await_agreement,
        step_raise_epoch,
        step_update_stragglers,
        step_restart_plain_replicas,

        /* Only to a cluster that is whole: */
        await_sync,
        step_report_damage,
        step_update,
        step_relieve,
        step_balance,
        check_shape,
        step_release,
        step_spread,
        check_last_copies,
        await_tls,
        step_reload_certificates,
        await_pods,
    };

    ARRAY_FOREACH (step, steps, ELEMENTSOF(steps))
        if ((*step)(layout, verdict))
            return;
}
