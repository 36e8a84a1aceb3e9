/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The way to the clusters: a daemon on this host's bus, or else the Kubernetes API. Both give the same views.
 * Every call blocks. -ENOENT and -ENXIO mean that what was asked for does not exist, and nothing else does.
 */

#include "client/change.h"
#include "client/resource.h"
#include "client/restore.h"
#include "cmd/mysqlopctl/options.h"

typedef struct Transport Transport;

typedef struct TransportOps {
    int (*get_daemon)(Transport *transport, Json **ret, Error *error);
    int (*list_clusters)(Transport *transport, const char *namespace, Json **ret,
                         Error *error); /* NULL: all namespaces */
    int (*get_cluster)(Transport *transport, const char *name, Json **ret, Error *error);

    /* Of any kind but MySQLCluster. -EOPNOTSUPP for one that is not installed. */
    int (*list_resources)(Transport *transport, const ViewKind *kind, const char *namespace, Json **ret,
                          Error *error);

    /* A subject is the view of a cluster, or of another resource, in the transport's namespace. */
    int (*list_events)(Transport *transport, Json *subject, Json **ret, Error *error);

    /* Gives the name of the object that it has created, or NULL for a change that creates none. */
    int (*request_change)(Transport *transport, Json *subject, const Change *change, char **ret_created,
                          Error *error);
    int (*get_operation)(Transport *transport, const char *cluster, const char *name, Json **ret,
                         Error *error);

    /* Creates the new cluster. A job is that restore, by the cluster's kind and name, or a MySQLBackup. */
    int (*request_restore)(Transport *transport, const RestoreRequest *request, Error *error);
    int (*get_job)(Transport *transport, const char *kind, const char *name, Json **ret, Error *error);

    void (*done)(Transport *transport);
} TransportOps;

/* Starts each implementation's own structure. */
struct Transport {
    const TransportOps *ops;
    char *namespace; /* -n, else the daemon's or the context's, else "default" */
    usec_t timeout;  /* for one request */
};

int transport_open(const Options *options, Transport **ret, Error *error);
void transport_free(Transport *transport);
DEFINE_CLEANUP(Transport *, transport_free)
#define _cleanup_transport_ _cleanup_(transport_freep)

/* The views of one kind, clusters too, in order. A NULL namespace is all of them. */
int transport_list(Transport *transport, const ViewKind *kind, const char *namespace, Json **ret,
                   Error *error);

/* The same, in the namespaces that the options select. */
int transport_list_selected(Transport *transport, const Options *options, const ViewKind *kind, Json **ret,
                            Error *error);

/* The view of one resource in the transport's namespace. */
int transport_get(Transport *transport, const ViewKind *kind, const char *name, Json **ret, Error *error);

/* Straight to the API with the caller's own rights, even if there is a daemon. */
int transport_open_api(const Options *options, Transport **ret, Error *error);

/* These two are only for such a transport. In api_transport_call(), a kind that is not installed is
 * -EOPNOTSUPP. */
KubeClient *api_transport_client(Transport *transport);
int api_transport_call(Transport *transport, KubeCall request, Json **ret, Error *error);

/* For transport_open(). The first gives -ESRCH if no daemon is on a bus. */
int bus_transport_new(usec_t timeout, Transport **ret, Error *error);
int api_transport_new(const Options *options, usec_t timeout, Transport **ret, Error *error);
