/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/settings.h"

#include <ctype.h>

#include "cmd/mysqlopctl/import/dialect.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Takes the place of a refused assignment. Removing one together with its comma would not do, since either
 * may stand in an executable comment that the server skips. */
#define HARMLESS_ASSIGNMENT "@mysqlop_left_out = NULL"

/* The session variables that some supported version refuses to root. An end-to-end test compares the list
 * with a server. */
static const char *const refused[] = {
    "binlog_direct_non_transactional_updates",
    "binlog_format",
    "binlog_row_image",
    "binlog_row_value_options",
    "binlog_rows_query_log_events",
    "binlog_transaction_compression",
    "binlog_transaction_compression_level_zstd",
    "bulk_insert_buffer_size",
    "character_set_database",
    "character_set_filesystem",
    "connection_memory_chunk_size",
    "connection_memory_limit",
    "default_table_encryption",
    "global_connection_memory_tracking",
    "gtid_next",
    "histogram_generation_max_mem_size",
    "immediate_server_version",
    "innodb_strict_mode",
    "innodb_tmpdir",
    "internal_tmp_mem_storage_engine",
    "low_priority_updates",
    "max_allowed_packet",
    "max_delayed_threads",
    "max_error_count",
    "max_insert_delayed_threads",
    "max_user_connections",
    "min_examined_row_limit",
    "net_buffer_length",
    "original_commit_timestamp",
    "original_server_version",
    "preload_buffer_size",
    "pseudo_replica_mode",
    "pseudo_slave_mode",
    "pseudo_thread_id",
    "require_row_format",
    "select_into_buffer_size",
    "select_into_disk_sync_delay",
    "show_old_temporals",
    "sql_generate_invisible_primary_key",
    "sql_log_bin",
    "sql_log_off",
    "sql_require_primary_key",
    "transaction_write_set_extraction",
    "xa_detach_on_prepare",
};

static const struct {
    const char *name, *consequence;
} consequences[] = {
    {"character_set_database", "each database's own character set counted"},
    {"default_table_encryption", "the cluster's setting decided whether new databases are encrypted"},
    {"innodb_strict_mode", "the cluster's setting decided whether a wrong table option is an error"},
    {"sql_generate_invisible_primary_key", "the cluster's setting decided whether tables got a hidden key"},
};

void settings_done(Settings *settings) {
    json_unref(settings->left_out);
    *settings = (Settings){};
}

const char *setting_consequence(const char *name) {
    ARRAY_FOREACH (row, consequences, ELEMENTSOF(consequences))
        if (streq(row->name, name))
            return row->consequence;
    return NULL;
}

static bool is_global_scope(const Tokens *tokens, size_t index) {
    return token_is_any(tokens, index, STRV("GLOBAL", "PERSIST", "PERSIST_ONLY"));
}

static bool is_scope(const Tokens *tokens, size_t index) {
    return is_global_scope(tokens, index) || token_is_any(tokens, index, STRV("SESSION", "LOCAL"));
}

/* Returns the index of the comma behind the assignment that starts at `first`, or the number of tokens. */
static size_t find_assignment_end(const Tokens *tokens, size_t first) {
    size_t i = first;

    while (i < tokens->count && !token_is(tokens, i, ","))
        i = tokens_skip(tokens, i);
    return i;
}

static char *variable_name(const Tokens *tokens, size_t index) {
    char *name = token_text(tokens, index) ?: xstrdup("");

    for (char *p = name; *p; p++)
        *p = (char) tolower((unsigned char) *p);
    return name;
}

/* `value` is the index of the token that is assigned to sql_mode. For @OLD_SQL_MODE, that is the @. */
static void convert_sql_mode(Settings *settings, Tokens *tokens, size_t value) {
    _cleanup_free_ char *mode = token_text(tokens, value);

    settings->no_backslash_escapes = mode && strcasestr(mode, "NO_BACKSLASH_ESCAPES");
    if (token_is(tokens, value + 1, "OLD_SQL_MODE"))
        settings->sql_mode_saved = false;
    dialect_convert_mode(tokens, value);
}

/* Converts the assignment from `first` up to `end`, and returns whether it stays. *global is the scope of the
 * latest keyword, which also counts for the following names that have none of their own. */
static int convert_assignment(Settings *settings, Tokens *tokens, size_t first, size_t end, bool *global,
                              Error *error) {
    size_t i = first;

    if (token_is(tokens, i, "@") && !token_is(tokens, i + 1, "@")) {
        settings->sql_mode_saved |= token_is(tokens, i + 1, "OLD_SQL_MODE");
        return true;
    }

    /* In these character sets the second byte of a character can be a backslash, so the end of a string could
     * be misread. */
    if (token_is(tokens, i, "NAMES")) {
        _cleanup_free_ char *name = variable_name(tokens, i + 1);

        if (strv_contains(STRV("big5", "cp932", "gb18030", "gbk", "sjis"), name))
            return error_set(
                error, -EOPNOTSUPP,
                "this character set cannot be read safely. Dump again with --default-character-set=utf8mb4");
        return true;
    }

    if (is_scope(tokens, i))
        *global = is_global_scope(tokens, i++);

    bool is_global = *global;
    if (token_is(tokens, i, "@")) {
        bool has_scope = is_scope(tokens, i + 2) && token_is(tokens, i + 3, ".");

        is_global = has_scope && is_global_scope(tokens, i + 2);
        i += has_scope ? 4 : 2;
    }

    _cleanup_free_ char *name = variable_name(tokens, i);
    if (!is_global && text_lookup(refused, ELEMENTSOF(refused), name) < 0) {
        if (streq(name, "sql_mode"))
            convert_sql_mode(settings, tokens, i + (token_is(tokens, i + 1, ":") ? 3 : 2));
        return true;
    }

    /* Only an assignment names a variable, and SET GLOBAL TRANSACTION is none. */
    if (token_is_any(tokens, i + 1, STRV("=", ":", "."))) {
        _cleanup_free_ char *key = xasprintf("%s%s", is_global ? "GLOBAL " : "", name);

        settings->left_out = settings->left_out ?: json_new_object();
        json_set(settings->left_out, key, json_boolean(true));
    }
    if (end > first)
        tokens_replace(tokens, first, end - 1, HARMLESS_ASSIGNMENT);
    return false;
}

int settings_convert(Settings *settings, Tokens *tokens, Error *error) {
    bool global = false, remains = false;

    for (size_t first = 1, end; first <= tokens->count; first = end + 1) {
        end = find_assignment_end(tokens, first);

        int r = convert_assignment(settings, tokens, first, end, &global, error);
        if (r < 0)
            return r;
        remains = remains || r > 0;
    }
    return remains;
}
