/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/account.h"
#include "api/mysql/password-hash.h"
#include "lib/base/alloc.h"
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
    {"roles: [reader, Root]", "spec.roles[1]: Root is reserved"},
    {"roles: [7]", "spec.roles[0]: must have"},
    {"oldPasswordLifetime: 366d", "spec.oldPasswordLifetime"},
    {"passwordHashSecret: {key: k}", "spec.passwordHashSecret.name"},
    {"passwordHashSecret: {name: a}, passwordSecret: {name: b}", "spec.passwordHashSecret: cannot"},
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

#define TEN "éééééééééé"

/* As MySQL 8.0.33 and 9.6.0 have made them. */
static const struct {
    const char *plugin, *password, *hex;
} hashes[] = {
    {PLUGIN_NATIVE, "pw",
     "2A44383231383039463638314134304136453337394235304430343633454641453230424444313232"},
    {PLUGIN_SHA256, "pw",
     "2435246C3A4B48076D2837703B262F2B4253652F5F7E4A246178764A6E7070474E4B42454A6D38357A51474B6F315A5A34476C"
     "55496D5A6A773755505043506B6C7342"},
    {PLUGIN_CACHING_SHA2, TEN TEN TEN TEN TEN,
     "24412430303524254F78575F602C30695C4664011F4F700E3A50695A776C6D344D4843615569395578554C2E2E63776C754471"
     "647A2E385A556C73435A384E524F6751546B2E"},
    {PLUGIN_CACHING_SHA2, "a",
     "244124303041246F140D7A2E447D72612962250A1B59561021457D79766171684331764B66627A5661684257324D2F47693051"
     "7363446371793936424C2F7970336A612F2F44"},
};

/* NULL if the text is refused. */
static char *hash_from_text(const char *text) {
    _cleanup_json_ Json *data = JSON_OBJECT({"hash", base64_to_json(text)});
    char *hash = NULL;

    (void) password_hash_from_data(data, "hash", &hash, NULL);
    return hash;
}

START_TEST(a_hash_matches_its_password_and_no_other) {
    _cleanup_free_ char *hash = hash_from_text(hashes[_i].hex);
    _cleanup_json_ Json *memo = json_new_object();

    ck_assert_pstr_eq(password_hash_plugin(hash), hashes[_i].plugin);
    for (int round = 0; round < 2; round++) {
        ck_assert(password_hash_matches(hash, hashes[_i].password, memo));
        ck_assert(!password_hash_matches(hash, "pW", memo));
    }
}
END_TEST

START_TEST(a_hash_is_read_however_it_was_saved_but_only_whole) {
    _cleanup_free_ char *hash = hash_from_text(hashes[_i].hex);
    _cleanup_free_ char *saved = xasprintf("\xef\xbb\xbf%s%s\r\n", "0x", hashes[_i].hex);
    _cleanup_free_ char *echoed = xasprintf("%s\n", hash);

    STRV_FOREACH (text, STRV(saved, echoed)) {
        _cleanup_free_ char *again = hash_from_text(*text);

        ck_assert_pstr_eq(again, hash);
    }
    for (size_t length = 0; length < strlen(hash); length++) {
        _cleanup_free_ char *part = xstrndup(hash, length);

        ck_assert_ptr_null(password_hash_plugin(part));
        ck_assert(!password_hash_matches(part, hashes[_i].password, NULL));
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_bad_user_is_refused_by_its_field, 0, ELEMENTSOF(bad_users));
    tcase_add_loop_test(tests, a_binlog_reader_only_gains_grants, 0, ELEMENTSOF(readers));
    tcase_add_loop_test(tests, a_hash_matches_its_password_and_no_other, 0, ELEMENTSOF(hashes));
    tcase_add_loop_test(tests, a_hash_is_read_however_it_was_saved_but_only_whole, 0, ELEMENTSOF(hashes));
    tcase_add_test(tests, a_password_is_text_and_taken_exactly);
}
