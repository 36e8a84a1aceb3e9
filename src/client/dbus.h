/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon and its clients share of the D-Bus API: the names, the object paths, and the encoding of
 * views (client/view.h). All of these are public, and must not change.
 *
 * A JSON object travels as a{sv} with its keys capitalised, so that a later release can add keys. An array
 * travels as aa{sv}, except that "namespaces" and "images" are arrays of strings. An integer has the type t
 * if its key ends in USec or Bytes, and otherwise u. */

#include <systemd/sd-bus.h>

#include "lib/base/json.h"

#define BUS_NAME "com.example.MySQLOperator1"
#define BUS_PATH "/com/example/MySQLOperator1"
#define BUS_PATH_CLUSTERS BUS_PATH "/cluster"
#define BUS_PATH_RESOURCES BUS_PATH "/resource"
#define BUS_PATH_JOBS BUS_PATH "/job"

#define BUS_INTERFACE_MANAGER BUS_NAME ".Manager"
#define BUS_INTERFACE_CLUSTER BUS_NAME ".Cluster"
#define BUS_INTERFACE_RESOURCE BUS_NAME ".Resource"
#define BUS_INTERFACE_JOB BUS_NAME ".Job"

#define BUS_ERROR_NO_SUCH_CLUSTER BUS_NAME ".NoSuchCluster"
#define BUS_ERROR_NO_SUCH_MEMBER BUS_NAME ".NoSuchMember"
#define BUS_ERROR_NO_SUCH_OPERATION BUS_NAME ".NoSuchOperation"
#define BUS_ERROR_NO_SUCH_RESOURCE BUS_NAME ".NoSuchResource"
#define BUS_ERROR_NO_SUCH_JOB BUS_NAME ".NoSuchJob"
#define BUS_ERROR_NO_SUCH_KIND BUS_NAME ".NoSuchKind" /* the daemon does not serve that kind */
#define BUS_ERROR_ALREADY_EXISTS BUS_NAME ".AlreadyExists"
#define BUS_ERROR_BAD_CONFIG BUS_NAME ".BadConfig"
#define BUS_ERROR_NOT_CONFIGURED BUS_NAME ".NotConfigured" /* the daemon is waiting for a kubeconfig */
#define BUS_ERROR_NOT_SYNCED BUS_NAME ".NotSynced"         /* the daemon's cache has not been filled yet */
#define BUS_ERROR_NOT_WATCHED BUS_NAME ".NotWatched"       /* the daemon is confined to other namespaces */
#define BUS_ERROR_OVERRULED BUS_NAME ".Overruled"          /* the resource's spec overrules the change */
#define BUS_ERROR_KUBERNETES BUS_NAME ".KubernetesFailed"

#define _cleanup_message_ _cleanup_(sd_bus_message_unrefp)
#define _cleanup_bus_error_ _cleanup_(sd_bus_error_free)

/* Returns BUS_PATH_CLUSTERS/<namespace>/<name>, escaped. The caller frees it. */
char *bus_cluster_path(const char *namespace, const char *name);

/* -ENOENT for a path that is not a cluster's. */
int bus_cluster_path_parse(const char *path, char **ret_namespace, char **ret_name);

/* The path of a resource of another kind, or of a job: <prefix>/<kind>/<namespace>/<name>, escaped. The
 * caller frees it. */
char *bus_kind_path(const char *prefix, const char *kind, const char *namespace, const char *name);
char *bus_job_path(const char *kind, const char *namespace, const char *name);

/* -ENOENT for a path of another form. */
int bus_kind_path_parse(const char *prefix, const char *path, char **ret_kind, char **ret_namespace,
                        char **ret_name);

/* Convert between a view's key and its D-Bus name, such as readyReplicas and ReadyReplicas. The caller frees
 * the result. */
char *bus_name_from_key(const char *key);
char *bus_name_to_key(const char *name);

/* Appends a view, an array of views, or one value from a view. A value's D-Bus type depends on its key; for
 * the other two, key may be NULL. */
int bus_append_view(sd_bus_message *message, const char *key, Json *value);

/* Reads the message's next argument as JSON. A value of a type that views do not use is skipped, and gives
 * NULL. */
int bus_read_view(sd_bus_message *message, Json **ret);
