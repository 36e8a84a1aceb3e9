/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/resource.h"

#include "controllers/mysql/backup/backup-set.h"
#include "controllers/mysql/cluster/reference.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

struct BackupResource {
    ResourceHandle *handle;
    ClusterReference cluster;
    char *cluster_name; /* the CRD lets no spec change */
    BackupSetItem *item;
    bool ended;
    bool deleted;
    bool obsolete;
};

BackupResource *backup_resource_new(ResourceHandle *handle, const Controller *clusters) {
    BackupResource *backup = new0(BackupResource, 1);
    _cleanup_json_ Json *object = resource_handle_object(handle);
    const char *cluster = strempty(json_get_string(object, "spec", "cluster"));

    *backup = (BackupResource){
        .handle = handle,
        .cluster = cluster_reference_make(handle, clusters),
        .cluster_name = xstrdup(cluster),
        .item = backup_set_item_new(handle, cluster),
    };
    return backup;
}

void backup_resource_free(BackupResource *backup) {
    if (!backup)
        return;

    backup_set_item_free(backup->item);
    free(backup->cluster_name);
    free(backup);
}

void backup_resource_notify(BackupResource *backup) {
    _cleanup_json_ Json *object = resource_handle_object(backup->handle);

    backup->ended = backup_phase_is_final(backup_phase(object));
    backup->deleted = object_is_deleted(object);
    backup_set_item_update(backup->item, object);
}

BackupObservation backup_resource_observation(const BackupResource *backup) {
    ResourceHandle *cluster = cluster_reference_handle(&backup->cluster, backup->cluster_name);

    if (!cluster)
        return (BackupObservation){.cluster_missing = cluster_reference_has_waited(&backup->cluster)};
    if (!resource_handle_synced(cluster, &kind_job) || !resource_handle_synced(cluster, &kind_pod))
        return (BackupObservation){};

    /* A cluster's backups are tracked only from its first pass on. */
    const Backups *backups = cluster_observation(resource_handle_state(cluster)).backups;
    _cleanup_json_ Json *object = resource_handle_object(cluster);
    if (!backups && json_get(object, "status", "backup"))
        return (BackupObservation){};

    return (BackupObservation){
        .cluster = TAKE_PTR(object),
        .backups = backups,
        .job = resource_handle_get(cluster, &kind_job, resource_handle_name(backup->handle)),
        .pods = backup->ended ? NULL : resource_handle_list(cluster, &kind_pod),
        .obsolete = backup->obsolete,
    };
}

void backup_resource_update_deletion(BackupResource *backup) {
    if (backup->obsolete || (!backup->ended && !backup->deleted))
        return;

    _cleanup_json_ Json *object = resource_handle_object(backup->handle);
    _cleanup_backup_observation_ BackupObservation observation = backup_resource_observation(backup);

    if (!backup->deleted)
        backup->obsolete = clock_realtime() >= backup_obsolete_from(object, &observation);
    else if (backup_awaits_deletion(object, &observation))
        cluster_delete_backup(cluster_reference_find(&backup->cluster, backup->cluster_name),
                              resource_handle_name(backup->handle));
}
