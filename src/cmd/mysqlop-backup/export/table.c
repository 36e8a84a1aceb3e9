/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/table.h"

#include "cmd/mysqlop-backup/export/definition.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

/* A statement ends with the row that takes it past this size. */
#define STATEMENT_SIZE (512 * KIB)

/* Hexadecimal keeps a dump valid UTF-8. But it doubles a value's size, and so a large row might not fit into
 * the max_allowed_packet with which it was written. */
#define HEX_SIZE_MAX MIB

typedef enum Notation {
    NOTATION_NUMBER,
    NOTATION_STRING,
    NOTATION_BYTES,
} Notation;

typedef struct Table {
    char *name;       /* quoted */
    Buffer columns;   /* the quoted names of those that an INSERT sets, with commas */
    Buffer selection; /* an expression for each of them */
    Notation *notations;
    size_t n_columns;

    TableOutput *output;
    Buffer text;
    bool in_statement;
    uint64_t rows;
} Table;

static void table_done(Table *table) {
    free(table->name);
    buffer_done(&table->columns);
    buffer_done(&table->selection);
    free(table->notations);
    buffer_done(&table->text);
}

static Notation notation_for(const char *type, const char *character_set) {
    if (character_set)
        return strv_contains(STRV("utf8mb4", "utf8mb3", "utf8", "latin1"), character_set) ? NOTATION_STRING
                                                                                          : NOTATION_BYTES;
    if (strv_contains(STRV("tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "year"), type))
        return NOTATION_NUMBER;

    /* As a number, a floating-point -0 would lose its sign. */
    if (strv_contains(STRV("float", "double", "date", "time", "datetime", "timestamp", "json"), type))
        return NOTATION_STRING;
    return NOTATION_BYTES;
}

static void table_add_column(Table *table, const char *name, const char *type, const char *character_set) {
    _cleanup_free_ char *quoted = sql_name(name);
    const char *comma = table->n_columns > 0 ? ", " : "";
    Notation notation = notation_for(type, character_set);

    buffer_printf(&table->columns, "%s%s", comma, quoted);
    if (streq(type, "float")) /* MySQL prints all the digits of a DOUBLE, but only six of a FLOAT */
        buffer_printf(&table->selection, "%sCAST(%s AS DOUBLE)", comma, quoted);
    else if (character_set && notation == NOTATION_BYTES)
        buffer_printf(&table->selection, "%sCAST(%s AS BINARY)", comma, quoted);
    else
        buffer_printf(&table->selection, "%s%s", comma, quoted);

    table->notations = xreallocarray(table->notations, table->n_columns + 1, sizeof(Notation));
    table->notations[table->n_columns++] = notation;
}

/* Invisible columns are among them, and generated ones are not. */
static int table_read_columns(Table *table, Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *literal = sql_string(name);
    _cleanup_free_ char *query =
        xasprintf("SELECT column_name, data_type, character_set_name FROM information_schema.columns"
                  " WHERE table_schema = DATABASE() AND table_name = %s AND generation_expression = ''"
                  " ORDER BY ordinal_position",
                  literal);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows))
        table_add_column(table, sql_rows_get(rows, "column_name"), sql_rows_get(rows, "data_type"),
                         sql_rows_get(rows, "character_set_name"));
    return 0;
}

static void append_string(Buffer *text, const char *value, size_t size) {
    static const char *const escapes[UINT8_MAX + 1] = {
        ['\0'] = "\\0", ['\n'] = "\\n", ['\r'] = "\\r", ['\032'] = "\\Z", ['\''] = "\\'", ['\\'] = "\\\\",
    };
    size_t start = 0;

    buffer_puts(text, "'");
    for (size_t i = 0; i < size; i++) {
        const char *escape = escapes[(uint8_t) value[i]];
        if (!escape)
            continue;

        buffer_append(text, value + start, i - start);
        buffer_puts(text, escape);
        start = i + 1;
    }
    buffer_append(text, value + start, size - start);
    buffer_puts(text, "'");
}

static void append_value(Buffer *text, Notation notation, const char *value, size_t size) {
    if (!value)
        buffer_puts(text, "NULL");
    else if (notation == NOTATION_NUMBER)
        buffer_append(text, value, size);
    else if (notation == NOTATION_STRING)
        append_string(text, value, size);
    else if (size > HEX_SIZE_MAX) {
        buffer_puts(text, "_binary ");
        append_string(text, value, size);
    } else {
        _cleanup_free_ char *hex = text_hex(value, size);

        buffer_printf(text, "_binary X'%s'", hex);
    }
}

static void table_end_statement(Table *table) {
    if (table->in_statement)
        buffer_puts(&table->text, ";\n");
    table->in_statement = false;
}

static int on_row(char *const *values, const unsigned long *sizes, void *userdata, Error *error) {
    Table *table = userdata;

    if (table->in_statement)
        buffer_puts(&table->text, ",\n(");
    else
        buffer_printf(&table->text, "INSERT INTO %s (%s) VALUES\n(", table->name,
                      strempty(table->columns.data));
    table->in_statement = true;
    table->rows++;

    for (size_t i = 0; i < table->n_columns; i++) {
        if (i > 0)
            buffer_puts(&table->text, ",");
        append_value(&table->text, table->notations[i], values[i], sizes[i]);
    }
    buffer_puts(&table->text, ")");
    if (table->text.size < STATEMENT_SIZE)
        return 0;

    table_end_statement(table);
    return table->output(&table->text, error);
}

int table_dump(Sql *sql, const char *name, TableOutput *output, uint64_t *count, Error *error) {
    _cleanup_(table_done) Table table = {.name = sql_name(name), .output = output};
    _cleanup_free_ char *definition = NULL;

    int r = table_read_columns(&table, sql, name, error);
    if (r < 0)
        return r;

    r = table_definition(sql, name, &definition, error);
    if (r < 0)
        return r;

    buffer_printf(&table.text, "\nDROP TABLE IF EXISTS %s;\n%s;\n", table.name, definition);

    /* The lock keeps applications from seeing the table half filled. */
    buffer_printf(&table.text, "LOCK TABLES %s WRITE;\n", table.name);

    _cleanup_free_ char *query = xasprintf("SELECT %s FROM %s", table.selection.data ?: "1", table.name);
    r = sql_query_each(sql, query, on_row, &table, error);
    if (r < 0)
        return r;

    table_end_statement(&table);
    buffer_puts(&table.text, "UNLOCK TABLES;\n");
    *count += table.rows;
    return output(&table.text, error);
}
