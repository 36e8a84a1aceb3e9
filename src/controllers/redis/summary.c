/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/summary.h"

#include "lib/base/text.h"

static Json *finding(const char *reason, Json *message) {
    return JSON_OBJECT({"reason", json_string(reason)}, {"message", message});
}

static Json *describe_shards(const RedisLayout *l) {
    Json *shards = json_new_array();

    MASTER_FOREACH (master, l) {
        if (redis_layout_slots(l, master) == 0)
            continue;

        Json *replicas = json_new_array();
        REACHABLE_FOREACH (m, l)
            if (l->master_of[m] == master)
                json_append(replicas, json_string(l->members[m].name));
        json_append(shards,
                    JSON_OBJECT({"master", json_string(l->members[master].name)},
                                        {"replicas", replicas},
                                        {"slots", json_int(redis_layout_slots(l, master))}));
    }
    return shards;
}

static Json *describe_member(const RedisLayout *l, int m) {
    const RedisMember *member = &l->members[m];
    const char *role = "Master", *message = NULL;

    if (!member->report)
        return JSON_OBJECT({"message", json_string(member->why_unreachable)});

    if (member->report->self.replica) {
        role = "Replica";
        if (!redis_layout_in_sync(l, m))
            message = "it has not caught up with its master";
    } else if (redis_layout_slots(l, m) == 0) {
        role = "Spare";
        message = "it serves no slots";
    }
    if (!message && !member->ready)
        message = "its pod is not ready";

    return JSON_OBJECT({"role", json_string(role)},
                       {"version", json_string(member->report->version)},
                       {"message", json_string(message)});
}

static Json *describe_closure(const RedisLayout *l) {
    bool reachable = false;

    if (slots_any(&l->unowned))
        return finding("SlotsUnserved",
                       json_stringf("%u slots have no master that answers.", slots_count(&l->unowned)));

    MASTER_FOREACH (m, l)
        if (redis_layout_slots(l, m) > 0 && !l->members[m].report->cluster_ok)
            return finding("ClusterDown",
                           json_stringf("%s refuses clients, since it does not see the whole cluster.",
                                        l->members[m].name));

    REACHABLE_FOREACH (m, l)
        reachable = reachable || l->members[m].ready;
    return reachable ? NULL : finding("NoEndpoints", json_string("No pod is behind the Service yet."));
}

static Json *describe_exposure(const RedisLayout *l) {
    if (slots_any(&l->unowned))
        return finding("SlotsUnserved", json_string("Not every shard has a master."));

    MASTER_FOREACH (master, l) {
        const RedisMember *member = &l->members[master];
        int masters = 0, beside = 0;
        bool copied = false;

        if (redis_layout_slots(l, master) == 0)
            continue;

        REACHABLE_FOREACH (m, l) {
            bool same_node = streq(l->members[m].k8s_node, member->k8s_node);

            copied = copied || (l->master_of[m] == master && redis_layout_in_sync(l, m) && !same_node);
            masters += redis_layout_slots(l, m) > 0;
            beside += redis_layout_slots(l, m) > 0 && same_node;
        }

        if (!copied)
            return finding("NoReplicaElsewhere",
                           json_stringf("%s has no current replica on another node.", member->name));
        if (2 * beside >= masters)
            return finding(
                "MastersShareNode",
                json_stringf("Node %s has %d of %d masters, and the rest could not vote for successors. Run "
                             "CLUSTER FAILOVER on a replica of one of them.",
                             member->k8s_node, beside, masters));
    }
    return NULL;
}

static bool is_scaling(const RedisLayout *l, const RedisDecision *d) {
    int shards = 0;

    MASTER_FOREACH (m, l)
        shards += redis_layout_slots(l, m) > 0;
    return l->n_members > l->input->n_wanted_members || d->action == REDIS_ACTION_MIGRATE ||
           (l->n_wanted_shards > 0 && !slots_any(&l->unowned) && !l->failover_in_progress &&
            shards != l->n_wanted_shards);
}

Json *redis_summary_new(const RedisLayout *l, const RedisDecision *d) {
    Json *members = json_new_array(), *pending = NULL;
    bool updating = false, certified = true;

    for (int m = 0; m < l->n_members; m++) {
        json_append(members, describe_member(l, m));
        updating = updating || l->members[m].outdated;
        certified = certified && l->members[m].has_certificate && l->members[m].report;
    }

    if (d->action != REDIS_ACTION_NONE) {
        pending = finding(d->reason, json_string(d->message));
        json_set(pending, "stuck", json_boolean(d->action == REDIS_ACTION_BLOCKED));
    }

    return JSON_OBJECT({"shards", describe_shards(l)},
                       {"members", members},
                       {"closed", describe_closure(l)},
                       {"pending", pending},
                       {"exposed", describe_exposure(l)},
                       {"scaling", json_boolean(is_scaling(l, d))},
                       {"updating", json_boolean(updating)},
                       {"certified", json_boolean(certified)},
                       {"restart", json_string(d->action == REDIS_ACTION_RESTART ? l->members[d->member].pod_uid : NULL)},
                       {"release", json_boolean(d->action == REDIS_ACTION_SCALE_DOWN)});
}
