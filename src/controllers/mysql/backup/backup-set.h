/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The MySQLBackups that name one cluster, and the place where they meet that cluster.
 *
 * Each MySQLBackup (resource.h) keeps a summary of its status in the set, so that the cluster's decision can
 * go through all of them without parsing any. In the other direction, the cluster (tracker.h) has passes run
 * for its backups when something changes that they depend on, since their Jobs and the archiver are watched
 * only for the cluster.
 *
 * Backups outlive their cluster and may precede it, so neither can own the other. A set exists for as long as
 * it has a cluster or a backup, and is found by the cluster's namespace and name. */

#include "controllers/mysql/backup/state.h"
#include "lib/runtime/runtime.h"

typedef struct BackupSet BackupSet;
typedef struct BackupSetItem BackupSetItem;

/* For the cluster, which gets a pass whenever a backup in the set changes. */

BackupSet *backup_set_attach(ResourceHandle *cluster);
void backup_set_detach(BackupSet *set);

/* The pointer stays the same for as long as the cluster is attached. */
const BackupList *backup_set_list(const BackupSet *set);

/* Asks for a pass over each backup that has not ended or still has its Job. */
void backup_set_wake(BackupSet *set);

/* Makes the next backup_set_wake() include all other backups too. */
void backup_set_note_change(BackupSet *set);

/* For a MySQLBackup. */

BackupSetItem *backup_set_item_new(ResourceHandle *handle, const char *cluster);
void backup_set_item_free(BackupSetItem *item);
void backup_set_item_update(BackupSetItem *item, Json *object);
