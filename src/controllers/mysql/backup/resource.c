/* SPDX-License-Identifier: Apache-2.0 */

/* Ties a backup's subject to its cluster's, whose caches have the Jobs and their pods. */

#include "api/names.h"
#include "controllers/common/retained.h"
#include "controllers/mysql/backup/decide.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/backup/tracker.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* For a cluster that was applied together with the backup, and comes by another watch. */
#define PATIENCE_CLUSTER (2 * USEC_PER_SEC)

typedef struct Backup {
    ResourceHandle *handle;
    char *cluster;
    usec_t since;
    bool discarded; /* it was we who deleted it, which must never reach the store */
    BackupEntry entry;
} Backup;

static Cluster *backup_cluster(const Backup *backup) {
    return resource_handle_state(runtime_find(resource_handle_runtime(backup->handle),
                                              &mysql_cluster_controller,
                                              resource_handle_namespace(backup->handle), backup->cluster));
}

BackupEntry *backup_subject_entry(ResourceHandle *handle, const char *cluster) {
    Backup *backup = resource_handle_state(handle);

    return backup && streq(backup->cluster, cluster) ? &backup->entry : NULL;
}

static void *backup_attach(ResourceHandle *handle) {
    Backup *backup = new0(Backup, 1);

    *backup =
        (Backup){.handle = handle, .since = clock_monotonic(), .entry.name = resource_handle_name(handle)};
    return backup;
}

static void backup_notify(void *state, const Kind *kind) {
    Backup *backup = state;
    BackupEntry *entry = &backup->entry;
    _cleanup_json_ Json *object = resource_handle_object(backup->handle);
    Json *status = json_get(object, "status");

    if (!backup->cluster)
        backup->cluster = xstrdup(json_get_string(object, "spec", "cluster"));
    entry->phase = backup_phase(object);
    entry->busy = true;
    entry->ended = timestamp_or_zero(json_get_string(status, "completionTime"));
    text_replace(&entry->source_id, json_get_string(status, "sourceID"));
    text_replace(&entry->failure, entry->phase == BACKUP_FAILED || object_get_condition(object, "Stalled")
                                      ? json_get_string(status, "message")
                                      : NULL);
    json_unref(entry->damaged);
    entry->damaged = json_ref(json_get(status, "damagedMembers"));
    keeper_enter(backup_cluster(backup), entry);
}

static void backup_detach(void *state) {
    Backup *backup = state;

    keeper_withdraw(backup_cluster(backup), &backup->entry);
    free(backup->entry.source_id);
    free(backup->entry.failure);
    json_unref(backup->entry.damaged);
    free(backup->cluster);
    free(backup);
}

static BackupObservation backup_prospect(const Backup *backup, Cluster *cluster) {
    ResourceHandle *handle = backup->handle;

    if (!cluster)
        return (BackupObservation){
            .cluster_missing = clock_monotonic() - backup->since > PATIENCE_CLUSTER &&
                               runtime_synced(resource_handle_runtime(handle), &mysql_cluster_controller,
                                              resource_handle_namespace(handle)),
        };

    /* The cluster's first pass makes its keeper. */
    _cleanup_json_ Json *object = resource_handle_object(cluster->handle);
    if (!resource_handle_synced(cluster->handle, &kind_job) ||
        !resource_handle_synced(cluster->handle, &kind_pod) ||
        (!cluster->keeper && json_get(object, "status", "backup")))
        return (BackupObservation){};

    return (BackupObservation){
        .cluster = TAKE_PTR(object),
        .backups = cluster->live.backups,
        .job = resource_handle_get(cluster->handle, &kind_job, resource_handle_name(handle)),
        .pods = resource_handle_list(cluster->handle, &kind_pod),
    };
}

static const void *backup_observe(void *state) {
    return state;
}

/* The prospect is made for each decision, since a site has many backups and each would keep its cluster and
 * all its pods parsed. */
static void backup_decide(const Observation *seen, Plan *plan) {
    Backup *backup = (Backup *) seen->state;
    Cluster *cluster = backup_cluster(backup);
    BackupObservation prospect = backup_prospect(backup, cluster);
    Observation full = *seen;

    full.state = &prospect;
    backup_object_decide(&full, plan);

    /* Those that the daemon has made; one that a user has applied is that user's to prune. */
    if (json_get(seen->object, "metadata", "annotations", LABEL_CLUSTER))
        retained_plan_object(&kind_backup, seen->object, plan);

    ARRAY_FOREACH (removal, plan->removals, plan->n_removals)
        backup->discarded |= removal->kind == &kind_backup;
    if (cluster && !backup->discarded && backup_object_awaits_deletion(seen->object, &prospect))
        keeper_delete_backup(cluster, backup->entry.name);
    backup->entry.busy = !backup_phase_is_final(backup->entry.phase) || prospect.job || !prospect.cluster;

    json_unref(prospect.cluster);
    json_unref(prospect.job);
    json_unref(prospect.pods);
}

static void on_backup_decide(const Observation *seen, const void *state, Plan *plan) {
    backup_decide(seen, plan);
}

const Controller mysql_backup_controller = {
    .name = "mysql",
    .resource = &(const KubeResource){API_GROUP_VERSION, KIND_BACKUP, PLURAL_BACKUP},
    .label = LABEL_BACKUP,
    .finalizer = FINALIZER,
    .decide = on_backup_decide,
    .attach = backup_attach,
    .detach = backup_detach,
    .notify = backup_notify,
    .observe = backup_observe,
};
