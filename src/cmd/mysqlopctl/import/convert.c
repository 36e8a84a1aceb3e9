/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/convert.h"

#include <inttypes.h>

#include "api/mysql/grant.h"
#include "cmd/mysqlopctl/import/dialect.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/client/sql.h"

#define TOKENS_MAX ((size_t) 1024 * 1024)
#define HEAD_TOKENS 8 /* enough to reach the dot in CREATE TABLE IF NOT EXISTS db.t */

#define OBJECT_KINDS "TABLE", "VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT"

/* The functions that adapt a statement return one of these, or a negative errno. */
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

/* `value` is the index of the token that is assigned to sql_mode. For @OLD_SQL_MODE, that is the @. */
static void adapt_sql_mode(Import *import, Tokens *tokens, size_t value) {
    _cleanup_free_ char *mode = token_text(tokens, value);

    import->dump.no_backslash_escapes = mode && strcasestr(mode, "NO_BACKSLASH_ESCAPES");
    if (token_is(tokens, value + 1, "OLD_SQL_MODE"))
        import->sql_mode_saved = false;
    dialect_convert_mode(tokens, value);
}

static int adapt_set(Import *import, Tokens *tokens, Error *error) {
    /* Find the variable's name or scope, behind any of @@, SESSION and LOCAL. */
    size_t i = token_is(tokens, 1, "@") && token_is(tokens, 2, "@") ? 3 : 1;

    if (token_is_any(tokens, i, STRV("SESSION", "LOCAL")))
        i += token_is(tokens, i + 1, ".") ? 2 : 1;
    if (token_is_any(tokens, i, STRV("GLOBAL", "PERSIST", "PERSIST_ONLY", "SQL_LOG_BIN"))) {
        import->counts.left_out++;
        return LEAVE_OUT;
    }

    /* In these character sets the second byte of a character can be a backslash, so the end of a string could
     * be misread. */
    if (token_is(tokens, 1, "NAMES") &&
        token_is_any(tokens, 2, STRV("big5", "cp932", "gb18030", "gbk", "sjis")))
        return error_set(
            error, -EOPNOTSUPP,
            "this character set cannot be read safely. Dump again with --default-character-set=utf8mb4");

    for (; i < tokens->count; i++)
        if (token_is(tokens, i, "OLD_SQL_MODE") && token_is(tokens, i + 1, "="))
            import->sql_mode_saved = true;
        else if (token_is(tokens, i, "SQL_MODE") && token_is(tokens, i + 1, "="))
            adapt_sql_mode(import, tokens, i + 2);
    return KEEP;
}

static int keep_unless_system(Import *import, const char *database) {
    if (!database_is_system(database))
        return KEEP;

    import->counts.system_databases = true;
    return LEAVE_OUT;
}

static void add_imported_database(Import *import, const char *database, Buffer *script) {
    if (!isempty(database) && !database_is_system(database))
        definers_add_database(&import->definers, database, import->dump.delimiter, script);
}

/* Adapts USE, or CREATE, ALTER or DROP DATABASE. `index` is that of the token behind those words. */
static int adapt_database(Import *import, Tokens *tokens, size_t index, Buffer *script, Error *error) {
    const char *wanted = import->options.database;

    while (token_is_any(tokens, index, STRV("IF", "NOT", "EXISTS")))
        index++;
    _cleanup_free_ char *name = token_text(tokens, index);

    /* Even a dump without USE names its database, in the ALTER DATABASE that changes the collation around
     * some routines. */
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
        import->has_use = true;
    }
    if (token_is_any(tokens, 0, STRV("USE", "CREATE")))
        add_imported_database(import, name, script);
    return keep_unless_system(import, name);
}

/* A dump of a single database has no USE, and names the database only in its header comment. This creates and
 * selects the database before the first statement that needs it. Then it says whether the statement is kept,
 * given the current database. */
static int choose_database(Import *import, const Tokens *tokens, Buffer *script, Error *error) {
    const char *name = import->options.database ?: import->dump.database;

    if (!import->has_use && name && text_replace(&import->database, name) && !database_is_system(name)) {
        _cleanup_free_ char *quoted = sql_name(name);

        buffer_printf(script, "CREATE DATABASE IF NOT EXISTS %s%s USE %s%s ", quoted, import->dump.delimiter,
                      quoted, import->dump.delimiter);
        add_imported_database(import, name, script);
    }
    if (import->database || !token_is(tokens, 1, "TABLE"))
        return keep_unless_system(import, import->database);

    /* No database is selected, so the table's name must be qualified. */
    for (size_t i = 0; i < HEAD_TOKENS; i++)
        if (token_is(tokens, i, "."))
            return KEEP;
    return error_set(error, -EINVAL,
                     "the dump does not say which database it is of. Name one with --database");
}

/* A hand-written script may name a database only in a qualified name, as in CREATE TABLE shop.item. */
static void add_qualifying_database(Import *import, const Tokens *tokens, Buffer *script) {
    size_t i = 1;

    while (i < tokens->count && !token_is_any(tokens, i, STRV(OBJECT_KINDS)))
        i++;
    i++;
    while (token_is_any(tokens, i, STRV("IF", "NOT", "EXISTS")))
        i++;
    if (!token_is(tokens, 0, "CREATE") || !token_is(tokens, i + 1, "."))
        return;

    _cleanup_free_ char *database = token_text(tokens, i);
    add_imported_database(import, database, script);
}

/* Reads the host of an account. Without quotes, a host such as 10.0.0.1 is several tokens, and *index is left
 * at the last of them. */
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
        import->counts.definers++;
    }
}

/* Adapts CREATE or ALTER of anything but a database. */
static int adapt_definition(Import *import, Tokens *tokens, Buffer *script, Error *error) {
    size_t object_kind = token_is(tokens, 1, "TEMPORARY") ? 2 : 1;
    int r = 0;

    if (token_is(tokens, object_kind, "TABLE"))
        r = dialect_convert_table(tokens, error);

    add_qualifying_database(import, tokens, script);
    adapt_definer(import, tokens, script);
    if (r < 0)
        return r;

    import->counts.engines += r > 0;
    return KEEP;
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
        import->counts.left_out++;
        return LEAVE_OUT;
    }
    if (token_is(tokens, 0, "USE"))
        return adapt_database(import, tokens, 1, script, error);
    if ((defines || token_is(tokens, 0, "DROP")) && token_is_any(tokens, 1, STRV("DATABASE", "SCHEMA")))
        return adapt_database(import, tokens, 2, script, error);

    int r = choose_database(import, tokens, script, error);
    if (r != KEEP || !defines)
        return r;

    return adapt_definition(import, tokens, script, error);
}

static int write_statement(Import *import, Buffer *script, Error *error) {
    const Statement *statement = &import->statement;
    _cleanup_tokens_ Tokens tokens = tokens_read(&statement->text, import->dump.no_backslash_escapes, 1);

    /* An INSERT can be huge and is never rewritten, so only its first word is read. */
    if (!token_is_any(&tokens, 0, STRV("INSERT", "REPLACE"))) {
        tokens_done(&tokens);
        tokens = tokens_read(&statement->text, import->dump.no_backslash_escapes, TOKENS_MAX);
    }

    int r = adapt(import, &tokens, script, error);
    if (r < 0)
        return error_wrap(error, r, "line %" PRIu64, statement->line);
    if (r == LEAVE_OUT)
        return 0;

    import->counts.statements++;
    import->counts.collations += dialect_convert_collations(&tokens);
    tokens_write(&tokens, script);
    buffer_puts(script, import->dump.delimiter);
    return 0;
}

/* A dump that was cut between two statements is recognised by its missing last lines: the comment "Dump
 * completed", or the statement that restores sql_mode. */
static int check_end(const Import *import, Error *error) {
    if ((import->dump.unfinished || import->sql_mode_saved) && !import->options.partial)
        return error_set(
            error, -EBADMSG,
            "it is cut short: it lacks the last lines of a dump. If that is on purpose, add --partial");
    if (import->counts.statements == 0)
        return error_set(error, -EBADMSG, "it has no SQL statement");
    return 0;
}

static uint64_t count_line_feeds(const Buffer *script, size_t start) {
    uint64_t count = 0;

    if (script->size == start)
        return 0;

    const char *end = script->data + script->size;
    for (const char *p = script->data + start; (p = memchr(p, '\n', (size_t) (end - p))); p++)
        count++;
    return count;
}

int import_next(Import *import, Buffer *script, Error *error) {
    const Statement *statement = &import->statement;

    int r = dump_file_next(&import->dump, &import->statement, error);
    if (r < 0)
        return r;
    if (r == 0)
        return check_end(import, error);

    for (; import->lines_written + 1 < statement->line; import->lines_written++)
        buffer_puts(script, "\n");

    size_t start = script->size;
    if (statement->sets_delimiter)
        buffer_printf(script, "DELIMITER %s\n", import->dump.delimiter);
    else {
        r = write_statement(import, script, error);
        if (r < 0)
            return r;
    }

    import->lines_written += count_line_feeds(script, start);
    return 1;
}
