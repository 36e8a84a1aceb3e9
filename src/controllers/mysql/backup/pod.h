/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Builds, step by step, the template of a pod that runs one verb of mysqlop-backup. */

#include "api/names.h"
#include "controllers/mysql/backup/context.h"

typedef struct BackupPod {
    const BackupContext *context;
    const char *task;
    Json *template; /* the caller's to take over; the other two are parts of it */
    Json *spec;
    Json *container;
} BackupPod;

BackupPod backup_pod_begin(const BackupContext *context, const char *task);
Json *backup_pod_selector(const BackupPod *pod);

/* Sets an environment variable to exactly this text. NULL or empty text leaves it unset. */
void backup_pod_set(BackupPod *pod, const char *name, const char *value);

/* Takes over the volume, which has all but its name. */
void backup_pod_mount(BackupPod *pod, const char *name, const char *path, Json *volume, bool read_only);
void backup_pod_mount_claim(BackupPod *pod, const char *name, const char *path, const char *claim,
                            bool read_only);
void backup_pod_mount_secret(BackupPod *pod, const char *name, const char *path, const char *cluster,
                             Child secret, const char *const *keys);

/* Takes over the array of sources for a projected volume. */
void backup_pod_project(BackupPod *pod, const char *name, const char *path, Json *sources);

/* Gives the pod the members' DNS name and their credentials, so that it can find them, and clone or replicate
 * from them. */
void backup_pod_join_members(BackupPod *pod);

/* Both give the pod a store, and differ for a store that is a volume: the first mounts the volume, and the
 * second goes through the archiver of the named cluster, which has it mounted. */
void backup_pod_use_store(BackupPod *pod, const StoreSpec *store, bool read_only);
void backup_pod_reach_store(BackupPod *pod, const StoreSpec *store, const char *cluster);

/* Keeps the pod from being scheduled while another pod does the same task for the cluster. */
void backup_pod_run_alone(BackupPod *pod);
