/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/schema.h"

#include <mysqld_error.h>

#include "cmd/mysqlop-backup/export/definition.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define LATER_INDEXES_SIZE_MIN (4 * MIB)

void schema_done(Schema *schema) {
    ARRAY_FOREACH (database, schema->databases, schema->n_databases) {
        free(database->name);
        free(database->collation);
    }
    ARRAY_FOREACH (table, schema->tables, schema->n_tables) {
        free(table->database);
        free(table->name);
        free(table->quoted);
        free(table->definition);
        free(table->signature);
        free(table->key);
        free(table->key_literal);
        strv_free(table->parents);
        free(table->later_indexes);
        free(table->refused_chunk);
        free(table->refusal);
        gtid_set_done(&table->read_until);
    }
    free(schema->databases);
    free(schema->tables);
    hashmap_free(schema->by_name);
    strv_free(schema->tablespaces);
    *schema = (Schema){};
}

int schema_use(Sql *sql, const char *database, Error *error) {
    _cleanup_free_ char *quoted = sql_name(database);

    return sql_run(sql, error, "USE %s", quoted);
}

static char *quote_table(SqlRows *row, const char *database_column, const char *name_column) {
    _cleanup_free_ char *database = sql_name(strempty(sql_rows_get(row, database_column)));
    _cleanup_free_ char *name = sql_name(strempty(sql_rows_get(row, name_column)));

    return xasprintf("%s.%s", database, name);
}

static SchemaTable *find_table(const Schema *schema, SqlRows *row, const char *database_column,
                               const char *name_column) {
    _cleanup_free_ char *quoted = quote_table(row, database_column, name_column);

    return hashmap_get(schema->by_name, quoted);
}

static int list_databases(Sql *sql, Schema *schema, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(
        sql,
        "SELECT schema_name, default_collation_name /*!80022 , options */ FROM information_schema.schemata"
        " /*!80022 JOIN information_schema.schemata_extensions USING (schema_name) */"
        " WHERE schema_name NOT IN " SCHEMA_SYSTEM_DATABASES,
        &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        schema->databases = xreallocarray(schema->databases, schema->n_databases + 1, sizeof(SchemaDatabase));
        schema->databases[schema->n_databases++] = (SchemaDatabase){
            .name = xstrdup(sql_rows_get(rows, "schema_name")),
            .collation = sql_name(strempty(sql_rows_get(rows, "default_collation_name"))),
            .read_only = strstr(strempty(sql_rows_get(rows, "options")), "READ ONLY=1"),
        };
    }
    return 0;
}

static int list_tables(Sql *sql, Schema *schema, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(
        sql,
        "SELECT table_schema, table_name, table_rows, data_length, create_time FROM information_schema.tables"
        " WHERE table_type = 'BASE TABLE' AND " SCHEMA_COPIED_TABLES " ORDER BY data_length DESC",
        &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        schema->tables = xreallocarray(schema->tables, schema->n_tables + 1, sizeof(SchemaTable));
        schema->tables[schema->n_tables++] = (SchemaTable){
            .database = xstrdup(sql_rows_get(rows, "table_schema")),
            .name = xstrdup(sql_rows_get(rows, "table_name")),
            .quoted = quote_table(rows, "table_schema", "table_name"),
            .signature = xstrdup(strempty(sql_rows_get(rows, "create_time"))),
            .rows = sql_rows_get_number(rows, "table_rows"),
            .size = sql_rows_get_number(rows, "data_length"),
        };
    }

    schema->by_name = hashmap_new(NULL);
    ARRAY_FOREACH (table, schema->tables, schema->n_tables)
        hashmap_put(schema->by_name, table->quoted, table);
    return 0;
}

int schema_list(Sql *sql, Schema *ret, Error *error) {
    _cleanup_(schema_done) Schema schema = {};

    int r = list_databases(sql, &schema, error);
    if (r < 0)
        return r;

    r = list_tables(sql, &schema, error);
    if (r < 0)
        return r;

    *ret = TAKE_STRUCT(schema);
    return 0;
}

/* The row is of information_schema.columns. Returns NULL for a type whose order or text may mislead. */
static char *literal_expression(SqlRows *row, const char *column) {
    const char *type = sql_rows_get(row, "data_type");

    if (strv_contains(STRV("tinyint", "smallint", "mediumint", "int", "bigint", "decimal"), type))
        return xstrdup(column);
    if (strv_contains(STRV("date", "datetime"), type))
        return xasprintf("QUOTE(%s)", column);
    if (strv_contains(STRV("binary", "varbinary"), type))
        return xasprintf("CONCAT('_binary X''', HEX(%s), '''')", column);
    if (strv_contains(STRV("char", "varchar"), type))
        return xasprintf("CONCAT('_', CHARSET(%s), ' X''', HEX(%s), ''' COLLATE ', COLLATION(%s))", column,
                         column, column);
    return NULL;
}

static int read_keys(Sql *sql, Schema *schema, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r =
        sql_query(sql,
                  "SELECT table_schema, table_name, column_name, data_type FROM information_schema.statistics"
                  " JOIN information_schema.columns USING (table_schema, table_name, column_name)"
                  " WHERE index_name = 'PRIMARY' AND seq_in_index = 1 AND sub_part IS NULL",
                  &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        SchemaTable *table = find_table(schema, rows, "table_schema", "table_name");
        if (!table || table->key)
            continue;

        _cleanup_free_ char *column = sql_name(strempty(sql_rows_get(rows, "column_name")));
        table->key_literal = literal_expression(rows, column);
        if (table->key_literal)
            table->key = TAKE_PTR(column);
    }
    return 0;
}

static int read_foreign_keys(Sql *sql, Schema *schema, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r =
        sql_query(sql,
                  "SELECT DISTINCT table_schema, table_name, referenced_table_schema, referenced_table_name"
                  " FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL",
                  &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        SchemaTable *child = find_table(schema, rows, "table_schema", "table_name");
        SchemaTable *parent = find_table(schema, rows, "referenced_table_schema", "referenced_table_name");

        if (child)
            strv_take(&child->parents, quote_table(rows, "referenced_table_schema", "referenced_table_name"));
        if (parent)
            parent->is_referred = true;
    }
    return 0;
}

static int read_tablespaces(Sql *sql, Schema *schema, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql,
                      "SELECT name, zip_page_size FROM information_schema.innodb_tablespaces"
                      " WHERE space_type = 'General' AND name != 'mysql'",
                      &rows, error);
    if (r < 0)
        return r;

    while (sql_rows_next(rows)) {
        _cleanup_free_ char *name = sql_name(strempty(sql_rows_get(rows, "name")));
        unsigned block = (unsigned) sql_rows_get_number(rows, "zip_page_size");

        strv_take(&schema->tablespaces,
                  block > 0 ? xasprintf("CREATE TABLESPACE %s FILE_BLOCK_SIZE = %u", name, block)
                            : xasprintf("CREATE TABLESPACE %s", name));
    }
    return 0;
}

/* Removes an option, whose value has no space unless it is quoted, from the options that follow the columns.
 * A table's comment comes before DATA DIRECTORY, but its quotes are doubled. */
static void remove_option(char *definition, const char *option) {
    char *options = strstr(definition, "\n) ");

    for (char *start; options && (start = strstr(options, option)); options = start) {
        const char *value = start + strlen(option);
        const char *end = value + strspn(value, "0123456789");

        if (text_has_suffix(option, "'/"))
            end = strchrnul(value, '\'') + !!strchr(value, '\'');
        memmove(start, end, strlen(end) + 1);
    }
}

static int read_definition(Sql *sql, SchemaTable *table, Error *error) {
    int r = schema_use(sql, table->database, error);
    if (r < 0)
        return r;

    r = table_definition(sql, table->name, &table->definition, error);
    if (r < 0)
        return r;

    /* A member has one volume. The second form is that of a partition. */
    remove_option(table->definition, " DATA DIRECTORY='/");
    remove_option(table->definition, " DATA DIRECTORY = '/");

    _cleanup_free_ char *created = table->signature;
    table->signature = xasprintf("%s %s", created, table->definition);
    remove_option(table->signature, " AUTO_INCREMENT=");
    return 0;
}

int schema_read(Sql *sql, Schema *ret, Error *error) {
    _cleanup_(schema_done) Schema schema = {};

    int r = schema_list(sql, &schema, error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (table, schema.tables, schema.n_tables) {
        r = read_definition(sql, table, error);
        if (r < 0)
            return error_wrap(error, r, "table %s", table->quoted);
    }

    r = read_keys(sql, &schema, error);
    if (r < 0)
        return r;

    r = read_foreign_keys(sql, &schema, error);
    if (r < 0)
        return r;

    r = read_tablespaces(sql, &schema, error);
    if (r < 0)
        return r;

    *ret = TAKE_STRUCT(schema);
    return 0;
}

static bool has_database(const Schema *schema, const char *name) {
    ARRAY_FOREACH (database, schema->databases, schema->n_databases)
        if (streq(database->name, name))
            return true;
    return false;
}

int schema_drop_others(Sql *local, const Schema *schema, Error *error) {
    _cleanup_(schema_done) Schema present = {};

    int r = schema_list(local, &present, error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (table, present.tables, present.n_tables) {
        const SchemaTable *wanted = hashmap_get(schema->by_name, table->quoted);

        r = wanted && wanted->is_complete ? 0 : sql_run(local, error, "DROP TABLE %s", table->quoted);
        if (r < 0)
            return r;
    }

    ARRAY_FOREACH (database, present.databases, present.n_databases) {
        _cleanup_free_ char *name = sql_name(database->name);

        r = has_database(schema, database->name) ? 0 : sql_run(local, error, "DROP DATABASE %s", name);
        if (r < 0)
            return r;
    }
    return 0;
}

static size_t count_backticks(const char *text) {
    size_t count = 0;

    for (; *text; text++)
        count += *text == '`';
    return count;
}

/* SHOW CREATE TABLE has a line for each index. Returns false if the lines cannot be trusted, because a name
 * has a line break, or if adding the plain indexes later would change the order of all indexes. */
static bool find_plain_indexes(const char *definition, Buffer *drop, Buffer *add) {
    _cleanup_strv_ char **lines = strv_split(definition, "\n");

    STRV_FOREACH (line, lines) {
        const char *name = text_skip_prefix(*line, "  KEY `");

        if (count_backticks(*line) % 2 != 0 || text_skip_prefix(*line, "  SPATIAL ") ||
            text_skip_prefix(*line, "  FULLTEXT "))
            return false;
        if (!name)
            continue;

        const char *end = strchr(name, '`'), *comma = add->data ? ", " : "";
        if (!text_skip_prefix(end, "` (`"))
            return false;

        buffer_printf(drop, "%sDROP KEY `%.*s`", comma, (int) (end - name), name);
        buffer_printf(add, "%sADD%.*s", comma, (int) strlen(*line) - text_has_suffix(*line, ","), *line);
    }
    return add->data;
}

static int create_table(Sql *local, SchemaTable *table, Error *error) {
    _cleanup_buffer_ Buffer drop = {}, add = {};

    int r = schema_use(local, table->database, error);
    if (r < 0)
        return r;

    r = sql_run(local, error, "%s", table->definition);
    if (r < 0)
        return r;

    if (table->size < LATER_INDEXES_SIZE_MIN || table->parents || table->is_referred ||
        !find_plain_indexes(table->definition, &drop, &add))
        return 0;

    /* An AUTO_INCREMENT column may need one of them. */
    r = sql_run(local, error, "ALTER TABLE %s %s", table->quoted, drop.data);
    if (r < 0)
        return sql_errno(local) == ER_WRONG_AUTO_KEY ? 0 : r;

    table->later_indexes = buffer_steal(&add);
    return 0;
}

static int create_database(Sql *local, const SchemaDatabase *database, Error *error) {
    _cleanup_free_ char *name = sql_name(database->name);

    int r = sql_run(local, error, "CREATE DATABASE IF NOT EXISTS %s", name);
    if (r < 0)
        return r;

    return sql_run(local, error, "ALTER DATABASE %s COLLATE %s", name, database->collation);
}

int schema_create(Sql *local, Schema *schema, Error *error) {
    STRV_FOREACH (statement, schema->tablespaces) {
        int r = sql_run(local, error, "%s", *statement);
        if (r < 0 && sql_errno(local) != ER_TABLESPACE_EXISTS)
            return error_wrap(error, r, "cannot create a tablespace");
    }

    ARRAY_FOREACH (database, schema->databases, schema->n_databases) {
        int r = create_database(local, database, error);
        if (r < 0)
            return error_wrap(error, r, "cannot create database %s", database->name);
    }

    ARRAY_FOREACH (table, schema->tables, schema->n_tables) {
        int r = table->is_complete ? 0 : create_table(local, table, error);
        if (r < 0)
            return error_wrap(error, r, "cannot create table %s", table->quoted);
    }
    return 0;
}

int schema_set_read_only(Sql *local, const Schema *schema, bool read_only, Error *error) {
    ARRAY_FOREACH (database, schema->databases, schema->n_databases) {
        _cleanup_free_ char *name = sql_name(database->name);

        int r = database->read_only
                    ? sql_run(local, error, "ALTER DATABASE %s READ ONLY = %d", name, read_only)
                    : 0;
        if (r < 0)
            return r;
    }
    return 0;
}
