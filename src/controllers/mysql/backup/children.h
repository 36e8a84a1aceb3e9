/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The objects that run mysqlop-backup, as protocol/backup.h asks. Each function returns a new reference.
 */

#include "api/mysql/backup.h"
#include "api/names.h"
#include "lib/runtime/plan.h"

/* It borrows all that it points to. */
typedef struct BackupContext {
    const char *namespace;
    const char *name;
    const ClusterSpec *cluster;
    const BackupSpec *backup;
    const char *source_id; /* NULL until the cluster is founded */
    const char *record_id; /* the same; it differs from the source ID in a copy of another cluster */
    const char *tools_image;
    const char *mysql_image;
} BackupContext;

/* The pods are the cluster's. */
BackupContext backup_context(Json *object, Json *pods, const Site *site, const ClusterSpec *cluster,
                             const BackupSpec *backup);

/* Where a restore reads. */
typedef struct RestoreSource {
    StoreSpec store;
    const char *source_id; /* may be NULL */
    const char *archiver;  /* the cluster whose archiver runs for that store, or NULL */
} RestoreSource;

Json *task_labels(const char *cluster, const char *task);

Json *store_claim(const BackupContext *context);
Json *archiver_deployment(const BackupContext *context, bool running);
Json *archiver_service(const BackupContext *context);
Json *snapshot_cron_job(const BackupContext *context);

/* Each Job has one try: what follows a failure is the controller's decision. */
Json *snapshot_job(const BackupContext *context, const char *name);
Json *store_check_job(const BackupContext *context, const char *name);
Json *restore_job(const BackupContext *context, const char *name, const RestoreSpec *restore,
                  const RestoreSource *origin);
Json *purge_job(const BackupContext *context, const char *name);
Json *inspect_job(const BackupContext *context, const char *name, const char *claim);

/* The first member's claim, as the StatefulSet would make it. */
Json *restore_claim(const BackupContext *context, const char *attempt);
