/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The way to the clusters: a daemon on this host's bus, or else the Kubernetes API. Both give the same views.
 * Every call blocks. -ENOENT and -ENXIO mean that what was asked for does not exist, and nothing else does.
 */

#include "client/change.h"
#include "client/resource.h"
#include "client/restore.h"
#include "cmd/mysqlopctl/options.h"

typedef struct Link Link;

typedef struct LinkClass {
    int (*daemon)(Link *link, Json **ret, Error *error);
    int (*clusters)(Link *link, const char *namespace, Json **ret, Error *error); /* NULL: all namespaces */
    int (*cluster)(Link *link, const char *name, Json **ret, Error *error);

    /* Of any kind but MySQLCluster. -EOPNOTSUPP for one that is not installed. */
    int (*resources)(Link *link, const ViewKind *kind, const char *namespace, Json **ret, Error *error);

    /* A subject is the view of a cluster, or of another resource, in the link's namespace. */
    int (*events)(Link *link, Json *subject, Json **ret, Error *error);

    /* Gives the name of the object that it has created, or NULL for a change that creates none. */
    int (*change)(Link *link, Json *subject, const Change *change, char **ret_created, Error *error);
    int (*operation)(Link *link, const char *cluster, const char *name, Json **ret, Error *error);

    /* Creates the new cluster. A job is that restore, by the cluster's kind and name, or a MySQLBackup. */
    int (*restore)(Link *link, const RestoreRequest *request, Error *error);
    int (*job)(Link *link, const char *kind, const char *name, Json **ret, Error *error);

    void (*done)(Link *link);
} LinkClass;

/* Starts each implementation's own structure. */
struct Link {
    const LinkClass *call;
    char *namespace; /* -n, else the daemon's or the context's, else "default" */
    usec_t timeout;  /* for one request */
};

int link_open(const Options *options, Link **ret, Error *error);
void link_free(Link *link);
DEFINE_CLEANUP(Link *, link_free)
#define _cleanup_link_ _cleanup_(link_freep)

/* The views of one kind, clusters too, in order. A NULL namespace is all of them. */
int link_list(Link *link, const ViewKind *kind, const char *namespace, Json **ret, Error *error);

/* The same, in the namespaces that the options select. */
int link_select(Link *link, const Options *options, const ViewKind *kind, Json **ret, Error *error);

/* The view of one resource in the link's namespace. */
int link_get(Link *link, const ViewKind *kind, const char *name, Json **ret, Error *error);

/* Straight to the API with the caller's own rights, even if there is a daemon. */
int link_open_direct(const Options *options, Link **ret, Error *error);

/* These two are only for such a link. In link_call(), a kind that is not installed is -EOPNOTSUPP. */
KubeClient *link_client(Link *link);
int link_call(Link *link, KubeCall request, Json **ret, Error *error);

/* For link_open(). The first gives -ESRCH if no daemon is on a bus. */
int bus_link_open(usec_t timeout, Link **ret, Error *error);
int api_link_open(const Options *options, usec_t timeout, Link **ret, Error *error);
