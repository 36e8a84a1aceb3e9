/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The kubeconfigs of this host: the administrator's, and the daemon's own. --root moves all of them. Returned
 * strings belong to the caller. */

#include "cmd/mysqlopctl/transport/transport.h"

/* The kubeconfig that a Kubernetes distribution has left here and that the caller can read. NULL if there is
 * none, or if the options or the environment lead to another. */
char *admin_kubeconfig_find(const Options *options);

char *daemon_kubeconfig_path(const Options *options);

/* The Secret that holds the token in it. */
#define TOKEN_SECRET "mysqlopd-token"
#define DAEMON_ACCOUNT "mysqlopd"

/* A kubeconfig for the daemon's account, which reaches the server as the options do. */
int daemon_kubeconfig_new(const Options *options, Transport *transport, char **ret, Error *error);

/* Whether that file is one of ours, for this server. */
bool daemon_kubeconfig_is_for(const char *path, const char *server);

/* Makes its directory, and fails now if daemon_kubeconfig_write() would fail later for lack of rights. */
int daemon_kubeconfig_prepare(const char *path, Error *error);
int daemon_kubeconfig_write(const char *path, const char *text, Error *error);
