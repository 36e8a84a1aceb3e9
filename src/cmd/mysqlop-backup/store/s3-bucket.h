/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Signed requests to one bucket. store-s3.c makes a store of them. */

#include "cmd/mysqlop-backup/store/transfer.h"
#include "lib/base/json.h"

typedef struct Bucket {
    HttpChannel channel;
    char *url;       /* without a slash at its end */
    char *prefix;    /* empty, or ending in a slash */
    char *signature; /* libcurl's name for the method, with the region */
    char *secrets;   /* the directory */
} Bucket;

/* From the "s3" object of BACKUP_ENV_STORE. */
int bucket_init(Bucket *bucket, Json *settings, unsigned attempts, Error *error);
void bucket_done(Bucket *bucket);

/* Runs the transfer against the key, or with NULL against the bucket. libcurl signs the query as it stands,
 * so it must be sorted and percent-encoded, with a sign after each name. -ENOENT for a missing key or upload.
 */
int bucket_request(Bucket *bucket, const char *key, const char *query, Transfer *transfer, Error *error);

/* The same, for an answer that is XML with this root element. */
int bucket_query(Bucket *bucket, const char *key, const char *query, Transfer *transfer, const char *root,
                 Json **ret, Error *error);
