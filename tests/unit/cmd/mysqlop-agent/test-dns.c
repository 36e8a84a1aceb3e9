/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/dns.h"
#include "unit/unit.h"

START_TEST(the_domain_comes_from_the_search_list) {
    _cleanup_free_ char *domain = dns_parse_cluster_domain(
        "nameserver 10.0.0.1\nsearch xns.svc.a ns.svc.corp.example. svc.b\n", "db-headless.ns.svc");

    ck_assert_str_eq(domain, "corp.example");
    ck_assert_ptr_null(dns_parse_cluster_domain("search example.org\n", "db-headless.ns.svc"));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_domain_comes_from_the_search_list);
}
