/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/client/scanner.h"

#include <string.h>

#define VERSION_DIGITS 5

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bool sql_is_space_or_control(char c) {
    return (unsigned char) c <= ' ' || c == '\x7f';
}

bool sql_is_word_character(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
           (unsigned char) c >= 0x80;
}

bool sql_token_is_blank(SqlTokenKind kind) {
    return kind != SQL_TOKEN_STRING && kind != SQL_TOKEN_QUOTED_NAME && kind != SQL_TOKEN_WORD &&
           kind != SQL_TOKEN_SYMBOL;
}

/* The byte at p + offset, or NUL beyond the end. */
static char peek(const char *p, const char *end, size_t offset) {
    if (offset >= (size_t) (end - p))
        return '\0';
    return p[offset];
}

/* p is just behind the exclamation mark of an executable comment. */
static size_t version_length(const char *p, const char *end) {
    for (size_t i = 0; i < VERSION_DIGITS; i++)
        if (!is_digit(peek(p, end, i)))
            return 0;

    if (is_digit(peek(p, end, VERSION_DIGITS)) && is_space(peek(p, end, VERSION_DIGITS + 1)))
        return VERSION_DIGITS + 1;
    return VERSION_DIGITS;
}

/* Both start inside the token. They return its end, or NULL if the text ends first. */

static const char *find_comment_end(const char *p, const char *end) {
    const char *mark = memmem(p, (size_t) (end - p), "*/", 2);

    return mark ? mark + 2 : NULL;
}

static const char *find_quotation_end(const char *p, const char *end, char quote, bool backslash_escapes) {
    for (; p < end; p++) {
        if (*p == quote && peek(p, end, 1) != quote)
            return p + 1;

        bool escapes_next = *p == quote || (*p == '\\' && backslash_escapes);
        if (escapes_next && p + 1 < end)
            p++;
    }
    return NULL;
}

/* Scans the rest of a token that has a closing mark. *position is behind its opening mark. */
static SqlTokenKind scan_enclosed(SqlScanner *scanner, SqlTokenKind kind, const char **position,
                                  const char *end) {
    const char *next;

    if (kind == SQL_TOKEN_STRING)
        next = find_quotation_end(*position, end, scanner->quote, !scanner->no_backslash_escapes);
    else if (kind == SQL_TOKEN_QUOTED_NAME)
        next = find_quotation_end(*position, end, scanner->quote, false);
    else
        next = find_comment_end(*position, end);

    scanner->unfinished = !next;
    scanner->unfinished_kind = kind;
    *position = next ?: end;
    return kind;
}

SqlTokenKind sql_scan(SqlScanner *scanner, const char **position, const char *end) {
    if (scanner->unfinished)
        return scan_enclosed(scanner, scanner->unfinished_kind, position, end);

    const char *p = *position;
    char first = *p, second = peek(p, end, 1), third = peek(p, end, 2);

    if (sql_is_word_character(first)) {
        while (p < end && sql_is_word_character(*p))
            p++;
        *position = p;
        return SQL_TOKEN_WORD;
    }

    if (first == '\'' || first == '"' || first == '`') {
        scanner->quote = first;
        *position = p + 1;
        return scan_enclosed(scanner, first == '`' ? SQL_TOKEN_QUOTED_NAME : SQL_TOKEN_STRING, position, end);
    }

    if (first == '#' || (first == '-' && second == '-' && sql_is_space_or_control(third))) {
        *position = memchr(p, '\n', (size_t) (end - p)) ?: end;
        return SQL_TOKEN_LINE_COMMENT;
    }

    if (first == '/' && second == '*' && third == '!') {
        scanner->in_executable_comment = true;
        *position = p + 3 + version_length(p + 3, end);
        return SQL_TOKEN_EXECUTABLE_OPEN;
    }

    if (first == '/' && second == '*') {
        *position = p + 2;
        return scan_enclosed(scanner, third == '+' ? SQL_TOKEN_HINT : SQL_TOKEN_BLOCK_COMMENT, position, end);
    }

    /* Anywhere else the star is a multiplication, and the slash may open a comment. */
    if (first == '*' && second == '/' && scanner->in_executable_comment) {
        scanner->in_executable_comment = false;
        *position = p + 2;
        return SQL_TOKEN_EXECUTABLE_CLOSE;
    }

    *position = p + 1;
    return is_space(first) ? SQL_TOKEN_SPACE : SQL_TOKEN_SYMBOL;
}
