/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The names on D-Bus of resources other than clusters, and of jobs. All of them are released. */

#include "client/dbus.h"

#define BUS_PATH_RESOURCES BUS_PATH "/resource"
#define BUS_PATH_JOBS BUS_PATH "/job"
#define BUS_INTERFACE_RESOURCE BUS_NAME ".Resource"
#define BUS_INTERFACE_JOB BUS_NAME ".Job"

#define BUS_ERROR_NO_SUCH_RESOURCE BUS_NAME ".NoSuchResource"
#define BUS_ERROR_NO_SUCH_JOB BUS_NAME ".NoSuchJob"
#define BUS_ERROR_NO_SUCH_KIND BUS_NAME ".NoSuchKind" /* the daemon does not serve it */
#define BUS_ERROR_ALREADY_EXISTS BUS_NAME ".AlreadyExists"
#define BUS_ERROR_BAD_CONFIG BUS_NAME ".BadConfig"
#define BUS_ERROR_NOT_CONFIGURED BUS_NAME ".NotConfigured" /* the daemon is waiting for a kubeconfig */

/* <prefix>/<kind>/<namespace>/<name>, escaped. Each belongs to the caller. */
char *bus_kind_path(const char *prefix, const char *kind, const char *namespace, const char *name);
char *bus_job_path(const char *kind, const char *namespace, const char *name);

/* -ENOENT for a path of another form. */
int bus_kind_path_parse(const char *prefix, const char *path, char **ret_kind, char **ret_namespace,
                        char **ret_name);
