/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/account.h"
#include "api/mysql/connection.h"
#include "api/mysql/tls.h"
#include "controllers/mysql/account/decide.h"
#include "controllers/mysql/account/login-sync.h"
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

#define NOW (1000 * USEC_PER_DAY)

static Json *secret_with(const char *password) {
    _cleanup_json_ Json *connection = connection_new("ns", "db", "u", NULL, NULL);
    Json *secret = from_yaml("{metadata: {name: u-connection, annotations: {" LABEL_USER ": u}}}");

    connection_set_password(connection, password);
    json_set(secret, "data", connection_encode(connection));
    return secret;
}

/* Returns the connection Secret that is planned when the password changes from "old:%@" to "new". */
static Json *secret_after_change(bool keeps_old_password, Confirmation confirmation) {
    _cleanup_json_ Json *internal = from_yaml("{ca.crt: Y2E=}"), *secret = secret_with("old:%@");
    _cleanup_json_ Json *user =
        from_yaml("{metadata: {name: u, namespace: ns, uid: x}, spec: {cluster: db}}");
    _cleanup_json_ Json *related = JSON_OBJECT({"secrets", JSON_ARRAY(json_ref(secret))});
    _cleanup_(old_password_done) OldPassword old = old_password_find(secret, "new");
    const AccountObservation account = {
        .internal = internal,
        .password = "new",
        .old_password = old,
        .result = APPLY_DONE,
        .keeps_old_password = keeps_old_password,
        .confirmation = confirmation,
    };
    Plan plan = {};

    user_decide(&(Observation){user, related, .now = NOW}, &account, &plan);
    ck_assert_uint_eq(plan.n_children, 1);

    Json *planned = json_ref(plan.children[0].object);
    ck_assert(!json_get(plan.status, "oldPasswordExpires") == !json_get(planned, "data", "oldPassword"));
    plan_done(&plan);
    return planned;
}

START_TEST(a_new_password_waits_for_the_replicas_but_not_forever) {
    for (Confirmation state = CONFIRMATION_NOT_AWAITED; state <= CONFIRMATION_OVERDUE; state++) {
        _cleanup_json_ Json *secret = secret_after_change(true, state);
        _cleanup_free_ char *applied = applied_password_find(secret);

        ck_assert_str_eq(applied, state == CONFIRMATION_AWAITED ? "old:%@" : "new");
    }
}
END_TEST

START_TEST(the_secret_records_the_old_password_until_its_time_is_up) {
    _cleanup_json_ Json *secret = secret_after_change(true, CONFIRMATION_NOT_AWAITED);
    _cleanup_(old_password_done) OldPassword old = old_password_find(secret, "new");

    old_password_expire(&old, USEC_PER_HOUR, NOW + USEC_PER_HOUR - 1);
    ck_assert_pstr_eq(old.text, "old:%@");
    old_password_expire(&old, USEC_PER_HOUR, NOW + USEC_PER_HOUR);
    ck_assert_ptr_null(old.text);

    old = old_password_find(secret, "newer");
    ck_assert_pstr_eq(old.text, "new");
    old_password_expire(&old, 0, NOW);
    ck_assert_ptr_null(old.text);
}
END_TEST

START_TEST(an_old_password_that_the_agent_has_not_kept_is_not_claimed) {
    _cleanup_json_ Json *secret = secret_after_change(false, CONFIRMATION_NOT_AWAITED);

    ck_assert_ptr_null(json_get(secret, "data", "oldPassword"));
}
END_TEST

/* The password has changed from "old" to "new" while the cluster is a standby. */
START_TEST(on_a_standby_only_a_secret_that_has_never_worked_follows_the_spec) {
    static const char *const reasons[][3] = {
        /* stored, next, and the Secret's password */
        {"AwaitingCutover", "AwaitingCutover", "new"},
        {"ClusterNotFound", "AwaitingCutover", "new"},
        {"Applied", "Pending", "old"},
        {"Pending", "Pending", "old"},
    };
    _cleanup_json_ Json *internal = from_yaml("{ca.crt: Y2E=}");
    _cleanup_json_ Json *related = JSON_OBJECT({"secrets", JSON_ARRAY(secret_with("old"))});
    const AccountObservation account = {.internal = internal, .password = "new", .standby = true};

    ARRAY_FOREACH (c, reasons, ELEMENTSOF(reasons)) {
        _cleanup_json_ Json *user =
            from_yaml("{metadata: {name: u, namespace: ns, uid: x}, spec: {cluster: db},"
                      " status: {conditions: [{type: Ready, reason: %s}]}}",
                      (*c)[0]);
        Plan plan = {};

        user_decide(&(Observation){user, related}, &account, &plan);
        Json *ready = json_find(json_get(plan.status, "conditions"), "type", "Ready");
        _cleanup_free_ char *published = applied_password_find(plan.children[0].object);

        ck_assert_str_eq(json_get_string(ready, "status"), "False");
        ck_assert_str_eq(json_get_string(ready, "reason"), (*c)[1]);
        ck_assert_ptr_nonnull(strstr(json_get_string(ready, "message"), "cutover of db"));
        ck_assert_str_eq(published, (*c)[2]);
        plan_done(&plan);
    }
}
END_TEST

START_TEST(a_public_key_is_offered_only_if_every_member_uses_it) {
    char none[] = "", key[] = "key", other[] = "other";
    const Contact first = {.connected = true, .report = {.logins_received = none, .public_key = key}};
    const struct {
        Contact second;
        const char *offered;
    } cases[] = {
        {first, key},
        {{.connected = true, .report = {.logins_received = none, .public_key = other}}, ""},
        {{.connected = true, .report = {.logins_received = none}}, NULL}, /* its mysqld is starting */
        {{.connected = true}, ""},                                        /* the agent of 0.1.0 */
        {{.connected = false}, NULL},
    };
    const Record record = {.members = {{MEMBERSHIP_FULL}, {MEMBERSHIP_FULL}}};

    ARRAY_FOREACH (c, cases, ELEMENTSOF(cases)) {
        const FailoverState failover = {.record = &record, .contacts = {&first, &c->second}};

        ck_assert_pstr_eq(members_public_key(&failover), c->offered);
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
    tcase_add_test(tests, a_new_password_waits_for_the_replicas_but_not_forever);
    tcase_add_test(tests, the_secret_records_the_old_password_until_its_time_is_up);
    tcase_add_test(tests, an_old_password_that_the_agent_has_not_kept_is_not_claimed);
    tcase_add_test(tests, on_a_standby_only_a_secret_that_has_never_worked_follows_the_spec);
    tcase_add_test(tests, a_public_key_is_offered_only_if_every_member_uses_it);
    tcase_add_test(tests, certificates_are_renewed_when_due_and_stay_compatible);
    tcase_add_test(tests, a_name_cannot_smuggle_another_into_the_certificate);
}
