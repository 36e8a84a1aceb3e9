/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "api/mysql/tls.h"
#include "cmd/mysqlop-agent/accounts/reconciler.h"
#include "controllers/mysql/account/decide.h"
#include "controllers/mysql/resources/certificates.h"
#include "controllers/mysql/resources/credentials.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "mysql/accounts/privileges.h"
#include "unit/sketch.h"
#include "unit/unit.h"

static const struct {
    const char *spec, *complaint;
} bad_users[] = {
    {"name: ROOT", "spec.name: ROOT is reserved"},
    {"name: mysqlop-agent", "spec.name: mysqlop-agent is reserved"},
    {"name: 'root '", "spec.name: must not start or end with a space"},
    {"name: \"root\\t\"", "spec.name: must have no control character"},
    {"host: ' %'", "spec.host: must be"},
    {"authPlugin: auth_socket", "spec.authPlugin"},
    {"database: '*'", "spec.database"},
    {"database: mysql", "spec.database"},
    {"grants: [{privileges: [SELECT]}]", "spec.grants[0].database"},
    {"grants: [{database: '*', privileges: [SYSTEM_USER]}]", "spec.grants[0].privileges"},
    {"grants: [{database: a, privileges: ['SELECT ON b.* TO c; --']}]", "spec.grants[0].privileges"},
    {"grants: [{database: MySQL, privileges: [ALL]}]", "spec.grants[0].privileges: only SELECT"},
    {"grants: [{database: a, table: t, privileges: [EVENT]}]", "spec.grants[0].privileges: EVENT can only"},
    {"grants: [{database: '*', table: t, privileges: [SELECT]}]", "spec.grants[0].table"},
};

START_TEST(a_bad_user_is_refused_by_its_field) {
    _cleanup_json_ Json *object =
        sketch("{metadata: {name: u}, spec: {cluster: db, %s}}", bad_users[_i].spec);
    _cleanup_error_ Error error = {};
    UserSpec spec;

    ck_assert_int_eq(user_spec_parse(object, &spec, &error), -EINVAL);
    ck_assert_msg(text_skip_prefix(error.message, bad_users[_i].complaint), "%s", error.message);
}
END_TEST

START_TEST(a_password_is_text_and_taken_exactly) {
    _cleanup_json_ Json *data = sketch("{newline: YQo=, nul: YQBi, latin1: 6Q==, empty: ''}");
    _cleanup_free_ char *password = NULL;

    STRV_FOREACH (key, STRV("nul", "latin1", "empty", "absent"))
        ck_assert_int_eq(password_from_data(data, *key, &password, NULL), -EINVAL);
    ck_assert_int_eq(password_from_data(data, "newline", &password, NULL), 0);
    ck_assert_str_eq(password, "a\n");
}
END_TEST

START_TEST(rights_are_granted_before_any_is_revoked) {
    _cleanup_json_ Json *have = sketch("{a.*: {SELECT: true, DROP: true}, '': {role: true}}");
    _cleanup_json_ Json *want = sketch("{a.*: {SELECT: true}, '*.*': {DROP: true, PROCESS: true}}");
    _cleanup_strv_ char **statements = rights_statements("u", have, want);
    _cleanup_free_ char *text = strv_join(statements, "; ");

    ck_assert_str_eq(
        text, "GRANT DROP, PROCESS ON *.* TO u AS `root`@`%`; REVOKE DROP ON a.* FROM u; REVOKE role FROM u");
    ck_assert_ptr_null(rights_statements("u", want, want));
}
END_TEST

START_TEST(the_secret_moves_only_once_the_account_works) {
    _cleanup_json_ Json *internal = sketch("{ca.crt: Y2E=}");
    _cleanup_json_ Json *user =
        sketch("{metadata: {name: u, namespace: ns, uid: x, generation: 2}, spec: {cluster: new}}");
    _cleanup_json_ Json *related =
        sketch("{secrets: [{metadata: {name: u-connection, annotations: {" LABEL_USER
               ": u}}, data: {host: b2xk, password: cHc=}}]}");

    for (Fate fate = FATE_UNKNOWN; fate <= FATE_UNSUPPORTED; fate++) {
        const Tenancy tenancy = {.internal = internal, .password = "pw", .fate = fate};
        Plan plan = {};

        user_decide(&(Observation){user, related, .state = &tenancy}, &plan);
        ck_assert_uint_eq(plan.n_children, 1);

        _cleanup_json_ Json *connection = connection_decode(json_get(plan.children[0].object, "data"));
        ck_assert_str_eq(json_get_string(connection, "host"),
                         fate == FATE_USABLE || fate == FATE_FULFILLED ? "new.ns.svc" : "old");
        plan_done(&plan);
    }
}
END_TEST

START_TEST(the_domain_comes_from_the_search_list) {
    _cleanup_free_ char *domain = resolver_domain(
        "nameserver 10.0.0.1\nsearch xns.svc.a ns.svc.corp.example. svc.b\n", "db-headless.ns.svc");

    ck_assert_str_eq(domain, "corp.example");
    ck_assert_ptr_null(resolver_domain("search example.org\n", "db-headless.ns.svc"));
}
END_TEST

static Json *renewed(Json *cluster, Json *data, const char *domain, usec_t later) {
    Json *copy = json_copy(data);

    ck_assert_int_eq(certificates_renew(cluster, domain, clock_realtime() + later, copy, NULL), 0);
    ck_assert(certificates_continue(data, copy) && certificates_continue(copy, data));
    return copy;
}

static bool differs(Json *a, Json *b, const char *key) {
    return !json_equal(json_get(a, key), json_get(b, key));
}

START_TEST(certificates_are_renewed_when_due_and_stay_compatible) {
    _cleanup_json_ Json *cluster = sketch(
        "{metadata: {name: db, namespace: ns}, spec: {tls: {extraNames: ['2001:DB8::0:1', '*.a.org']}}}");
    _cleanup_json_ Json *data = json_new_object(), *stranger = json_new_object();

    ck_assert_int_eq(certificates_generate(cluster, data, NULL), 0);
    _cleanup_json_ Json *early = renewed(cluster, data, "cluster.local", CERTIFICATE_LIFETIME / 100 * 66);
    ck_assert(json_equal(early, data));

    _cleanup_json_ Json *late = renewed(cluster, data, NULL, CERTIFICATE_LIFETIME / 100 * 67);
    ck_assert(differs(late, data, SECRET_KEY_CA) && differs(late, data, SECRET_KEY_KEY));

    /* A daemon that has not heard of the domain yet keeps it. */
    _cleanup_json_ Json *moved = renewed(cluster, data, "corp.example", 0),
                        *again = renewed(cluster, moved, NULL, 0);
    ck_assert(differs(moved, data, SECRET_KEY_CERTIFICATE) && !differs(moved, data, SECRET_KEY_CA));
    ck_assert(json_equal(again, moved));

    ck_assert_int_eq(certificates_generate(cluster, stranger, NULL), 0);
    ck_assert(!certificates_continue(data, stranger));
    STRV_FOREACH (key, STRV(SECRET_KEY_CA, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY)) {
        _cleanup_json_ Json *edited = json_copy(data);

        json_set(edited, *key, json_ref(json_get(stranger, *key)));
        ck_assert_msg(!certificates_continue(data, edited), "%s", *key);
    }
}
END_TEST

START_TEST(a_name_cannot_smuggle_another_into_the_certificate) {
    STRV_FOREACH (name, STRV("a,DNS:b", "a..b", "*", "a.*.b", "")) {
        _cleanup_json_ Json *cluster = sketch("{spec: {tls: {extraNames: ['%s']}}}", *name);
        TlsSpec spec;

        ck_assert_int_eq(tls_spec_parse(cluster, &spec, NULL), -EINVAL);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_bad_user_is_refused_by_its_field, 0, ELEMENTSOF(bad_users));
    tcase_add_test(tests, a_password_is_text_and_taken_exactly);
    tcase_add_test(tests, rights_are_granted_before_any_is_revoked);
    tcase_add_test(tests, the_secret_moves_only_once_the_account_works);
    tcase_add_test(tests, the_domain_comes_from_the_search_list);
    tcase_add_test(tests, certificates_are_renewed_when_due_and_stay_compatible);
    tcase_add_test(tests, a_name_cannot_smuggle_another_into_the_certificate);
}
