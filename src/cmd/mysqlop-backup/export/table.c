/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/table.h"

#include <mysqld_error.h>

#include "cmd/mysqlop-backup/export/definition.h"
#include "cmd/mysqlop-backup/export/generated.h"
#include "cmd/mysqlop-backup/export/json-literal.h"
#include "cmd/mysqlop-backup/export/literal.h"
#include "lib/base/alloc.h"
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

#define TOO_LARGE "a value is larger than max_allowed_packet of the server that has it; raise that setting"

typedef enum Notation {
    NOTATION_NUMBER,
    NOTATION_STRING,
    NOTATION_LATIN1, /* a string that may be much shorter in its column than in UTF-8 */
    NOTATION_TIMESTAMP,
    NOTATION_JSON,
    NOTATION_DOCUMENT, /* JSON that its text would not give back */
    NOTATION_FLOAT, /* this and the next are for a column with fixed decimals, and a value that it would round
                     */
    NOTATION_DOUBLE,
    NOTATION_BYTES,
} Notation;

typedef struct Column {
    Notation notation;
    size_t field; /* its index in the selection. A JSON column's types follow, or table_select_rounding() */
    char *name;   /* quoted */
    JsonLiteral literal; /* for NOTATION_DOCUMENT */
} Column;

/* A column's value in the current row. */
typedef struct Value {
    Notation notation;
    const char *data; /* NULL for an SQL NULL */
    size_t size;
    bool sent_ahead;
} Value;

typedef struct Table {
    char *name;           /* quoted */
    Buffer names;         /* the quoted names of the columns that an INSERT sets, with commas */
    Buffer selection;     /* the expressions that read them */
    Buffer raw_selection; /* the same for LOAD DATA, which gets each string in its column's character set */
    Buffer targets, assignments; /* where LOAD DATA puts its fields, and its SET clause */
    bool has_json, has_fixed_decimals;
    const char *zone;   /* in which the rows are loaded */
    bool is_for_people; /* an ENUM or SET is written as its labels, where they are exact */
    Column *columns;
    size_t n_columns, n_fields;

    TableOutput *output;
    void *userdata;
    size_t statement_size;
    Buffer text;
    Value *values;
    bool in_statement;
    size_t weight; /* of the documents in the text */
    uint64_t rows;

    SqlRowFunction *on_row;
    bool is_refused;
} Table;

static void table_done(Table *table) {
    free(table->name);
    buffer_done(&table->names);
    buffer_done(&table->selection);
    buffer_done(&table->raw_selection);
    buffer_done(&table->targets);
    buffer_done(&table->assignments);
    ARRAY_FOREACH (column, table->columns, table->n_columns) {
        free(column->name);
        buffer_done(&column->literal.expression);
    }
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

/* A DOUBLE(M, D) rounds what is stored in it, but not what it gets from another DOUBLE column, as in ALTER
 * TABLE or INSERT ... SELECT. The same goes for FLOAT. This selects whether MySQL's rounding would leave the
 * value alone. */
static void table_select_rounding(Table *table, SqlRows *row, const char *column) {
    int decimals = (int) sql_rows_get_number(row, "numeric_scale");
    int digits = (int) sql_rows_get_number(row, "numeric_precision") - decimals;
    _cleanup_free_ char *x = xasprintf("CAST(%s AS DOUBLE)", column);

    buffer_printf(
        &table->selection,
        ", ABS(%s) <= 1e%d - 1e-%d AND %s = CAST(FLOOR(%s) + ROUND((%s - FLOOR(%s)) * 1e%d) / 1e%d AS %s)", x,
        digits, decimals, x, x, x, x, decimals, decimals,
        streq(sql_rows_get(row, "data_type"), "float") ? "FLOAT" : "DOUBLE");
    table->n_fields++;
    table->has_fixed_decimals = true;
}

/* Returns whether the column is an ENUM or SET that is written as its number. */
static int table_needs_number(const Table *table, Sql *sql, SqlRows *row, Error *error) {
    if (!strv_contains(STRV("enum", "set"), sql_rows_get(row, "data_type")))
        return false;

    int r = table->is_for_people ? definition_labels_are_exact(sql, table->name, row, error) : false;
    return r < 0 ? r : !r;
}

/* The row is of information_schema.columns. */
static void table_add_column(Table *table, SqlRows *row, bool as_number) {
    const char *type = sql_rows_get(row, "data_type"),
               *character_set = sql_rows_get(row, "character_set_name");
    _cleanup_free_ char *quoted = sql_name(sql_rows_get(row, "column_name"));
    const char *comma = table->n_columns > 0 ? ", " : "";
    Column column = {notation_for(type, character_set), table->n_fields++, xstrdup(quoted)};

    bool has_labels = streq(type, "enum") || streq(type, "set");
    bool has_fixed_decimals =
        (streq(type, "float") || streq(type, "double")) && sql_rows_get(row, "numeric_scale");

    buffer_printf(&table->names, "%s%s", comma, quoted);
    buffer_puts(&table->selection, comma);
    size_t start = table->selection.size;
    if (streq(type, "float") || has_fixed_decimals) /* MySQL prints all the digits only of a plain DOUBLE */
        buffer_printf(&table->selection, "CAST(%s AS DOUBLE)", quoted);
    else if (has_labels) {
        buffer_printf(&table->selection, as_number ? "CAST(%s AS UNSIGNED)" : "CONVERT(%s USING utf8mb4)",
                      quoted);
        column.notation = as_number ? NOTATION_NUMBER : NOTATION_STRING;
    } else if (character_set && column.notation == NOTATION_BYTES)
        buffer_printf(&table->selection, "CAST(%s AS BINARY)", quoted);
    else
        buffer_puts(&table->selection, quoted);

    if (column.notation == NOTATION_LATIN1)
        buffer_printf(&table->raw_selection, "%sCAST(%s AS BINARY)", comma, quoted);
    else
        buffer_printf(&table->raw_selection, "%s%s", comma, table->selection.data + start);

    /* A field of LOAD DATA is a string, which would be taken for a label. */
    if (as_number) {
        buffer_printf(&table->targets, "%s" VALUE_VARIABLE, comma, table->n_columns);
        buffer_printf(&table->assignments, "%s %s = CAST(" VALUE_VARIABLE " AS UNSIGNED)",
                      table->assignments.data ? "," : " SET", quoted, table->n_columns);
    } else
        buffer_printf(&table->targets, "%s%s", comma, quoted);

    if (column.notation == NOTATION_JSON) {
        json_types_select(&table->selection, quoted);
        table->n_fields += JSON_TYPES_FIELDS;
        table->has_json = true;
    } else if (has_fixed_decimals) {
        table_select_rounding(table, row, quoted);
        column.notation = streq(type, "float") ? NOTATION_FLOAT : NOTATION_DOUBLE;
    }

    table->columns = xreallocarray(table->columns, table->n_columns + 1, sizeof(Column));
    table->columns[table->n_columns++] = column;
}

/* Invisible columns are among them, and generated ones are not. */
static int table_read_columns(Table *table, Sql *sql, const char *name, Error *error) {
    _cleanup_free_ char *literal = sql_string(name);
    _cleanup_free_ char *query = xasprintf(
        "SELECT column_name, data_type, column_type, character_set_name, numeric_precision, numeric_scale"
        " FROM information_schema.columns"
        " WHERE table_schema = DATABASE() AND table_name = %s AND generation_expression = ''"
        " ORDER BY ordinal_position",
        literal);
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, query, &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        r = table_needs_number(table, sql, rows, error);
        if (r < 0)
            return r;

        table_add_column(table, rows, r > 0);
    }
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

static int table_flush(Table *table, Error *error) {
    table->weight = 0;
    return table->output(&table->text, table->userdata, error);
}

static int table_send_piece(const char *statements, void *userdata, Error *error) {
    Table *table = userdata;

    table_end_statement(table);
    buffer_puts(&table->text, statements);
    return table_flush(table, error);
}

/* Makes a document of the value, unless its text will do. */
static int table_read_json(Table *table, size_t index, char *const *types, Error *error) {
    Column *column = &table->columns[index];
    Value *value = &table->values[index];
    JsonReader reader = json_reader(value->data, value->size, types);

    /* That is how MySQL sends a document beyond the limit. Its warning comes only after the last row. */
    if (value->size == 0)
        return error_set(error, -EDOM, TOO_LARGE);
    if (json_reader_is_plain(reader))
        return 0;

    value->notation = NOTATION_DOCUMENT;
    column->literal.number = index;
    column->literal.in_named_zone = !generated_zone_is_offset(table->zone);
    column->literal.send_ahead = table_send_piece;
    column->literal.userdata = table;

    int r = json_literal_write(&column->literal, reader, error);
    if (r == -EBADMSG)
        return error_set(error, -EDOM,
                         "no SQL can write a value in the JSON column %s; replace it, in the rows"
                         " WHERE %s RLIKE '\"base64:type(?!(15|16|249|25[0124]):)'",
                         column->name, column->name);
    return r;
}

static bool value_is_unrounded(const Value *value) {
    return value->data && (value->notation == NOTATION_FLOAT || value->notation == NOTATION_DOUBLE);
}

/* Fills table->values, and sends ahead what has to be. Returns whether there was any such thing. */
static int table_read_row(Table *table, char *const *fields, const unsigned long *sizes, Error *error) {
    bool has_sent = false;
    size_t size = 0;

    for (size_t i = 0; i < table->n_columns; i++) {
        Column *column = &table->columns[i];
        Value *value = &table->values[i];

        *value = (Value){column->notation, fields[column->field], sizes[column->field]};
        size += value->size;
        column->literal.pieces = 0;
        if (value_is_unrounded(value) && streq(fields[column->field + 1], "1") && !streq(value->data, "-0"))
            value->notation = NOTATION_STRING;

        int r = value->notation == NOTATION_JSON && value->data
                    ? table_read_json(table, i, fields + column->field + 1, error)
                    : 0;
        if (r < 0)
            return r;
        has_sent = has_sent || column->literal.pieces > 0;
    }

    for (size_t i = 0; size > STATEMENT_SIZE && i < table->n_columns; i++) {
        if (table->values[i].size <= INLINE_SIZE_MAX || table->values[i].notation == NOTATION_DOCUMENT)
            continue;

        int r = table_send_ahead(table, i, error);
        if (r < 0)
            return r;
        has_sent = true;
    }
    return has_sent;
}

static void table_append_values(Table *table) {
    for (size_t i = 0; i < table->n_columns; i++) {
        const JsonLiteral *literal = &table->columns[i].literal;

        if (i > 0)
            buffer_puts(&table->text, ",");
        if (table->values[i].sent_ahead)
            buffer_printf(&table->text, VALUE_VARIABLE, i);
        else if (value_is_unrounded(&table->values[i]))
            buffer_printf(&table->text, "v%zu", i);
        else if (table->values[i].notation == NOTATION_DOCUMENT) {
            buffer_append(&table->text, literal->expression.data, literal->expression.size);
            table->weight += literal->weight;
        } else
            append_value(&table->text, &table->values[i]);
    }
}

/* A row with unrounded values is a statement by itself, which takes them from the columns of a JSON_TABLE().
 */
static void table_append_row(Table *table) {
    _cleanup_buffer_ Buffer numbers = {}, columns = {};

    for (size_t i = 0, count = 0; i < table->n_columns; i++) {
        const Value *value = &table->values[i];

        if (!value_is_unrounded(value))
            continue;
        buffer_printf(&numbers, "%s%s%s", count > 0 ? "," : "", value->data,
                      strchr(value->data, 'e') ? "" : "e0");
        buffer_printf(&columns, "%sv%zu %s PATH '$[%zu]'", count > 0 ? "," : "", i,
                      value->notation == NOTATION_FLOAT ? "FLOAT" : "DOUBLE", count);
        count++;
    }

    table->rows++;
    if (numbers.data) {
        table_end_statement(table);
        buffer_printf(&table->text, "INSERT INTO %s (%s) SELECT ", table->name, table->names.data);
        table_append_values(table);
        buffer_printf(&table->text,
                      " FROM JSON_TABLE(JSON_ARRAY(%s), '$' COLUMNS (%s)) AS `mysqlop numbers`;\n",
                      numbers.data, columns.data);
        return;
    }

    if (table->in_statement)
        buffer_puts(&table->text, ",\n(");
    else
        buffer_printf(&table->text, "INSERT INTO %s (%s) VALUES\n(", table->name,
                      strempty(table->names.data));
    table->in_statement = true;
    table_append_values(table);
    buffer_puts(&table->text, ")");
}

static int on_row_for_insert(char *const *fields, const unsigned long *sizes, void *userdata, Error *error) {
    Table *table = userdata;

    int has_sent = table_read_row(table, fields, sizes, error);
    if (has_sent < 0)
        return has_sent;

    table_append_row(table);
    if (!has_sent && table->text.size + table->weight < table->statement_size)
        return 0;

    table_end_statement(table);
    ARRAY_FOREACH (column, table->columns, table->n_columns)
        json_literal_append_cleanup(&column->literal, &table->text);
    return table_flush(table, error);
}

static int on_row_for_load(char *const *fields, const unsigned long *sizes, void *userdata, Error *error) {
    Table *table = userdata;

    for (size_t i = 0; i < table->n_columns; i++) {
        literal_field(&table->text, fields[i], sizes[i]);
        if (table->columns[i].notation == NOTATION_TIMESTAMP && fields[i] &&
            !text_skip_prefix(fields[i], "0000"))
            buffer_puts(&table->text, "+00:00");
        buffer_append(&table->text, i + 1 < table->n_columns ? "\t" : "\n", 1);
    }
    table->rows++;
    return table->text.size < BATCH_DATA_SIZE ? 0 : table_flush(table, error);
}

/* The rows that follow a refused one are passed over, since a failure here would cost the connection. */
static int on_row(char *const *fields, const unsigned long *sizes, void *userdata, Error *error) {
    Table *table = userdata;

    int r = table->is_refused ? 0 : table->on_row(fields, sizes, table, error);
    if (r != -EDOM)
        return r;

    table->is_refused = true;
    return 0;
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
        return error_set(error, -EDOM,
                         "a value may be larger than max_allowed_packet of the server that has it, whose "
                         "max_error_count of 0 hides the warning; raise max_error_count there");

    do {
        if (sql_rows_get_number(warnings, "Code") == ER_WARN_ALLOWED_PACKET_OVERFLOWED)
            return error_set(error, -EDOM, TOO_LARGE);
    } while (sql_rows_next(warnings));
    return 0;
}

/* The last statement, or the last data, is left in the table's text. */
static int table_write_rows(Table *table, Sql *sql, const char *condition, Error *error) {
    const Buffer *selection = table->on_row == on_row_for_load ? &table->raw_selection : &table->selection;
    _cleanup_free_ char *query = xasprintf("SELECT " JSON_TYPES_HINT " %s FROM %s WHERE %s",
                                           selection->data ?: "1", table->name, condition);

    int r = sql_query_each(sql, query, on_row, table, error);
    if (r < 0 && sql_errno(sql) == ER_WARN_ALLOWED_PACKET_OVERFLOWED)
        return error_set(error, -EDOM, TOO_LARGE);
    if (r < 0)
        return r;
    if (table->is_refused)
        return -EDOM;

    table_end_statement(table);
    return check_warnings(sql, error);
}

/* TABLE_DUMP_PREAMBLE keeps the loading server's own zone in that variable. */
int table_dump_read_zones(Sql *sql, char ***ret, Error *error) {
    int r = generated_read_zones(sql, NULL, ret, error);
    if (r < 0)
        return r;

    strv_append(ret, "@OLD_TIME_ZONE");
    return 0;
}

static int plan_passes(Sql *sql, const char *name, const char *definition, char *const *zones,
                       GeneratedPlan *ret, Error *error) {
    _cleanup_(generated_done) Generated generated = {};
    _cleanup_free_ char *quoted = sql_name(name);

    int r = generated_read(sql, name, definition, &generated, error);
    if (r < 0)
        return r;

    return generated_plan(sql, &generated, quoted, "TRUE", zones, ret, error);
}

static int table_write_passes(Table *table, Sql *sql, const GeneratedPlan *plan, Error *error) {
    _cleanup_free_ char *name = sql_string(table->name);

    for (size_t i = 0; plan->zones[i]; i++) {
        table->zone = plan->zones[i];
        buffer_printf(&table->text, "SET TIME_ZONE = %s;\n", table->zone);

        int r = table_write_rows(table, sql, plan->conditions[i], error);
        if (r < 0)
            return r;
    }

    if (plan->check)
        buffer_printf(
            &table->text,
            "SET TIME_ZONE = '+00:00';\n"
            "SET @mysqlop_differing = IF(%s, @mysqlop_differing, CONCAT_WS(', ', @mysqlop_differing, %s));\n",
            plan->check, name);
    buffer_puts(&table->text, "SET TIME_ZONE = @OLD_TIME_ZONE;\n");
    return 0;
}

void table_dump_verdict(Buffer *text) {
    buffer_puts(
        text,
        "\nSET FOREIGN_KEY_CHECKS = IF(@mysqlop_differing IS NULL, IF(@@FOREIGN_KEY_CHECKS, 'ON', 'OFF'),"
        " CONCAT('all is loaded, but stored generated columns have other values than they had, in ',"
        " @mysqlop_differing));\n");
}

int table_dump(Sql *sql, const char *name, char *const *zones, TableOutput *output, uint64_t *count,
               Error *error) {
    _cleanup_(table_done) Table table = {
        .name = sql_name(name),
        .is_for_people = true,
        .output = output,
        .statement_size = STATEMENT_SIZE,
        .on_row = on_row_for_insert,
    };
    _cleanup_(generated_plan_done) GeneratedPlan plan = {};
    _cleanup_free_ char *definition = NULL;

    int r = table_read_columns(&table, sql, name, error);
    if (r < 0)
        return r;

    r = table_definition(sql, name, &definition, error);
    if (r < 0)
        return r;

    r = plan_passes(sql, name, definition, zones, &plan, error);
    if (r < 0)
        return r;

    /* A table must not be dropped if it cannot be created again. */
    buffer_puts(&table.text, "\n");
    if (!strstr(definition, "\n  PRIMARY KEY "))
        append_refusal(&table.text,
                       "@@sql_require_primary_key /*!80030 AND NOT @@sql_generate_invisible_primary_key */",
                       "the next table has no primary key, and sql_require_primary_key is on");
    buffer_printf(&table.text, "DROP TABLE IF EXISTS %s;\n", table.name);

    /* The definition has the default of a TIMESTAMP in UTC. */
    buffer_printf(&table.text, "SET TIME_ZONE = '+00:00';\n%s;\n", definition);

    /* The lock keeps applications from seeing the table half filled. */
    buffer_printf(&table.text, "LOCK TABLES %s WRITE;\n", table.name);

    r = table_write_passes(&table, sql, &plan, error);
    if (r < 0)
        return r;

    buffer_puts(&table.text, "UNLOCK TABLES;\n");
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

int table_dump_rows(Sql *sql, TableRows *rows, Error *error) {
    _cleanup_(loader_done) Loader loader = {
        .table = {.name = sql_name(rows->name),
                  .zone = rows->zone,
                  .output = loader_flush,
                  .userdata = &loader,
                  .statement_size = BATCH_STATEMENT_SIZE},
        .request = rows,
    };
    Table *table = &loader.table;

    int r = table_read_columns(table, rows->catalog, rows->name, error);
    if (r < 0)
        return r;

    table->on_row = table->has_json || table->has_fixed_decimals || table->n_columns == 0 ? on_row_for_insert
                                                                                          : on_row_for_load;
    if (table->on_row == on_row_for_load)
        buffer_printf(&loader.statement,
                      "LOAD DATA LOCAL INFILE 'rows' INTO TABLE %s CHARACTER SET binary (%s)%s", table->name,
                      table->targets.data, strempty(table->assignments.data));

    r = table_write_rows(table, sql, rows->condition, error);
    if (r < 0)
        return r;

    rows->count = table->rows;
    return loader_flush(&table->text, &loader, error);
}
