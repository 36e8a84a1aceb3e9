/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a person can ask of a cluster, and the API request that it comes to. The daemon makes that request for
 * its bus clients, and mysqlopctl where there is no daemon. */

#include "lib/kube/client.h"

extern const KubeResource view_clusters;
extern const KubeResource view_operations;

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
} ChangeType;

typedef struct Change {
    ChangeType type;
    const char *member;    /* promote, rebuild; and switchover and restart, where it may be NULL or "" */
    bool accept_data_loss; /* promote */
    unsigned replicas;     /* scale */
} Change;

/* Whether its request creates a MySQLOperation. */
static inline bool change_is_operation(ChangeType type) {
    return type == CHANGE_SWITCHOVER || type == CHANGE_PROMOTE || type == CHANGE_REBUILD ||
           type == CHANGE_RESTART;
}

/* Whether its request creates an object, whose name is then the result. */
static inline bool change_creates(ChangeType type) {
    return change_is_operation(type) || type == CHANGE_BACKUP;
}

/* The call borrows strings from the cluster, and its body belongs to the caller. requested_by may be NULL.
 * To scale or reconcile, the cluster may be a resource of any kind. -ENXIO for a member that the cluster
 * lacks, -EBUSY where the spec overrules the change, -EOPNOTSUPP for what its kind cannot do, else -EINVAL.
 */
int change_prepare(const Change *change, Json *cluster, const char *requested_by, KubeCall *ret,
                   Error *error);

/* The checks of change_prepare() that a view is enough for. */
int change_check_kind(Json *view, const Change *change, Error *error);

/* -ENXIO unless the cluster in this view has the member, or is about to. */
int change_check_member(Json *view, const char *member, Error *error);
