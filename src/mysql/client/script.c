/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/client/script.h"

#include "lib/base/text.h"
#include "mysql/client/scanner.h"

#define BLANKS " \t"

Script script_open(char *text) {
    char *end = text;

    for (const char *p = text_skip_prefix(text, BYTE_ORDER_MARK) ?: text; *p; p++)
        if (p[0] != '\r' || p[1] != '\n')
            *end++ = *p;
    *end = '\0';
    return (Script){.position = text, .end = end, .line = 1, .delimiter = ";"};
}

static void advance_to(Script *script, const char *next) {
    for (; script->position < next; script->position++)
        script->line += *script->position == '\n';
}

/* Returns what follows the command's name and the blanks after it, or NULL if p is not at that command. */
static const char *skip_command(const char *p, const char *name) {
    size_t length = strlen(name);

    if (strncasecmp(p, name, length) != 0 || !sql_is_space_or_control(p[length]))
        return NULL;
    return p + length + strspn(p + length, BLANKS);
}

static int take_delimiter(Script *script, const char *word, Error *error) {
    size_t length = strcspn(word, BLANKS "\r\n");

    if (length == 0 || length > SCRIPT_DELIMITER_MAX || strcspn(word, "\\'\"`") < length)
        return error_set(error, -EBADMSG,
                         "line %u: DELIMITER needs a word of at most %d bytes, without quotes or backslashes",
                         script->line, SCRIPT_DELIMITER_MAX);

    memcpy(script->delimiter, word, length);
    script->delimiter[length] = '\0';
    advance_to(script, strchrnul(word, '\n'));
    return 0;
}

static int refuse_unfinished(unsigned line, Error *error) {
    return error_set(error, -EBADMSG, "line %u: a string, a quoted name or a comment has no end", line);
}

/* Moves past whitespace, comments, empty statements and DELIMITER lines. */
static int find_start(Script *script, Error *error) {
    while (script->position < script->end) {
        const char *p = script->position, *word = skip_command(p, "DELIMITER");
        SqlScanner scanner = {};

        if (word) {
            int r = take_delimiter(script, word, error);
            if (r < 0)
                return r;
            continue;
        }

        /* Between statements, the client takes two dashes for a comment even with no space after them. */
        if (text_skip_prefix(p, script->delimiter))
            p += strlen(script->delimiter);
        else if (text_skip_prefix(p, "--"))
            p = strchrnul(p, '\n');
        else {
            SqlTokenKind kind = sql_scan(&scanner, &p, script->end);

            if (kind == SQL_TOKEN_EXECUTABLE_OPEN || !sql_token_is_blank(kind))
                return 0;
            if (scanner.unfinished)
                return refuse_unfinished(script->line, error);
        }
        advance_to(script, p);
    }
    return 0;
}

/* Returns the first delimiter before the limit, or else the limit, or NULL if a token has no end. A delimiter
 * is nothing to mysqld's lexer, so it can begin inside a word, as $$ does in END$$. */
static const char *find_end(const Script *script, const char *limit) {
    SqlScanner scanner = {.no_backslash_escapes = script->no_backslash_escapes};
    const char *p = script->position;

    while (p < limit && !text_skip_prefix(p, script->delimiter)) {
        const char *start = p;

        if (sql_scan(&scanner, &p, limit) != SQL_TOKEN_WORD)
            continue;
        for (const char *inner = start + 1; inner < p; inner++)
            if (text_skip_prefix(inner, script->delimiter))
                return inner;
    }
    return scanner.unfinished ? NULL : p;
}

int script_next(Script *script, ScriptStatement *ret, Error *error) {
    int r = find_start(script, error);
    if (r < 0 || script->position == script->end)
        return r;

    const char *start = script->position, *database = skip_command(start, "USE");
    const char *end = find_end(script, database && *database != '\n' ? strchrnul(start, '\n') : script->end);
    if (!end)
        return refuse_unfinished(script->line, error);

    *ret = (ScriptStatement){start, (size_t) (end - start), script->line};
    advance_to(script, end);
    return 1;
}

/* Moves past the next token that is not blank, and returns whether it is one of these words. */
static bool next_word_is(SqlScanner *scanner, const char **position, const char *end,
                         const char *const *words) {
    while (*position < end) {
        const char *start = *position;

        if (sql_token_is_blank(sql_scan(scanner, position, end)))
            continue;

        size_t length = (size_t) (*position - start);
        STRV_FOREACH (word, words)
            if (strlen(*word) == length && strncasecmp(start, *word, length) == 0)
                return true;
        break;
    }
    return false;
}

bool script_statement_sets_session(const ScriptStatement *statement) {
    const char *p = statement->text, *end = p + statement->size;
    SqlScanner scanner = {};

    if (!next_word_is(&scanner, &p, end, STRV("USE", "SET")) ||
        next_word_is(&scanner, &p, end, STRV("PASSWORD", "DEFAULT")))
        return false;

    /* Under another delimiter, further statements may follow a semicolon. */
    while (p < end) {
        const char *start = p;

        if (sql_scan(&scanner, &p, end) == SQL_TOKEN_SYMBOL && *start == ';')
            return false;
    }
    return true;
}

bool script_statement_chains(const ScriptStatement *statement) {
    const char *p = statement->text;

    return next_word_is(&(SqlScanner){}, &p, p + statement->size, STRV("BEGIN", "START", "COMMIT", "LOCK"));
}
