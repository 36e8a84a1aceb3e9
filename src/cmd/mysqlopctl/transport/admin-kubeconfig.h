/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* On a Kubernetes node, root often has no ~/.kube/config, but the distribution has left an administrator's
 * kubeconfig in a well-known place. Finding it lets `sudo mysqlopctl` work there without any setup. */

#include "cmd/mysqlopctl/options.h"

/* Puts a prefix before these paths, and before that of the daemon's kubeconfig. */
/* clang-format off */
#define OPTION_ROOT {"root", "DIRECTORY", "Treat this as the host's root directory"}
/* clang-format on */

/* Returns the path of the first such kubeconfig that the caller can read, to be freed. Returns NULL if there
 * is none, if --kubeconfig or $KUBECONFIG names another, or if (without --root) the usual search finds
 * one. */
char *admin_kubeconfig_find(const Options *options);
