/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/history.h"
#include "lib/base/text.h"
#include "unit/unit.h"

static StatementKind kind_of(const char *statement, bool in_transaction) {
    _cleanup_buffer_ Buffer text = {};

    buffer_puts(&text, statement);
    return statement_kind(&text, in_transaction);
}

static bool concerns(const char *statement, const char *table) {
    _cleanup_buffer_ Buffer text = {};

    buffer_puts(&text, statement);
    return statement_concerns(&text, "shop", table);
}

START_TEST(statements_are_sorted_by_what_they_can_do_to_a_copy) {
    ck_assert_int_eq(kind_of("BEGIN", false), STATEMENT_CONTROL);
    ck_assert_int_eq(kind_of("XA COMMIT X'78',X'',1", false), STATEMENT_CONTROL);
    ck_assert_int_eq(kind_of("drop user orders", false), STATEMENT_UNRELATED);
    ck_assert_int_eq(kind_of("INSERT INTO mysql.rds_heartbeat2(id, value) values (1,2)", true),
                     STATEMENT_UNRELATED);
    ck_assert_int_eq(kind_of("TRUNCATE orders", false), STATEMENT_REBUILD);
    ck_assert_int_eq(kind_of("/* BEGIN */ /*!50001 ALTER TABLE user FORCE */", false), STATEMENT_DEFINITION);
    ck_assert_int_eq(kind_of("CREATE TABLE t (n INT) START TRANSACTION", true), STATEMENT_DEFINITION);
    ck_assert_int_eq(kind_of("IMPORT TABLE FROM 'x'", false), STATEMENT_DEFINITION);
    ck_assert_int_eq(kind_of("UPDATE orders SET n = 1", true), STATEMENT_DATA);
}
END_TEST

START_TEST(a_statement_concerns_a_table_however_it_spells_the_name) {
    STRV_FOREACH (statement,
                  STRV("TRUNCATE orders", "ALTER TABLE shop.`Orders` FORCE", "DROP TABLE a,/*!50001orders*/",
                       "ALTER TABLE p EXCHANGE PARTITION q WITH TABLE \"orders\"",
                       "DROP SCHEMA IF EXISTS shop"))
        ck_assert_msg(concerns(*statement, "orders"), "%s", *statement);
    STRV_FOREACH (statement, STRV("TRUNCATE shop.orders2", "DROP TABLE old_orders", "DROP DATABASE shop_old"))
        ck_assert_msg(!concerns(*statement, "orders"), "%s", *statement);

    ck_assert(concerns("TRUNCATE `a``b`", "a`b"));
    ck_assert(concerns("TRUNCATE caf\xe9", "café"));
    ck_assert(!concerns("TRUNCATE tea", "café"));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, statements_are_sorted_by_what_they_can_do_to_a_copy);
    tcase_add_test(tests, a_statement_concerns_a_table_however_it_spells_the_name);
}
