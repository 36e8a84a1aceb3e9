/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/server/redact.h"
#include "unit/unit.h"

#define HEADER_AT(time)                                \
    "# Time: " time "\n"                               \
    "# User@Host: app[app] @  [10.0.0.1]  Id:    12\n" \
    "# Query_time: 11.000000  Lock_time: 0.000000 Rows_sent: 1  Rows_examined: 1\n"
#define STAMP "SET timestamp=1896100200;\n"
#define HEADER HEADER_AT("2030-01-31T14:30:00.123456Z") STAMP
#define OLD_HEADER HEADER_AT("2029-01-31T14:30:00.123456Z") STAMP
#define NEXT_ENTRY HEADER "DO next;\n"

static char *redact(const char *text, size_t size, size_t *ret_used) {
    _cleanup_buffer_ Buffer piece = {};
    Buffer out = {};
    usec_t now;

    ck_assert_int_eq(timestamp_parse("2030-01-31T14:30:00Z", &now), 0);
    buffer_append(&piece, text, size);
    *ret_used = redact_slow_log(&piece, (TimeSpan){now - USEC_PER_MINUTE, now + USEC_PER_MINUTE}, &out);
    return buffer_steal(&out);
}

static const struct {
    const char *statement, *shown;
} statements[] = {
    {"SELECT a1, `b 2` FROM t\n  WHERE c = 'secret' AND d IN (1, -2.5e+10, .7)",
     "SELECT a1, `b 2` FROM t WHERE c = ? AND d IN (?, -?, ?)"},
    {"DO 0xAB, x'AB', b'01', 0b01, N'secret', _utf8mb4\"secret\", true, NULL",
     "DO ?, x?, b?, ?, N?, _utf8mb4?, ?, NULL"},
    {"DO 'it''s secret', \"a \"\"secret\"\"\", 'a\\\"secret', 'secret\\\\', '', 'secret;\nsecret'",
     "DO ?, ?, ?, ?, ?, ?"},
    {"/* secret's */ DO a -- secret's\n, b # secret\n, 1--2 /*+ secret */ /*!80000 secret */",
     "DO a , b , ?--? "},
    {"SELECT größe, `密` FROM t", "SELECT größe, `密` FROM t"},
    {"# administrator command: Quit", "# administrator command: Quit"},
    {"# administrator command: secret 1\nDO a", "DO a"},
    {"BEGIN DO 'secret';\nDO 2; END", "BEGIN DO ?; DO ?; END"},
    {"DO 2*/* secret's */3 --\177secret\n\033, `a``b` /*M! secret' */, c", "DO ?* ? , `a``b` , c"},

    /* Where the end of a token depends on sql_mode, the character set or the version. */
    {"DO a, 'it\\'s secret', 'secret'", "DO a, ..."},
    {"DO 'C:\\', 'secret', 'D:\\'", "DO ..."},
    {"SELECT \"a\\\", 'secret'", "SELECT ..."},
    {"DO '\x95\\\\' secret '", "DO ..."},
    {"SELECT `\x95``, 'secret', `b`", "SELECT ..."},
    {"SELECT a\x95`, 4711, `b`", "SELECT ..."},
    {"DO /*!50000 '*/ secret' */", "DO ..."},
    {"DO /*!50000 `*/ secret` */ secret", "DO ..."},
    {"DO /*!99999 /* a */ secret */", "DO ..."},
    {"SELECT /*+ '*/ secret' */", "SELECT ..."},
    {"CREATE FUNCTION f() AS $x$ secret $x$", "CREATE FUNCTION f() AS ..."},

    /* A value that looks like an entry of the log. */
    {"DO 'a;\n" HEADER "secret;\n', b", "DO ?, b"},
    {"DO '\\'a;\n" OLD_HEADER "secret;\n', b", "DO ..."},
};

START_TEST(a_statement_loses_its_values_and_the_next_entry_stays) {
    _cleanup_free_ char *log = xasprintf(HEADER "%s;\n" NEXT_ENTRY, statements[_i].statement);
    _cleanup_free_ char *expected = xasprintf(HEADER "%s;\n" NEXT_ENTRY, statements[_i].shown);
    size_t used;

    _cleanup_free_ char *shown = redact(log, strlen(log), &used);
    ck_assert_str_eq(shown, expected);
    ck_assert_uint_eq(used, strlen(log));
}
END_TEST

START_TEST(a_header_keeps_its_database_and_loses_the_ids_of_rows) {
    static const char log[] = HEADER_AT(
        "2030-01-31T15:30:00.1+01:00") "use it's;\n"
                                       "SET last_insert_id=7,insert_id=8,timestamp=1896100200;\nDO '\0secret';\n"
                                       "/usr/sbin/mysqld, Version: 8.4.2 (MySQL). started with:\nTcp port: 3306  Unix socket: /s\n" NEXT_ENTRY;
    size_t used;

    _cleanup_free_ char *shown = redact(log, sizeof(log) - 1, &used);
    ck_assert_str_eq(shown,
                     HEADER_AT("2030-01-31T15:30:00.1+01:00") "use it's;\n" STAMP "DO ?;\n" NEXT_ENTRY);
}
END_TEST

static const char two_entries[] =
    HEADER "DO 'secret;\nsecret;\n" OLD_HEADER "secret', /* secret */ b;\n" NEXT_ENTRY;

/* That happens when the agent falls behind and skips a part of the log. */
START_TEST(a_piece_may_start_anywhere) {
    for (size_t start = 1; start <= strlen(two_entries) - strlen(NEXT_ENTRY); start++) {
        size_t used;
        _cleanup_free_ char *shown = redact(two_entries + start, strlen(two_entries + start), &used);

        ck_assert_str_eq(shown, NEXT_ENTRY);
    }
}
END_TEST

/* That happens when mysqld is in the middle of writing an entry. */
START_TEST(a_piece_may_end_anywhere) {
    for (size_t end = 0; end <= strlen(two_entries); end++) {
        size_t used, more;
        _cleanup_free_ char *first = redact(two_entries, end, &used);
        _cleanup_free_ char *second = redact(two_entries + used, strlen(two_entries + used), &more);
        _cleanup_free_ char *shown = xasprintf("%s%s", first, second);

        ck_assert_msg(!strstr(shown, "secret") && text_skip_prefix(shown, HEADER "DO ") &&
                          text_has_suffix(shown, ";\n" NEXT_ENTRY),
                      "%zu: %s", end, shown);
    }
}
END_TEST

#define LOGGED "2030-01-31T14:30:00.123456Z 7 [ERROR] [MY-010584] [Repl] "

START_TEST(the_error_log_loses_statements_and_rows) {
    static const char *const lines[][2] = {
        {"mysqld: error while loading shared libraries", "mysqld: error while loading shared libraries"},
        {LOGGED "unknown variable 'a=1'.", LOGGED "unknown variable 'a=1'."},
        {LOGGED
         "Could not execute Write_rows event on table a.t; Duplicate entry 'secret' for key 't.PRIMARY', "
         "Error_code: MY-001062",
         LOGGED "Could not execute Write_rows event on table a.t ... MY-001062"},
        {LOGGED "Error 'secret' on query. Default database: 'a'. Query: 'secret'", LOGGED "Error ' ..."},
        {LOGGED "Event Scheduler: [app@%][a.tidy] secret", LOGGED "Event Scheduler: [app@%][a.tidy] ..."},
        {"MySQL thread id 9, query id 3 update", NULL},
        {"INSERT INTO t VALUES ('secret')", NULL},
        {" 0: len 6; hex 736563726574; asc secret;;", NULL},
        {"2030-01-31T14:30:00Z UTC - mysqld got signal 11 ;",
         "2030-01-31T14:30:00Z UTC - mysqld got signal 11 ;"},
        {"/usr/sbin/mysqld(handle_fatal_signal+0x2f3)", "/usr/sbin/mysqld(handle_fatal_signal+0x2f3)"},
        {"Query (7f00): DO 'secret", NULL},
        {"secret'", NULL},
    };
    ErrorLogState state = {};

    ARRAY_FOREACH (line, lines, ELEMENTSOF(lines)) {
        _cleanup_free_ char *shown = redact_error_line(&state, (*line)[0]);

        ck_assert_pstr_eq(shown, (*line)[1]);
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_statement_loses_its_values_and_the_next_entry_stays, 0,
                        ELEMENTSOF(statements));
    tcase_add_test(tests, a_header_keeps_its_database_and_loses_the_ids_of_rows);
    tcase_add_test(tests, a_piece_may_start_anywhere);
    tcase_add_test(tests, a_piece_may_end_anywhere);
    tcase_add_test(tests, the_error_log_loses_statements_and_rows);
}
