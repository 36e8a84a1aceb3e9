/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The kinds of custom resource that mysqlop serves.
 *
 * Each kind has one descriptor, its row of api_kinds, which says all that the rest of the program needs to
 * know about the kind:
 *
 *   - The kind's Controller takes its API resource from the row, and --controllers selects it by the row.
 *   - The admission webhooks call the row's functions.
 *   - mysqlopctl and the D-Bus API list, show, scale, complete, install and uninstall by the row.
 *   - packaging/generate takes the list of controllers and the webhooks' rules from the rows.
 *
 * A row cannot point to its Controller, because mysqlopctl must not link the controllers. So mysqlopd lists
 * them in cmd/mysqlopd/controllers.c. tests/unit/test-kinds.c checks the rows against that list, the CRDs,
 * the RBAC roles and the webhooks' rules.
 *
 * MySQLCluster alone also has a view, D-Bus interface and verbs of its own. api_kind_is_cluster() selects
 * those. */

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
    const char *heading;  /* of its column in `mysqlopctl list`; NULL if `list` and `status` leave it out */
    const char *fallback; /* a JSON pointer to the field's default, or NULL */
} Detail;

/* Which job (client/job.h) an object of a kind can stand for. */
typedef enum JobKind {
    JOB_KIND_NONE,
    JOB_KIND_OPERATION,
    JOB_KIND_BACKUP,
    JOB_KIND_RESTORE,
    JOB_KIND_COUNT,
} JobKind;

typedef struct ApiKind {
    KubeResource resource;
    const char *word;  /* the short plural that mysqlopctl offers, such as "users" */
    const char *alias; /* kubectl's short name, or NULL */

    const char *controller; /* the name that --controllers takes; kinds that work together share it */
    bool left_out;          /* this build was configured without that controller */

    /* For the validating webhook, and NULL for a kind that it does not check. It calls the parser that the
     * controller uses, so that both refuse a spec with the same message. */
    int (*validate)(Json *object, Error *error);

    /* For the mutating webhook, and NULL for most kinds. Returns a new spec, with the defaults filled in. */
    Json *(*defaulted)(Json *object);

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

/* The indexes of api_kinds. MySQLCluster comes first. A name without a kind is looked up in this order. */
enum {
    API_KIND_CLUSTER,
    API_KIND_REDIS,
    API_KIND_WEBAPP,
    API_KIND_APPLICATION,
    API_KIND_DATABASE,
    API_KIND_USER,
    API_KIND_BACKUP,
    API_KIND_OPERATION,
    API_KIND_COUNT,
};

extern const ApiKind api_kinds[API_KIND_COUNT];

/* The kind with exactly this name, such as "MySQLUser". NULL if there is none, or if the name is NULL. */
const ApiKind *api_kind_named(const char *name);

/* Finds a kind by its name, plural, short name or word (singular too), ignoring case. NULL if there is
 * none. */
const ApiKind *api_kind_find(const char *name);

/* The kind of a Kubernetes object or of a view. A MySQLCluster's view has no "kind" key, so a missing or
 * unknown kind gives MySQLCluster. */
const ApiKind *api_kind_of(Json *json);

static inline const ApiKind *api_kind_cluster(void) {
    return &api_kinds[API_KIND_CLUSTER];
}

static inline bool api_kind_is_cluster(const ApiKind *kind) {
    return kind == api_kind_cluster();
}

/* A new array with the names of the images that the object's pods run or will run, as far as its spec and
 * status tell. An image that would come from an invalid spec is left out. */
Json *api_kind_images(const ApiKind *kind, Json *object);
