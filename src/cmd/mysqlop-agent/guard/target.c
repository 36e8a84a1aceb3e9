/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/guard/target.h"

#include <string.h>
#include <strings.h>

/* This runs inside mysqld, where mysql/client/tokens.h and the allocator behind it are not to be had. */
typedef struct Lexer {
    const char *next, *end;

    /* The current token, without its quotes. */
    const char *token;
    size_t size;
    bool quoted;
} Lexer;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word_character(char c) {
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' || (c & 0x80);
}

static bool lexer_skip(Lexer *lexer, const char *text) {
    size_t size = strlen(text);

    if ((size_t) (lexer->end - lexer->next) < size || memcmp(lexer->next, text, size) != 0)
        return false;
    lexer->next += size;
    return true;
}

static void lexer_skip_past(Lexer *lexer, const char *text) {
    while (lexer->next < lexer->end && !lexer_skip(lexer, text))
        lexer->next++;
}

static void lexer_skip_blanks(Lexer *lexer) {
    while (lexer->next < lexer->end)
        if (lexer_skip(lexer, "/*!"))
            while (lexer->next < lexer->end && is_digit(*lexer->next))
                lexer->next++;
        else if (lexer_skip(lexer, "/*"))
            lexer_skip_past(lexer, "*/");
        else if (lexer_skip(lexer, "--") || lexer_skip(lexer, "#"))
            lexer_skip_past(lexer, "\n");
        else if ((unsigned char) *lexer->next <= ' ')
            lexer->next++;
        else if (!lexer_skip(lexer, "*/"))
            return;
}

static void lexer_read_quoted(Lexer *lexer) {
    char quote = *lexer->next++;
    const char *p = lexer->token = lexer->next;

    for (; p < lexer->end; p++) {
        bool escapes = p + 1 < lexer->end && (*p == quote ? p[1] == quote : *p == '\\' && quote == '\'');

        if (escapes)
            p++;
        else if (*p == quote)
            break;
    }
    lexer->size = (size_t) (p - lexer->token);
    lexer->next = p < lexer->end ? p + 1 : p;
}

/* Returns false at the end, where the token is empty. */
static bool lexer_advance(Lexer *lexer) {
    lexer_skip_blanks(lexer);
    *lexer = (Lexer){lexer->next, lexer->end, .token = lexer->next};
    if (lexer->next == lexer->end)
        return false;

    lexer->quoted = strchr("`\"'", *lexer->next);
    if (lexer->quoted) {
        lexer_read_quoted(lexer);
        return true;
    }

    if (is_word_character(*lexer->next++))
        while (lexer->next < lexer->end && is_word_character(*lexer->next))
            lexer->next++;
    lexer->size = (size_t) (lexer->next - lexer->token);
    return true;
}

static bool lexer_has_name(const Lexer *lexer, const char *name) {
    return lexer->size == strlen(name) && strncasecmp(lexer->token, name, lexer->size) == 0;
}

static bool lexer_is(const Lexer *lexer, const char *keyword) {
    return !lexer->quoted && lexer_has_name(lexer, keyword);
}

static bool lexer_has_any_name(const Lexer *lexer, const char *const *names) {
    for (; *names; names++)
        if (lexer_has_name(lexer, *names))
            return true;
    return false;
}

static bool lexer_is_any(const Lexer *lexer, const char *const *keywords) {
    return !lexer->quoted && lexer_has_any_name(lexer, keywords);
}

#define KEYWORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const *const introducers[] = {
    [TARGET_ONE] = KEYWORDS("TABLE", "VIEW", "PROCEDURE", "FUNCTION"),
    [TARGET_LIST] = KEYWORDS("TABLE", "TABLES", "VIEW"),
    [TARGET_ALTER] = KEYWORDS("TABLE"),
    [TARGET_INDEX] = KEYWORDS("ON"),
    [TARGET_ROWS] = KEYWORDS("INSERT", "REPLACE", "UPDATE", "DELETE", "TRUNCATE"),
};

/* Reserved words, so none of them can be the name itself. */
static const char *const *const before_name = KEYWORDS("IF", "NOT", "EXISTS", "LOW_PRIORITY", "HIGH_PRIORITY",
                                                       "DELAYED", "IGNORE", "INTO", "FROM", "TABLE");

/* Looks at the name that follows the current token, on a copy of the lexer. */
static bool name_is_in_system_database(Lexer lexer, bool is_current) {
    do
        lexer_advance(&lexer);
    while (lexer_is_any(&lexer, before_name));

    bool is_mysql = lexer_has_name(&lexer, "mysql");
    lexer_advance(&lexer);
    return lexer_is(&lexer, ".") ? is_mysql : is_current;
}

/* Moves on to the last word before a table's new name, and returns false if there is none. */
static bool lexer_find_new_name(Lexer *lexer) {
    while (lexer_advance(lexer)) {
        Lexer next = *lexer;

        if (!lexer_is(lexer, "RENAME") || !lexer_advance(&next) ||
            lexer_is_any(&next, KEYWORDS("COLUMN", "INDEX", "KEY")))
            continue;
        if (lexer_is_any(&next, KEYWORDS("TO", "AS")))
            *lexer = next;
        return true;
    }
    return false;
}

bool target_is_in_system_database(const char *text, size_t size, TargetSyntax syntax, bool is_current) {
    Lexer lexer = {text, text + size};

    do
        if (!lexer_advance(&lexer) || lexer_is(&lexer, "TEMPORARY"))
            return false;
    while (!lexer_is_any(&lexer, introducers[syntax]));

    if (name_is_in_system_database(lexer, is_current))
        return true;

    if (syntax == TARGET_ALTER)
        return lexer_find_new_name(&lexer) && name_is_in_system_database(lexer, is_current);

    while (syntax == TARGET_LIST && lexer_advance(&lexer))
        if (lexer_is_any(&lexer, KEYWORDS(",", "TO")) && name_is_in_system_database(lexer, is_current))
            return true;
    return false;
}

bool target_is_system_database(const char *text, size_t size) {
    Lexer lexer = {text, text + size};

    lexer_advance(&lexer);
    do
        lexer_advance(&lexer);
    while (lexer_is_any(&lexer, KEYWORDS("DATABASE", "SCHEMA", "IF", "NOT", "EXISTS")));
    return lexer_has_name(&lexer, "mysql");
}

bool target_flushes(const char *text, size_t size, const char *option) {
    Lexer lexer = {text, text + size};
    bool is_other_log = false;

    /* After TABLES come the names of tables. */
    while (lexer_advance(&lexer) && !lexer_is_any(&lexer, KEYWORDS("TABLE", "TABLES"))) {
        if (!is_other_log && lexer_is(&lexer, option))
            return true;
        is_other_log = lexer_is_any(&lexer, KEYWORDS("ENGINE", "ERROR", "GENERAL", "RELAY", "SLOW"));
    }
    return false;
}

bool target_is_logged(const char *text, size_t size) {
    Lexer lexer = {text, text + size};

    lexer_advance(&lexer);
    bool flushes = lexer_is(&lexer, "FLUSH");

    lexer_advance(&lexer);
    if (lexer_is_any(&lexer, KEYWORDS("LOCAL", "NO_WRITE_TO_BINLOG")))
        return false;

    /* WITH READ LOCK, or FOR EXPORT. */
    while (flushes && lexer_advance(&lexer))
        if (lexer_is_any(&lexer, KEYWORDS("WITH", "FOR")))
            return false;
    return true;
}

/* The name of every dynamic privilege has an underscore, and that of no static one. */
bool target_has_dynamic_privilege(const char *text, size_t size, const char *const *except) {
    Lexer lexer = {text, text + size};
    bool in_columns = false;

    while (lexer_advance(&lexer) && !lexer_is(&lexer, "ON"))
        if (lexer_is_any(&lexer, KEYWORDS("(", ")")))
            in_columns = lexer_is(&lexer, "(");
        else if (!in_columns && memchr(lexer.token, '_', lexer.size) && !lexer_has_any_name(&lexer, except))
            return true;
    return false;
}

bool target_requires_quote(const char *text, size_t size) {
    Lexer lexer = {text, text + size};
    bool is_value = false;

    if (!lexer_advance(&lexer) || !lexer_is_any(&lexer, KEYWORDS("CREATE", "ALTER")) ||
        !lexer_advance(&lexer) || !lexer_is(&lexer, "USER"))
        return false;

    while (lexer_advance(&lexer) && !lexer_is(&lexer, ";")) {
        if (is_value && (memchr(lexer.token, '\'', lexer.size) || memchr(lexer.token, '\\', lexer.size)))
            return true;
        is_value = lexer_is_any(&lexer, KEYWORDS("SUBJECT", "ISSUER", "CIPHER"));
    }
    return false;
}

static bool name_is_account(Lexer lexer, const char *user, const char *host) {
    lexer_advance(&lexer);
    if (lexer.size != strlen(user) || memcmp(lexer.token, user, lexer.size) != 0)
        return false;

    if (!lexer_advance(&lexer) || !lexer_is(&lexer, "@"))
        return strcmp(host, "%") == 0;
    return lexer_advance(&lexer) && lexer_has_name(&lexer, host);
}

bool target_is_account(const char *text, size_t size, const char *user, const char *host) {
    Lexer lexer = {text, text + size};

    do
        if (!lexer_advance(&lexer))
            return false;
    while (!lexer_is_any(&lexer, KEYWORDS("USER", "FOR", "TO")));

    if (!name_is_account(lexer, user, host))
        return false;

    while (lexer_advance(&lexer))
        if (lexer_is(&lexer, ","))
            return false;
    return true;
}
