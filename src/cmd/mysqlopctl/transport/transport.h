/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How mysqlopctl reaches the resources. There are two transports, and both give the same views
 * (client/view.h):
 *
 *     bus.h  asks the mysqlopd of this host over D-Bus. The user needs no kubeconfig, and the daemon makes
 *            changes on the user's behalf.
 *     api.h  asks the Kubernetes API server with the user's own kubeconfig, and so works without a daemon.
 *
 * A verb gets a transport from open.h, or together with a resource from lookup.h, and frees it. Every call
 * blocks, and a view or a name that it gives belongs to the caller. -ENOENT and -ENXIO always mean that the
 * resource or member asked for does not exist, since they become the exit status "not found". */

#include "api/kind.h"
#include "client/change.h"
#include "client/restore.h"
#include "cmd/mysqlopctl/options.h"

typedef struct Transport Transport;

/* A call without a namespace argument works in the transport's namespace. A NULL namespace means all. */
typedef struct TransportOps {
    int (*get_daemon)(Transport *transport, Json **ret, Error *error);
    int (*list_clusters)(Transport *transport, const char *namespace, Json **ret, Error *error);
    int (*get_cluster)(Transport *transport, const char *name, Json **ret, Error *error);

    /* For any kind but MySQLCluster. -EOPNOTSUPP if the kind is not installed. */
    int (*list_resources)(Transport *transport, const ApiKind *kind, const char *namespace, Json **ret,
                          Error *error);

    /* Here and below, the subject is the view of a resource of any kind. */
    int (*list_events)(Transport *transport, Json *subject, Json **ret, Error *error);

    /* Gives the name of the object that the change has created, or NULL if it creates none. */
    int (*request_change)(Transport *transport, Json *subject, const Change *change, char **ret_created,
                          Error *error);
    int (*get_operation)(Transport *transport, const char *cluster, const char *name, Json **ret,
                         Error *error);

    /* Creates the new cluster. */
    int (*request_restore)(Transport *transport, const RestoreRequest *request, Error *error);

    /* The kind and name are those of a MySQLBackup, or of a MySQLCluster that is being restored. */
    int (*get_job)(Transport *transport, const char *kind, const char *name, Json **ret, Error *error);

    /* Releases what the implementation holds, for transport_free(). */
    void (*done)(Transport *transport);
} TransportOps;

/* The first member of each implementation's own structure. */
struct Transport {
    const TransportOps *ops;
    char *namespace; /* from -n; else the daemon's first, or the kubeconfig context's; else "default" */
    usec_t timeout;  /* for one request */
};

void transport_free(Transport *transport);
DEFINE_CLEANUP(Transport *, transport_free)
#define _cleanup_transport_ _cleanup_(transport_freep)

/* The views of any one kind, sorted by namespace and name. A NULL namespace means all. */
int transport_list(Transport *transport, const ApiKind *kind, const char *namespace, Json **ret,
                   Error *error);

/* The same, in the transport's namespace, or with --all-namespaces in all. */
int transport_list_selected(Transport *transport, const Options *options, const ApiKind *kind, Json **ret,
                            Error *error);

/* The view of one resource of any kind, in the transport's namespace. */
int transport_get(Transport *transport, const ApiKind *kind, const char *name, Json **ret, Error *error);

/* Whether listing a kind has failed only because the kind is not installed, or the caller has no right to it.
 * Whoever goes through all kinds skips such a one. */
static inline bool kind_is_unavailable(int r) {
    return r == -EOPNOTSUPP || r == -EPERM;
}
