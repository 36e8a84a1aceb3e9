/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* All that a store holds of one source. */

#include "cmd/mysqlop-backup/format/archive.h"
#include "cmd/mysqlop-backup/format/manifest.h"

/* A folder that is no good backup. */
typedef struct UnusableBackup {
    char *name;
    usec_t modified;
    char *damage; /* NULL if it has no manifest: it is being written, or was given up */
} UnusableBackup;

typedef struct Catalog {
    char *source_id;
    char *cluster;     /* NULL if nothing names it */
    Manifest *backups; /* oldest first */
    size_t backup_count;
    UnusableBackup *unusable;
    size_t unusable_count;
    GtidSet abandoned; /* in the store, and since given up by the cluster */
    Archive archive;
} Catalog;

void catalog_done(Catalog *catalog);
#define _cleanup_catalog_ _cleanup_(catalog_done)

/* Both replace what *ret held. The first leaves the archive out. */
int catalog_load_backups(Store *store, const char *source_id, Catalog *ret, Error *error);
int catalog_load(Store *store, const char *source_id, Catalog *ret, Error *error);

const Manifest *catalog_find(const Catalog *catalog, const char *name);

/* Whether the first set has all of the second that the cluster has not given up. */
bool catalog_covers(const Catalog *catalog, const GtidSet *have, const GtidSet *wanted);

int sources_list(Store *store, char ***ret, Error *error);

/* A copy of the ID if there is one, and otherwise that of the store's only source with a backup. */
int source_choose(Store *store, const char *source_id, char **ret, Error *error);

/* The cluster that a source belongs to, or NULL if that cannot be read. */
int source_read_cluster(Store *store, const char *source_id, char **ret, Error *error);

/* Writes the source's description, unless it has one. */
int source_register(Store *store, const char *source_id, const char *cluster, Error *error);
int source_write_abandoned(Store *store, const char *source_id, const GtidSet *set, Error *error);

/* What is cut short leaves nothing that looks good. */
int backup_remove(Store *store, const char *source_id, const char *name, Error *error);
int source_remove(Store *store, const char *source_id, Error *error);
