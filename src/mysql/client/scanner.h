/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The one scanner of SQL text. It finds where comments, strings and quoted names begin and end, by the rules
 * of MySQL's own lexer. The dump reader splits statements with it, tokens.h cuts a statement into words with
 * it, and redact.h finds the values in the slow query log with it.
 *
 * The rules, with a space added inside each pair of comment marks so that they fit into this comment:
 *
 *   # text            A comment up to the next line feed.
 *   -- text           The same, but only if whitespace, a control character or the end of the text follows
 *                     the dashes. 1--2 is a subtraction.
 *   / * text * /      A comment. It ends at the first closing mark, and does not nest.
 *   / *M! text * /    MariaDB executes this. To MySQL it is an ordinary comment.
 *   / *+ text * /     An optimizer hint. It ends as a comment does, even in the middle of a quotation.
 *   / *!80000 SQL * / An executable comment. What is between its marks is scanned as SQL, so a closing mark
 *                     in a string or in another comment does not end it. The version is optional, and has
 *                     five digits, or six if whitespace follows. Any other digit is part of the SQL.
 *   'text' "text"     A string. A doubled quote stands for one. A backslash escapes the next byte, unless
 *                     sql_mode has NO_BACKSLASH_ESCAPES.
 *   `name`            A quoted name. A doubled backtick stands for one, and a backslash is not special.
 *
 * Some things depend on the server or the session, and the scanner cannot know them. It assumes that the
 * server is new enough to run every executable comment, that sql_mode lacks ANSI_QUOTES, that no character
 * contains an ASCII byte (true of UTF-8 and latin1, but not of GBK, Big5 or Shift JIS), and that $ starts a
 * name and not one of the dollar-quoted strings of MySQL 8.1. A caller that cannot assume this has to check.
 *
 * The scanner allocates nothing, and the text may contain NULs. */

#include <stdbool.h>

typedef enum SqlTokenKind {
    SQL_TOKEN_SPACE,        /* one whitespace character */
    SQL_TOKEN_LINE_COMMENT, /* without its line feed */
    SQL_TOKEN_BLOCK_COMMENT,
    SQL_TOKEN_HINT,
    SQL_TOKEN_EXECUTABLE_OPEN,  /* the opening mark of an executable comment, with its version */
    SQL_TOKEN_EXECUTABLE_CLOSE, /* its closing mark */
    SQL_TOKEN_STRING,           /* with its quotes */
    SQL_TOKEN_QUOTED_NAME,      /* with its backticks */
    SQL_TOKEN_WORD,             /* a keyword, an unquoted name, or the digits of a number */
    SQL_TOKEN_SYMBOL,           /* any other single byte */
} SqlTokenKind;

/* Zero-initialise one for each statement. */
typedef struct SqlScanner {
    bool no_backslash_escapes; /* set by the caller while sql_mode has NO_BACKSLASH_ESCAPES */

    /* Set by the scanner when the text has ended in the middle of a string, quoted name, block comment or
     * hint. The next call then continues that token. */
    bool unfinished;

    /* Private. */
    SqlTokenKind unfinished_kind;
    char quote;
    bool in_executable_comment;
} SqlScanner;

/* Scans the token that starts at *position, which must be before `end`, and moves *position past it. A long
 * text can be scanned in pieces, provided that each piece but the last ends with a line feed. */
SqlTokenKind sql_scan(SqlScanner *scanner, const char **position, const char *end);

/* Whether tokens of this kind only separate others: whitespace, comments, hints, and the marks around an
 * executable comment. */
bool sql_token_is_blank(SqlTokenKind kind);

/* Whether the byte can be part of an unquoted name. */
bool sql_is_word_character(char c);

/* Whether it is an ASCII control character or a space. */
bool sql_is_space_or_control(char c);
