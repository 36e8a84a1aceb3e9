/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/tracker.h"

#include "api/names.h"
#include "controllers/mysql/backup/archiver-link.h"
#include "controllers/mysql/backup/backup-set.h"
#include "controllers/mysql/backup/job.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* The archived GTIDs change with every write, and each change costs a request to every member. */
#define ARCHIVED_GTIDS_PERIOD (10 * USEC_PER_SEC)

struct BackupTracker {
    ResourceHandle *handle;
    StepTrigger *trigger;
    const Controller *cluster_controller;
    const Controller *backup_controller;
    HttpClient *client;

    /* Both are NULL until the cluster has backups. */
    BackupSet *set;
    ArchiverLink *link;
    Backups state;

    Json *archived_gtids;
    usec_t archived_gtids_at;
};

BackupTracker *backup_tracker_new(ResourceHandle *handle, StepTrigger *trigger, const Controller *clusters,
                                  const Controller *backups) {
    BackupTracker *tracker = new0(BackupTracker, 1);

    *tracker = (BackupTracker){
        .handle = handle,
        .trigger = trigger,
        .cluster_controller = clusters,
        .backup_controller = backups,
    };
    return tracker;
}

void backup_tracker_free(BackupTracker *tracker) {
    if (!tracker)
        return;

    backup_set_detach(tracker->set);
    archiver_link_free(tracker->link);
    json_unref(tracker->archived_gtids);
    free(tracker);
}

void backup_tracker_set_client(BackupTracker *tracker, HttpClient *client) {
    tracker->client = client;
    if (tracker->link)
        archiver_link_set_client(tracker->link, client);
}

static void on_archive_change(void *userdata) {
    BackupTracker *tracker = userdata;

    backup_set_note_change(tracker->set);
    resource_handle_enqueue(tracker->handle);
}

static void on_archived(const char *gtids, void *userdata) {
    BackupTracker *tracker = userdata;

    if (clock_monotonic() - tracker->archived_gtids_at < ARCHIVED_GTIDS_PERIOD ||
        streq(json_as_string(tracker->archived_gtids), gtids))
        return;

    json_unref(tracker->archived_gtids);
    tracker->archived_gtids = json_string(gtids);
    tracker->archived_gtids_at = clock_monotonic();
    step_trigger_urgent(tracker->trigger);
}

static void tracker_start(BackupTracker *tracker) {
    tracker->set = backup_set_attach(tracker->handle);
    tracker->state.list = backup_set_list(tracker->set);
    tracker->link = archiver_link_new(&(ArchiverLinkOptions){
        .event = step_trigger_event(tracker->trigger),
        .client = tracker->client,
        .handle = tracker->handle,
        .archive = &tracker->state.archive,
        .on_change = on_archive_change,
        .on_archived = on_archived,
        .userdata = tracker,
    });
}

/* An archiver pod that is left from before a change of store is ignored, since it would list the wrong
 * backups. */
static const char *archiver_address(Json *object, Json *pods) {
    Json *pod = task_pod(pods, TASK_ARCHIVE);
    const char *location = json_get_string(pod, "metadata", "annotations", ANNOTATION_STORE);

    if (!streq(location, json_get_string(object, "status", "backup", "location")))
        return NULL;
    return json_get_string(pod, "status", "podIP");
}

static bool names_claim(Json *cluster, const char *claim) {
    STRV_FOREACH (section, STRV("backup", "restore"))
        if (streq(json_get_string(cluster, "spec", *section, "store", "volume", "claimName"), claim))
            return true;
    return false;
}

/* Whether another cluster names this one's default claim as a store. It may not have written there yet. */
static bool default_store_is_shared(const BackupTracker *tracker) {
    const char *name = resource_handle_name(tracker->handle);
    _cleanup_free_ char *claim = child_name(name, CHILD_BACKUP_CLAIM);
    _cleanup_json_ Json *clusters =
        runtime_list(resource_handle_runtime(tracker->handle), tracker->cluster_controller,
                     resource_handle_namespace(tracker->handle));

    JSON_ARRAY_FOREACH (other, clusters)
        if (!streq(kube_object_name(other), name) && names_claim(other, claim))
            return true;
    return false;
}

void backup_tracker_update(BackupTracker *tracker, const ClusterConfig *config) {
    ResourceHandle *handle = tracker->handle;
    _cleanup_json_ Json *object = resource_handle_object(handle);

    if (!tracker->set) {
        if (!config->spec.backup_enabled && !json_get(object, "status", "backup"))
            return;
        tracker_start(tracker);
    }

    tracker->state.listed = runtime_synced(resource_handle_runtime(handle), tracker->backup_controller,
                                           resource_handle_namespace(handle));
    tracker->state.store_shared = config->deleted && default_store_is_shared(tracker);

    _cleanup_json_ Json *pods = resource_handle_list(handle, &kind_pod);
    archiver_link_set_address(tracker->link, archiver_address(object, pods));

    if (config->deleted)
        backup_set_note_change(tracker->set);
    backup_set_wake(tracker->set);
}

const Backups *backup_tracker_state(const BackupTracker *tracker) {
    return tracker->set ? &tracker->state : NULL;
}

Json *backup_tracker_archived_gtids(const BackupTracker *tracker) {
    return tracker->archived_gtids;
}

void backup_tracker_delete_backup(BackupTracker *tracker, const char *name) {
    if (tracker->link)
        archiver_link_delete_backup(tracker->link, name);
}
