/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/convert.h"

#include <inttypes.h>

#include "api/mysql/grant.h"
#include "cmd/mysqlopctl/import/dialect.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/client/sql.h"

#define TOKENS_MAX ((size_t) 1024 * 1024)
#define HEAD_TOKENS 8 /* in which CREATE TABLE IF NOT EXISTS has named its table */

#define OBJECT_KINDS "TABLE", "VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT"

/* The functions that look at a statement return one of these, or a negative errno. */
enum {
    LEAVE_OUT,
    KEEP,
};

int import_open(int fd, const ImportOptions *options, Import *ret, Error *error) {
    *ret = (Import){.options = *options, .definers.accounts = options->accounts};
    ret->definers.placeholders = options->placeholders;
    STRV_FOREACH (database, options->databases)
        strv_append(&ret->definers.databases, *database);
    return dump_file_open(fd, &ret->dump, error);
}

void import_done(Import *import) {
    definers_done(&import->definers);
    dump_file_done(&import->dump);
    statement_done(&import->statement);
    free(import->database);
    *import = (Import){};
}

static void note_mode(Import *import, Tokens *tokens, size_t value) {
    _cleanup_free_ char *mode = token_text(tokens, value);

    import->dump.no_backslash_escapes = mode && strcasestr(mode, "NO_BACKSLASH_ESCAPES");
    if (token_is(tokens, value + 1, "OLD_SQL_MODE"))
        import->mode_saved = false;
    dialect_convert_mode(tokens, value);
}

static int adapt_set(Import *import, Tokens *tokens, Error *error) {
    size_t i = token_is(tokens, 1, "@") && token_is(tokens, 2, "@") ? 3 : 1;

    if (token_is_any(tokens, i, STRV("SESSION", "LOCAL")))
        i += token_is(tokens, i + 1, ".") ? 2 : 1;
    if (token_is_any(tokens, i, STRV("GLOBAL", "PERSIST", "PERSIST_ONLY", "SQL_LOG_BIN"))) {
        import->tally.left_out++;
        return LEAVE_OUT;
    }

    /* In these, the second byte of a character may look like a backslash. */
    if (token_is(tokens, 1, "NAMES") &&
        token_is_any(tokens, 2, STRV("big5", "cp932", "gb18030", "gbk", "sjis")))
        return error_set(
            error, -EOPNOTSUPP,
            "this character set cannot be read safely. Dump again with --default-character-set=utf8mb4");

    for (; i < tokens->count; i++)
        if (token_is(tokens, i, "OLD_SQL_MODE") && token_is(tokens, i + 1, "="))
            import->mode_saved = true;
        else if (token_is(tokens, i, "SQL_MODE") && token_is(tokens, i + 1, "="))
            note_mode(import, tokens, i + 2);
    return KEEP;
}

static int keep_unless_system(Import *import, const char *database) {
    if (!database_is_system(database))
        return KEEP;

    import->tally.system = true;
    return LEAVE_OUT;
}

static void note_imported(Import *import, const char *database, Buffer *script) {
    if (!isempty(database) && !database_is_system(database))
        definers_add_database(&import->definers, database, import->dump.delimiter, script);
}

/* USE, or a statement about a database. The index is that of its name. */
static int adapt_database(Import *import, Tokens *tokens, size_t index, Buffer *script, Error *error) {
    const char *wanted = import->options.database;

    while (token_is_any(tokens, index, STRV("IF", "NOT", "EXISTS")))
        index++;
    _cleanup_free_ char *name = token_text(tokens, index);

    /* A dump of one database changes its collation, by name, around some routines. */
    if (wanted && token_is(tokens, 0, "ALTER") && streq(name, import->dump.database)) {
        _cleanup_free_ char *quoted = sql_name(wanted);

        tokens_replace(tokens, index, index, quoted);
        return KEEP;
    }
    if (wanted && !streq(name, wanted) &&
        !token_is_any(tokens, index, STRV("DEFAULT", "CHARACTER", "COLLATE")))
        return error_set(error, -EINVAL, "the dump names its own database, %s, so --database does not apply",
                         strempty(name));

    if (token_is(tokens, 0, "USE")) {
        text_replace(&import->database, name);
        import->chosen = true;
    }
    if (token_is_any(tokens, 0, STRV("USE", "CREATE")))
        note_imported(import, name, script);
    return keep_unless_system(import, name);
}

/* mysqldump names a single database only in a comment. */
static int choose_database(Import *import, const Tokens *tokens, Buffer *script, Error *error) {
    const char *name = import->options.database ?: import->dump.database;

    if (!import->chosen && name && text_replace(&import->database, name) && !database_is_system(name)) {
        _cleanup_free_ char *quoted = sql_name(name);

        buffer_printf(script, "CREATE DATABASE IF NOT EXISTS %s%s USE %s%s ", quoted, import->dump.delimiter,
                      quoted, import->dump.delimiter);
        note_imported(import, name, script);
    }
    if (import->database || !token_is(tokens, 1, "TABLE"))
        return keep_unless_system(import, import->database);

    for (size_t i = 0; i < HEAD_TOKENS; i++)
        if (token_is(tokens, i, "."))
            return KEEP;
    return error_set(error, -EINVAL,
                     "the dump does not say which database it is of. Name one with --database");
}

/* A script that was written by hand may name a database only there, as in CREATE TABLE shop.item. */
static void note_qualifier(Import *import, const Tokens *tokens, Buffer *script) {
    size_t i = 1;

    while (i < tokens->count && !token_is_any(tokens, i, STRV(OBJECT_KINDS)))
        i++;
    i++;
    while (token_is_any(tokens, i, STRV("IF", "NOT", "EXISTS")))
        i++;
    if (!token_is(tokens, 0, "CREATE") || !token_is(tokens, i + 1, "."))
        return;

    _cleanup_free_ char *database = token_text(tokens, i);
    note_imported(import, database, script);
}

/* A host without quotes, such as 10.0.0.1, is several tokens. Leaves *index at the last. */
static char *read_host(const Tokens *tokens, size_t *index) {
    char *host = token_text(tokens, *index);

    while (token_is(tokens, *index + 1, ".") && *index + 2 < tokens->count) {
        _cleanup_free_ char *head = host, *label = token_text(tokens, *index + 2);

        host = xasprintf("%s.%s", head, label);
        *index += 2;
    }
    return host;
}

static void adapt_definer(Import *import, Tokens *tokens, Buffer *script) {
    size_t i = 1;

    while (i < tokens->count && !token_is_any(tokens, i, STRV("DEFINER", OBJECT_KINDS)))
        i++;
    if (!token_is(tokens, i, "DEFINER") || !token_is(tokens, i + 1, "=") ||
        token_is(tokens, i + 2, "CURRENT_USER"))
        return;

    size_t first = i + 2, last = first;
    _cleanup_free_ char *user = token_text(tokens, first), *host = NULL;
    if (token_is(tokens, first + 1, "@")) {
        last = first + 2;
        host = read_host(tokens, &last);
    }

    _cleanup_free_ char *account =
        definers_provide(&import->definers, user, host, import->dump.delimiter, script);
    if (account) {
        tokens_replace(tokens, first, last, account);
        import->tally.definers++;
    }
}

static int adapt_definition(Import *import, Tokens *tokens, Buffer *script, Error *error) {
    int r = token_is(tokens, token_is(tokens, 1, "TEMPORARY") ? 2 : 1, "TABLE")
                ? dialect_convert_table(tokens, error)
                : 0;

    note_qualifier(import, tokens, script);
    adapt_definer(import, tokens, script);
    import->tally.engines += r > 0;
    return r < 0 ? r : KEEP;
}

static bool is_about_server(const Tokens *tokens) {
    return token_is_any(tokens, 0, STRV("CHANGE", "FLUSH", "RESET")) ||
           (token_is_any(tokens, 0, STRV("START", "STOP")) &&
            token_is_any(tokens, 1, STRV("SLAVE", "REPLICA", "ALL")));
}

static int adapt(Import *import, Tokens *tokens, Buffer *script, Error *error) {
    bool defines = token_is_any(tokens, 0, STRV("CREATE", "ALTER"));

    if (tokens->count == 0)
        return LEAVE_OUT;
    if (token_is(tokens, 0, "SET"))
        return adapt_set(import, tokens, error);
    if (is_about_server(tokens)) {
        import->tally.left_out++;
        return LEAVE_OUT;
    }
    if (token_is(tokens, 0, "USE"))
        return adapt_database(import, tokens, 1, script, error);
    if ((defines || token_is(tokens, 0, "DROP")) && token_is_any(tokens, 1, STRV("DATABASE", "SCHEMA")))
        return adapt_database(import, tokens, 2, script, error);

    int r = choose_database(import, tokens, script, error);
    return r == KEEP && defines ? adapt_definition(import, tokens, script, error) : r;
}

static int write_statement(Import *import, Buffer *script, Error *error) {
    const Statement *statement = &import->statement;
    _cleanup_tokens_ Tokens tokens = tokens_read(&statement->text, import->dump.no_backslash_escapes, 1);

    if (!token_is_any(&tokens, 0, STRV("INSERT", "REPLACE"))) {
        tokens_done(&tokens);
        tokens = tokens_read(&statement->text, import->dump.no_backslash_escapes, TOKENS_MAX);
    }

    int r = adapt(import, &tokens, script, error);
    if (r != KEEP)
        return r < 0 ? error_wrap(error, r, "line %" PRIu64, statement->line) : 0;

    import->tally.statements++;
    import->tally.collations += dialect_convert_collations(&tokens);
    tokens_write(&tokens, script);
    buffer_puts(script, import->dump.delimiter);
    return 0;
}

static int check_end(const Import *import, Error *error) {
    if ((import->dump.unfinished || import->mode_saved) && !import->options.partial)
        return error_set(
            error, -EBADMSG,
            "it is cut short: it lacks the last lines of a dump. If that is on purpose, add --partial");
    if (import->tally.statements == 0)
        return error_set(error, -EBADMSG, "it has no SQL statement");
    return 0;
}

int import_next(Import *import, Buffer *script, Error *error) {
    const Statement *statement = &import->statement;

    int r = dump_file_next(&import->dump, &import->statement, error);
    if (r <= 0)
        return r < 0 ? r : check_end(import, error);

    for (; import->lines + 1 < statement->line; import->lines++)
        buffer_puts(script, "\n");

    size_t start = script->size;
    if (statement->sets_delimiter)
        buffer_printf(script, "DELIMITER %s\n", import->dump.delimiter);
    else
        r = write_statement(import, script, error);

    for (const char *p = script->size > start ? script->data + start : NULL;
         p && (p = memchr(p, '\n', (size_t) (script->data + script->size - p))); p++)
        import->lines++;
    return r < 0 ? r : 1;
}
