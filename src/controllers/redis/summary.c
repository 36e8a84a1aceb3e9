/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/summary.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

static RedisMemberSummary summarize_member(const RedisLayout *l, int m) {
    const RedisMember *member = &l->members[m];
    RedisMemberSummary summary = {.master = NO_MEMBER};
    const char *why_not_ready = member->ready ? NULL : "its pod is not ready";

    if (!member->report) {
        summary.why_not_ready = xstrdup(member->why_unreachable);
        return summary;
    }

    summary.n_slots = redis_layout_slots(l, m);
    if (l->master_of[m] != NO_MEMBER && redis_layout_slots(l, l->master_of[m]) > 0)
        summary.master = l->master_of[m];

    if (member->report->self.replica) {
        summary.role = REDIS_ROLE_REPLICA;
        if (!redis_layout_in_sync(l, m))
            why_not_ready = "it has not caught up with its master";
    } else if (summary.n_slots == 0) {
        summary.role = REDIS_ROLE_SPARE;
        why_not_ready = "it serves no slots";
    } else
        summary.role = REDIS_ROLE_MASTER;

    summary.version = xstrdup(member->report->version);
    summary.why_not_ready = xstrdup(why_not_ready);
    return summary;
}

static void check_serving(const RedisLayout *l, Trouble *trouble) {
    if (slots_any(&l->unowned))
        return trouble_set(trouble, "SlotsUnserved", "%u slots have no reachable master.",
                           slots_count(&l->unowned));

    MASTER_FOREACH (m, l)
        if (redis_layout_slots(l, m) > 0 && !l->members[m].report->cluster_ok)
            return trouble_set(trouble, "ClusterDown",
                               "%s refuses clients, since it does not see the whole cluster.",
                               l->members[m].name);

    REACHABLE_FOREACH (m, l)
        if (l->members[m].ready)
            return;
    trouble_set(trouble, "NoEndpoints", "No pod is behind the Service yet.");
}

/* To survive the loss of a Kubernetes node, each master there needs a replica on another node, and the
 * masters on the other nodes have to be a majority, since Redis promotes a replica by their votes. */
static void check_failover_ready(const RedisLayout *l, Trouble *trouble) {
    if (slots_any(&l->unowned))
        return trouble_set(trouble, "SlotsUnserved", "Not every shard has a master.");

    MASTER_FOREACH (master, l) {
        const RedisMember *member = &l->members[master];
        int n_masters = 0, n_masters_on_node = 0;
        bool replica_elsewhere = false;

        if (redis_layout_slots(l, master) == 0)
            continue;

        REACHABLE_FOREACH (m, l) {
            bool same_node = streq(l->members[m].k8s_node, member->k8s_node);

            if (l->master_of[m] == master && redis_layout_in_sync(l, m) && !same_node)
                replica_elsewhere = true;
            n_masters += redis_layout_slots(l, m) > 0;
            n_masters_on_node += redis_layout_slots(l, m) > 0 && same_node;
        }

        if (!replica_elsewhere)
            return trouble_set(trouble, "NoReplicaElsewhere", "%s has no current replica on another node.",
                               member->name);
        if (2 * n_masters_on_node >= n_masters)
            return trouble_set(
                trouble, "MastersShareNode",
                "Node %s has %d of %d masters, so without it too few would be left to vote for a "
                "failover. Run CLUSTER FAILOVER on a replica of one of the masters on that node.",
                member->k8s_node, n_masters_on_node, n_masters);
    }
}

static bool is_scaling(const RedisLayout *l, const RedisDecision *d) {
    int n_shards = 0;

    if (l->n_members > l->input->n_wanted_members || d->action == REDIS_ACTION_MIGRATE)
        return true;

    /* In these cases the number of masters with slots says nothing about scaling. */
    if (l->n_wanted_shards == 0 || slots_any(&l->unowned) || l->failover_in_progress)
        return false;

    MASTER_FOREACH (m, l)
        n_shards += redis_layout_slots(l, m) > 0;
    return n_shards != l->n_wanted_shards;
}

RedisSummary *redis_summary_new(const RedisLayout *l, const RedisDecision *d, int64_t generation) {
    RedisSummary *summary = new0(RedisSummary, 1);

    *summary = (RedisSummary){
        .generation = generation,
        .members = new0(RedisMemberSummary, l->n_members + 1),
        .n_members = l->n_members,
        .blocked = d->action == REDIS_ACTION_BLOCKED,
        .scaling = is_scaling(l, d),
        .all_use_tls = true,
        .scale_down = d->action == REDIS_ACTION_SCALE_DOWN,
    };

    for (int m = 0; m < l->n_members; m++) {
        const RedisMember *member = &l->members[m];

        summary->members[m] = summarize_member(l, m);
        if (member->outdated)
            summary->updating = true;
        if (!member->has_certificate || !member->report)
            summary->all_use_tls = false;
    }

    check_serving(l, &summary->not_serving);
    check_failover_ready(l, &summary->not_failover_ready);
    if (d->action != REDIS_ACTION_NONE)
        trouble_set(&summary->pending, d->reason, "%s", d->message);
    if (d->action == REDIS_ACTION_RESTART)
        summary->restart_pod_uid = xstrdup(l->members[d->member].pod_uid);
    return summary;
}

void redis_summary_free(RedisSummary *summary) {
    if (!summary)
        return;

    ARRAY_FOREACH (member, summary->members, summary->n_members) {
        free(member->version);
        free(member->why_not_ready);
    }
    free(summary->members);
    trouble_done(&summary->not_serving);
    trouble_done(&summary->pending);
    trouble_done(&summary->not_failover_ready);
    free(summary->restart_pod_uid);
    free(summary);
}

static bool members_equal(const RedisMemberSummary *a, const RedisMemberSummary *b) {
    return a->role == b->role && a->n_slots == b->n_slots && a->master == b->master &&
           streq(a->version, b->version) && streq(a->why_not_ready, b->why_not_ready);
}

static bool troubles_equal(const Trouble *a, const Trouble *b) {
    return streq(a->reason, b->reason) && streq(a->message, b->message);
}

bool redis_summary_equal(const RedisSummary *a, const RedisSummary *b) {
    if (!a || !b)
        return a == b;
    if (a->generation != b->generation || a->n_members != b->n_members)
        return false;

    for (int m = 0; m < a->n_members; m++)
        if (!members_equal(&a->members[m], &b->members[m]))
            return false;

    return troubles_equal(&a->not_serving, &b->not_serving) && troubles_equal(&a->pending, &b->pending) &&
           troubles_equal(&a->not_failover_ready, &b->not_failover_ready) && a->blocked == b->blocked &&
           a->scaling == b->scaling && a->updating == b->updating && a->all_use_tls == b->all_use_tls &&
           streq(a->restart_pod_uid, b->restart_pod_uid) && a->scale_down == b->scale_down;
}

bool redis_summary_asks_for_deletion(const RedisSummary *summary) {
    return summary->restart_pod_uid || summary->scale_down;
}
