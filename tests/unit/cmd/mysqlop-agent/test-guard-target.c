/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/guard/target.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "unit/unit.h"

typedef enum Where {
    NEVER,
    IF_CURRENT, /* the name is not qualified */
    ALWAYS,
} Where;

static const struct {
    const char *text;
    TargetSyntax syntax;
    Where where;
} targets[] = {
    {"CREATE TABLE t LIKE mysql.user", TARGET_ONE, IF_CURRENT},
    {"create table if not exists MySQL . t (i INT)", TARGET_ONE, ALWAYS},
    {"CREATE TABLE mysql (i INT)", TARGET_ONE, IF_CURRENT},
    {"CREATE TABLE `mysql``x`.t (i INT)", TARGET_ONE, NEVER},
    {"CREATE TABLE mysql_2.t (i INT)", TARGET_ONE, NEVER},
    {"CREATE TEMPORARY TABLE t (i INT)", TARGET_ONE, NEVER},
    {"/*!40000 ALTER TABLE \"mysql\".\"user\" DISABLE KEYS */", TARGET_ONE, ALWAYS},
    {"/* TABLE mysql.a */ -- TABLE mysql.b\n# TABLE mysql.c\nALTER TABLE a.t FORCE", TARGET_ONE, NEVER},
    {"/*!50001 CREATE*/ /*!50013 DEFINER='it\\'s view'@`%`*/ /*!50001 VIEW mysql.v AS SELECT 1*/", TARGET_ONE,
     ALWAYS},
    {"CREATE PROCEDURE a.p() DROP TABLE mysql.user", TARGET_ONE, NEVER},
    {"ALTER TABLE a.t RENAME COLUMN x TO y, RENAME KEY k TO l", TARGET_ALTER, NEVER},
    {"ALTER TABLE a.t RENAME COLUMN x TO y, RENAME TO mysql.t", TARGET_ALTER, ALWAYS},
    {"ALTER TABLE a.t RENAME u", TARGET_ALTER, IF_CURRENT},
    {"DROP TABLES IF EXISTS a.t, a.u", TARGET_LIST, NEVER},
    {"DROP TABLE a.t, u", TARGET_LIST, IF_CURRENT},
    {"DROP VIEW a.t,mysql.u", TARGET_LIST, ALWAYS},
    {"RENAME TABLE a.t TO mysql.t", TARGET_LIST, ALWAYS},
    {"CREATE INDEX `on` ON mysql.db (host)", TARGET_INDEX, ALWAYS},
    {"DROP INDEX mysql ON a.t", TARGET_INDEX, NEVER},
    {"INSERT LOW_PRIORITY IGNORE INTO mysql.t VALUES (1)", TARGET_ROWS, ALWAYS},
    {"INSERT /*+ mysql.t */ a.t SELECT * FROM mysql.user", TARGET_ROWS, NEVER},
    {"DELETE FROM t", TARGET_ROWS, IF_CURRENT},
    {"TRUNCATE TABLE mysql.gtid_executed", TARGET_ROWS, ALWAYS},
};

START_TEST(the_target_is_found) {
    const char *text = targets[_i].text;
    size_t size = strlen(text);

    ck_assert_int_eq(target_is_in_system_database(text, size, targets[_i].syntax, false),
                     targets[_i].where == ALWAYS);
    ck_assert_int_eq(target_is_in_system_database(text, size, targets[_i].syntax, true),
                     targets[_i].where != NEVER);

    /* mysqld's text has no NUL at its end. The sanitizer sees any read beyond it. */
    for (size_t cut = 1; cut <= size; cut++) {
        _cleanup_free_ char *part = memcpy(xcalloc(1, cut), text, cut);

        (void) target_is_in_system_database(part, cut, targets[_i].syntax, true);
    }
}
END_TEST

START_TEST(use_names_a_database) {
    ck_assert(target_is_system_database("use `mysql`", strlen("use `mysql`")));
    ck_assert(!target_is_system_database("USE mysql2", strlen("USE mysql2")));
}
END_TEST

START_TEST(only_the_binlog_counts_as_logs) {
    STRV_FOREACH (text, STRV("FLUSH LOGS", "flush /*!40101 LOCAL */ binary logs", "FLUSH ERROR LOGS, LOGS"))
        ck_assert_msg(target_flushes(*text, strlen(*text), "LOGS"), "%s", *text);
    STRV_FOREACH (text, STRV("FLUSH SLOW LOGS, RELAY LOGS", "FLUSH TABLES logs", "FLUSH PRIVILEGES"))
        ck_assert_msg(!target_flushes(*text, strlen(*text), "LOGS"), "%s", *text);
}
END_TEST

START_TEST(a_quote_counts_only_in_require) {
    STRV_FOREACH (text, STRV("ALTER USER a REQUIRE SUBJECT 'o''x'", "create user a require issuer \"o'x\""))
        ck_assert_msg(target_requires_quote(*text, strlen(*text)), "%s", *text);
    STRV_FOREACH (text, STRV("CREATE USER a IDENTIFIED BY 'o''x' REQUIRE SUBJECT '/CN=a'",
                             "CREATE USER a; SELECT subject 'o''x'", "SELECT subject 'o''x'", ""))
        ck_assert_msg(!target_requires_quote(*text, strlen(*text)), "%s", *text);
}
END_TEST

static bool names_app(const char *text, const char *host) {
    return target_is_account(text, strlen(text), "app", host);
}

START_TEST(only_the_own_account_counts) {
    ck_assert(names_app("ALTER USER 'app'@'10.%' IDENTIFIED BY <secret>", "10.%"));
    ck_assert(names_app("SET PASSWORD FOR `app`@`%`=<secret>", "%"));
    ck_assert(names_app("SET DEFAULT ROLE a, b TO app", "%"));
    ck_assert(!names_app("SET DEFAULT ROLE a TO app", "10.%"));
    ck_assert(!names_app("ALTER USER 'App'@'%' IDENTIFIED BY <secret>", "%"));
    ck_assert(!names_app("ALTER USER 'app'@'localhost' IDENTIFIED BY <secret>", "%"));
    ck_assert(!names_app("ALTER USER 'app'@'%', 'root'@'%' IDENTIFIED BY <secret>", "%"));
}
END_TEST

static bool is_logged(const char *text) {
    return target_is_logged(text, strlen(text));
}

START_TEST(maintenance_is_logged_unless_it_is_local_or_locks) {
    ck_assert(is_logged("flush privileges"));
    ck_assert(is_logged("FLUSH /* LOCAL */ TABLES local, `for`"));
    ck_assert(is_logged("ANALYZE TABLE t UPDATE HISTOGRAM ON c WITH 8 BUCKETS"));
    ck_assert(!is_logged("FLUSH /*!40101 LOCAL */ TABLES"));
    ck_assert(!is_logged("/* nightly */ repair no_write_to_binlog table t"));
    ck_assert(!is_logged("FLUSH TABLES WITH READ LOCK"));
    ck_assert(!is_logged("FLUSH TABLES a.t FOR EXPORT"));
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, maintenance_is_logged_unless_it_is_local_or_locks);
    tcase_add_loop_test(tests, the_target_is_found, 0, ELEMENTSOF(targets));
    tcase_add_test(tests, only_the_binlog_counts_as_logs);
    tcase_add_test(tests, a_quote_counts_only_in_require);
    tcase_add_test(tests, use_names_a_database);
    tcase_add_test(tests, only_the_own_account_counts);
}
