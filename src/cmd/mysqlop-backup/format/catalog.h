/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The catalog is everything that a store holds of one source: its backups and its binlog archive. There is no
 * index in the store, so a catalog is built by listing the source's folder and reading the manifests. It is a
 * plain value, which its holder may read directly. window.h and retention.h draw conclusions from it.
 *
 * "Abandoned" transactions were archived or backed up, and then lost by the cluster in a forced promotion.
 * They stay in the store, which may have their last copy, but no restore replays them.
 *
 * An object is "locked" if the store's keyring does not open it. Loading sets it aside, and not as damaged:
 * it may be whole, and be needed as soon as its key is back. */

#include "cmd/mysqlop-backup/format/archive.h"
#include "cmd/mysqlop-backup/format/findings.h"
#include "cmd/mysqlop-backup/format/manifest.h"

/* A backup's folder that cannot be restored from. */
typedef struct UnusableBackup {
    char *name;
    usec_t modified; /* of its newest object */
    char *damage;    /* NULL if it only lacks a manifest: it is still being written, or its Job has failed */
} UnusableBackup;

/* A backup whose manifest is locked. */
typedef struct LockedBackup {
    char *name;
    usec_t modified; /* of its newest object */
    char *message;
} LockedBackup;

typedef struct Catalog {
    char *source_id;
    char *cluster;     /* "namespace/name", or NULL if neither source.json nor a backup gives it */
    Manifest *backups; /* oldest first */
    size_t backup_count;
    UnusableBackup *unusable;
    size_t unusable_count;
    LockedBackup *locked;
    size_t locked_count;
    GtidSet abandoned;
    Findings findings;
    Archive archive;

    /* For source.json, abandoned.json and drills.json: a message if it is locked, and otherwise NULL. */
    char *source_lock, *abandoned_lock, *findings_lock;
    bool registered; /* source.json has been read */
    bool keyless;    /* the store has no keyring */
} Catalog;

void catalog_done(Catalog *catalog);
#define _cleanup_catalog_ _cleanup_(catalog_done)

/* Both replace what *ret held. catalog_load_backups() leaves the archive empty. */
int catalog_load_backups(Store *store, const char *source_id, Catalog *ret, Error *error);
int catalog_load(Store *store, const char *source_id, Catalog *ret, Error *error);

/* Fails with FAILURE_KEY unless these are the source's keys, so that whatever is locked is only old. Nothing
 * may be written or deleted on the strength of a catalog that has not passed this. */
int catalog_check_keys(const Catalog *catalog, Error *error);

/* A message about some backup or segment that is locked, or NULL. */
const char *catalog_lock(const Catalog *catalog);

/* The locked backup of that name, or NULL. */
const LockedBackup *catalog_find_locked(const Catalog *catalog, const char *name);

/* Whether the listing shows that a folder, whose newest object is from this time, is older than the backup.
 */
bool folder_precedes(usec_t modified, const Manifest *backup);

/* The newest locked backup, unless it is older than this one, which may be NULL. */
const LockedBackup *catalog_locked_after(const Catalog *catalog, const Manifest *backup);

/* The usable backup of that name, or NULL. */
const Manifest *catalog_find(const Catalog *catalog, const char *name);

/* Whether `have` contains every transaction of `wanted`, apart from abandoned ones. */
bool catalog_covers(const Catalog *catalog, const GtidSet *have, const GtidSet *wanted);

bool backup_has_abandoned(const Catalog *catalog, const Manifest *backup);

/* The newest backup without abandoned transactions, which is the one to drill, or NULL. */
const Manifest *catalog_newest_backup(const Catalog *catalog);

/* What a drill has found of the backup, or NULL if none has tried it. */
const BackupFinding *backup_finding(const Catalog *catalog, const Manifest *backup);

/* What a drill has found wrong with the backup, or NULL. */
const BackupFinding *backup_fault(const Catalog *catalog, const Manifest *backup);

/* Whether the archive may be replayed on the backup, and no drill has found a fault in it. */
bool backup_is_sound(const Catalog *catalog, const Manifest *backup);

/* The newest sound backup that a drill has restored, or NULL. */
const Manifest *catalog_proven_backup(const Catalog *catalog);

/* The IDs of all sources in the store. */
int sources_list(Store *store, char ***ret, Error *error);

/* Returns a copy of source_id. If that is NULL, returns the ID of the only source that has a backup, and
 * fails if there are several such sources, or none. */
int source_choose(Store *store, const char *source_id, char **ret, Error *error);

/* Reads the cluster's name from source.json. *ret is NULL if that document is missing or damaged. */
int source_read_cluster(Store *store, const char *source_id, char **ret, Error *error);

/* Writes source.json, unless there is a valid one. */
int source_register(Store *store, const char *source_id, const char *cluster, Error *error);
int source_write_abandoned(Store *store, const char *source_id, const GtidSet *set, Error *error);

/* Both delete in such an order that an interruption leaves nothing that looks complete and is not. */
int backup_remove(Store *store, const char *source_id, const char *name, Error *error);
int source_remove(Store *store, const char *source_id, Error *error);
