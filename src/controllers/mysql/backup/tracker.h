/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps a cluster's Backups current: it holds the link to the archiver, and knows the subjects of the
 * cluster's MySQLBackups. A cluster without backups has no keeper.
 */

#include "controllers/mysql/backup/state.h"
#include "controllers/mysql/cluster/cluster.h"

void keeper_free(Keeper *keeper);

/* Before each decision about the cluster. */
void keeper_update(Cluster *cluster);

/* For Orders.archived. It stays the keeper's. */
Json *keeper_archived(const Cluster *cluster);

/* For Situation.barred. It needs no keeper. */
Cause keeper_founding_bar(Cluster *cluster);

/* The entry stays its owner's, who enters it again after each change, and withdraws it before it goes. The
 * cluster may be NULL. */
void keeper_enter(Cluster *cluster, BackupEntry *entry);
void keeper_withdraw(Cluster *cluster, const BackupEntry *entry);

void keeper_delete_backup(Cluster *cluster, const char *name);

/* In backup-controller.c: the entry of a MySQLBackup's subject, if it is of this cluster. */
BackupEntry *backup_subject_entry(ResourceHandle *handle, const char *cluster);
