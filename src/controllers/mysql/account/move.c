/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/account/move.h"

#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

struct Move {
    ResourceHandle *handle;
    AccountEntry *entries[LEAVING_MAX];
    size_t count;
    bool locks;
};

Move *move_new(ResourceHandle *handle) {
    Move *move = new0(Move, 1);

    move->handle = handle;
    return move;
}

void move_free(Move *move) {
    if (!move)
        return;

    ARRAY_FOREACH (entry, move->entries, move->count)
        account_entry_free(*entry);
    free(move);
}

static void add_cluster(char ***names, Json *object, const char *name) {
    if (cluster_name_is_valid(name) && !streq(name, json_get_string(object, "spec", "cluster")) &&
        !strv_contains((const char *const *) *names, name) && strv_length(*names) < LEAVING_MAX)
        strv_append(names, name);
}

static AccountEntry *take_entry(Move *move, const char *cluster) {
    ARRAY_FOREACH (entry, move->entries, move->count)
        if (*entry && streq(account_entry_state(*entry).cluster, cluster))
            return TAKE_PTR(*entry);
    return NULL;
}

void move_update(Move *move, Json *object, Json *lock) {
    _cleanup_strv_ char **names = NULL;
    Move next = {.handle = move->handle, .locks = lock};

    JSON_ARRAY_FOREACH (name, json_get(object, "status", "leaving"))
        add_cluster(&names, object, json_as_string(name));
    add_cluster(&names, object, json_get_string(object, "status", "cluster"));

    STRV_FOREACH (name, names) {
        AccountEntry *entry = take_entry(move, *name) ?: account_entry_new(move->handle, object, *name, NULL);

        account_entry_set_desired(entry, lock);
        next.entries[next.count++] = entry;
    }

    ARRAY_FOREACH (entry, move->entries, move->count)
        account_entry_free(*entry);
    *move = next;
}

static bool takes_writes(const ClusterObservation *cluster) {
    int primary = cluster->failover->record->primary.member;
    const Report *report = primary == MEMBER_NONE ? NULL : failover_report(cluster->failover, primary);

    return report && report->writable;
}

void move_observe(const Move *move, const ClusterReference *clusters, AccountObservation *observation) {
    ARRAY_FOREACH (entry, move->entries, move->count) {
        AccountEntryState state = account_entry_state(*entry);
        const Cluster *found = cluster_reference_find(clusters, state.cluster);
        ClusterObservation cluster = found ? cluster_observation(found) : (ClusterObservation){};

        if (state.result == APPLY_DONE || (found ? cluster.deleted : cluster_reference_is_synced(clusters)))
            continue;

        observation->leaving[observation->n_leaving++] = (LeavingObservation){
            .cluster = state.cluster,
            .under_way = move->locks && found && !state.failure && !cluster.paused && takes_writes(&cluster),
            .paused = cluster.paused,
            .failure = state.failure,
        };
    }
}
