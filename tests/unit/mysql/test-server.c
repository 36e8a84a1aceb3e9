/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/text.h"
#include "mysql/accounts/system.h"
#include "mysql/server/options.h"
#include "mysql/server/process.h"
#include "mysql/server/status.h"
#include "unit/unit.h"

#define UUID "3e11fa47-71ca-11e1-9e33-c80aa9429562"
#define OTHER_UUID "4e11fa47-71ca-11e1-9e33-c80aa9429562"

START_TEST(strings_and_names_are_quoted) {
    _cleanup_free_ char *literal = sql_string("a'b\\c\n;\"%"), *name = sql_name("a`b'");

    ck_assert_str_eq(literal, "'a''b\\\\c\\n;\"%'");
    ck_assert_str_eq(name, "`a``b'`");
}
END_TEST

START_TEST(a_setting_is_quoted_and_overrides_a_default_but_no_restricted_option) {
    _cleanup_json_ Json *settings =
        JSON_OBJECT({"init_connect", json_string("SET @a = \"#\\\"")}, {"innodb_doublewrite", json_string("0")},
{"table_open_cache", json_string("7")});
    _cleanup_free_ char *text = NULL;

    ck_assert_int_eq(options_for_serving(settings, UUID, "10.0.0.1", &text, NULL), 0);
    ck_assert_ptr_nonnull(strstr(text, "\ninit_connect = \"SET @a = \\\"#\\\\\\\"\"\n"));
    ck_assert_ptr_null(strstr(text, "innodb_doublewrite"));
    ck_assert_ptr_nonnull(
        strstr(strstr(text, "\nloose_table_open_cache = "), "\ntable_open_cache = \"7\"\n"));
}
END_TEST

START_TEST(a_setting_that_would_break_its_line_is_refused) {
    _cleanup_json_ Json *value = JSON_OBJECT({"sql_mode", json_string("\nskip_grant_tables")});
    _cleanup_json_ Json *name = JSON_OBJECT({"!include /tmp/x", json_string("")});
    _cleanup_error_ Error error = {};
    char *text = NULL;

    ck_assert_int_eq(options_for_initializing(value, &text, &error), -EINVAL);
    ck_assert_ptr_nonnull(strstr(error.message, "sql_mode"));
    ck_assert_int_eq(options_for_initializing(name, &text, NULL), -EINVAL);
}
END_TEST

/* Members of different releases must derive the same password, so this value must never change. */
START_TEST(the_member_password_belongs_to_one_server) {
    char password[PASSWORD_SIZE], other[PASSWORD_SIZE];

    accounts_member_password("key", UUID, password);
    accounts_member_password("key", OTHER_UUID, other);
    ck_assert_str_eq(password, "d2802397294ef4cab2139db21520f143");
    ck_assert_str_ne(password, other);
}
END_TEST

START_TEST(an_impossible_root_password_is_refused) {
    char *sql = NULL;

    ck_assert_int_eq(accounts_initial_sql("", 0, &sql, NULL), -EINVAL);
    ck_assert_int_eq(accounts_initial_sql("a\0b", 3, &sql, NULL), -EINVAL);
}
END_TEST

START_TEST(thread_ids_are_dropped_from_gtid_owned) {
    _cleanup_gtid_set_ GtidSet set = {};

    ck_assert_int_eq(status_parse_owned(UUID ":8#12:7#140:10#9", &set), 0);
    _cleanup_free_ char *text = gtid_set_format(&set);
    ck_assert_str_eq(text, UUID ":7-8:10");

    ck_assert_int_eq(status_parse_owned("", &set), 0);
    ck_assert_uint_eq(set.count, 0);
}
END_TEST

START_TEST(an_error_is_found_in_the_log) {
    ck_assert_str_eq(process_find_error("2025-01-01T00:00:00Z 0 [ERROR] [MY-000067] [Server] unknown 'a'."),
                     "unknown 'a'.");
    ck_assert_ptr_null(process_find_error("2025-01-01T00:00:00Z 0 [Warning] [MY-010068] [Server] CA"));
}
END_TEST

START_TEST(owned_gtids_of_two_servers_are_told_apart) {
    _cleanup_gtid_set_ GtidSet owned = {};

    ck_assert_int_eq(status_parse_owned(UUID ":7#12:8#345" OTHER_UUID ":1#9", &owned), 0);
    _cleanup_free_ char *text = gtid_set_format(&owned);
    ck_assert_str_eq(text, UUID ":7-8," OTHER_UUID ":1");
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, strings_and_names_are_quoted);
    tcase_add_test(tests, a_setting_is_quoted_and_overrides_a_default_but_no_restricted_option);
    tcase_add_test(tests, a_setting_that_would_break_its_line_is_refused);
    tcase_add_test(tests, the_member_password_belongs_to_one_server);
    tcase_add_test(tests, an_impossible_root_password_is_refused);
    tcase_add_test(tests, thread_ids_are_dropped_from_gtid_owned);
    tcase_add_test(tests, an_error_is_found_in_the_log);
    tcase_add_test(tests, owned_gtids_of_two_servers_are_told_apart);
}
