/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the agent needs from the pod's resolver. */

#include "topology/record.h"

/* The first address of the name, as text. Blocks. */
int dns_resolve(const char *name, char ret[static ADDRESS_SIZE], Error *error);

/* The Kubernetes cluster's DNS domain, such as "cluster.local", or NULL. No API tells it, but the search list
 * in a pod's resolv.conf has an entry NAMESPACE.svc.DOMAIN. `peer_domain` is SERVICE.NAMESPACE.svc. */
char *dns_read_cluster_domain(const char *peer_domain);
char *dns_parse_cluster_domain(const char *resolv_conf, const char *peer_domain);
