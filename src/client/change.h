/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The changes that a user can ask for, and the Kubernetes request that each one becomes: a merge patch of the
 * resource, or the creation of a MySQLOperation or MySQLBackup.
 *
 * This module only checks a change and builds the request. The daemon sends the request on behalf of its
 * D-Bus clients, and mysqlopctl sends it when it talks to the API server itself. */

#include "lib/kube/client.h"

typedef enum ChangeType {
    CHANGE_SWITCHOVER,
    CHANGE_PROMOTE,
    CHANGE_REBUILD,
    CHANGE_PAUSE,
    CHANGE_RESUME,
    CHANGE_SCALE,
    CHANGE_RESTART,
    CHANGE_STOP,
    CHANGE_START,
    CHANGE_RECONCILE,
    CHANGE_BACKUP,
    CHANGE_VERIFY,
    CHANGE_CUTOVER,
    CHANGE_DEMOTE,
} ChangeType;

typedef struct Change {
    ChangeType type;
    const char *member;    /* for promote and rebuild; switchover and restart also take NULL or "" */
    bool accept_data_loss; /* promote and cutover */
    unsigned replicas;     /* scale */
    const char *backup;    /* verify, which also takes NULL or "" */
} Change;

/* Whether the change's request creates a MySQLOperation. */
static inline bool change_is_operation(ChangeType type) {
    return type == CHANGE_SWITCHOVER || type == CHANGE_PROMOTE || type == CHANGE_REBUILD ||
           type == CHANGE_RESTART || type == CHANGE_VERIFY || type == CHANGE_CUTOVER || type == CHANGE_DEMOTE;
}

/* Whether the change's request creates an object. That object's name is then the result of the change. */
static inline bool change_creates(ChangeType type) {
    return change_is_operation(type) || type == CHANGE_BACKUP;
}

/* Builds the request for a change to object, which is a MySQLCluster or, to scale or reconcile, a resource of
 * any kind. The request borrows strings from object, and its body belongs to the caller. requested_by names
 * the user for an annotation, and may be NULL.
 *
 * Fails with -ENXIO for a member that the cluster lacks, -EBUSY if the spec overrules the change, -EOPNOTSUPP
 * if the kind does not support it, and otherwise -EINVAL. */
int change_prepare(const Change *change, Json *object, const char *requested_by, KubeCall *ret, Error *error);

/* Those checks of change_prepare() that depend only on the kind, and so can be made on a view. */
int change_check_kind(Json *view, const Change *change, Error *error);

/* Fails with -ENXIO unless the cluster in this view has the member, or will have it by spec.replicas. */
int change_check_member(Json *view, const char *member, Error *error);
