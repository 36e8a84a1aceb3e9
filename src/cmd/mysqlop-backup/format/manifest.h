/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A backup's manifest.json. It is written last, so a folder without a manifest is not a backup. */

#include "cmd/mysqlop-backup/format/pack.h"

/* The mysqld settings that are fixed when a data directory is created: mysqld opens it only with the same
 * values. The list ends in NULL. */
extern const char *const manifest_settings[];

typedef struct Manifest {
    char *name;
    char *source_id;
    char *cluster;
    usec_t started, completed; /* when the Job began and ended */
    usec_t time;               /* the backup holds nothing that was committed later */
    GtidSet gtids;
    uint64_t epoch; /* of a topology record in whose lineage those GTIDs were */
    bool standby;   /* the cluster was a standby while the backup was taken */

    char *server_version;
    char *donor;     /* the pod that was cloned */
    Json *settings;  /* the values of manifest_settings */
    uint64_t tables; /* how many were opened during verification */
    uint64_t pages;  /* how many had their checksums verified; 0 in a backup by 0.1.0, which checked none */
    uint64_t data_size; /* of all files, uncompressed */
    Pieces pieces;

    bool plain; /* the manifest was read from an object that is not encrypted. This field is not stored */
} Manifest;

void manifest_done(Manifest *manifest);
#define _cleanup_manifest_ _cleanup_(manifest_done)

/* The stored form. Reading fails with FAILURE_DAMAGED. */
int manifest_from_json(Json *json, Manifest *ret, Error *error);
Json *manifest_to_json(const Manifest *manifest);

/* The form for the daemon: the result of the verb "snapshot", and an entry of a catalog's "backups". */
Json *manifest_describe(const Manifest *manifest);

/* The bytes that the backup's pieces take up in the store. */
uint64_t manifest_size(const Manifest *manifest);
