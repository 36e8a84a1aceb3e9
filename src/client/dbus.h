/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Our names on D-Bus, all of them released, and how a view travels there. An object is a{sv} with its keys
 * capitalised, so that a later release can add keys; an array is aa{sv}, but for "namespaces" and
 * "images"; an integer is t if its key ends in USec or Bytes, and otherwise u. */

#include <systemd/sd-bus.h>

#include "lib/base/json.h"

#define BUS_NAME "com.example.MySQLOperator1"
#define BUS_PATH "/com/example/MySQLOperator1"
#define BUS_PATH_CLUSTERS BUS_PATH "/cluster"
#define BUS_INTERFACE_MANAGER BUS_NAME ".Manager"
#define BUS_INTERFACE_CLUSTER BUS_NAME ".Cluster"

#define BUS_ERROR_NO_SUCH_CLUSTER BUS_NAME ".NoSuchCluster"
#define BUS_ERROR_NO_SUCH_MEMBER BUS_NAME ".NoSuchMember"
#define BUS_ERROR_NO_SUCH_OPERATION BUS_NAME ".NoSuchOperation"
#define BUS_ERROR_NOT_SYNCED BUS_NAME ".NotSynced"   /* the daemon has not yet heard from the API server */
#define BUS_ERROR_NOT_WATCHED BUS_NAME ".NotWatched" /* the daemon is confined to other namespaces */
#define BUS_ERROR_OVERRULED BUS_NAME ".Overruled"    /* by the cluster's spec */
#define BUS_ERROR_KUBERNETES BUS_NAME ".KubernetesFailed"

#define _cleanup_message_ _cleanup_(sd_bus_message_unrefp)
#define _cleanup_bus_error_ _cleanup_(sd_bus_error_free)

/* BUS_PATH_CLUSTERS/<namespace>/<name>, escaped. It belongs to the caller. */
char *bus_cluster_path(const char *namespace, const char *name);

/* -ENOENT for a path that is not a cluster's. */
int bus_cluster_path_parse(const char *path, char **ret_namespace, char **ret_name);

/* The bus name of a view's key, and the other way round. Each belongs to the caller. */
char *bus_name_from_key(const char *key);
char *bus_name_to_key(const char *name);

/* Appends a view, an array of them, or the value of one's key. key may be NULL for the first two. */
int bus_append_view(sd_bus_message *message, const char *key, Json *value);

/* Reads the next argument. Values of a type that no view has are left out. */
int bus_read_view(sd_bus_message *message, Json **ret);
