/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What describes a backup. It is written last, so a backup without one was never finished. */

#include "cmd/mysqlop-backup/format/pack.h"

/* A data directory opens only with the values of these that it was made with. Ends in NULL. */
extern const char *const manifest_settings[];

typedef struct Manifest {
    char *name;
    char *source_id;
    char *cluster;
    usec_t started, completed;
    usec_t time; /* it holds nothing that was committed later */
    GtidSet gtids;
    uint64_t epoch; /* of a record in whose lineage those were */

    char *server_version;
    char *donor;
    Json *settings;  /* those that are fixed when a data directory is made */
    uint64_t tables; /* that mysqld has opened in it */
    uint64_t pages;  /* whose checksums were checked; 0 in a backup by version 0.1.0, which checked none */
    uint64_t data_size;
    Pieces pieces;
} Manifest;

void manifest_done(Manifest *manifest);
#define _cleanup_manifest_ _cleanup_(manifest_done)

int manifest_from_json(Json *json, Manifest *ret, Error *error);
Json *manifest_to_json(const Manifest *manifest);

/* As the result of a snapshot. */
Json *manifest_describe(const Manifest *manifest);

/* In the store. */
uint64_t manifest_size(const Manifest *manifest);
