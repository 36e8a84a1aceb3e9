/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The DaemonSet of a cluster's routers. protocol/router.h has what the program expects of its pod.
 *
 * Kubernetes replaces the routers after any change of the pod template, which ends every client's connection.
 * So for the same spec and image, a later release must build the same template. A unit test pins it. */

#include "api/mysql/cluster.h"

/* Returns a new reference. */
Json *router_daemon_set(const char *namespace, const char *cluster, const ClusterSpec *spec,
                        const char *agent_image);
