/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the pods and Jobs of mysqlop-backup are built from. */

#include "api/mysql/backup.h"
#include "api/names.h"
#include "lib/runtime/plan.h"

/* It borrows all that it points to. */
typedef struct BackupContext {
    const char *namespace;
    const char *name; /* the cluster's */
    const ClusterSpec *cluster;
    const BackupSpec *backup;
    const char *source_id; /* see source.h; NULL until the cluster has a topology record */
    const char *record_id; /* in that record; it differs from the source ID in a copy of another cluster */
    const char *tools_image;
    const char *mysql_image;
} BackupContext;

/* The object is the MySQLCluster, and the pods are all of its pods. */
BackupContext backup_context(Json *object, Json *pods, const OperatorInfo *operator_info,
                             const ClusterSpec *cluster, const BackupSpec *backup);

/* The source ID as the stored status has it, or else the record's ID. NULL before there is a record. */
const char *backup_source_stored(Json *object);

/* The labels of an object that belongs to one of the TASK_ values, as a new object. */
Json *task_labels(const char *cluster, const char *task);
