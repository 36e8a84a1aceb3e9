/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The site: where the API servers and the daemons run, and so which nodes a failover cannot do without. A
 * failover needs a daemon, an API server, and a quorum of etcd behind that server. Nothing here does I/O. The
 * daemon works the site out once for all clusters, and `mysqlopctl doctor` does the same.
 *
 * Each API server that works keeps its address in the EndpointSlice default/kubernetes. The nodes' role
 * labels add the servers that are down, and stand in where the addresses match no node:
 *
 *   kubeadm, k3s, RKE2       addresses of nodes, and labels. k3s and RKE2 also label the nodes that run etcd
 *   MicroK8s                 addresses of nodes, and no labels
 *   k0s, managed clusters    addresses of no node, unless a k0s controller is a worker too
 *
 * Kubernetes does not show where etcd runs. Without its label, each API server is taken to have a member of
 * etcd beside it, which is the usual layout, and the one that survives the least. */

#include "lib/base/json.h"
#include "lib/runtime/names.h"

#define SITE_ENDPOINTS_NAMESPACE "default"
#define SITE_ENDPOINTS_NAME "kubernetes"

/* On a daemon's Lease, if its host has another name than its node: "IDENTITY NODE". */
#define ANNOTATION_HOLDER_NODE OPERATOR_DOMAIN "/holder-node"

typedef enum SiteState {
    SITE_UNKNOWN, /* nothing that may be read shows where the API servers run */
    SITE_PENDING, /* that is still being read */
    SITE_KNOWN,
} SiteState;

/* It owns its strings. A zeroed Site knows nothing. */
typedef struct Site {
    SiteState state;
    char **servers;   /* the nodes with an API server that works */
    unsigned outside; /* how many more work on hosts that are not nodes */
    char **quorum;    /* the nodes without any one of which etcd would lose its quorum */
    char **daemons;   /* the hosts of the daemons that are known, each once */
} Site;

/* Fills in all but the daemons, from an array of nodes and the EndpointSlice. Either is NULL if it cannot be
 * read. */
void site_find_servers(Site *site, Json *nodes, Json *endpoints);

/* The host may be NULL. */
void site_add_daemon(Site *site, const char *host);

void site_done(Site *site);
#define _cleanup_site_ _cleanup_(site_done)

bool site_equal(const Site *a, const Site *b);

/* Why the loss of a node would take failover with it. Of several reasons, the first counts. */
typedef enum SiteRisk {
    SITE_RISK_NONE,
    SITE_RISK_ONLY_SERVER,
    SITE_RISK_QUORUM,
    SITE_RISK_ONLY_DAEMON,
} SiteRisk;

/* The node may be NULL. */
SiteRisk site_risk(const Site *site, const char *node);

/* A phrase that follows the node's name, and a sentence that says what would remove the risk. */
const char *site_risk_describe(SiteRisk risk);
const char *site_risk_remedy(SiteRisk risk);

/* The ADDRESS:PORT of each API server in the EndpointSlice. Free the result with strv_free(). */
char **site_server_addresses(Json *endpoints);

/* The node or other host of the daemon that holds this Lease, or NULL. The caller frees it. */
char *site_lease_host(Json *lease);

/* Whether two names are of one host. One may have a domain that the other lacks. */
bool site_same_host(const char *a, const char *b);
