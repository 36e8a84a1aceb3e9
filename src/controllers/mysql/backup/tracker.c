/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/tracker.h"

#include "api/names.h"
#include "controllers/mysql/backup/archiver-link.h"
#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/bootstrap/bootstrap.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Each change of what is archived sends orders to every member. */
#define RELAY_PERIOD (10 * USEC_PER_SEC)

struct Keeper {
    Cluster *cluster;
    Backups backups;
    ArchiverLink *link;
    bool news; /* for the backups that have ended, too */

    Json *archived;
    usec_t archived_at;
};

static ResourceHandle *keeper_find(const Keeper *keeper, const char *backup) {
    ResourceHandle *handle = keeper->cluster->handle;

    return runtime_find(resource_handle_runtime(handle), &mysql_backup_controller,
                        resource_handle_namespace(handle), backup);
}

static void keeper_wake_backups(Keeper *keeper) {
    ARRAY_FOREACH (entry, keeper->backups.entries, keeper->backups.n_entries)
        if (keeper->news || (*entry)->busy)
            resource_handle_wake(keeper_find(keeper, (*entry)->name));
    keeper->news = false;
}

static void on_change(void *userdata) {
    Keeper *keeper = userdata;

    keeper->news = true;
    resource_handle_wake(keeper->cluster->handle);
}

static void on_archived(const char *gtids, void *userdata) {
    Keeper *keeper = userdata;

    if (clock_monotonic() - keeper->archived_at < RELAY_PERIOD ||
        streq(json_as_string(keeper->archived), gtids))
        return;

    json_unref(keeper->archived);
    keeper->archived = json_string(gtids);
    keeper->archived_at = clock_monotonic();
    cluster_schedule(keeper->cluster, 0);
}

static void keeper_add(Keeper *keeper, BackupEntry *entry) {
    Backups *backups = &keeper->backups;

    ARRAY_FOREACH (other, backups->entries, backups->n_entries)
        if (*other == entry)
            return;

    backups->entries = xreallocarray(backups->entries, backups->n_entries + 1, sizeof(BackupEntry *));
    backups->entries[backups->n_entries++] = entry;
}

/* Later MySQLBackups enter themselves. */
static void keeper_collect(Keeper *keeper) {
    ResourceHandle *handle = keeper->cluster->handle;
    _cleanup_strv_ char **keys = runtime_keys(resource_handle_runtime(handle), &mysql_backup_controller);
    _cleanup_free_ char *prefix = xasprintf("%s/", resource_handle_namespace(handle));

    STRV_FOREACH (key, keys) {
        const char *name = text_skip_prefix(*key, prefix);
        BackupEntry *entry =
            name ? backup_subject_entry(keeper_find(keeper, name), resource_handle_name(handle)) : NULL;

        if (entry)
            keeper_add(keeper, entry);
    }
}

static Keeper *keeper_new(Cluster *cluster) {
    Keeper *keeper = new0(Keeper, 1);

    *keeper = (Keeper){.cluster = cluster, .news = true};
    keeper->link =
        archiver_link_new(&(ArchiverLinkOptions){cluster_event(cluster), &cluster->client, cluster->handle,
                                                 &keeper->backups.archive, on_change, on_archived, keeper});
    keeper_collect(keeper);
    return keeper;
}

void keeper_free(Keeper *keeper) {
    if (!keeper)
        return;

    keeper->news = true;
    keeper_wake_backups(keeper);
    archiver_link_free(keeper->link);
    free(keeper->backups.entries);
    json_unref(keeper->archived);
    free(keeper);
}

/* One that is left from before a change of store would speak of the wrong backups. */
static const char *archiver_address(Json *object, Json *pods) {
    Json *pod = task_pod(pods, TASK_ARCHIVE);
    const char *location = json_get_string(pod, "metadata", "annotations", ANNOTATION_STORE);

    return streq(location, json_get_string(object, "status", "backup", "location"))
               ? json_get_string(pod, "status", "podIP")
               : NULL;
}

static bool names_claim(Json *cluster, const char *claim) {
    STRV_FOREACH (section, STRV("backup", "restore"))
        if (streq(json_get_string(cluster, "spec", *section, "store", "volume", "claimName"), claim))
            return true;
    return false;
}

/* Whether another cluster names this one's default claim as a store. It may not have written there yet. */
static bool default_store_is_shared(ResourceHandle *handle) {
    _cleanup_free_ char *claim = child_name(resource_handle_name(handle), CHILD_BACKUP_CLAIM);
    _cleanup_json_ Json *clusters = runtime_list(resource_handle_runtime(handle), &mysql_cluster_controller,
                                                 resource_handle_namespace(handle));

    JSON_ARRAY_FOREACH (other, clusters)
        if (!streq(kube_object_name(other), resource_handle_name(handle)) && names_claim(other, claim))
            return true;
    return false;
}

void keeper_update(Cluster *cluster) {
    ResourceHandle *handle = cluster->handle;
    _cleanup_json_ Json *object = resource_handle_object(handle);

    if (!cluster->keeper && !cluster->spec.backup_enabled && !json_get(object, "status", "backup"))
        return;
    if (!cluster->keeper)
        cluster->keeper = keeper_new(cluster);

    Keeper *keeper = cluster->keeper;
    _cleanup_json_ Json *pods = resource_handle_list(handle, &kind_pod);

    cluster->live.backups = &keeper->backups;
    keeper->backups.listed = runtime_synced(resource_handle_runtime(handle), &mysql_backup_controller,
                                            resource_handle_namespace(handle));
    keeper->backups.store_shared = cluster->deleted && default_store_is_shared(handle);
    keeper->news |= cluster->deleted;
    archiver_link_set_address(keeper->link, archiver_address(object, pods));
    keeper_wake_backups(keeper);
}

Json *keeper_archived(const Cluster *cluster) {
    return cluster->keeper ? cluster->keeper->archived : NULL;
}

Cause keeper_founding_bar(Cluster *cluster) {
    const Contact *first = live_contact(&cluster->live, 0);
    _cleanup_free_ char *name = member_claim_name(resource_handle_name(cluster->handle), 0);
    _cleanup_json_ Json *object = resource_handle_object(cluster->handle);
    _cleanup_json_ Json *claim = resource_handle_get(cluster->handle, &kind_claim, name);

    return bootstrap_blocker(object, claim, first->connected ? &first->report : NULL);
}

void keeper_enter(Cluster *cluster, BackupEntry *entry) {
    if (!cluster || !cluster->keeper)
        return;

    keeper_add(cluster->keeper, entry);
    cluster->keeper->news |= entry->phase == BACKUP_FAILED; /* it may displace an older failure */
    resource_handle_wake(cluster->handle);
}

void keeper_withdraw(Cluster *cluster, const BackupEntry *entry) {
    if (!cluster || !cluster->keeper)
        return;

    Backups *backups = &cluster->keeper->backups;
    ARRAY_FOREACH (other, backups->entries, backups->n_entries)
        if (*other == entry)
            *other = backups->entries[--backups->n_entries];
    resource_handle_wake(cluster->handle);
}

void keeper_delete_backup(Cluster *cluster, const char *name) {
    if (cluster->keeper)
        archiver_link_delete_backup(cluster->keeper->link, name);
}
