/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/doctor/survival.h"

#include <inttypes.h>

#include "api/kind.h"
#include "api/names.h"
#include "client/daemon.h"
#include "client/view.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/object.h"
#include "lib/runtime/site.h"

/* The daemons can keep their Leases in any namespace, so the leader's is looked for by its holder. */
static int find_daemons(Doctor *doctor, Site *site, Error *error) {
    KubeCall call = {KUBE_LIST, &kube_leases, .field_selector = "metadata.name=" LEASE_NAME};
    _cleanup_json_ Json *leases = NULL;

    int r = api_transport_call(doctor->api, call, &leases, error);
    if (r < 0)
        return r;

    JSON_ARRAY_FOREACH (lease, json_get(leases, "items")) {
        _cleanup_json_ Json *standby = NULL;

        if (isempty(doctor->leader) ||
            !streq(json_get_string(lease, "spec", "holderIdentity"), doctor->leader))
            continue;

        call = (KubeCall){KUBE_GET, &kube_leases, kube_object_namespace(lease), LEASE_NAME "-standby"};
        r = api_transport_call(doctor->api, call, &standby, error);
        if (r < 0 && r != -ENOENT)
            return r;

        _cleanup_free_ char *first = site_lease_host(lease), *second = site_lease_host(standby);
        site_add_daemon(site, first);
        if (lease_is_held(standby, clock_realtime()))
            site_add_daemon(site, second);
    }
    return 0;
}

static void describe_servers(Doctor *doctor, const Site *site) {
    _cleanup_free_ char *servers = summarize_list(site->servers);

    if (site->state != SITE_KNOWN)
        add_finding(doctor, CHECK_SKIPPED, NULL, "Kubernetes does not show where its API servers run.");
    else if (!site->servers)
        add_finding(doctor, CHECK_OK, NULL, "No API server runs on a node.");
    else
        add_finding(doctor, CHECK_OK, NULL, "API servers run on %s%s.", servers,
                    site->outside > 0 ? ", and outside the nodes" : "");
}

static void describe_risks(Doctor *doctor, const Site *site, Json *nodes) {
    _cleanup_strv_ char **safe = NULL;
    size_t count = json_length(nodes);

    JSON_ARRAY_FOREACH (node, nodes)
        if (site_risk(site, kube_object_name(node)) == SITE_RISK_NONE &&
            streq(json_get_string(object_get_condition(node, "Ready"), "status"), "True"))
            strv_append(&safe, kube_object_name(node));

    bool any = false, avoidable = safe && count >= 3;
    JSON_ARRAY_FOREACH (node, nodes) {
        SiteRisk risk = site_risk(site, kube_object_name(node));
        if (risk == SITE_RISK_NONE)
            continue;

        any = true;
        add_finding(doctor, avoidable ? CHECK_ADVICE : CHECK_WARNING, site_risk_remedy(risk),
                    "%s %s, so nothing fails over while it is down. %s", kube_object_name(node),
                    site_risk_describe(risk),
                    avoidable ? "Primaries are kept off it, where a replica on another node can take over."
                              : "Its loss stops the writes of a cluster that has its primary or its only "
                                "replica there.");
    }

    _cleanup_free_ char *daemons = summarize_list(site->daemons);
    if (!any && site->state == SITE_KNOWN && site->daemons)
        add_finding(
            doctor, CHECK_OK, NULL,
            "Daemons run on %s. A daemon and the control plane would survive the loss of any one node.",
            daemons);
}

int check_site(Doctor *doctor, Error *error) {
    const KubeCall call = {KUBE_GET, &kube_endpoint_slices, SITE_ENDPOINTS_NAMESPACE, SITE_ENDPOINTS_NAME};
    _cleanup_json_ Json *nodes = NULL, *endpoints = NULL;
    _cleanup_site_ Site site = {};

    int r = api_transport_call(doctor->api, (KubeCall){KUBE_LIST, &kube_nodes}, &nodes, error);
    if (r < 0)
        return r;
    r = api_transport_call(doctor->api, call, &endpoints, error);
    if (r < 0 && r != -ENOENT)
        return r;
    r = find_daemons(doctor, &site, error);
    if (r < 0)
        return r;

    site_find_servers(&site, json_get(nodes, "items"), endpoints);
    describe_servers(doctor, &site);
    describe_risks(doctor, &site, json_get(nodes, "items"));
    return 0;
}

static void check_keys(Doctor *doctor, Json *cluster, const char *key) {
    Json *tables = json_get(cluster, "status", "tablesWithoutKey");
    int64_t count = json_get_int(tables, "count");
    _cleanup_strv_ char **names = NULL;

    if (count <= 0)
        return;

    JSON_ARRAY_FOREACH (name, json_get(tables, "names"))
        strv_append(&names, strempty(json_as_string(name)));
    if ((uint64_t) count > strv_length(names))
        strv_take(&names, xasprintf("%" PRIu64 " more", (uint64_t) count - strv_length(names)));

    _cleanup_free_ char *list = strv_join(names, ", ");
    add_finding(doctor, CHECK_WARNING, "Give each a primary key.",
                "%s has tables with no usable key: %s. Replicas apply changes to them slowly, and a failover "
                "has to wait for that.",
                key, list);
}

/* A minute, as in the alert MySQLStandbyLagging. */
#define SOURCE_LAG_WARNING_SECONDS 60

static void check_source(Doctor *doctor, Json *cluster, const char *key) {
    Json *source = json_get(cluster, "status", "source");
    const char *host = json_get_string(source, "host") ?: "an unknown source";
    int64_t lag = json_get_int(source, "lagSeconds");

    /* check_failover() says if the status is not current. */
    if (!cluster_object_is_standby(cluster) || !object_is_current(cluster) || isempty(doctor->leader))
        return;

    if (!conditions_hold(json_get(cluster, "status", "conditions"), CONDITION_FOLLOWING))
        add_finding(doctor, CHECK_WARNING, NULL, "%s is a standby of %s, and does not follow it. %s", key,
                    host, strempty(json_get_string(source, "message")));
    else if (lag >= SOURCE_LAG_WARNING_SECONDS)
        add_finding(doctor, CHECK_WARNING, "Let it catch up before you stop the writes for a cutover.",
                    "%s is a standby of %s, and at least %" PRId64 " seconds behind.", key, host, lag);
    else
        add_finding(doctor, CHECK_OK, NULL, "%s is a standby of %s, and less than a minute behind. %s", key,
                    host, strempty(json_get_string(source, "message")));
}

/* Returns whether the status says without reservation that the cluster would survive. */
static bool check_failover(Doctor *doctor, Json *cluster, const char *key) {
    Json *condition = object_get_condition(cluster, CONDITION_FAILOVER_READY);
    const char *message = strempty(json_get_string(condition, "message"));

    if (!condition || !object_is_current(cluster) || isempty(doctor->leader))
        add_finding(doctor, CHECK_SKIPPED, NULL, "%s has no status that is known to be current.", key);
    else if (streq(json_get_string(condition, "status"), "True"))
        return true;
    else if (streq(json_get_string(condition, "reason"), "ReplicaBacklog"))
        add_finding(doctor, CHECK_WARNING, "Split large transactions, and give every table a primary key.",
                    "A failover of %s would be slow. %s", key, message);
    else
        add_finding(doctor, CHECK_WARNING, NULL, "%s is not " CONDITION_FAILOVER_READY ". %s", key, message);
    return false;
}

int check_clusters(Doctor *doctor, Error *error) {
    const KubeCall call = {KUBE_LIST, &api_kinds[API_KIND_CLUSTER].resource, doctor->options->namespace};
    _cleanup_json_ Json *clusters = NULL;
    _cleanup_strv_ char **ready = NULL, **direct = NULL;

    int r = api_transport_call(doctor->api, call, &clusters, error);
    if (r < 0 && r != -EOPNOTSUPP)
        return r;

    JSON_ARRAY_FOREACH (cluster, json_get(clusters, "items")) {
        _cleanup_free_ char *key = kube_key(kube_object_namespace(cluster), kube_object_name(cluster));

        if (json_get_bool(cluster, "spec", "stopped"))
            continue;
        if (check_failover(doctor, cluster, key))
            strv_append(&ready, key);
        check_keys(doctor, cluster, key);
        check_source(doctor, cluster, key);
        if (!json_get_bool(cluster, "spec", "router", "enabled"))
            strv_append(&direct, key);
    }

    _cleanup_free_ char *ready_list = summarize_list(ready), *direct_list = summarize_list(direct);
    if (ready)
        add_finding(doctor, CHECK_OK, NULL, CONDITION_FAILOVER_READY " is true for %s.", ready_list);
    if (direct)
        add_finding(doctor, CHECK_ADVICE,
                    "Set spec.router.enabled, or give the clients the time-outs in docs/clients.md.",
                    "Without a router, clients of %s need time-outs: a connection to a node that has lost "
                    "power hangs for minutes.",
                    direct_list);
    return 0;
}
