/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Sends requests to one S3 bucket: builds the URL, reads the credentials from the mounted Secret, signs and
 * repeats each request, and turns S3's error documents into errors. s3.h builds a store on it. The fields of
 * a Bucket are read-only outside this module. */

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/store/retry.h"
#include "cmd/mysqlop-backup/store/s3-proxy.h"
#include "cmd/mysqlop-backup/store/transfer.h"

typedef struct Bucket {
    HttpChannel channel;
    RetryPolicy retries;
    Proxy proxy;
    bool tls;
    bool refuses; /* the last request has failed, and not for a transient cause */
    char *host;   /* as in the Host header */
    char *path;   /* of the bucket on that host: percent-encoded, and without a slash at its end */
    char *url;    /* for messages */
    char *prefix; /* empty, or ending in a slash */
    char *region;
    char *secrets; /* the directory where the credentials are mounted */
} Bucket;

/* From the "s3" object of BACKUP_ENV_STORE. */
int bucket_init(Bucket *bucket, Json *settings, const Config *config, Error *error);
void bucket_done(Bucket *bucket);

/* Runs the transfer against the object, or against the bucket itself if the key is NULL. The query is
 * signed as it is given, so it must be sorted and percent-encoded, with a "=" after each name. Returns
 * -ENOENT if the object or the upload does not exist. */
int bucket_request(Bucket *bucket, const char *key, const char *query, Transfer *transfer, Error *error);

/* Like bucket_request(), for a response in XML. Returns the root element, which must have this name. */
int bucket_query(Bucket *bucket, const char *key, const char *query, Transfer *transfer, const char *root,
                 Json **ret, Error *error);
