/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A person's request for a restore, and the new MySQLCluster that it comes to. */

#include "lib/base/json.h"

/* Any but the name may be NULL or "". */
typedef struct RestoreRequest {
    const char *name;    /* of the new cluster */
    const char *cluster; /* whose data it is */
    const char *backup;
    const char *time;
    const char *before_gtid;
    const char *store; /* volume:CLAIM, or s3://BUCKET/PREFIX?FIELD=VALUE&... with the other fields of s3 */
    const char *source_id;
} RestoreRequest;

/* The source is the cluster that the request names, whose settings the new one takes, or NULL where there is
 * none. requested_by may be NULL. -ENOENT if there is neither a source nor a store, else -EINVAL. */
int restore_object_new(const RestoreRequest *request, Json *source, const char *requested_by, Json **ret,
                       Error *error);
