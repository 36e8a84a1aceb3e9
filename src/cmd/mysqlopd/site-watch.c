/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/site-watch.h"

#include <netdb.h>

#include "cmd/mysqlopd/server-cache.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* Changes of nodes come in bursts, and each refresh reads all of them. */
#define REFRESH_DELAY (20 * USEC_PER_MSEC)

struct SiteWatch {
    SiteWatchOptions options;
    KubeInformer *endpoints;
    sd_event_source *timer; /* NULL unless a refresh is due */
    char *node;             /* this host's node, if that has been found by its address */
};

/* The service's sandbox has no netlink, so the interfaces cannot be listed. To connect a UDP socket sends
 * nothing, and the kernel gives it the destination as its source only if that is an address of this host. */
static bool address_is_local(const char *address) {
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_DGRAM};
    struct sockaddr_storage source;
    socklen_t size = sizeof(source);
    char text[NI_MAXHOST];
    struct addrinfo *found;

    if (!address || getaddrinfo(address, "9", &hints, &found) != 0)
        return false;

    _cleanup_close_ int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool connected = fd >= 0 && connect(fd, found->ai_addr, found->ai_addrlen) == 0;
    freeaddrinfo(found);

    return connected && getsockname(fd, (struct sockaddr *) &source, &size) == 0 &&
           getnameinfo((struct sockaddr *) &source, size, text, sizeof(text), NULL, 0, NI_NUMERICHOST) == 0 &&
           streq(text, address);
}

/* NULL if a node has this host's name, or if none has one of its addresses. */
static const char *find_node_by_address(Json *nodes, const char *host) {
    JSON_ARRAY_FOREACH (node, nodes)
        if (site_same_host(kube_object_name(node), host))
            return NULL;

    JSON_ARRAY_FOREACH (node, nodes)
        JSON_ARRAY_FOREACH (address, json_get(node, "status", "addresses"))
            if (address_is_local(json_get_string(address, "address")))
                return kube_object_name(node);
    return NULL;
}

static void watch_find_own_node(SiteWatch *watch, Json *nodes) {
    if (watch->node || !watch->options.host_may_differ)
        return;

    watch->node = xstrdup(find_node_by_address(nodes, watch->options.host));
    if (watch->node) {
        log_info("This host is node %s.", watch->node);
        leadership_set_node(watch->options.leadership, watch->node);
    }
}

/* As runtime_nodes(). The result is NULL if there is no such EndpointSlice. */
static int watch_get_endpoints(SiteWatch *watch, Json **ret) {
    int r = kube_informer_error(watch->endpoints, NULL);
    if (r == -EPERM || !kube_informer_synced(watch->endpoints))
        return r < 0 ? -ENODATA : -EAGAIN;

    *ret = kube_informer_get(watch->endpoints, SITE_ENDPOINTS_NAMESPACE, SITE_ENDPOINTS_NAME);
    return 0;
}

/* Returns whether the EndpointSlice, which may be NULL, names any server. */
static bool client_use_endpoints(KubeClient *client, Json *endpoints) {
    _cleanup_strv_ char **addresses = site_server_addresses(endpoints);

    kube_client_set_servers(client, addresses);
    return addresses;
}

static int on_timer(sd_event_source *source, usec_t now, void *userdata) {
    _cleanup_json_ Json *nodes = NULL, *endpoints = NULL;
    _cleanup_site_ Site site = {};
    SiteWatch *watch = userdata;
    const SiteWatchOptions *options = &watch->options;

    watch->timer = sd_event_source_disable_unref(watch->timer);
    bool pending = runtime_nodes(options->runtime, &nodes) == -EAGAIN;
    if (watch_get_endpoints(watch, &endpoints) == -EAGAIN || pending)
        site.state = SITE_PENDING;
    else
        site_find_servers(&site, nodes, endpoints);

    watch_find_own_node(watch, nodes);
    site_add_daemon(&site, watch->node ?: options->host);
    leadership_add_other_daemons(options->leadership, &site);

    if (!site_equal(&site, options->site)) {
        site_done(options->site);
        *options->site = TAKE_STRUCT(site);
        options->on_change(options->userdata);
    }
    return 0;
}

void site_watch_refresh(SiteWatch *watch) {
    if (!watch->timer)
        timer_arm(kube_client_event(runtime_client(watch->options.runtime)), &watch->timer, REFRESH_DELAY,
                  on_timer, watch);
}

static void on_endpoints(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    SiteWatch *watch = userdata;
    KubeClient *client = runtime_client(watch->options.runtime);

    if (client_use_endpoints(client, current))
        server_cache_store(client, current);
    site_watch_refresh(watch);
}

static void on_endpoints_state(KubeInformer *informer, void *userdata) {
    SiteWatch *watch = userdata;
    const char *message = NULL;

    /* The probes of the servers need the same right. */
    if (kube_informer_error(informer, &message) == -EPERM) {
        log_info("Cannot see the API servers' addresses, so only the configured one is used: %s", message);
        client_use_endpoints(runtime_client(watch->options.runtime), NULL);
    } else if (kube_informer_synced(informer)) {
        _cleanup_json_ Json *endpoints =
            kube_informer_get(informer, SITE_ENDPOINTS_NAMESPACE, SITE_ENDPOINTS_NAME);

        client_use_endpoints(runtime_client(watch->options.runtime), endpoints);
    }
    site_watch_refresh(watch);
}

SiteWatch *site_watch_new(const SiteWatchOptions *options) {
    SiteWatch *watch = new0(SiteWatch, 1);
    KubeClient *client = runtime_client(options->runtime);
    _cleanup_json_ Json *cached = server_cache_load(client);
    const KubeInformerOptions endpoints = {
        .resource = &kube_endpoint_slices,
        .namespace = SITE_ENDPOINTS_NAMESPACE,
        .field_selector = "metadata.name=" SITE_ENDPOINTS_NAME,
        .on_change = on_endpoints,
        .on_state = on_endpoints_state,
        .userdata = watch,
    };

    watch->options = *options;
    client_use_endpoints(client, cached);
    watch->endpoints = kube_informer_new(client, &endpoints);
    options->site->state = SITE_PENDING;
    site_add_daemon(options->site, options->host);
    return watch;
}

void site_watch_free(SiteWatch *watch) {
    if (!watch)
        return;

    kube_informer_free(watch->endpoints);
    sd_event_source_disable_unref(watch->timer);
    free(watch->node);
    free(watch);
}
