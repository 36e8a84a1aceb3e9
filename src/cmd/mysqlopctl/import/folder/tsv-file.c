/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/import/folder/tsv-file.h"

#include <inttypes.h>

#include "cmd/mysqlopctl/import/decompressor.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "mysql/client/sql.h"

#define INSERT_SIZE MIB /* an INSERT ends with the row that takes it past this */
#define ROW_SIZE_MAX GIB

struct TsvFile {
    Decompressor *file;
    Json *table;
    char *head; /* each INSERT starts with this */
    int64_t expected_size;

    Buffer text; /* read from the file, and used up to `position` */
    size_t position;
    uint64_t size, rows;
};

static int check_format(Json *table, Error *error) {
    static const struct {
        const char *key, *value;
    } format[] = {
        {"fieldsTerminatedBy", "\t"},
        {"fieldsEnclosedBy", ""},
        {"fieldsEscapedBy", "\\"},
        {"linesTerminatedBy", "\n"},
    };

    ARRAY_FOREACH (option, format, ELEMENTSOF(format))
        if (!streq(json_get_string(table, option->key) ?: option->value, option->value))
            return error_set(error, -EOPNOTSUPP,
                             "its rows are not in the default dialect. Dump again without dialect and %s",
                             option->key);

    JSON_OBJECT_FOREACH (column, json_get(table, "decodeColumns"))
        if (!strv_contains(STRV("FROM_BASE64", "UNHEX"), strempty(json_as_string(column.value))))
            return error_set(error, -EOPNOTSUPP, "the column %s has an unknown encoding", column.key);

    if (!json_get_string(table, "table") || json_length(json_get(table, "columns")) == 0)
        return error_set(error, -EBADMSG, "the description of its table lacks the name or the columns");
    return 0;
}

static char *format_head(Json *table) {
    _cleanup_free_ char *name = sql_name(json_get_string(table, "table"));
    const char *separator = "(";
    Buffer head = {};

    buffer_printf(&head, "INSERT INTO %s ", name);
    JSON_ARRAY_FOREACH (column, json_get(table, "columns")) {
        _cleanup_free_ char *quoted = sql_name(strempty(json_as_string(column)));

        buffer_printf(&head, "%s%s", separator, quoted);
        separator = ",";
    }
    buffer_puts(&head, ") VALUES ");
    return buffer_steal(&head);
}

int tsv_file_new(int fd, Json *table, int64_t expected_size, TsvFile **ret, Error *error) {
    Decompressor *decompressor;

    int r = check_format(table, error);
    if (r < 0)
        return r;

    r = decompressor_new(fd, &decompressor, error);
    if (r < 0)
        return r;

    *ret = new0(TsvFile, 1);
    **ret = (TsvFile){decompressor, table, format_head(table), expected_size};
    return 0;
}

void tsv_file_free(TsvFile *file) {
    if (!file)
        return;

    decompressor_free(file->file);
    free(file->head);
    buffer_done(&file->text);
    free(file);
}

/* Returns the first byte from `start` on that is the separator and is not escaped, or `end`. */
static const char *find_separator(const char *start, const char *end, char separator) {
    const char *p = start;

    while (p < end && *p != separator)
        p += *p == '\\' && p + 1 < end ? 2 : 1;
    return p;
}

/* Reads until the text has a whole row at `position`, and sets *ret_size to its size without the line feed.
 * Returns 0 at the end of the file. */
static int find_row(TsvFile *file, size_t *ret_size, Error *error) {
    for (size_t size = 0;;) {
        const char *row = strempty(file->text.data) + file->position;
        size_t available = file->text.size - file->position;

        while (size < available && row[size] != '\n')
            size += row[size] == '\\' ? 2 : 1;
        if (size < available) {
            *ret_size = size;
            return 1;
        }
        if (available > ROW_SIZE_MAX)
            return error_set(error, -EMSGSIZE, "row %" PRIu64 " is longer than 1 GiB", file->rows + 1);

        if (file->position > 0)
            buffer_consume(&file->text, file->position);
        file->position = 0;

        int r = decompressor_read(file->file, &file->text, error);
        if (r < 0)
            return r;
        if (r == 0 && available > 0)
            return error_set(error, -EBADMSG, "it is cut short: row %" PRIu64 " has no end", file->rows + 1);
        if (r == 0)
            return 0;
        file->size += file->text.size - available;
    }
}

/* `function` decodes the field, and may be NULL. */
static void append_value(const char *field, const char *end, const char *function, Buffer *script) {
    if (end - field == 2 && field[0] == '\\' && field[1] == 'N') {
        buffer_puts(script, "NULL");
        return;
    }

    if (function)
        buffer_printf(script, "%s(", function);
    buffer_puts(script, "'");

    /* The escapes mean the same in SQL, except for those of bytes that SQL treats specially. */
    const char *copied = field;
    for (const char *p = field; p < end; p++) {
        bool escaped = *p == '\\' && p + 1 < end;
        char byte = p[escaped];
        const char *replacement = byte == '\'' ? "''" : byte == '\n' ? "\\n" : NULL;

        if (replacement || (escaped && (byte == '%' || byte == '_'))) {
            buffer_append(script, copied, (size_t) (p - copied));
            buffer_puts(script, replacement ?: (const char[]){byte, '\0'});
            copied = p + escaped + 1;
        }
        p += escaped;
    }

    buffer_append(script, copied, (size_t) (end - copied));
    buffer_puts(script, function ? "')" : "'");
}

static int append_row(const TsvFile *file, const char *row, size_t size, Buffer *script, Error *error) {
    Json *columns = json_get(file->table, "columns"), *functions = json_get(file->table, "decodeColumns");
    const char *field = row, *end = row + size;
    size_t count = 0;

    JSON_ARRAY_FOREACH (column, columns) {
        if (field > end)
            break;

        const char *next = find_separator(field, end, '\t');
        buffer_puts(script, count++ == 0 ? "(" : ",");
        append_value(field, next, json_get_string(functions, strempty(json_as_string(column))), script);
        field = next + 1;
    }
    if (field <= end || count < json_length(columns))
        return error_set(error, -EBADMSG, "row %" PRIu64 " does not have %zu fields", file->rows + 1,
                         json_length(columns));

    buffer_puts(script, ")");
    return 0;
}

int tsv_file_next(TsvFile *file, Buffer *script, Error *error) {
    _cleanup_buffer_ Buffer insert = {}; /* the script must not get half a statement */

    while (insert.size < INSERT_SIZE) {
        size_t size;

        int r = find_row(file, &size, error);
        if (r < 0)
            return r;
        if (r == 0)
            break;

        buffer_puts(&insert, insert.size == 0 ? file->head : ",");
        r = append_row(file, file->text.data + file->position, size, &insert, error);
        if (r < 0)
            return r;

        file->position += size + 1;
        file->rows++;
    }

    if (insert.size > 0) {
        buffer_append(script, insert.data, insert.size);
        return 1;
    }
    if (file->expected_size >= 0 && file->size != (uint64_t) file->expected_size)
        return error_set(error, -EBADMSG,
                         "it is cut short or changed: it has %" PRIu64
                         " bytes of rows, and was written with %" PRId64,
                         file->size, file->expected_size);
    return 0;
}

uint64_t tsv_file_offset(const TsvFile *file) {
    return decompressor_offset(file->file);
}
