/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A MySQLCluster's spec.backup and spec.restore, checked and with every default filled in. They are parsed
 * apart from ClusterSpec, so that a mistake in them cannot keep a cluster from failing over.
 *
 * The parsers take the whole object, and the specs borrow their strings and `resources` from it. The message
 * of -EINVAL starts with the field. */

#include "api/mysql/cluster.h"
#include "api/mysql/cron.h"
#include "api/pod.h"

/* Where backups and archived binlogs are kept: an S3 bucket, or a volume. */
typedef struct StoreSpec {
    const char *bucket; /* NULL for a volume */
    const char *endpoint;
    const char *region;
    const char *prefix;
    bool path_style;
    const char *credentials_secret;
    const char *ca_secret;
    const char *proxy;

    const char *key_secret; /* NULL unless the store is encrypted */

    const char *cluster;    /* the name of the MySQLCluster that this spec is part of */
    const char *claim_name; /* NULL for <cluster>-backups */
    const char *size;       /* NULL: as large as a member's volume */
    const char *storage_class_name;
} StoreSpec;

/* Both results belong to the caller. The location is for display: s3://bucket/prefix, or volume:claim. */
char *store_claim_name(const StoreSpec *store);
char *store_location(const StoreSpec *store);

/* Whether the store can be expected to survive the loss of this Kubernetes cluster. */
bool store_is_off_site(const StoreSpec *store);

typedef struct DrillSpec {
    bool enabled;
    const char *schedule; /* NULL: after each backup */
} DrillSpec;

typedef struct BackupSpec {
    bool enabled;
    const char *schedule;
    Cron cron;
    const char *time_zone;
    const char *retention;
    usec_t retention_span;
    StoreSpec store;
    uint64_t bandwidth; /* in bytes a second, or 0 for no limit */
    DrillSpec drill;
    const char *scratch_size; /* NULL: as large as a member's volume */
    const char *scratch_class_name;
    Json *resources; /* NULL for the default */
    PodSettings pod;
    DeletionPolicy deletion_policy;
} BackupSpec;

int backup_spec_parse(Json *object, BackupSpec *ret, Error *error);
void backup_spec_done(BackupSpec *spec);
#define _cleanup_backup_spec_ _cleanup_(backup_spec_done)

typedef struct RestoreSpec {
    bool wanted;            /* spec.restore is present */
    bool for_standby;       /* and so is spec.source */
    const char *cluster;    /* restore from this cluster's store; if NULL, from `store` */
    StoreSpec store;        /* spec.backup.store, unless another is given */
    const char *key_secret; /* if set, it takes the place of the store's */
    const char *source_id;
    const char *backup;
    const char *time;
    const char *before_gtid;
} RestoreSpec;

int restore_spec_parse(Json *object, RestoreSpec *ret, Error *error);

/* Checks only the backup, the time and the GTID. The path is that of the object that has those fields. */
int restore_point_check(const RestoreSpec *spec, const char *path, Error *error);

/* As backup_spec_parse(), but also refuses a time zone that is not in this host's time zone database, if it
 * has one. */
int backup_spec_parse_strict(Json *object, BackupSpec *ret, Error *error);

/* Checks both spec.backup and spec.restore, for the webhook. */
int backup_and_restore_check(Json *object, Error *error);
