/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "mysql/client/script.h"
#include "unit/unit.h"

/* Each statement as LINE:TEXT and a bar, and then the error, if there is one. */
static char *split(const char *given, bool no_backslash_escapes) {
    _cleanup_free_ char *text = xstrdup(given);
    _cleanup_error_ Error error = {};
    Script script = script_open(text);
    ScriptStatement statement;
    Buffer result = {};
    int r;

    script.no_backslash_escapes = no_backslash_escapes;
    while ((r = script_next(&script, &statement, &error)) > 0)
        buffer_printf(&result, "%u:%.*s|", statement.line, (int) statement.size, statement.text);
    buffer_puts(&result, r < 0 ? error.message : "");
    return buffer_steal(&result);
}

static const char *const scripts[][2] = {
    {"", ""},
    {" ;; -- a\n# b\n/* c; */\n-----\n", ""},
    {"A;B;\n\nC", "1:A|1:B|3:C|"},
    {"\xef\xbb\xbf"
     "A\r\n'x\r\ny';\r\nB;\r\n",
     "1:A\n'x\ny'|4:B|"},
    {"A ';' \";\" `;` /* ; */ '\\';' -- ;\n;B", "1:A ';' \";\" `;` /* ; */ '\\';' -- ;\n|2:B|"},
    {"/*!40101 SET a = 1 */;", "1:/*!40101 SET a = 1 */|"},
    {"delimiter $$\nBEGIN A; END$$\nDELIMITER ;\nB;", "2:BEGIN A; END|4:B|"},
    {"DELIMITER //\nA / 2//B//", "2:A / 2|2:B|"},
    {"DELIMITER ;;\nA; B;;\nDELIMITER #\nC#D", "2:A; B|4:C|4:D|"},
    {"CREATE TABLE t (\ndelimiter INT);", "1:CREATE TABLE t (\ndelimiter INT)|"},
    {"use a\nB;USE c; D;USE\ne;", "1:use a|2:B|2:USE c|2:D|2:USE\ne|"},
    {"A;\nB 'secret;\n", "1:A|line 2: a string, a quoted name or a comment has no end"},
    {"\n/* A;", "line 2: a string, a quoted name or a comment has no end"},
    {"DELIMITER", "line 1: DELIMITER needs a word of at most 15 bytes, without quotes or backslashes"},
};

START_TEST(a_script_is_split_as_by_the_client) {
    _cleanup_free_ char *found = split(scripts[_i][0], false);

    ck_assert_str_eq(found, scripts[_i][1]);
}
END_TEST

START_TEST(a_backslash_can_be_an_ordinary_character) {
    _cleanup_free_ char *found = split("A '\\';B", true);

    ck_assert_str_eq(found, "1:A '\\'|1:B|");
}
END_TEST

static bool sets_session(const char *text) {
    return script_statement_sets_session(&(ScriptStatement){text, strlen(text)});
}

START_TEST(only_statements_without_a_write_are_repeated) {
    STRV_FOREACH (text, STRV("use a", "SET @a = ';'", "/*!40014 SET foreign_key_checks = 0 */"))
        ck_assert_msg(sets_session(*text), "%s", *text);
    STRV_FOREACH (text, STRV("INSERT a", "SETS", "SET /* */ password = 'a'", "SET DEFAULT ROLE ALL TO a",
                             "SET @a = 1; INSERT a"))
        ck_assert_msg(!sets_session(*text), "%s", *text);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_script_is_split_as_by_the_client, 0, ELEMENTSOF(scripts));
    tcase_add_test(tests, a_backslash_can_be_an_ordinary_character);
    tcase_add_test(tests, only_statements_without_a_write_are_repeated);
}
