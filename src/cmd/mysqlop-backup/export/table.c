/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/table.h"

#include <inttypes.h>
#include <mysqld_error.h>

#include "cmd/mysqlop-backup/export/definition.h"
#include "cmd/mysqlop-backup/export/literal.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

/* A statement ends with the row that takes it past this size. */
#define STATEMENT_SIZE (512 * KIB)

/* mysqld parses short statements faster, while they fit the processor's cache. */
#define BATCH_STATEMENT_SIZE (32 * KIB)
#define BATCH_DATA_SIZE (512 * KIB)

/* A row may be larger than max_allowed_packet, and as SQL up to twice as large again. So in a row beyond
 * STATEMENT_SIZE, the values beyond INLINE_SIZE_MAX are sent ahead in parts, and joined in a variable. */
#define INLINE_SIZE_MAX (4 * KIB)
#define PART_SIZE (256 * KIB)
#define VALUE_VARIABLE "@mysqlop_value_%zu"
#define PART_VARIABLE "@mysqlop_part_%zu"

/* To parse the result of literal_json(), the primary needs memory for each element of the document. */
#define EXACT_JSON_SIZE_MAX MIB

#define TOO_LARGE "a value is larger than max_allowed_packet of the server that has it"

typedef enum Notation {
    NOTATION_NUMBER,
    NOTATION_STRING,
    NOTATION_LATIN1, /* a string that may be much shorter in its column than in UTF-8 */
    NOTATION_TIMESTAMP,
    NOTATION_JSON,
    NOTATION_EXACT_JSON,
    NOTATION_BYTES,
} Notation;

typedef struct Column {
    Notation notation;
    size_t field; /* its index in the selection. For JSON, the next is 1 if the text is read back the same,
                     and otherwise 0 or the value of json_types_expression() */
} Column;

/* A column's value in the current row. */
typedef struct Value {
    Notation notation;
    const char *data; /* NULL for an SQL NULL */
    size_t size;
    bool sent_ahead;
    const char *found; /* for json_types_new(), or NULL */
} Value;

typedef struct Table {
    char *name;           /* quoted */
    Buffer names;         /* the quoted names of the columns that an INSERT sets, with commas */
    Buffer selection;     /* the expressions that read them */
    Buffer raw_selection; /* the same for LOAD DATA, which gets each string in its column's character set */
    bool needs_insert, keeps_json_types;
    Column *columns;
    size_t n_columns, n_fields;

    TableOutput *output;
    void *userdata;
    size_t statement_size;
    Buffer text;
    Value *values;
    bool in_statement;
    uint64_t rows, rounded_documents;
} Table;

static void table_done(Table *table) {
    free(table->name);
    buffer_done(&table->names);
    buffer_done(&table->selection);
    buffer_done(&table->raw_selection);
    free(table->columns);
    buffer_done(&table->text);
    free(table->values);
}

static Notation notation_for(const char *type, const char *character_set) {
    if (streq(character_set, "latin1"))
        return NOTATION_LATIN1;
    if (character_set)
        return strv_contains(STRV("utf8mb4", "utf8mb3", "utf8"), character_set) ? NOTATION_STRING
                                                                                : NOTATION_BYTES;
    if (strv_contains(STRV("tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "year"), type))
        return NOTATION_NUMBER;
    if (streq(type, "json"))
        return NOTATION_JSON;
    if (streq(type, "timestamp"))
        return NOTATION_TIMESTAMP;

    /* As a number, a floating-point -0 would lose its sign. */
    if (strv_contains(STRV("float", "double", "date", "time", "datetime"), type))
        return NOTATION_STRING;
    return NOTATION_BYTES;
}

/* If an ENUM or SET has an empty label, '' stands both for that label and for none. */
static bool may_have_empty_label(const char *full_type) {
    return strstr(full_type, "(''") || strstr(full_type, ",''");
}

static void table_select_json_check(Table *table, const char *column) {
    _cleanup_free_ char *text = xasprintf("CAST(%s AS CHAR)", column), *types = json_types_expression(column);
    _cleanup_free_ char *prints_same =
        xasprintf("CAST(CAST(%s AS JSON) AS BINARY) = CAST(%s AS BINARY)", text, column);

    if (!table->keeps_json_types)
        return buffer_printf(&table->selection, ", IF(JSON_VALID(%s), %s, 0)", text, prints_same);

    buffer_printf(&table->selection,
                  ", CASE WHEN IF(JSON_VALID(%s), CAST(%s AS JSON) = %s AND %s, 0) THEN '1'"
                  " WHEN LENGTH(%s) <= %zu THEN CAST(%s AS CHAR) ELSE '0' END",
                  text, text, column, prints_same, text, (size_t) EXACT_JSON_SIZE_MAX, types);
}

/* The row is of information_schema.columns. */
static void table_add_column(Table *table, SqlRows *row) {
    const char *type = sql_rows_get(row, "data_type"),
               *character_set = sql_rows_get(row, "character_set_name");
    _cleanup_free_ char *quoted = sql_name(sql_rows_get(row, "column_name"));
    const char *comma = table->n_columns > 0 ? ", " : "";
    Column column = {notation_for(type, character_set), table->n_fields++};

    buffer_printf(&table->names, "%s%s", comma, quoted);
    buffer_puts(&table->selection, comma);
    size_t start = table->selection.size;
    if (streq(type, "float")) /* MySQL prints all the digits of a DOUBLE, but only six of a FLOAT */
        buffer_printf(&table->selection, "CAST(%s AS DOUBLE)", quoted);
    else if (may_have_empty_label(sql_rows_get(row, "column_type"))) {
        buffer_printf(&table->selection, "CAST(%s AS UNSIGNED)", quoted);
        column.notation = NOTATION_NUMBER;
        table->needs_insert = true;
    } else if (character_set && column.notation == NOTATION_BYTES)
        buffer_printf(&table->selection, "CAST(%s AS BINARY)", quoted);
    else
        buffer_puts(&table->selection, quoted);

    if (column.notation == NOTATION_LATIN1)
        buffer_printf(&table->raw_selection, "%sCAST(%s AS BINARY)", comma, quoted);
    else
        buffer_printf(&table->raw_selection, "%s%s", comma, table->selection.data + start);

    if (column.notation == NOTATION_JSON) {
        table_select_json_check(table, quoted);
        table->n_fields++;
        table->needs_insert = true;
    }

    table->columns = xreallocarray(table->columns, table->n_columns + 1, sizeof(Column));
    table->columns[table->n_columns++] = column;
}

/* Invisible columns are among them, and generated ones are not. */
static int table_read_columns(Table *table, Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *literal = sql_string(name);
    _cleanup_free_ char *query = xasprintf(
        "SELECT column_name, data_type, column_type, character_set_name FROM information_schema.columns"
        " WHERE table_schema = DATABASE() AND table_name = %s AND generation_expression = ''"
        " ORDER BY ordinal_position",
        literal);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows))
        table_add_column(table, rows);
    table->values = new0(Value, table->n_columns + 1);
    return 0;
}

/* Ends the load with an error that quotes the reason, if the condition holds there. Outside a stored program,
 * SQL has no statement for that. TABLE_DUMP_PREAMBLE has switched this variable off already. */
static void append_refusal(Buffer *text, const char *condition, const char *reason) {
    buffer_printf(text, "SET FOREIGN_KEY_CHECKS = IF(%s, '%s', 'OFF');\n", condition, reason);
}

static void append_value(Buffer *text, const Value *value) {
    if (!value->data)
        buffer_puts(text, "NULL");
    else if (value->notation == NOTATION_NUMBER)
        buffer_append(text, value->data, value->size);
    else if (value->notation == NOTATION_BYTES)
        literal_bytes(text, value->data, value->size);
    else if (value->notation == NOTATION_TIMESTAMP && !text_skip_prefix(value->data, "0000"))
        buffer_printf(text, "'%s+00:00'", value->data);
    else if (value->notation == NOTATION_EXACT_JSON)
        literal_json(text, value->data, value->size, NULL);
    else
        literal_string(text, value->data, value->size);
}

static void table_end_statement(Table *table) {
    if (table->in_statement)
        buffer_puts(&table->text, ";\n");
    table->in_statement = false;
}

/* A part of a string ends between two characters of UTF-8. */
static Value value_part(const Value *value, size_t start) {
    size_t end = MIN(start + PART_SIZE, value->size);

    while (value->notation != NOTATION_BYTES && end < value->size && (value->data[end] & 0xc0) == 0x80)
        end++;
    return (Value){value->notation, value->data + start, end - start};
}

static int table_send_ahead(Table *table, size_t index, Error *error) {
    _cleanup_free_ char *is_lost = xasprintf(VALUE_VARIABLE " IS NULL", index);
    Value *value = &table->values[index];
    bool is_latin1 = value->notation == NOTATION_LATIN1;
    size_t parts = 0;

    table_end_statement(table);
    for (size_t start = 0; start < value->size; parts++) {
        Value part = value_part(value, start);

        buffer_printf(&table->text, "SET " PART_VARIABLE " = %s", parts, is_latin1 ? "CONVERT(" : "");
        append_value(&table->text, &part);
        buffer_puts(&table->text, is_latin1 ? " USING latin1);\n" : ";\n");
        start += part.size;

        int r = table->output(&table->text, table->userdata, error);
        if (r < 0)
            return r;
    }

    buffer_printf(&table->text, "SET " VALUE_VARIABLE " = CONCAT(", index);
    for (size_t i = 0; i < parts; i++)
        buffer_printf(&table->text, "%s" PART_VARIABLE, i > 0 ? "," : "", i);
    buffer_puts(&table->text, ");\n");

    /* CONCAT() would only warn of that. */
    append_refusal(&table->text, is_lost, "a value is larger than max_allowed_packet");
    value->sent_ahead = true;
    return 0;
}

/* Fills table->values, and returns their size. */
static size_t table_read_row(Table *table, char *const *fields, const unsigned long *sizes) {
    size_t size = 0;

    for (size_t i = 0; i < table->n_columns; i++) {
        const Column *column = &table->columns[i];
        Value *value = &table->values[i];

        *value = (Value){column->notation, fields[column->field], sizes[column->field]};
        size += value->size;
        if (column->notation != NOTATION_JSON || !value->data || streq(fields[column->field + 1], "1"))
            continue;

        if (table->keeps_json_types && text_skip_prefix(fields[column->field + 1], "["))
            value->found = fields[column->field + 1];
        if (value->size <= EXACT_JSON_SIZE_MAX)
            value->notation = NOTATION_EXACT_JSON;
        else
            table->rounded_documents++;
    }
    return size;
}

static void table_append_typed_json(Table *table, const Value *value) {
    _cleanup_(json_types_freep) JsonTypes *types = json_types_new(value->found);

    literal_json(&table->text, value->data, value->size, types);
    table->rounded_documents += !json_types_are_exact(types);
}

static void table_append_row(Table *table) {
    if (table->in_statement)
        buffer_puts(&table->text, ",\n(");
    else
        buffer_printf(&table->text, "INSERT INTO %s (%s) VALUES\n(", table->name,
                      strempty(table->names.data));
    table->in_statement = true;
    table->rows++;

    for (size_t i = 0; i < table->n_columns; i++) {
        if (i > 0)
            buffer_puts(&table->text, ",");
        if (table->values[i].sent_ahead)
            buffer_printf(&table->text, VALUE_VARIABLE, i);
        else if (table->values[i].found)
            table_append_typed_json(table, &table->values[i]);
        else
            append_value(&table->text, &table->values[i]);
    }
    buffer_puts(&table->text, ")");
}

static int on_row(char *const *fields, const unsigned long *sizes, void *userdata, Error *error) {
    Table *table = userdata;
    bool is_large = table_read_row(table, fields, sizes) > STATEMENT_SIZE;

    /* That is how MySQL sends a document beyond the limit. Its warning comes only after the last row. */
    ARRAY_FOREACH (value, table->values, table->n_columns)
        if (value->notation == NOTATION_EXACT_JSON && value->size == 0)
            return error_set(error, -EMSGSIZE, TOO_LARGE);

    for (size_t i = 0; is_large && i < table->n_columns; i++) {
        if (table->values[i].size <= INLINE_SIZE_MAX || table->values[i].notation == NOTATION_EXACT_JSON)
            continue;

        int r = table_send_ahead(table, i, error);
        if (r < 0)
            return r;
    }

    table_append_row(table);
    if (!is_large && table->text.size < table->statement_size)
        return 0;

    table_end_statement(table);
    return table->output(&table->text, table->userdata, error);
}

/* CAST() makes NULL of a value that is larger than max_allowed_packet, and only warns of it. */
static int check_warnings(Sql *sql, Error *error) {
    _cleanup_rows_ SqlRows *warnings = NULL;

    if (!sql_has_warnings(sql))
        return 0;

    int r = sql_query(sql, "SHOW WARNINGS", &warnings, error);
    if (r < 0)
        return r;

    if (!sql_rows_next(warnings))
        return error_set(error, -EMSGSIZE,
                         "a value may be larger than max_allowed_packet of the server that has it, whose "
                         "max_error_count of 0 hides the warning; raise max_error_count there");

    do {
        if (sql_rows_get_number(warnings, "Code") == ER_WARN_ALLOWED_PACKET_OVERFLOWED)
            return error_set(error, -EMSGSIZE, TOO_LARGE);
    } while (sql_rows_next(warnings));
    return 0;
}

/* The last statement is left in the table's text. */
static int table_write_rows(Table *table, Sql *sql, const char *condition, Error *error) {
    _cleanup_free_ char *query = xasprintf("SELECT %s FROM %s WHERE %s", table->selection.data ?: "1",
                                           table->name, condition ?: "TRUE");

    int r = sql_query_each(sql, query, on_row, table, error);
    if (r < 0)
        return r;

    table_end_statement(table);
    return check_warnings(sql, error);
}

int table_dump(Sql *sql, const char *name, TableOutput *output, uint64_t *count, Error *error) {
    _cleanup_(table_done)
        Table table = {.name = sql_name(name), .output = output, .statement_size = STATEMENT_SIZE};
    _cleanup_free_ char *definition = NULL;

    int r = table_read_columns(&table, sql, name, error);
    if (r < 0)
        return r;

    r = table_definition(sql, name, &definition, error);
    if (r < 0)
        return r;

    /* A table must not be dropped if it cannot be created again. */
    buffer_puts(&table.text, "\n");
    if (!strstr(definition, "\n  PRIMARY KEY "))
        append_refusal(&table.text,
                       "@@sql_require_primary_key /*!80030 AND NOT @@sql_generate_invisible_primary_key */",
                       "the next table has no primary key, and sql_require_primary_key is on");
    buffer_printf(&table.text, "DROP TABLE IF EXISTS %s;\n", table.name);

    /* The definition has the default of a TIMESTAMP in UTC. But the rows are loaded in the server's own zone,
     * since a generated column such as DATE(created) depends on it. */
    buffer_printf(&table.text, "SET TIME_ZONE = '+00:00';\n%s;\nSET TIME_ZONE = @OLD_TIME_ZONE;\n",
                  definition);

    /* The lock keeps applications from seeing the table half filled. */
    buffer_printf(&table.text, "LOCK TABLES %s WRITE;\n", table.name);

    r = table_write_rows(&table, sql, NULL, error);
    if (r < 0)
        return r;

    buffer_puts(&table.text, "UNLOCK TABLES;\n");
    if (table.rounded_documents > 0)
        log_warning("Table %s has %" PRIu64
                    " JSON document(s) of over 1 MiB, in which numbers will be rounded to doubles.",
                    table.name, table.rounded_documents);

    *count += table.rows;
    return output(&table.text, NULL, error);
}

typedef struct Loader {
    Table table;
    TableRows *request;
    Buffer statement; /* the LOAD DATA, whose data is the table's text */
    uint64_t rows_loaded;
} Loader;

static void loader_done(Loader *loader) {
    table_done(&loader->table);
    buffer_done(&loader->statement);
}

static int loader_flush(Buffer *text, void *userdata, Error *error) {
    Loader *loader = userdata;
    TableBatch batch = {text};

    if (text->size == 0)
        return 0;
    if (loader->statement.data)
        batch = (TableBatch){&loader->statement, text, loader->table.rows - loader->rows_loaded};

    int r = loader->request->load(&batch, loader->request->userdata, error);
    loader->rows_loaded = loader->table.rows;
    text->size = 0;
    return r;
}

static int on_row_for_load(char *const *fields, const unsigned long *sizes, void *userdata, Error *error) {
    Loader *loader = userdata;
    Table *table = &loader->table;

    for (size_t i = 0; i < table->n_columns; i++) {
        literal_field(&table->text, fields[i], sizes[i]);
        if (table->columns[i].notation == NOTATION_TIMESTAMP && fields[i] &&
            !text_skip_prefix(fields[i], "0000"))
            buffer_puts(&table->text, "+00:00");
        buffer_append(&table->text, i + 1 < table->n_columns ? "\t" : "\n", 1);
    }
    table->rows++;
    return table->text.size < BATCH_DATA_SIZE ? 0 : loader_flush(&table->text, loader, error);
}

static int loader_write_data(Loader *loader, Sql *sql, Error *error) {
    const Table *table = &loader->table;
    _cleanup_free_ char *query = xasprintf("SELECT %s FROM %s WHERE %s", table->raw_selection.data,
                                           table->name, loader->request->condition ?: "TRUE");

    buffer_printf(&loader->statement, "LOAD DATA LOCAL INFILE 'rows' INTO TABLE %s CHARACTER SET binary (%s)",
                  table->name, table->names.data);
    int r = sql_query_each(sql, query, on_row_for_load, loader, error);
    if (r < 0)
        return r;

    return check_warnings(sql, error);
}

int table_dump_rows(Sql *sql, TableRows *rows, Error *error) {
    _cleanup_(loader_done) Loader loader = {
        .table = {.name = sql_name(rows->name),
                  .keeps_json_types = true,
                  .output = loader_flush,
                  .userdata = &loader,
                  .statement_size = BATCH_STATEMENT_SIZE},
        .request = rows,
    };
    Table *table = &loader.table;

    int r = table_read_columns(table, rows->catalog, rows->name, error);
    if (r < 0)
        return r;

    if (table->needs_insert || table->n_columns == 0)
        r = table_write_rows(table, sql, rows->condition, error);
    else
        r = loader_write_data(&loader, sql, error);
    if (r < 0)
        return r;

    rows->count = table->rows;
    rows->rounded_documents = table->rounded_documents;
    return loader_flush(&table->text, &loader, error);
}
