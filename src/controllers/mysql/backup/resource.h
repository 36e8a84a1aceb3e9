/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon holds for one MySQLBackup: its summary in the cluster's backup set (backup-set.h), and the
 * way to that cluster, in whose caches its Job and that Job's pod are. */

#include "controllers/mysql/backup/decide.h"
#include "lib/runtime/runtime.h"

typedef struct BackupResource BackupResource;

BackupResource *backup_resource_new(ResourceHandle *handle, const Controller *clusters);
void backup_resource_free(BackupResource *backup);

/* The resource has changed. */
void backup_resource_notify(BackupResource *backup);

/* Does the two things about deletion that a Plan cannot express. It notes that the MySQLBackup has become
 * obsolete, which has to be known before the decision deletes it. And if a user has deleted the MySQLBackup,
 * it asks the archiver to delete the backup from the store. */
void backup_resource_update_deletion(BackupResource *backup);

/* Has no side effects. It is not kept between decisions, since a daemon has many backups, and each would keep
 * its cluster parsed in memory. */
BackupObservation backup_resource_observation(const BackupResource *backup);
