/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon knows about a cluster's backups beyond the cluster's own children. It is plain data: the
 * tracker (tracker.h) keeps it current, and the pure decisions only read it. */

#include "api/mysql/backup-object.h"
#include "lib/base/clock.h"

/* The archiver's latest status: see BACKUP_PATH_STATUS in protocol/backup.h. */
typedef struct Archive {
    usec_t silent_since; /* on the real-time clock; 0 while connected, and only then the rest counts */
    bool starting;
    char *stall_reason; /* NULL unless it has stalled */
    char *stall_message;

    bool has_catalog; /* it has read the store, and the rest is filled in */
    bool needs_backup;
    char **backups; /* the names of the complete ones in the store */
    Json *faulty;   /* an array of the names of those in which a drill has found a fault */
    bool undrilled; /* no drill has tried the newest */
    Json *drills;
    char *last_backup;
    char *last_backup_time;
    char *restorable_from;
    Json *hole;
} Archive;

static inline bool archive_is_known(const Archive *archive) {
    return archive->silent_since == 0 && archive->has_catalog;
}

/* Of a MySQLBackup whose Job does not start. */
#define BACKUP_CONDITION_STALLED "Stalled"

/* The stored status of one MySQLBackup. */
typedef struct BackupEntry {
    const char *name;
    BackupPhase phase;
    bool stalled;    /* its Job does not start */
    char *source_id; /* NULL unless it has had a Job */
    usec_t ended;
    char *message; /* only if it has failed or is stalled, and only to be shown */
    Json *damaged; /* its status.damagedMembers */
} BackupEntry;

typedef struct BackupList {
    BackupEntry **entries;
    size_t count;
} BackupList;

typedef struct Backups {
    Archive archive;
    const BackupList *list; /* of the cluster's MySQLBackups */
    bool listed;            /* the cache has been filled, so the list is complete */
    bool store_shared;      /* another cluster names this one's default claim; set only during a deletion */
} Backups;
