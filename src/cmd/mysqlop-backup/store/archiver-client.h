/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The HTTPS client with which other runs of mysqlop-backup call an archiver, and the paths that only they
 * use. The paths that the daemon uses are in protocol/backup.h. The client authenticates with the members'
 * certificate of the archiver's cluster. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/store/retry.h"
#include "cmd/mysqlop-backup/store/transfer.h"

/* GET: the archiver's status, in the form of one line of BACKUP_PATH_STATUS. */
#define ARCHIVER_PATH_PROGRESS "/v1/progress"

/* POST: borrows bandwidth for THROTTLE_LOAN_USEC. The response is the number of bytes a second. */
#define ARCHIVER_PATH_BANDWIDTH "/v1/bandwidth"

/* The operations of store.h, with their arguments in the query:
 *
 *   OBJECT   PUT and DELETE: key. GET: key, offset, size
 *   FOLDER   GET: folder, shallow. The response has a line "SIZE MODIFIED NAME" for each entry
 *   UPLOAD   PUT adds a part, and POST completes the upload: key, offset. DELETE cancels uploads: folder */
#define ARCHIVER_PATH_OBJECT "/v1/store/object"
#define ARCHIVER_PATH_FOLDER "/v1/store/folder"
#define ARCHIVER_PATH_UPLOAD "/v1/store/upload"

typedef struct ArchiverClient {
    const Config *config; /* borrowed */
    RetryPolicy retries;
    HttpChannel channel;
} ArchiverClient;

void archiver_client_done(ArchiverClient *client);

/* The target is a path with its query. Returns -ENOENT for status 410, by which the archiver reports a
 * missing object, and FAILURE_STORE for any other failure. */
int archiver_client_request(ArchiverClient *client, const char *target, Transfer *transfer, Error *error);

/* Makes one short attempt at a request that the caller can do without, and returns the JSON response. Returns
 * NULL if no archiver is configured, or after logging why the request failed. */
Json *archiver_try_request(const Config *config, const char *method, const char *path);
