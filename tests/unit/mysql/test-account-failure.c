/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/upstream/account-failure.h"
#include "unit/from-yaml.h"
#include "unit/unit.h"

#define HASH "$A$005$salt, app secret"

typedef enum Verdict {
    OTHER,
    SKIPPED,
    REFUSED
} Verdict;

static const struct {
    Verdict verdict;
    unsigned number;
    const char *statement;
} cases[] = {
    {SKIPPED, 1396, "ALTER USER 'root'@'localhost' IDENTIFIED WITH 'caching_sha2_password' AS '" HASH "'"},
    {SKIPPED, 1396, "ALTER USER 'root'@'localhost' ACCOUNT LOCK, 'root'@'%' ACCOUNT LOCK"},
    {SKIPPED, 3523, "alter user rdsadmin@localhost default role reader, app"},
    {SKIPPED, 1396, "/* tidy */ drop user app@localhost"},
    {SKIPPED, 1396, "CREATE USER 'root'@'%' IDENTIFIED WITH 'caching_sha2_password'"},
    {SKIPPED, 1410, "GRANT SELECT ON `shop`.* TO 'rdsadmin'@'localhost','app'@'%'"},
    {SKIPPED, 1403, "revoke execute on procedure mysql.rds_kill from app"},
    {SKIPPED, 1141, "REVOKE INSERT ON `mysql`.* FROM app"},
    {SKIPPED, 1141, "REVOKE INSERT ON shop.* FROM root@localhost"},
    {SKIPPED, 1524, "CREATE USER 'new'@'%' IDENTIFIED WITH 'mysql_native_password' AS '" HASH "'"},
    {SKIPPED, 1524, "ALTER USER 'old'@'%' IDENTIFIED WITH 'mysql_native_password' AS '" HASH "'"},
    {REFUSED, 1524, "ALTER USER 'app'@'%' IDENTIFIED WITH 'mysql_native_password' AS '" HASH "'"},
    {REFUSED, 1396, "DROP USER root@localhost, app"},
    {REFUSED, 1396, "DROP USER root@localhost, old"},
    {REFUSED, 1396, "DROP USER root@localhost, `net`@10.0.0.1"},
    {REFUSED, 1396, "RENAME USER root@localhost TO other, app TO gone"},
    {REFUSED, 1147, "REVOKE SELECT ON shop.orders FROM root@localhost, app"},
    {REFUSED, 1141, "REVOKE SELECT ON shop.* FROM app"},
    {REFUSED, 3523, "REVOKE root@localhost, writer FROM app"},
    {REFUSED, 3530, "REVOKE reader, writer FROM app"},
    {REFUSED, 1149, "REVOKE SET_USER_ID, SELECT ON *.* FROM app"},
    {SKIPPED, 3530, "REVOKE reader FROM app"},
    {SKIPPED, 1147, "REVOKE SELECT, INSERT ON shop.orders FROM app"},
    {OTHER, 1146, "ALTER TABLE shop.orders ADD note TEXT"},
    {OTHER, 1305, "DROP PROCEDURE shop.tidy"},
    {OTHER, 1205, "DROP USER root@localhost"},
};

static AccountFailure judge(unsigned number, const char *statement) {
    _cleanup_json_ Json *json =
        from_yaml("{accounts: [{user: root, host: '%%'}, {user: app, host: '%%'}, "
                  "{user: net, host: '10.0.0.1'}, {user: old, host: '%%', waiting: true}]}");
    _cleanup_target_ Target target = target_from_json(json);
    _cleanup_free_ char *message = xasprintf(
        "Worker 1 failed executing transaction; Error 'It failed' on query. Default database: ''. Query: '%s'",
        statement);

    if (strlen(message) > 1023)
        message[1023] = '\0';
    return account_failure_judge(number, message, &target);
}

START_TEST(a_statement_is_skipped_only_if_no_account_keeps_too_much) {
    _cleanup_account_failure_ AccountFailure failure = judge(cases[_i].number, cases[_i].statement);
    Verdict refused = failure.summary ? REFUSED : OTHER;

    ck_assert_int_eq(account_failure_is_skippable(&failure) ? SKIPPED : refused, cases[_i].verdict);
    ck_assert_ptr_null(strstr(strempty(failure.summary), "secret"));
}
END_TEST

START_TEST(the_summary_names_the_accounts) {
    _cleanup_account_failure_ AccountFailure failure = judge(1396, "drop user 'a\nb'@LocalHost, c");

    ck_assert_str_eq(failure.summary, "DROP USER for `a\\x0ab`@`localhost`, `c`@`%` (MySQL error 1396)");
}
END_TEST

START_TEST(a_statement_that_is_cut_off_is_skipped_only_if_it_adds) {
    _cleanup_free_ char *drop = xasprintf("DROP USER 'gone'%1000s, app", "");
    _cleanup_free_ char *grant = xasprintf("GRANT SELECT%1000s ON *.* TO gone", "");
    _cleanup_account_failure_ AccountFailure dropping = judge(1396, drop), granting = judge(1410, grant);

    ck_assert_ptr_nonnull(dropping.refusal);
    ck_assert(account_failure_is_skippable(&granting));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_statement_is_skipped_only_if_no_account_keeps_too_much, 0,
                        ELEMENTSOF(cases));
    tcase_add_test(tests, the_summary_names_the_accounts);
    tcase_add_test(tests, a_statement_that_is_cut_off_is_skipped_only_if_it_adds);
}
