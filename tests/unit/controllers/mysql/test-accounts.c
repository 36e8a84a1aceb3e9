/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "api/mysql/tls.h"
#include "controllers/mysql/account/decide.h"
#include "controllers/mysql/resources/certificates.h"
#include "controllers/mysql/resources/secret-data.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

START_TEST(the_secret_moves_only_once_the_account_works) {
    _cleanup_json_ Json *internal = from_yaml("{ca.crt: Y2E=}");
    _cleanup_json_ Json *user =
        from_yaml("{metadata: {name: u, namespace: ns, uid: x, generation: 2}, spec: {cluster: new}}");
    _cleanup_json_ Json *related =
        from_yaml("{secrets: [{metadata: {name: u-connection, annotations: {" LABEL_USER
                  ": u}}, data: {host: b2xk, password: cHc=}}]}");

    for (ApplyResult result = APPLY_PENDING; result <= APPLY_DONE; result++) {
        const AccountObservation account = {.internal = internal, .password = "pw", .result = result};
        Plan plan = {};

        user_decide(&(Observation){user, related}, &account, &plan);
        ck_assert_uint_eq(plan.n_children, 1);

        _cleanup_json_ Json *connection = connection_decode(json_get(plan.children[0].object, "data"));
        ck_assert_str_eq(json_get_string(connection, "host"),
                         result == APPLY_PARTIAL || result == APPLY_DONE ? "new.ns.svc" : "old");
        plan_done(&plan);
    }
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
    _cleanup_json_ Json *cluster = from_yaml(
        "{metadata: {name: db, namespace: ns}, spec: {tls: {extraNames: ['2001:DB8::0:1', '*.a.org']}}}");
    _cleanup_json_ Json *data = json_new_object(), *foreign = json_new_object();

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

    ck_assert_int_eq(certificates_generate(cluster, foreign, NULL), 0);
    ck_assert(!certificates_continue(data, foreign));
    STRV_FOREACH (key, STRV(SECRET_KEY_CA, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY)) {
        _cleanup_json_ Json *edited = json_copy(data);

        json_set(edited, *key, json_ref(json_get(foreign, *key)));
        ck_assert_msg(!certificates_continue(data, edited), "%s", *key);
    }
}
END_TEST

START_TEST(a_name_cannot_smuggle_another_into_the_certificate) {
    STRV_FOREACH (name, STRV("a,DNS:b", "a..b", "*", "a.*.b", "")) {
        _cleanup_json_ Json *cluster = from_yaml("{spec: {tls: {extraNames: ['%s']}}}", *name);
        TlsSpec spec;

        ck_assert_int_eq(tls_spec_parse(cluster, &spec, NULL), -EINVAL);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, the_secret_moves_only_once_the_account_works);
    tcase_add_test(tests, certificates_are_renewed_when_due_and_stay_compatible);
    tcase_add_test(tests, a_name_cannot_smuggle_another_into_the_certificate);
}
