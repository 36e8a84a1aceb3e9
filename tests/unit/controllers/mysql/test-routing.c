/* SPDX-License-Identifier: Apache-2.0 */

/* The pure parts of routing: the routers' DaemonSet, when the Services select routers, and EndpointSlices. */

#include "api/mysql/account.h"
#include "controllers/mysql/resources/daemon-set.h"
#include "controllers/mysql/routing/endpoints.h"
#include "controllers/mysql/routing/routers.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"
#include "lib/runtime/plan.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

static Json *daemon_set_for(const char *spec_text) {
    _cleanup_json_ Json *object = from_yaml("{metadata: {name: db}, spec: %s}", spec_text);
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    ck_assert_int_eq(cluster_spec_parse(object, &spec, NULL), 0);
    return router_daemon_set("ns", "db", &spec, "agent:1");
}

/* If this fails, an upgrade of the daemon would restart every router, and end all connections. */
START_TEST(the_routers_template_stays_the_same) {
    _cleanup_json_ Json *set = daemon_set_for("{router: {enabled: true}, pod: {nodeSelector: {a: b}}}");
    _cleanup_json_ Json *digest = digest_to_json(compare_digest(json_get(set, "spec", "template")));

    ck_assert_str_eq(json_as_string(digest), "0c9ad87cba737195");
}
END_TEST

START_TEST(routers_are_no_members_and_get_only_the_authority) {
    _cleanup_json_ Json *set = daemon_set_for("{}"), *members = children_selector("db");
    _cleanup_json_ Json *items =
        from_yaml("[{secret: {name: db-internal, items: [{key: ca.crt, path: ca.crt}]}}]");
    Json *pod = json_get(set, "spec", "template");

    ck_assert(pod_is_router(pod) && !compare_covers(json_get(pod, "metadata", "labels"), members));
    ck_assert(!json_as_bool(json_get(pod, "spec", "automountServiceAccountToken"), true));
    ck_assert(json_equal(object_get_pointer(pod, "/spec/volumes/1/projected/sources"), items));
}
END_TEST

START_TEST(the_spec_reaches_the_routers) {
    static const char fields[] =
        "nodeSelector: {a: b}, tolerations: [{key: k}], affinity: {nodeAffinity: {x: y}},"
        " priorityClassName: p, serviceAccountName: s, securityContext: {runAsUser: 7}";
    _cleanup_free_ char *spec =
        xasprintf("{imagePullSecrets: [{name: i}], router: {resources: {limits: {cpu: 1}},"
                  " pod: {labels: {l: v}, annotations: {n: v}, %s}}}",
                  fields);
    _cleanup_json_ Json *set = daemon_set_for(spec);
    _cleanup_json_ Json *wanted =
        from_yaml("{metadata: {labels: {l: v}, annotations: {n: v}}, spec: {imagePullSecrets: [{name: i}],"
                  " containers: [{resources: {limits: {cpu: 1}}}], %s}}",
                  fields);

    ck_assert(compare_covers(json_get(set, "spec", "template"), wanted));
}
END_TEST

START_TEST(a_wrong_router_spec_names_its_field) {
    _cleanup_json_ Json *object = from_yaml("{spec: {router: {pod: {labels: {app: db}}}}}");
    _cleanup_error_ Error error = {};
    RouterSpec spec;

    ck_assert_int_eq(router_spec_parse(object, &spec, &error), -EINVAL);
    ck_assert_ptr_nonnull(text_skip_prefix(error.message, "spec.router.pod.labels: app"));
}
END_TEST

static Json *node(int number, const char *version, bool ready) {
    return from_yaml("{metadata: {name: n%d, labels: {" LABEL_ZONE
                     ": z}}, status: {nodeInfo: {kubeletVersion: %s},"
                     " conditions: [{type: Ready, status: '%s'}]}}",
                     number, version, ready ? "True" : "Unknown");
}

static Json *pod(const char *name, const char *labels, int number, bool ready) {
    return from_yaml("{metadata: {name: %s, namespace: ns, uid: u, labels: {" LABEL_CLUSTER ": db, %s}},"
                     " spec: {nodeName: n%d}, status: {podIPs: [{ip: 10.0.%d.%zu}, {ip: 'fd00::%d:%zu'}],"
                     " conditions: [{type: Ready, status: '%s'}]}}",
                     name, labels, number, number, strlen(name), number, strlen(name),
                     ready ? "True" : "False");
}

static Json *router(int number, bool ready) {
    _cleanup_free_ char *name = xasprintf("db-router-x%d", number);

    return pod(name, LABEL_NAME ": " LABEL_NAME_ROUTER, number, ready);
}

static Json *member(int number, bool ready) {
    _cleanup_free_ char *name = xasprintf("db-%d", number);
    _cleanup_free_ char *labels =
        xasprintf("app: db, " LABEL_POD_NAME ": %s, " LABEL_READABLE ": 'true'", name);

    return pod(name, labels, number, ready);
}

/* The first node is a recent one with a ready router. A row describes the second. */
static const struct {
    const char *version;
    bool node_ready;
    bool router_ready;
    Locality locality;
    unsigned missing;
} sites[] = {
    {"v1.34.0", true, true, LOCALITY_PREFERRED, 0},  {"v1.100.1+k3s1", true, false, LOCALITY_PREFERRED, 1},
    {"v1.33.12", true, true, LOCALITY_REQUIRED, 0},  {"v1.29.4", true, false, LOCALITY_ANY, 1},
    {"v1.29.4", false, false, LOCALITY_REQUIRED, 0},
};

START_TEST(clients_are_kept_on_their_node_only_where_that_is_safe) {
    _cleanup_json_ Json *nodes =
        JSON_ARRAY(node(0, "v1.34.3", true), node(1, sites[_i].version, sites[_i].node_ready));
    _cleanup_json_ Json *pods =
        JSON_ARRAY(member(1, true), router(0, true), router(1, sites[_i].router_ready));
    _cleanup_(router_facts_done) RouterFacts facts = router_facts_make(pods, nodes);
    _cleanup_(router_facts_done) RouterFacts blind = router_facts_make(pods, NULL);

    ck_assert_int_eq(facts.locality, sites[_i].locality);
    ck_assert_uint_eq(facts.missing, sites[_i].missing);
    ck_assert_uint_eq(facts.pods, 2);
    ck_assert(blind.locality == LOCALITY_ANY && !blind.on_every_node);
}
END_TEST

static const struct {
    RouterFacts facts;
    bool selected;
    usec_t steady_for;
    bool serve;
    usec_t recheck;
} choices[] = {
    {{3, 0, 3}, false, USEC_PER_HOUR, false, USEC_INFINITY},
    {{3, 3, 0}, false, 0, true, USEC_INFINITY},
    {{3, 1, 2}, false, 1, false, ROUTERS_WAIT_FOR_ALL - 1},
    {{3, 1, 2}, false, ROUTERS_WAIT_FOR_ALL, true, USEC_INFINITY},
    {{3, 1, 2}, true, 0, true, USEC_INFINITY},
    {{3, 0, 3}, true, 1, true, ROUTERS_WAIT_FOR_ANY - 1},
    {{0, 0, 0}, true, ROUTERS_WAIT_FOR_ANY, false, USEC_INFINITY},
};

START_TEST(the_services_select_routers_while_some_are_ready) {
    usec_t recheck = USEC_INFINITY;

    ck_assert_int_eq(
        routers_should_serve(&choices[_i].facts, choices[_i].selected, choices[_i].steady_for, &recheck),
        choices[_i].serve);
    ck_assert_uint_eq(recheck, choices[_i].recheck);
}
END_TEST

static Json *service(Child child, Route route) {
    return client_service("db", child, &(ClusterSpec){}, route);
}

static Json *empty_slice(const char *name, const char *service_name, const char *family) {
    return from_yaml("{metadata: {name: %s, resourceVersion: '7', labels: {" LABEL_SLICE_SERVICE
                     ": %s, " LABEL_SLICE_MANAGER ": endpointslice-controller.k8s.io}}, addressType: %s}",
                     name, service_name, family);
}

/* Applies corrections until there is none left, and returns their number. */
static unsigned correct(Json *live, Json *slices, Json *pods, Json *nodes) {
    for (unsigned count = 0;; count++) {
        _cleanup_json_ Json *patch = endpoints_correction(live, slices, pods, nodes);
        if (!patch)
            return count;

        ck_assert_uint_lt(count, json_length(slices));
        ck_assert_str_eq(kube_object_version(patch), "7");
        STRV_FOREACH (key, STRV("endpoints", "ports"))
            json_set(objects_find(slices, kube_object_name(patch)), *key, json_ref(json_get(patch, *key)));
    }
}

START_TEST(slices_follow_the_selector_in_every_family) {
    _cleanup_json_ Json *slices = JSON_ARRAY(empty_slice("four", "db", "IPv4"), empty_slice("six", "db", "IPv6"),
                                             empty_slice("other", "db-ro", "IPv4"));
    _cleanup_json_ Json *pods = JSON_ARRAY(member(0, true), member(1, false), router(0, true));

    for (int primary = 0; primary < 2; primary++) {
        _cleanup_json_ Json *live = service(CHILD_SERVICE_PRIMARY, (Route){primary});

        ck_assert_uint_eq(correct(live, slices, pods, NULL), 2);
        Targets targets = endpoints_targets("db", live, slices, pods);
        ck_assert(targets.members == MEMBER_BIT(primary) && !targets.stale && !targets.routers);
    }
    ck_assert_str_eq(json_as_string(object_get_pointer(slices, "/1/endpoints/0/addresses/0")), "fd00::1:4");
    ck_assert_ptr_null(object_get_pointer(slices, "/2/endpoints"));

    _cleanup_json_ Json *live = service(CHILD_SERVICE_PRIMARY, (Route){1});
    json_set(json_get(objects_find(pods, "db-1"), "status"), "podIPs", from_yaml("[{ip: 10.9.9.9}]"));
    ck_assert(endpoints_targets("db", live, slices, pods).stale);
}
END_TEST

START_TEST(routers_get_their_port_and_their_hints_in_one_write) {
    _cleanup_json_ Json *slices = JSON_ARRAY(empty_slice("a", "db-ro", "IPv4"));
    _cleanup_json_ Json *pods =
        JSON_ARRAY(member(0, true), member(1, false), member(2, true), router(0, true));
    _cleanup_json_ Json *nodes = JSON_ARRAY(node(0, "v1.34.0", true), node(1, "v1.34.0", true));
    _cleanup_json_ Json *direct = service(CHILD_SERVICE_READ, (Route){});
    _cleanup_json_ Json *routed =
        service(CHILD_SERVICE_READ, (Route){.routers = true, .locality = LOCALITY_PREFERRED});
    _cleanup_json_ Json *wanted = from_yaml(
        "[{ports: [{name: mysql, protocol: TCP, port: 3307}], endpoints: [{addresses: [10.0.0.12],"
        " conditions: {ready: true, serving: true, terminating: false}, nodeName: n0, zone: z,"
        " targetRef: {kind: Pod, name: db-router-x0}, hints: {forNodes: [{name: n0}], forZones: [{name: z}]}}]}]");

    /* One member is not ready, and the node of another has been deleted. */
    ck_assert_uint_eq(correct(direct, slices, pods, nodes), 1);
    ck_assert_uint_eq(endpoints_targets("db", direct, slices, pods).members, MEMBER_BIT(0));

    ck_assert_uint_eq(correct(routed, slices, pods, nodes), 1);
    ck_assert(compare_covers(slices, wanted));
    ck_assert(endpoints_targets("db", routed, slices, pods).routers);
    ck_assert(!endpoints_targets("db", routed, slices, pods).stale);

    Json *status = json_get(objects_find(pods, "db-router-x0"), "status");
    json_set(status, "podIPs", from_yaml("[{ip: 10.9.9.9}]"));
    ck_assert(endpoints_targets("db", routed, slices, pods).stale);
    json_set(status, "podIPs", NULL);
    ck_assert(!endpoints_targets("db", routed, slices, pods).stale);
}
END_TEST

START_TEST(endpoints_may_be_spread_over_slices_and_foreign_slices_are_left_alone) {
    _cleanup_json_ Json *slices = JSON_ARRAY(empty_slice("a", "db", "IPv4"), empty_slice("b", "db", "IPv4"),
                                             empty_slice("foreign", "db", "IPv4"));
    _cleanup_json_ Json *pods = JSON_ARRAY(member(0, true), router(0, true), router(1, true));
    _cleanup_json_ Json *routed = service(CHILD_SERVICE_PRIMARY, (Route){.routers = true});
    _cleanup_json_ Json *direct = service(CHILD_SERVICE_PRIMARY, (Route){0});

    JSON_ARRAY_FOREACH (slice, slices) {
        json_set(slice, "ports", from_yaml("[{name: mysql, port: 3306}]"));
        json_set(slice, "endpoints", from_yaml("[{addresses: [10.0.%zu.12]}]", slice_index));
    }
    json_set(object_get_pointer(slices, "/2/metadata/labels"), LABEL_SLICE_MANAGER, json_string("mesh"));

    ck_assert_uint_eq(correct(routed, slices, pods, NULL), 0);
    ck_assert_uint_eq(correct(direct, slices, pods, NULL), 2);
    ck_assert_uint_eq(json_length(object_get_pointer(slices, "/1/endpoints")), 0);
    ck_assert_uint_eq(json_length(object_get_pointer(slices, "/2/endpoints")), 1);
}
END_TEST

static const struct {
    const char *host;
    const char *address;
    bool matches;
} hosts[] = {
    {"%", "10.244.1.7", true},
    {"10.244.%", "10.244.1.7", true},
    {"10.244._.7", "10.244.1.7", true},
    {"10.244._.7", "10.244.11.7", false},
    {"10.244.1.7", "10.244.1.70", false},
    {"192.168.%", "10.244.1.7", false},
    {"10.244.0.0/16", "10.244.1.7", true},
    {"10.244.0.0/24", "10.244.1.7", false},
    {"0.0.0.0/0", "10.244.1.7", true},
    {"10.244.0.0/255.255.0.0", "10.244.1.7", true},
    {"10.244.0.0/33", "10.244.0.0", false},
    {"10.244.0.0/16", "fd00::1", false},
    {"FD00:%", "fd00::1", true},
    {"%.example.com", "10.244.1.7", false},
};

START_TEST(an_accounts_host_matches_as_in_mysql) {
    ck_assert_int_eq(account_host_matches(hosts[_i].host, hosts[_i].address), hosts[_i].matches);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_routers_template_stays_the_same);
    tcase_add_test(tests, routers_are_no_members_and_get_only_the_authority);
    tcase_add_test(tests, the_spec_reaches_the_routers);
    tcase_add_test(tests, a_wrong_router_spec_names_its_field);
    tcase_add_loop_test(tests, clients_are_kept_on_their_node_only_where_that_is_safe, 0, ELEMENTSOF(sites));
    tcase_add_loop_test(tests, the_services_select_routers_while_some_are_ready, 0, ELEMENTSOF(choices));
    tcase_add_test(tests, slices_follow_the_selector_in_every_family);
    tcase_add_test(tests, routers_get_their_port_and_their_hints_in_one_write);
    tcase_add_test(tests, endpoints_may_be_spread_over_slices_and_foreign_slices_are_left_alone);
    tcase_add_loop_test(tests, an_accounts_host_matches_as_in_mysql, 0, ELEMENTSOF(hosts));
}
