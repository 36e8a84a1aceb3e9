/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The kinds of resource that mysqlop serves, as mysqlopctl and the D-Bus API know them.
 *
 * Each kind is one row of api_kinds. Listing, status, events, logs, images, scaling, completion, install and
 * uninstall all read that row, so a new kind needs no other edit in src/client or mysqlopctl. MySQLCluster
 * alone also has a view, D-Bus interface and verbs of its own; api_kind_is_cluster() selects those. */

#include "lib/kube/resource.h"

typedef enum DetailType {
    DETAIL_STRING,
    DETAIL_NUMBER,
    DETAIL_BOOLEAN,
    DETAIL_LENGTH, /* the number of elements of an array */
} DetailType;

/* A field that is particular to one kind, and is copied into the "details" of that kind's views. */
typedef struct Detail {
    const char *key;     /* in the view */
    const char *pointer; /* a JSON pointer into the Kubernetes object */
    DetailType type;
    const char *heading; /* of its column in `mysqlopctl list`; NULL if `list` and `status` leave it out */
} Detail;

/* Which job (client/job.h) an object of a kind can stand for. */
typedef enum JobKind {
    JOB_KIND_NONE,
    JOB_KIND_OPERATION,
    JOB_KIND_BACKUP,
    JOB_KIND_RESTORE,
} JobKind;

typedef struct ApiKind {
    KubeResource resource;
    const char *word;  /* the short plural that mysqlopctl offers, such as "users" */
    const char *alias; /* kubectl's short name, or NULL */

    const char *controller; /* the name that --controllers takes */
    bool left_out;          /* this build was configured without that controller */

    /* The StatefulSet or Deployment that runs the resource's pods, and has the resource's name. NULL for a
     * kind that runs no pods, which then has neither ready nor add_images. */
    const KubeResource *workload;
    const char *ready;                              /* a JSON pointer to the number of ready pods */
    void (*add_images)(Json *images, Json *object); /* see api_kind_images() */
    unsigned replicas;                              /* the default of spec.replicas; 0 without that field */
    unsigned replicas_max;                          /* 0 for a kind that cannot be scaled */

    JobKind job;
    bool runs_once;    /* an object is a task that ends, so it counts as healthy unless it has failed */
    bool no_reconcile; /* `reconcile` refuses an object, and points to its cluster instead */
    bool disposable;   /* an object only records the past, so `uninstall` may delete it with the CRD */

    const Detail *details; /* ends in a row without a key; NULL for MySQLCluster */
} ApiKind;

/* MySQLCluster comes first. A name without a kind is looked up in this order. */
extern const ApiKind api_kinds[];
extern const size_t api_kinds_count;

/* Finds a kind by its name, plural, short name or word (singular too), ignoring case. NULL if there is
 * none. */
const ApiKind *api_kind_find(const char *name);

/* The kind of a Kubernetes object or of a view. A MySQLCluster's view has no "kind" key, so a missing or
 * unknown kind gives MySQLCluster. */
const ApiKind *api_kind_of(Json *json);

static inline const ApiKind *api_kind_cluster(void) {
    return &api_kinds[0];
}

static inline bool api_kind_is_cluster(const ApiKind *kind) {
    return kind == api_kind_cluster();
}

/* A new array with the names of the images that the object's pods run or will run, as far as its spec and
 * status tell. An image that would come from an invalid spec is left out. */
Json *api_kind_images(const ApiKind *kind, Json *object);
