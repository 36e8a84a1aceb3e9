/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The Kubernetes objects that run mysqlop-backup, set up as protocol/backup.h asks. Each function returns a
 * new reference. */

#include "api/mysql/source.h"
#include "controllers/mysql/backup/context.h"

/* Where a restore reads. */
typedef struct RestoreSource {
    StoreSpec store;
    const char *source_id; /* may be NULL */
    const char *archiver;  /* the cluster whose archiver runs for that store, or NULL */
} RestoreSource;

Json *store_claim(const BackupContext *context);
Json *archiver_deployment(const BackupContext *context, bool running);
Json *archiver_service(const BackupContext *context);
Json *snapshot_cron_job(const BackupContext *context);
Json *drill_cron_job(const BackupContext *context); /* only if spec.backup.drill has a schedule */

/* Each of these Jobs has one try. The controller decides what follows a failure. */
Json *snapshot_job(const BackupContext *context, const char *name);
Json *store_check_job(const BackupContext *context, const char *name);
Json *restore_job(const BackupContext *context, const char *name, const RestoreSpec *restore,
                  const RestoreSource *source);
Json *seed_job(const BackupContext *context, const char *name, const SourceSpec *source);
Json *inspect_job(const BackupContext *context, const char *name, const char *claim);

/* The backup is the one to prove, or NULL for the newest. With whole_store, the drill also reads the objects
 * that it does not restore from, as it does when a user has asked for it without naming a backup. */
Json *drill_job(const BackupContext *context, const char *name, const char *backup, bool whole_store);

/* Of the target, only the backup, the time and the GTID count. */
Json *export_job(const BackupContext *context, const char *name, const RestoreSpec *target);

/* Deletes all backups of a deleted cluster. That may take longer than a finalizer waits, so this Job retries
 * by itself and is removed by its TTL. */
Json *purge_job(const BackupContext *context, const char *name);

/* The first member's claim, as the StatefulSet would make it, with the attempt in that annotation. */
Json *first_claim(const BackupContext *context, const char *annotation, const char *attempt);
