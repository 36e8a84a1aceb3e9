/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/site.h"

#include <arpa/inet.h>
#include <strings.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/kube/resource.h"
#include "lib/net/url.h"
#include "lib/runtime/object.h"

#define LABEL_ROLE "node-role.kubernetes.io/"
#define ENDPOINTS_MAX 64

static bool names_contain(char *const *names, const char *name) {
    return strv_contains((const char *const *) names, name);
}

static bool is_ip_address(const char *text) {
    struct in6_addr parsed;

    return text && (inet_pton(AF_INET, text, &parsed) == 1 || inet_pton(AF_INET6, text, &parsed) == 1);
}

static char **ready_addresses(Json *endpoints) {
    char **addresses = NULL;

    JSON_ARRAY_FOREACH (endpoint, json_get(endpoints, "endpoints")) {
        const char *address = json_as_string(object_get_pointer(endpoint, "/addresses/0"));

        if (json_as_bool(json_get(endpoint, "conditions", "ready"), true) && is_ip_address(address) &&
            !names_contain(addresses, address) && strv_length(addresses) < ENDPOINTS_MAX)
            strv_append(&addresses, address);
    }
    return addresses;
}

char **site_server_addresses(Json *endpoints) {
    _cleanup_strv_ char **hosts = ready_addresses(endpoints);
    int64_t port = json_get_int(json_find(json_get(endpoints, "ports"), "name", "https"), "port");
    char **addresses = NULL;

    if (port > 0 && port <= UINT16_MAX)
        STRV_FOREACH (host, hosts)
            strv_take(&addresses, url_authority(*host, (unsigned) port));
    return addresses;
}

static bool node_has_address(Json *node, const char *address) {
    return json_find(json_get(node, "status", "addresses"), "address", address);
}

static bool node_has_any_address(Json *node, char *const *addresses) {
    STRV_FOREACH (address, addresses)
        if (node_has_address(node, *address))
            return true;
    return false;
}

static bool node_is_ready(Json *node) {
    return streq(json_get_string(object_get_condition(node, "Ready"), "status"), "True");
}

static bool node_is_labelled_server(Json *node) {
    Json *labels = json_get(node, "metadata", "labels");

    return json_get(labels, LABEL_ROLE "control-plane") || json_get(labels, LABEL_ROLE "master");
}

static unsigned count_unmatched(Json *nodes, char *const *addresses) {
    unsigned count = 0;

    STRV_FOREACH (address, addresses) {
        bool matched = false;

        JSON_ARRAY_FOREACH (node, nodes)
            matched = matched || node_has_address(node, *address);
        count += !matched;
    }
    return count;
}

/* Returns how many servers are down. */
static unsigned find_working_servers(Site *site, Json *nodes, char *const *addresses) {
    unsigned unmatched = count_unmatched(nodes, addresses), down = 0;

    site->outside = unmatched;
    JSON_ARRAY_FOREACH (node, nodes) {
        bool works = node_has_any_address(node, addresses);

        /* An address that matches no node may be a second or a shared address of this one. */
        if (!works && node_is_labelled_server(node)) {
            works = (!addresses || unmatched > 0) && node_is_ready(node);
            down += !works;
            if (unmatched > 0)
                site->outside -= MIN(site->outside, 1U);
        }
        if (works)
            strv_append(&site->servers, kube_object_name(node));
    }
    return down;
}

static void find_quorum(Site *site, Json *nodes, unsigned servers_down) {
    _cleanup_strv_ char **working = NULL;
    size_t members = 0, outside = 0;

    JSON_ARRAY_FOREACH (node, nodes) {
        if (!json_get(node, "metadata", "labels", LABEL_ROLE "etcd"))
            continue;

        /* The endpoints show the loss of a server sooner than its node's status does. */
        const char *name = kube_object_name(node);
        if (node_is_labelled_server(node) ? names_contain(site->servers, name) : node_is_ready(node))
            strv_append(&working, name);
        members++;
    }

    if (members == 0) {
        STRV_FOREACH (server, site->servers)
            strv_append(&working, *server);
        outside = site->outside;
        members = strv_length(working) + outside + servers_down;
    }
    if (strv_length(working) + outside <= members / 2 + 1)
        site->quorum = TAKE_PTR(working);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *) a, *(char *const *) b);
}

static void sort_names(char **names) {
    if (names)
        qsort(names, strv_length(names), sizeof(char *), compare_names);
}

void site_find_servers(Site *site, Json *nodes, Json *endpoints) {
    _cleanup_strv_ char **addresses = ready_addresses(endpoints);

    if (!nodes)
        return;

    /* Some server has answered, so to find none is to know nothing. */
    unsigned down = find_working_servers(site, nodes, addresses);
    if (!site->servers && site->outside == 0)
        return;

    find_quorum(site, nodes, down);
    sort_names(site->servers);
    sort_names(site->quorum);
    site->state = SITE_KNOWN;
}

bool site_same_host(const char *a, const char *b) {
    if (isempty(a) || isempty(b))
        return false;

    size_t length = MIN(strlen(a), strlen(b));
    return strncasecmp(a, b, length) == 0 && strchr(".", a[length]) && strchr(".", b[length]);
}

void site_add_daemon(Site *site, const char *host) {
    if (isempty(host))
        return;

    STRV_FOREACH (known, site->daemons)
        if (site_same_host(*known, host))
            return;
    strv_append(&site->daemons, host);
    sort_names(site->daemons);
}

void site_done(Site *site) {
    strv_free(site->servers);
    strv_free(site->quorum);
    strv_free(site->daemons);
    *site = (Site){};
}

static bool names_equal(char *const *a, char *const *b) {
    STRV_FOREACH (name, a)
        if (!names_contain(b, *name))
            return false;
    return strv_length(a) == strv_length(b);
}

bool site_equal(const Site *a, const Site *b) {
    return a->state == b->state && a->outside == b->outside && names_equal(a->servers, b->servers) &&
           names_equal(a->quorum, b->quorum) && names_equal(a->daemons, b->daemons);
}

SiteRisk site_risk(const Site *site, const char *node) {
    if (!node)
        return SITE_RISK_NONE;
    if (strv_length(site->servers) == 1 && site->outside == 0 && streq(site->servers[0], node))
        return SITE_RISK_ONLY_SERVER;
    if (names_contain(site->quorum, node))
        return SITE_RISK_QUORUM;
    if (strv_length(site->daemons) == 1 && site_same_host(site->daemons[0], node))
        return SITE_RISK_ONLY_DAEMON;
    return SITE_RISK_NONE;
}

static const struct {
    const char *description;
    const char *remedy;
} risks[] = {
    [SITE_RISK_ONLY_SERVER] = {"runs the only API server", "Run the control plane on three nodes."},
    [SITE_RISK_QUORUM] = {"is needed for etcd's quorum, as far as can be seen",
                          "Have the control plane working on three nodes."},
    [SITE_RISK_ONLY_DAEMON] = {"runs mysqlopd, with no standby elsewhere",
                               "Start a second mysqlopd on another host."},
};

const char *site_risk_describe(SiteRisk risk) {
    return risks[risk].description;
}

const char *site_risk_remedy(SiteRisk risk) {
    return risks[risk].remedy;
}

/* An identity is "<host>_<random>". The annotation names the identity, since a later holder may not know of
 * the annotation and leave it in place. */
char *site_lease_host(Json *lease) {
    const char *holder = json_get_string(lease, "spec", "holderIdentity");
    const char *end = holder ? strrchr(holder, '_') : NULL;

    if (!end)
        return NULL;

    const char *noted = json_get_string(lease, "metadata", "annotations", ANNOTATION_HOLDER_NODE);
    const char *node = text_skip_prefix(text_skip_prefix(noted, holder), " ");
    return node ? xstrdup(node) : xstrndup(holder, (size_t) (end - holder));
}
