/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/text.h"
#include "mysql/client/scanner.h"
#include "mysql/client/tokens.h"
#include "unit/unit.h"

/* A statement, and its tokens with a bar between them. MySQL 8.4 reads each of these constructs the same way.
 */
static const char *const statements[][2] = {
    /* Two dashes need whitespace, a control character or the end of the text behind them. */
    {"1 -- a\n2", "1|2"},
    {"1 --\ta\n2", "1|2"},
    {"1 --\001a\n2", "1|2"},
    {"1 --\177a\n2", "1|2"},
    {"1 --", "1"},
    {"1--2", "1|-|-|2"},
    {"--a\n1", "-|-|a|1"},
    {"1 # a\rb\n2", "1|2"},

    /* A control character is not whitespace. */
    {"1\v\f2\0013", "1|2|\001|3"},

    /* A comment does not nest, and nothing in it is a quotation. */
    {"1 /* /* ' */ 2", "1|2"},
    {"1 /*/ 2 */ 3", "1|3"},
    {"1 /*M!100100 ' */ 2", "1|2"},
    {"SELECT /*+ QB_NAME(`*/ 1", "SELECT|1"},

    /* Only an executable comment has a closing mark outside a comment. */
    {"2*/* ' */3", "2|*|3"},
    {"/*!50000 2*/*3", "2|*|3"},
    {"/*!50000 1 */ */", "1|*|/"},
    {"/*!50000 '*/' */", "'*/'"},
    {"/*!50000 1 # */\n+ /* a */ 2 */", "1|+|2"},

    /* Its version has five digits, or six before whitespace. */
    {"/*!a*/", "a"},
    {"/*!1234 + 1*/", "1234|+|1"},
    {"/*!800001*/", "1"},
    {"/*!080000 5*/", "5"},
    {"/*!1001001 */", "01"},

    {"'a''b' 'a\\'b' \"a\"\"b\" '\\\\' x", "'a''b'|'a\\'b'|\"a\"\"b\"|'\\\\'|x"},
    {"`a``b` `a\\` x", "`a``b`|`a\\`|x"},
    {"'-- /* #' a_1$\xc3\xa9.b", "'-- /* #'|a_1$\xc3\xa9|.|b"},
};

static char *join_tokens(const char *statement, bool no_backslash_escapes) {
    _cleanup_buffer_ Buffer text = {};
    Buffer joined = {};

    buffer_puts(&text, statement);
    _cleanup_tokens_ Tokens tokens = tokens_read(&text, no_backslash_escapes, SIZE_MAX);
    ARRAY_FOREACH (token, tokens.items, tokens.count)
        buffer_printf(&joined, "%s%.*s", token == tokens.items ? "" : "|", (int) token->size, token->start);
    return buffer_steal(&joined);
}

START_TEST(a_statement_is_cut_as_mysql_cuts_it) {
    _cleanup_free_ char *tokens = join_tokens(statements[_i][0], false);

    ck_assert_str_eq(tokens, statements[_i][1]);
}
END_TEST

START_TEST(no_backslash_escapes_makes_a_backslash_ordinary) {
    _cleanup_free_ char *tokens = join_tokens("'a\\' b 'c''d'", true);

    ck_assert_str_eq(tokens, "'a\\'|b|'c''d'");
}
END_TEST

static const struct {
    const char *first_line, *second_line;
    SqlTokenKind kind;
} split_tokens[] = {
    {"'a\\\n", "b''\\'';", SQL_TOKEN_STRING}, {"\"a\n", "'\";", SQL_TOKEN_STRING},
    {"`a\n", "\\`;", SQL_TOKEN_QUOTED_NAME},  {"/* *\n", "/ ' */;", SQL_TOKEN_BLOCK_COMMENT},
    {"/*+\n", "*/;", SQL_TOKEN_HINT},
};

START_TEST(a_token_continues_in_the_next_piece) {
    const char *p = split_tokens[_i].first_line;
    SqlScanner scanner = {};

    ck_assert_int_eq(sql_scan(&scanner, &p, p + strlen(p)), split_tokens[_i].kind);
    ck_assert(scanner.unfinished && *p == '\0');

    p = split_tokens[_i].second_line;
    ck_assert_int_eq(sql_scan(&scanner, &p, p + strlen(p)), split_tokens[_i].kind);
    ck_assert(!scanner.unfinished && streq(p, ";"));
}
END_TEST

START_TEST(the_scanner_stops_at_the_end_of_any_prefix) {
    const char *text = statements[_i][0];

    for (const char *end = text; end <= text + strlen(text); end++) {
        SqlScanner scanner = {};

        for (const char *p = text; p < end;) {
            const char *start = p;

            (void) sql_scan(&scanner, &p, end);
            ck_assert(p > start && p <= end);
        }
    }
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_statement_is_cut_as_mysql_cuts_it, 0, ELEMENTSOF(statements));
    tcase_add_test(tests, no_backslash_escapes_makes_a_backslash_ordinary);
    tcase_add_loop_test(tests, a_token_continues_in_the_next_piece, 0, ELEMENTSOF(split_tokens));
    tcase_add_loop_test(tests, the_scanner_stops_at_the_end_of_any_prefix, 0, ELEMENTSOF(statements));
}
