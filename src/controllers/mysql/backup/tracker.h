/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps what is known about one cluster's backups (state.h) current. It holds the link to the archiver, and
 * is attached to the set of the cluster's MySQLBackups. For a cluster that has never had backups it does
 * neither. */

#include "controllers/mysql/backup/state.h"
#include "controllers/mysql/cluster/config.h"
#include "controllers/mysql/cluster/step-trigger.h"
#include "lib/net/http-client.h"

typedef struct BackupTracker BackupTracker;

/* The handle is the cluster's, and the controllers are those of MySQLCluster and MySQLBackup. */
BackupTracker *backup_tracker_new(ResourceHandle *handle, StepTrigger *trigger, const Controller *clusters,
                                  const Controller *backups);
void backup_tracker_free(BackupTracker *tracker);

/* The client is borrowed, and may be NULL. */
void backup_tracker_set_client(BackupTracker *tracker, HttpClient *client);

/* Follows the archiver's pod, and asks for passes over the MySQLBackups that may be affected. It is called
 * before each decision about the cluster, and not in a step: no failover needs it, and so a standby daemon
 * has no link. */
void backup_tracker_update(BackupTracker *tracker, const ClusterConfig *config);

/* NULL for a cluster that has never had backups, and before the first update. */
const Backups *backup_tracker_state(const BackupTracker *tracker);

/* For DesiredState.archived. It stays the tracker's, and may be NULL. */
Json *backup_tracker_archived_gtids(const BackupTracker *tracker);

/* Asks the archiver to delete a backup from the store. The request may be dropped, so the caller repeats it
 * until the name has left Archive.backups. */
void backup_tracker_delete_backup(BackupTracker *tracker, const char *name);
