/* SPDX-License-Identifier: Apache-2.0 */

/* Which nodes a failover needs, and which API server a client uses. */

#include "lib/base/text.h"
#include "lib/kube/server-choice.h"
#include "lib/runtime/site.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

/* Node N is called nN and has the address 10.0.0.N. Each word describes one node: `c`, `m` and `e` are the
 * roles control-plane, master and etcd, `!` means not ready, and `w` is nothing in particular. */
static Json *make_nodes(const char *description) {
    _cleanup_strv_ char **words = strv_split(description, " ");
    Json *nodes = json_new_array();

    for (size_t i = 0; words[i]; i++)
        json_append(
            nodes, from_yaml("{metadata: {name: n%zu, labels: {%s%s%s x: x}}, status: {conditions:"
                             " [{type: Ready, status: '%s'}], addresses: [{address: 10.0.0.%zu}]}}",
                             i + 1, strchr(words[i], 'c') ? "node-role.kubernetes.io/control-plane: ''," : "",
                             strchr(words[i], 'm') ? "node-role.kubernetes.io/master: 'true'," : "",
                             strchr(words[i], 'e') ? "node-role.kubernetes.io/etcd: 'true'," : "",
                             strchr(words[i], '!') ? "Unknown" : "True", i + 1));
    return nodes;
}

static Json *make_endpoints(const char *digits) {
    Json *slice = from_yaml("{endpoints: []}");

    for (; *digits; digits++)
        json_append(json_get(slice, "endpoints"), from_yaml("{addresses: [10.0.0.%c]}", *digits));
    return slice;
}

static const struct {
    const char *what;
    const char *nodes;
    const char *endpoints; /* the last digit of each address */
    const char *risks;     /* for each node: the only Server, the Quorum, or none. NULL if unknown */
} sites[] = {
    {"a default k3s", "cm w w", "1", "S--"},
    {"two servers", "c c w", "12", "QQ-"},
    {"three servers", "c c c", "123", "---"},
    {"three, of which one has just died", "c c c", "23", "-QQ"},
    {"three, of which one has lost only its kubelet", "c! c c", "123", "---"},
    {"four, of which one is down", "c! c c c", "234", "-QQQ"},
    {"five, of which one is down", "c! c c c c", "2345", "-----"},
    {"five, of which two are down", "c! c! c c c", "345", "--QQQ"},
    {"k3s with etcd, one down", "ce ce ce", "12", "QQ-"},
    {"RKE2 with etcd on nodes of its own", "c c e e e", "12", "-----"},
    {"the same with one of those down", "c c e e e!", "12", "--QQ-"},
    {"the same with only one of those", "c c e w", "12", "--Q-"},
    {"MicroK8s", "w w w", "2", "-S-"},
    {"MicroK8s with high availability", "w w w", "123", "---"},
    {"a managed control plane", "w w w", "9", "---"},
    {"k0s with one of three controllers on a node", "c w w", "189", "---"},
    {"k0s with one of two controllers on a node", "c w w", "19", "Q--"},
    {"a server with a second address", "c w w", "9", "S--"},
    {"three behind one address", "c c c", "9", "---"},
    {"three with second addresses, one dying", "c! c c", "789", "-QQ"},
    {"labels alone", "m w w", NULL, "S--"},
    {"labels alone, one down", "c c! c", NULL, "Q-Q"},
    {"no endpoints and no labels", "w w w", NULL, NULL},
    {"no nodes", NULL, "1", NULL},
};

START_TEST(each_kind_of_site_is_recognised) {
    _cleanup_json_ Json *nodes = sites[_i].nodes ? make_nodes(sites[_i].nodes) : NULL;
    _cleanup_json_ Json *endpoints = sites[_i].endpoints ? make_endpoints(sites[_i].endpoints) : NULL;
    _cleanup_site_ Site site = {};
    char risks[8] = {};
    size_t count = 0;

    site_find_servers(&site, nodes, endpoints);
    JSON_ARRAY_FOREACH (node, nodes)
        risks[count++] = "-SQD"[site_risk(&site, json_get_string(node, "metadata", "name"))];
    ck_assert_msg(streq(site.state == SITE_KNOWN ? risks : NULL, sites[_i].risks), "%s: %s", sites[_i].what,
                  risks);
}
END_TEST

START_TEST(a_daemon_is_found_by_its_lease) {
    const char *format = "{metadata: {annotations: {" ANNOTATION_HOLDER_NODE ": 'my_host_1 n1'}}, spec: {}}";
    _cleanup_json_ Json *lease = from_yaml("%s", format);
    _cleanup_site_ Site site = {};

    ck_assert_ptr_null(site_lease_host(lease));

    json_set(json_get(lease, "spec"), "holderIdentity", json_string("my_host_1"));
    _cleanup_free_ char *noted = site_lease_host(lease);
    site_add_daemon(&site, noted);
    ck_assert_int_eq(site_risk(&site, "n1"), SITE_RISK_ONLY_DAEMON);

    json_set(json_get(lease, "spec"), "holderIdentity", json_string("my_host_2"));
    _cleanup_free_ char *later = site_lease_host(lease);
    ck_assert_str_eq(later, "my_host");
    site_add_daemon(&site, later);
    ck_assert_int_eq(site_risk(&site, "n1"), SITE_RISK_NONE);
}
END_TEST

START_TEST(only_ready_ip_addresses_are_servers) {
    _cleanup_json_ Json *slice =
        from_yaml("{ports: [{name: https, port: 6443}], endpoints: [{addresses: [10.0.0.1]},"
                  " {addresses: ['fd00::1'], conditions: {ready: true}}, {addresses: [example.com]},"
                  " {addresses: [10.0.0.2], conditions: {ready: false}}, {addresses: []}, {}]}");
    _cleanup_strv_ char **addresses = site_server_addresses(slice);
    _cleanup_free_ char *joined = strv_join(addresses, " ");

    ck_assert_str_eq(joined, "10.0.0.1:6443 [fd00::1]:6443");
}
END_TEST

static const struct {
    const char *health; /* of each server: pending, unusable, unready or ready, as one of "?x-+" */
    int current;
    bool balanced;
    bool overdue;
    int expected;
} rounds[] = {
    {"+??", 0, false, false, 0},       {"?++", 0, false, false, -EAGAIN}, {"??+", 0, false, true, 2},
    {"x?+", 0, false, false, 2},       {"-++", 0, false, false, 1},       {"?--", 0, false, true, -EAGAIN},
    {"---", 0, false, true, 0},        {"xx-", 0, false, true, 2},        {"xxx", 0, false, true, 0},
    {"++?", 1, false, false, -EAGAIN}, {"+++", 1, false, false, 1},       {"+x+", 1, false, false, 0},
    {"+++", 0, true, false, 0},        {"+?+", 0, true, false, -EAGAIN},  {"+?+", 0, true, true, 2},
    {"+xx", 0, true, true, 0},         {"+xx", 1, true, true, 0},         {"+x+", 1, true, true, 2},
};

START_TEST(a_client_moves_only_to_a_better_server) {
    ProbeRound round = {
        .current = rounds[_i].current, .balanced = rounds[_i].balanced, .overdue = rounds[_i].overdue};

    for (const char *health = rounds[_i].health; *health; health++)
        round.health[round.count++] = (ServerHealth) strcspn("?x-+", (char[]){*health, 0});
    ck_assert_int_eq(probe_round_decide(&round), rounds[_i].expected);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_kind_of_site_is_recognised, 0, ELEMENTSOF(sites));
    tcase_add_test(tests, a_daemon_is_found_by_its_lease);
    tcase_add_test(tests, only_ready_ip_addresses_are_servers);
    tcase_add_loop_test(tests, a_client_moves_only_to_a_better_server, 0, ELEMENTSOF(rounds));
}
