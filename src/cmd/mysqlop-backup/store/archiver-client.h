/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Calls to an archiver: the paths that only mysqlop-backup uses, and the client for them. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/store/transfer.h"

/* GET: one line of the status stream. */
#define ARCHIVER_PATH_PROGRESS "/v1/progress"

/* The calls of a store. Their arguments are in the query. */
#define ARCHIVER_PATH_OBJECT "/v1/store/object" /* PUT, DELETE: key; GET: key, offset, size */
#define ARCHIVER_PATH_FOLDER                                                         \
    "/v1/store/folder" /* GET: folder, shallow; a line "SIZE MODIFIED NAME" for each \
                        */
#define ARCHIVER_PATH_UPLOAD                                                        \
    "/v1/store/upload" /* PUT a part, POST to complete: key, offset; DELETE: folder \
                        */

typedef struct ArchiverClient {
    const Config *config;
    HttpChannel channel;
} ArchiverClient;

void archiver_client_done(ArchiverClient *client);

/* The target is a path with its query. -ENOENT for status 410, and FAILURE_STORE for any other failure. */
int archiver_client_request(ArchiverClient *client, const char *target, Transfer *transfer, Error *error);

/* One short attempt, for what can be done without. NULL if there is no archiver, or it does not answer. */
Json *archiver_try_request(const Config *config, const char *method, const char *path);
