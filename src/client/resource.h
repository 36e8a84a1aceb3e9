/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The kinds that mysqlop serves, and the one view that all of them but MySQLCluster have. Anyone on the host
 * may read a view, so it holds nothing from a spec that could be secret, such as a variable's value. */

#include "lib/kube/resource.h"

typedef enum DetailType {
    DETAIL_STRING,
    DETAIL_NUMBER,
    DETAIL_BOOLEAN,
    DETAIL_LENGTH, /* of an array */
} DetailType;

/* Something that only one kind has. */
typedef struct Detail {
    const char *key;
    const char *pointer; /* into the object */
    DetailType type;
    const char *heading; /* NULL if lists leave it out */
} Detail;

typedef struct ViewKind {
    KubeResource resource;
    const char *word;  /* what a person calls several of them */
    const char *alias; /* kubectl's short name, or NULL */
    const char *controller;
    const char *ready;     /* a pointer to the number of ready pods; NULL for a kind that runs none */
    unsigned replicas;     /* the default of spec.replicas; 0 for a kind that has none */
    unsigned replicas_max; /* 0 for a kind that cannot be scaled */
    bool runs_once;
    const Detail *details; /* ends in a row with no key */
} ViewKind;

/* MySQLCluster comes first. */
extern const ViewKind view_kinds[];
extern const size_t view_kinds_count;

/* By any name that kubectl or a person has for it, in any case. NULL if there is none. */
const ViewKind *view_kind_find(const char *name);

/* Of an object or a view. Only a cluster's view does not name its kind. */
const ViewKind *view_kind_of(Json *json);

static inline bool view_kind_is_cluster(const ViewKind *kind) {
    return kind == &view_kinds[0];
}

/*     kind namespace name created phase cluster replicas readyReplicas current healthy message
 *     conditions[]: as a cluster's
 *     details: those of the kind's that the object has, and images[] for a kind that runs pods
 */
Json *resource_view_new(Json *object);
