/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The MySQLOperation resource: a request to a cluster, such as a switchover, that runs once. An OperationSpec
 * owns its strings. */

#include "lib/base/json.h"

typedef enum OperationType {
    OPERATION_SWITCHOVER,
    OPERATION_PROMOTE,
    OPERATION_REBUILD,
    OPERATION_RESTART,
    OPERATION_VERIFY,
    OPERATION_EXPORT,
    OPERATION_CUTOVER,
    OPERATION_DEMOTE,
} OperationType;

typedef enum OperationPhase {
    OPERATION_PENDING,
    OPERATION_RUNNING,
    OPERATION_SUCCEEDED,
    OPERATION_FAILED,
} OperationPhase;

typedef struct OperationSpec {
    char *cluster;
    OperationType type;
    char *member;          /* <cluster>-<ordinal>; if NULL, a switchover chooses and a restart takes all */
    unsigned ordinal;      /* of member, if there is one */
    bool accept_data_loss; /* true for Promote, optional for Cutover, false for all other types */

    /* Which data an Export recovers, as in spec.restore. A Verify has only the backup. Each may be NULL. */
    char *backup;
    char *time;
    char *before_gtid;
} OperationSpec;

/* Such an operation works on the cluster's store, in a Job. It needs nothing of the members, and so does not
 * take its turn with the others. */
static inline bool operation_runs_job(OperationType type) {
    return type == OPERATION_VERIFY || type == OPERATION_EXPORT;
}

/* The same for an object, whose spec need not be valid. */
bool operation_object_runs_job(Json *object);

/* Such an operation changes whether the cluster is a standby. */
static inline bool operation_changes_role(OperationType type) {
    return type == OPERATION_CUTOVER || type == OPERATION_DEMOTE;
}

/* Takes the whole object. The message of -EINVAL starts with the field. */
int operation_spec_parse(Json *object, OperationSpec *ret, Error *error);

void operation_spec_done(OperationSpec *spec);
#define _cleanup_operation_spec_ _cleanup_(operation_spec_done)

/* Returns a MySQLOperation to create, whose name the API server will generate. member and requested_by may be
 * NULL. */
Json *operation_object_new(const char *cluster, OperationType type, const char *member, bool accept_data_loss,
                           const char *requested_by);

/* status.phase, or OPERATION_PENDING where there is none. */
OperationPhase operation_phase(Json *object);

static inline bool operation_phase_is_final(OperationPhase phase) {
    return phase == OPERATION_SUCCEEDED || phase == OPERATION_FAILED;
}

const char *operation_type_to_string(OperationType type);
const char *operation_phase_to_string(OperationPhase phase);
