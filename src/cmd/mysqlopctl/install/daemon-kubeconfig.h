/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The kubeconfig of a daemon that runs on a host, outside Kubernetes. It carries a token of the daemon's
 * ServiceAccount, so the daemon has only the rights that the manifests grant, and not the administrator's.
 * `install` writes it, and `uninstall` removes it. The caller frees the strings that are returned. */

#include "cmd/mysqlopctl/transport/transport.h"

/* The daemon's ServiceAccount, and the Secret that holds its token. */
#define DAEMON_ACCOUNT "mysqlopd"
#define TOKEN_SECRET "mysqlopd-token"

/* Where the daemon looks for the file, under --root if that is given. */
char *daemon_kubeconfig_path(const Options *options);

/* Gives the kubeconfig's text, and creates the token's Secret if need be. The server's address (unless
 * --server is given), CA and proxy are copied from the caller's own kubeconfig. */
int daemon_kubeconfig_new(const Options *options, Transport *transport, char **ret, Error *error);

/* Whether the file was written by `install`, for this server. */
bool daemon_kubeconfig_is_for(const char *path, const char *server);

/* Creates the file's directory and checks that it is writable, so that `install` can fail for lack of rights
 * before it has changed anything in Kubernetes. */
int daemon_kubeconfig_prepare(const char *path, Error *error);

/* Only the owner can read the file and, if root writes it, the daemon's group. */
int daemon_kubeconfig_write(const char *path, const char *text, Error *error);
