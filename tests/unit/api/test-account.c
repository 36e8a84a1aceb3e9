/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/account.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

static const struct {
    const char *spec, *message;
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
        from_yaml("{metadata: {name: u}, spec: {cluster: db, %s}}", bad_users[_i].spec);
    _cleanup_error_ Error error = {};
    UserSpec spec;

    ck_assert_int_eq(user_spec_parse(object, &spec, &error), -EINVAL);
    ck_assert_msg(text_skip_prefix(error.message, bad_users[_i].message), "%s", error.message);
}
END_TEST

#define READER "{database: '*', privileges: [REPLICATION SLAVE, REPLICATION CLIENT, RELOAD, SHOW DATABASES]}"

static const struct {
    const char *spec, *grants;
} readers[] = {
    {"binlogReader: false", ""},
    {"binlogReader: true", READER ", {database: '*', privileges: [SELECT, LOCK TABLES]}"},
    {"binlogReader: true, grants: []", READER},
    {"binlogReader: true, database: a", "{database: a, privileges: [ALL]}, " READER},
    {"binlogReader: true, grants: [{database: a, privileges: [SELECT]}]",
     "{database: a, privileges: [SELECT]}, " READER},
};

START_TEST(a_binlog_reader_only_gains_grants) {
    _cleanup_json_ Json *object =
        from_yaml("{metadata: {name: u}, spec: {cluster: db, %s}}", readers[_i].spec);
    _cleanup_json_ Json *before = json_copy(object),
                        *expected = from_yaml("{grants: [%s]}", readers[_i].grants);
    _cleanup_user_spec_ UserSpec spec = {};

    ck_assert_int_eq(user_spec_parse(object, &spec, NULL), 0);
    ck_assert(json_equal(spec.grants, json_get(expected, "grants")));
    ck_assert(json_equal(object, before));
}
END_TEST

START_TEST(a_password_is_text_and_taken_exactly) {
    _cleanup_json_ Json *data = from_yaml("{newline: YQo=, nul: YQBi, latin1: 6Q==, empty: ''}");
    _cleanup_free_ char *password = NULL;

    STRV_FOREACH (key, STRV("nul", "latin1", "empty", "absent"))
        ck_assert_int_eq(password_from_data(data, *key, &password, NULL), -EINVAL);
    ck_assert_int_eq(password_from_data(data, "newline", &password, NULL), 0);
    ck_assert_str_eq(password, "a\n");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_bad_user_is_refused_by_its_field, 0, ELEMENTSOF(bad_users));
    tcase_add_loop_test(tests, a_binlog_reader_only_gains_grants, 0, ELEMENTSOF(readers));
    tcase_add_test(tests, a_password_is_text_and_taken_exactly);
}
