/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Builds, step by step, the template of a pod that runs one verb of mysqlop-backup. */

#include "api/names.h"
#include "controllers/mysql/backup/children.h"

typedef struct BackupPod {
    const BackupContext *context;
    const char *task;
    Json *template; /* the caller's to take over; the other two are parts of it */
    Json *spec;
    Json *container;
} BackupPod;

BackupPod backup_pod_begin(const BackupContext *context, const char *task);
Json *backup_pod_selector(const BackupPod *pod);

/* Sets a variable to exactly this text. NULL leaves it unset. */
void backup_pod_set(BackupPod *pod, const char *name, const char *value);

/* Takes over the volume, which has all but its name. */
void backup_pod_mount(BackupPod *pod, const char *name, const char *path, Json *volume, bool read_only);
void backup_pod_mount_claim(BackupPod *pod, const char *name, const char *path, const char *claim,
                            bool read_only);
void backup_pod_mount_secret(BackupPod *pod, const char *name, const char *path, const char *cluster,
                             Child secret, const char *const *keys);

/* Lets it find the members, and pass for one. */
void backup_pod_join_members(BackupPod *pod);

/* The first mounts a store that is a volume. The second reaches it through this cluster's archiver. */
void backup_pod_use_store(BackupPod *pod, const StoreSpec *store, bool read_only);
void backup_pod_reach_store(BackupPod *pod, const StoreSpec *store, const char *cluster);

/* Keeps it from being scheduled while another pod does the same task for the cluster. */
void backup_pod_run_alone(BackupPod *pod);
