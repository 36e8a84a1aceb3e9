/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A restore never overwrites a cluster: it creates a new MySQLCluster that has spec.restore. This module
 * turns a user's request into that object, for both the daemon's D-Bus API and mysqlopctl. */

#include "lib/base/json.h"

/* Every string but name may be NULL or "". */
typedef struct RestoreRequest {
    const char *name;    /* of the new cluster */
    const char *cluster; /* the cluster whose backups are restored */
    const char *backup;
    const char *time;
    const char *before_gtid;
    const char *store; /* volume:CLAIM, or s3://BUCKET/PREFIX?FIELD=VALUE&... with the other fields of s3 */
    const char *source_id;
    const char *key_secret; /* the Secret that opens an encrypted store, in place of the source's */

    unsigned replicas;   /* 0: as the source */
    const char *storage; /* of each member */
    bool with_backups;   /* the new cluster takes backups of its own */
} RestoreRequest;

/* Builds the new MySQLCluster. source is the object of request->cluster, whose spec the new cluster copies,
 * or NULL if that cluster does not exist. requested_by names the user for an annotation, and may be NULL.
 * Fails with -ENOENT if there is neither a source nor a store, and otherwise with -EINVAL. */
int restore_object_new(const RestoreRequest *request, Json *source, const char *requested_by, Json **ret,
                       Error *error);
