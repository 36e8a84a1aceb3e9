/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Looks the upstream over before anything is copied, for all that would break the seed or the standby, or
 * would lose data unnoticed. It changes nothing there. Each obstacle is a phrase that ends with its remedy.
 */

#include "api/mysql/version.h"
#include "cmd/mysqlop-backup/seed/request.h"

typedef struct SeedChecks {
    char **obstacles; /* to either method */
    char **against_clone, **against_dump;

    Json *variables;     /* the upstream's global ones */
    uint64_t table_size; /* its tables and their indexes, by its statistics */
    uint64_t file_size;  /* its tablespaces, which a clone copies whole */
} SeedChecks;

void seed_checks_done(SeedChecks *checks);

typedef struct SeedTarget {
    Version version;
    uint64_t room;   /* on the volume, including what an earlier run has filled */
    bool names_host; /* as upstream_connect() says */
} SeedTarget;

int seed_checks_run(Sql *sql, const SeedRequest *request, const SeedTarget *target, SeedChecks *ret,
                    Error *error);

/* Counts the prepared XA transactions, whose GTIDs are executed while no dump can see their rows. Without the
 * right to ask, it gives 0. */
int seed_count_prepared(Sql *sql, Error *error);
