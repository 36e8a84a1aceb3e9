/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/convert.h"

#include <inttypes.h>

#include "api/mysql/grant.h"
#include "cmd/mysqlopctl/import/accounts/statements.h"
#include "cmd/mysqlopctl/import/dialect.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/client/sql.h"

#define TOKENS_MAX ((size_t) 1024 * 1024)
#define HEAD_TOKENS 8 /* enough to reach the dot in CREATE TABLE IF NOT EXISTS db.t */

/* mydumper ends a statement with a semicolon and a line feed, and puts a space between the two wherever they
 * occur within a routine. The mysql client needs an ordinary delimiter instead. */
#define PROGRAMS_DELIMITER ";\n"
#define PROGRAMS_CLIENT_DELIMITER ";;"

#define OBJECT_KINDS "TABLE", "VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT"

/* The functions that adapt a statement return one of these, or a negative errno. */
enum {
    LEAVE_OUT,
    KEEP,
};

static void import_init(Import *import, const ImportOptions *options) {
    *import = (Import){
        .options = *options,
        .definers = {.target = options->target, .accounts = options->accounts ?: &import->accounts},
        .accounts.partial_revokes = options->literal_grants,
    };
    STRV_FOREACH (database, options->databases)
        strv_append(&import->definers.databases, *database);
}

int import_open(int fd, const ImportOptions *options, Import *ret, Error *error) {
    import_init(ret, options);
    return dump_file_open(fd, ";", &ret->dump, error);
}

int import_open_folder(const DumpFolder *folder, const ImportOptions *options, Import *ret, Error *error) {
    if (options->database && strv_length(folder->databases) > 1)
        return error_set(error, -EINVAL, "the dump has several databases, so --database does not apply");

    import_init(ret, options);
    ret->folder = folder;
    ret->lines_before = new0(uint64_t, folder->count + 1);
    ret->accounts.partial_revokes |= folder->partial_revokes;
    ret->has_use = true;
    return 0;
}

void import_done(Import *import) {
    json_unref(import->counts.definers);
    definers_done(&import->definers);
    settings_done(&import->settings);
    events_done(&import->events);
    dump_accounts_done(&import->accounts);
    dump_file_done(&import->dump);
    statement_done(&import->statement);
    tsv_file_free(import->tsv);
    free(import->lines_before);
    account_rows_done(&import->account_rows);
    free(import->database);
    *import = (Import){};
}

static bool part_is(const Import *import, PartKind kind) {
    return import->part && import->part->kind == kind;
}

/* The delimiter in the script. */
static const char *delimiter(const Import *import) {
    return streq(import->dump.delimiter, PROGRAMS_DELIMITER) ? PROGRAMS_CLIENT_DELIMITER
                                                             : import->dump.delimiter ?: ";";
}

static int adapt_set(Import *import, Tokens *tokens, Error *error) {
    if (part_is(import, PART_PROGRAMS) && !dialect_repair_routine_setting(tokens))
        return LEAVE_OUT;

    int r = settings_convert(&import->settings, tokens, error);
    if (r < 0)
        return r;

    import->dump.no_backslash_escapes = import->settings.no_backslash_escapes;
    if (r > 0)
        return KEEP;

    import->counts.left_out++;
    return LEAVE_OUT;
}

static int keep_unless_system(Import *import, const char *database) {
    if (!database_is_system(database))
        return KEEP;

    import->counts.system_databases = true;
    return LEAVE_OUT;
}

static void add_imported_database(Import *import, const char *database, Buffer *script) {
    if (!isempty(database) && !database_is_system(database))
        definers_add_database(&import->definers, database, delimiter(import), script);
}

/* Adapts USE, or CREATE, ALTER or DROP DATABASE. `index` is that of the token behind those words. */
static int adapt_database(Import *import, Tokens *tokens, size_t index, Buffer *script, Error *error) {
    const char *wanted = import->options.database;

    while (token_is_any(tokens, index, STRV("IF", "NOT", "EXISTS")))
        index++;
    _cleanup_free_ char *name = token_text(tokens, index);

    /* A MySQLDatabase may have created the database, which mydumper's statement does not allow for. */
    if (part_is(import, PART_DATABASE) && token_is(tokens, 0, "CREATE") && index == 2)
        tokens_replace(tokens, 1, 1, "DATABASE IF NOT EXISTS");

    /* Even a dump without USE names its database, in the ALTER DATABASE that changes the collation around
     * some routines. One from mysqlopctl export also creates it, to give it that collation. */
    bool may_rename =
        token_is(tokens, 0, "ALTER") || (import->dump.exported && token_is(tokens, 0, "CREATE"));
    bool is_own =
        import->part ? streq(name, import->part->database) : may_rename && streq(name, import->dump.database);
    if (wanted && is_own) {
        _cleanup_free_ char *quoted = sql_name(wanted);

        tokens_replace(tokens, index, index, quoted);
        text_replace(&name, wanted);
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

        buffer_printf(script, "CREATE DATABASE IF NOT EXISTS %s%s USE %s%s ", quoted, delimiter(import),
                      quoted, delimiter(import));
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

/* Returns the index of the word that says what a CREATE or ALTER is about. */
static size_t find_object_kind(const Tokens *tokens) {
    size_t i = 1;

    /* A definer may be called event. */
    while (i < tokens->count &&
           (!token_is_any(tokens, i, STRV(OBJECT_KINDS)) || token_is_any(tokens, i - 1, STRV("=", "@"))))
        i++;
    return i;
}

/* Returns the index of the name that follows the word at `kind`. */
static size_t find_object_name(const Tokens *tokens, size_t kind) {
    size_t i = kind + 1;

    while (token_is_any(tokens, i, STRV("IF", "NOT", "EXISTS")))
        i++;
    return i;
}

/* A hand-written script may name a database only in a qualified name, as in CREATE TABLE shop.item. */
static void add_qualifying_database(Import *import, const Tokens *tokens, Buffer *script) {
    size_t i = find_object_name(tokens, find_object_kind(tokens));

    if (!token_is(tokens, 0, "CREATE") || !token_is(tokens, i + 1, "."))
        return;

    _cleanup_free_ char *database = token_text(tokens, i);
    add_imported_database(import, database, script);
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
        host = tokens_read_host(tokens, &last);
    }

    _cleanup_free_ char *account = definers_provide(&import->definers, user, host, delimiter(import), script);
    if (!account)
        return;

    tokens_replace(tokens, first, last, account);

    Json *counts = import->counts.definers = import->counts.definers ?: json_new_object();
    json_set(counts, account, json_int(json_get_int(counts, account) + 1));
}

/* Adapts CREATE or ALTER of anything but a database. */
static int adapt_definition(Import *import, Tokens *tokens, Buffer *script, Error *error) {
    size_t kind = token_is(tokens, 1, "TEMPORARY") ? 2 : 1;

    if (token_is(tokens, kind, "TABLE")) {
        int r = dialect_convert_table(tokens, error);
        if (r < 0)
            return r;
        import->counts.engines += r > 0 && !part_is(import, PART_STAND_IN);

        /* A folder does not drop its tables first, and its rows must not be added to a table that was there.
         */
        if (part_is(import, PART_TABLE) && token_is(tokens, kind + 1, "IF"))
            tokens_replace(tokens, kind + 1, kind + 3, "");
    }

    /* In other statements, such as CREATE INDEX, the word may be a name. */
    kind = find_object_kind(tokens);
    if (token_is(tokens, kind, "EVENT") && (kind == 1 || token_is(tokens, 1, "DEFINER")))
        events_convert(&import->events, tokens, kind, import->database);

    add_qualifying_database(import, tokens, script);
    adapt_definer(import, tokens, script);
    return KEEP;
}

/* If the statement creates or fills one of the grant tables, returns that table's name, and sets *ret_index
 * to the token behind the name. The first HEAD_TOKENS are enough for this. */
static char *find_grant_table(const Import *import, const Tokens *tokens, size_t *ret_index) {
    size_t i = 1;

    if (token_is(tokens, 0, "CREATE") && token_is(tokens, 1, "TABLE"))
        i = find_object_name(tokens, 1);
    else if (!token_is_any(tokens, 0, STRV("INSERT", "REPLACE")))
        return NULL;
    while (token_is_any(tokens, i, STRV("DELAYED", "IGNORE", "INTO")))
        i++;

    bool qualified = token_is(tokens, i + 1, ".");
    _cleanup_free_ char *database = qualified ? token_text(tokens, i) : xstrdup(import->database);
    i += qualified ? 2 : 0;

    _cleanup_free_ char *table = token_text(tokens, i);
    if (!streq(database, "mysql") || !account_rows_has_table(table))
        return NULL;

    *ret_index = i + 1;
    return TAKE_PTR(table);
}

/* Returns 1 if the statement is about a grant table, and has been taken into the dump's accounts. */
static int collect_account_rows(Import *import, const Tokens *head, Error *error) {
    size_t index;

    _cleanup_free_ char *table = find_grant_table(import, head, &index);
    if (!table)
        return 0;

    _cleanup_tokens_ Tokens tokens = tokens_read(head->text, head->no_backslash_escapes, TOKENS_MAX);
    if (tokens.count == TOKENS_MAX)
        return error_set(error, -EMSGSIZE,
                         "a statement for mysql.%s is too long. Dump again with --skip-extended-insert",
                         table);

    if (token_is(&tokens, 0, "CREATE"))
        account_rows_define(&import->account_rows, table, &tokens, index);
    else {
        account_rows_read(&import->account_rows, table, &tokens, index, &import->accounts);
        import->counts.statements++;
    }
    import->counts.system_databases = true;
    return 1;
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
    if (account_statement_read(tokens, import->statement.line, &import->accounts)) {
        import->counts.statements++;
        return LEAVE_OUT;
    }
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
    if (r < 0)
        return r;

    bool kept = r == KEEP;
    r = collect_account_rows(import, tokens, error);
    if (r < 0)
        return r;
    if (r > 0 || !kept)
        return LEAVE_OUT;
    if (!defines)
        return KEEP;

    return adapt_definition(import, tokens, script, error);
}

static int write_statement(Import *import, Buffer *script, Error *error) {
    const Statement *statement = &import->statement;
    _cleanup_tokens_ Tokens tokens =
        tokens_read(&statement->text, import->dump.no_backslash_escapes, HEAD_TOKENS);

    /* An INSERT can be huge and is never rewritten, so only its first words are read. */
    bool is_insert = token_is_any(&tokens, 0, STRV("INSERT", "REPLACE"));
    if (!is_insert) {
        tokens_done(&tokens);
        tokens = tokens_read(&statement->text, import->dump.no_backslash_escapes, TOKENS_MAX);
    }

    int r = adapt(import, &tokens, script, error);
    if (r < 0)
        return error_wrap(error, r, "line %" PRIu64, statement->line);
    if (r == LEAVE_OUT)
        return 0;

    import->counts.statements++;
    if (!is_insert)
        import->counts.collations += dialect_convert_collations(&tokens);
    tokens_write(&tokens, script);
    buffer_puts(script, delimiter(import));
    return 0;
}

/* A dump that was cut between two statements is recognised by its missing last lines: the comment "Dump
 * completed", or the statement that restores sql_mode. */
static int check_end(const Import *import, Error *error) {
    if ((import->dump.unfinished || import->settings.sql_mode_saved) && !import->options.partial)
        return error_set(
            error, -EBADMSG,
            "it is cut short: it lacks the last lines of a dump. If that is on purpose, add --partial");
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

/* Converts the next statement of the current file, which is SQL. Returns 0 at its end. */
static int convert_statement(Import *import, Buffer *script, Error *error) {
    const Statement *statement = &import->statement;

    int r = dump_file_next(&import->dump, &import->statement, error);
    if (r < 0)
        return r;
    if (r == 0)
        return check_end(import, error);

    uint64_t line = statement->line + (import->part ? import->lines_before[import->parts_begun - 1] : 0);
    for (uint64_t written = import->lines_written; written + 1 < line; written++)
        buffer_puts(script, "\n");

    if (statement->sets_delimiter) {
        buffer_printf(script, "DELIMITER %s\n", delimiter(import));
        return 1;
    }

    r = write_statement(import, script, error);
    return r < 0 ? r : 1;
}

static int convert_rows(Import *import, Buffer *script, Error *error) {
    int r = tsv_file_next(import->tsv, script, error);
    if (r <= 0)
        return r;

    import->counts.statements++;
    buffer_puts(script, ";\n");
    return 1;
}

/* Each file of a folder is written for a session of its own, so this undoes what the one before has set. Old
 * versions of mydumper set no sql_mode, and under the server's a row with the key 0 would get another key. */
static void write_part_preamble(Import *import, Buffer *script) {
    const DumpFolder *folder = import->folder;
    const char *database = import->part->database;
    bool is_data = !part_is(import, PART_PROGRAMS) && !part_is(import, PART_OTHER);

    buffer_printf(script, "\nDELIMITER %s\nSET NAMES utf8mb4%s ", delimiter(import), delimiter(import));

    if (database && !database_is_system(database))
        database = import->options.database ?: database;
    text_replace(&import->database, database);
    if (database && !database_is_system(database) && !part_is(import, PART_DATABASE)) {
        _cleanup_free_ char *quoted = sql_name(database);

        buffer_printf(script, "USE %s%s ", quoted, delimiter(import));
        add_imported_database(import, database, script);
    }

    buffer_printf(script, "SET NAMES %s, foreign_key_checks = 0, time_zone = %s, sql_mode = %s%s\n",
                  folder->character_set, folder->in_utc ? "'+00:00'" : "DEFAULT",
                  is_data ? "'NO_AUTO_VALUE_ON_ZERO'" : "DEFAULT", delimiter(import));
    import->settings.no_backslash_escapes = import->settings.sql_mode_saved = false;
}

/* Goes on to the folder's next file. Returns 0 if there is none. */
static int begin_part(Import *import, Buffer *script, Error *error) {
    size_t start = script->size;

    import->parts_size += import->part ? import->part->size : 0;
    import->part = NULL;
    dump_file_done(&import->dump);
    tsv_file_free(TAKE_PTR(import->tsv));
    if (import->parts_begun == import->folder->count)
        return 0;

    const DumpPart *part = import->part = &import->folder->parts[import->parts_begun];
    _cleanup_close_ int fd = dump_folder_open_file(import->folder, part->name, error);
    if (fd < 0)
        return fd;

    int r = part->kind == PART_TSV
                ? tsv_file_new(fd, part->table, part->expected_size, &import->tsv, error)
                : dump_file_open(fd, part->kind == PART_PROGRAMS ? PROGRAMS_DELIMITER : ";", &import->dump,
                                 error);
    if (r < 0)
        return r;

    write_part_preamble(import, script);
    import->lines_before[import->parts_begun++] = import->lines_written + count_line_feeds(script, start);
    return 1;
}

int import_next(Import *import, Buffer *script, Error *error) {
    size_t start = script->size;
    int r = 0;

    if (import->tsv)
        r = convert_rows(import, script, error);
    else if (import->dump.file)
        r = convert_statement(import, script, error);
    if (r == 0 && import->folder)
        r = begin_part(import, script, error);
    if (r < 0)
        return import->part ? error_wrap(error, r, "%s", import->part->name) : r;

    if (r == 0 && import->counts.statements == 0)
        return error_set(error, -EBADMSG, "it has no SQL statement");

    import->lines_written += count_line_feeds(script, start);
    return r;
}

uint64_t import_offset(const Import *import) {
    return import->parts_size +
           (import->tsv ? tsv_file_offset(import->tsv) : dump_file_offset(&import->dump));
}

char *import_locate(const Import *import, uint64_t line) {
    size_t i = 0;

    /* A part's preamble is in the line before its first. */
    while (i + 1 < import->parts_begun && import->lines_before[i + 1] <= line)
        i++;

    const DumpPart *part = &import->folder->parts[i];
    if (part->kind == PART_TSV || line <= import->lines_before[i])
        return xstrdup(part->name);
    return xasprintf("line %" PRIu64 " of %s", line - import->lines_before[i], part->name);
}
