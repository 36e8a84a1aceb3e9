/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Sends signed requests to one S3 bucket: builds the URL, reads the credentials from the mounted Secret, has
 * libcurl sign with Signature Version 4, and turns S3's error documents into errors. s3.h builds a store on
 * it. The fields of a Bucket are read-only outside this module. */

#include "cmd/mysqlop-backup/store/transfer.h"
#include "lib/base/json.h"

typedef struct Bucket {
    HttpChannel channel;
    char *url;       /* without a slash at its end */
    char *prefix;    /* empty, or ending in a slash */
    char *signature; /* the value for CURLOPT_AWS_SIGV4, which includes the region */
    char *secrets;   /* the directory where the credentials are mounted */
} Bucket;

/* From the "s3" object of BACKUP_ENV_STORE. */
int bucket_init(Bucket *bucket, Json *settings, unsigned attempts, Error *error);
void bucket_done(Bucket *bucket);

/* Runs the transfer against the object, or against the bucket itself if the key is NULL. libcurl signs the
 * query as it is given, so the query must be sorted and percent-encoded, with a "=" after each name. Returns
 * -ENOENT if the object or the upload does not exist. */
int bucket_request(Bucket *bucket, const char *key, const char *query, Transfer *transfer, Error *error);

/* Like bucket_request(), for a response in XML. Returns the root element, which must have this name. */
int bucket_query(Bucket *bucket, const char *key, const char *query, Transfer *transfer, const char *root,
                 Json **ret, Error *error);
