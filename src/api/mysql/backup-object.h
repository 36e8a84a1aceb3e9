/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The MySQLBackup resource: one backup, requested by a user or made by the schedule. Its name is also the
 * name of its Job, and of the backup in the store. A cluster's backup settings are in backup.h. */

#include "lib/base/json.h"

typedef enum BackupPhase {
    BACKUP_PENDING,
    BACKUP_RUNNING,
    BACKUP_SUCCEEDED,
    BACKUP_FAILED,
} BackupPhase;

/* Returns a MySQLBackup to create, whose name the API server will generate. requested_by may be NULL. */
Json *backup_object_new(const char *cluster, const char *requested_by);

/* status.phase, or BACKUP_PENDING where there is none. */
BackupPhase backup_phase(Json *object);

static inline bool backup_phase_is_final(BackupPhase phase) {
    return phase == BACKUP_SUCCEEDED || phase == BACKUP_FAILED;
}

const char *backup_phase_to_string(BackupPhase phase);
