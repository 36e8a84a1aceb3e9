/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/dialect.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

static const struct {
    const char *mariadb, *mysql;
} collations[] = {
    {"utf8mb4_uca1400_ai_ci", "utf8mb4_0900_ai_ci"}, {"utf8mb4_uca1400_nopad_ai_ci", "utf8mb4_0900_ai_ci"},
    {"utf8mb4_uca1400_as_ci", "utf8mb4_0900_as_ci"}, {"utf8mb4_uca1400_nopad_as_ci", "utf8mb4_0900_as_ci"},
    {"utf8mb4_uca1400_as_cs", "utf8mb4_0900_as_cs"}, {"utf8mb4_uca1400_nopad_as_cs", "utf8mb4_0900_as_cs"},
    {"utf8mb4_nopad_bin", "utf8mb4_0900_bin"},       {"utf8mb3_uca1400_ai_ci", "utf8_unicode_520_ci"},
};

static int convert_engine(Tokens *tokens, size_t value, Error *error) {
    /* These engines store no rows of their own, so as InnoDB the table would silently mean something else. */
    if (token_is_any(tokens, value,
                     STRV("MRG_MyISAM", "MERGE", "FEDERATED", "BLACKHOLE", "CONNECT", "SPIDER"))) {
        _cleanup_free_ char *engine = token_text(tokens, value);

        return error_set(error, -EOPNOTSUPP,
                         "a %s table cannot become InnoDB. Leave it out with mysqldump --ignore-table",
                         engine);
    }
    if (!token_is_any(tokens, value,
                      STRV("MyISAM", "Aria", "MEMORY", "HEAP", "CSV", "ARCHIVE", "TokuDB", "RocksDB")))
        return 0;

    tokens_replace(tokens, value, value, "InnoDB");
    return 1;
}

/* MySQL accepts a function call as a default, or any default for a TEXT or BLOB column, only in
 * parentheses. */
static void convert_default(Tokens *tokens, size_t value, bool is_text_or_blob) {
    size_t last = value;

    if (token_is(tokens, value + 1, "(") && token_is(tokens, value + 2, ")") &&
        !token_is_any(tokens, value, STRV("(", "current_timestamp", "now", "localtime", "localtimestamp")))
        last = value + 2;
    else if (!is_text_or_blob || !token_is_string(tokens, value))
        return;

    const Token *first = &tokens->items[value];
    _cleanup_free_ char *expression =
        xasprintf("(%.*s%s)", (int) first->size, first->start, last > value ? "()" : "");
    tokens_replace(tokens, value, last, expression);
}

/* Table options of MyISAM and Aria. `value` is the index behind the option's name and any equals sign. */
static bool is_option_that_innodb_lacks(const Tokens *tokens, size_t index, size_t value) {
    if (token_is(tokens, index, "ROW_FORMAT"))
        return token_is_any(tokens, value, STRV("FIXED", "PAGE"));

    /* Without the equals sign, the word may be the name of a column. */
    return token_is_any(tokens, index, STRV("PAGE_CHECKSUM", "TRANSACTIONAL")) && value == index + 2;
}

int dialect_convert_table(Tokens *tokens, Error *error) {
    bool converted = false, is_text_or_blob = false;

    for (size_t i = 0; i < tokens->count; i++) {
        size_t value = i + (token_is(tokens, i + 1, "=") ? 2 : 1);

        if (token_is(tokens, i, "ENGINE")) {
            int r = convert_engine(tokens, value, error);
            if (r < 0)
                return r;
            converted = converted || r > 0;
        } else if (is_option_that_innodb_lacks(tokens, i, value))
            tokens_replace(tokens, i, value, "");
        else if (token_is(tokens, i, "DEFAULT"))
            convert_default(tokens, i + 1, is_text_or_blob);
        else if (token_is_any(tokens, i,
                              STRV(",", "tinytext", "text", "mediumtext", "longtext", "tinyblob", "blob",
                                   "mediumblob", "longblob")))
            is_text_or_blob = !token_is(tokens, i, ",");
    }
    return converted;
}

bool dialect_convert_collations(Tokens *tokens) {
    bool converted = false;

    for (size_t i = 0; i < tokens->count; i++)
        ARRAY_FOREACH (collation, collations, ELEMENTSOF(collations))
            if (token_is(tokens, i, collation->mariadb)) {
                tokens_replace(tokens, i, i, collation->mysql);
                converted = true;
            }
    return converted;
}

bool dialect_repair_routine_setting(Tokens *tokens) {
    bool has_one_word = tokens->count == 4;

    if (token_is_any(tokens, 1, STRV("character_set_client", "character_set_results")))
        return has_one_word || token_is(tokens, 3, "@");

    if (token_is(tokens, 1, "collation_connection") && has_one_word &&
        !memchr(tokens->items[3].start, '_', tokens->items[3].size))
        tokens_replace(tokens, 1, 2, "NAMES");
    return true;
}

void dialect_convert_mode(Tokens *tokens, size_t index) {
    _cleanup_free_ char *text = token_is_string(tokens, index) ? token_text(tokens, index) : NULL;
    _cleanup_strv_ char **modes = NULL, **kept = NULL;

    if (!text || strpbrk(text, "'\\"))
        return;

    modes = strv_split(text, ",");
    STRV_FOREACH (mode, modes)
        if (!strv_contains(
                STRV("NO_AUTO_CREATE_USER", "NO_FIELD_OPTIONS", "NO_KEY_OPTIONS", "NO_TABLE_OPTIONS"), *mode))
            strv_append(&kept, *mode);

    _cleanup_free_ char *list = strv_join(kept, ","), *literal = xasprintf("'%s'", list);
    tokens_replace(tokens, index, index, literal);
}
