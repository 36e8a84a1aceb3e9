/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon knows about a cluster's backups beyond the cluster's own children. Like ClusterObservation,
 * it is plain data that the pure decisions only read. */

#include "api/mysql/backup-object.h"
#include "lib/base/clock.h"

/* What has come of the link to the archiver. */
typedef struct Archive {
    usec_t silent_since; /* on the real-time clock; 0 while it is heard, and only then the rest counts */
    bool starting;
    char *stall_reason; /* NULL unless it has stalled */
    char *stall_message;

    bool has_catalog; /* it has read the store, and the rest is filled in */
    bool needs_backup;
    char **backups;
    char *last_backup;
    char *last_backup_time;
    char *restorable_from;
    Json *hole;
} Archive;

static inline bool archive_is_known(const Archive *archive) {
    return archive->silent_since == 0 && archive->has_catalog;
}

/* One MySQLBackup. */
typedef struct BackupEntry {
    const char *name;
    BackupPhase phase;
    bool busy;       /* it has not ended, or its Job is still there */
    char *source_id; /* NULL unless it has had a Job */
    usec_t ended;
    char *failure;
    Json *damaged; /* its status.damagedMembers */
} BackupEntry;

typedef struct Backups {
    Archive archive;
    bool listed;       /* these are all of the cluster's MySQLBackups */
    bool store_shared; /* another cluster names its claim; known only once the cluster is being deleted */
    BackupEntry **entries;
    size_t n_entries;
} Backups;
