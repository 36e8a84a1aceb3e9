/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a seed has been asked to do, and where it works. This does not change while the seed runs. */

#include "cmd/mysqlop-backup/config.h"
#include "lib/gtid.h"
#include "mysql/client/sql.h"

typedef struct SeedRequest {
    Upstream upstream;
    char *ca_path;
    SeedMethod method;
    Json *settings; /* the cluster's mysqld settings; borrowed */

    char *work;    /* the working folder on the volume, which outlasts the pod */
    char *data;    /* the data directory in it */
    char *scratch; /* a folder in it whose files only one run needs */
} SeedRequest;

int seed_request_read(const Config *config, SeedRequest *ret, Error *error);
void seed_request_done(SeedRequest *request);

/* upstream_connect(), failing with FAILURE_SOURCE or FAILURE_UNFIT. The session is in UTC, and sees current
 * statistics and generated primary keys. */
int seed_connect(const SeedRequest *request, Sql **ret, bool *ret_names_host, Error *error);

/* Reads gtid_executed of any server. Replaces what *ret held. */
int seed_read_gtids(Sql *sql, GtidSet *ret, Error *error);

/* The bytes that the files below a folder take up. */
uint64_t seed_folder_size(const char *path);
