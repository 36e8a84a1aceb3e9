/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/json-literal.h"

#include <inttypes.h>

#include "cmd/mysqlop-backup/export/literal.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

/* A piece ends with the value that takes it past this size. */
#define PIECE_SIZE (256 * KIB)
#define PIECES_TABLE "`mysqlop pieces %zu`"

/* A subquery takes mysqld about 70 KiB. */
#define SUBQUERY_WEIGHT KIB

#define TIME_HOURS_MAX 838

/* MySQL's numbers of column types. */
#define TYPE_VARBINARY 15
#define TYPE_BIT 16
#define TYPE_TINYBLOB 249
#define TYPE_BLOB 252
#define TYPE_BINARY 254

typedef struct Expression {
    Buffer text;
    size_t weight;
    bool has_pieces; /* it refers to some, and so cannot be part of another piece */
} Expression;

static void expression_done(Expression *expression) {
    buffer_done(&expression->text);
    *expression = (Expression){};
}
#define _cleanup_expression_ _cleanup_(expression_done)

/* Sends the expression ahead, and replaces it by a reference. It is evaluated in the zone, unless that is
 * NULL. */
static int make_piece(JsonLiteral *literal, Expression *expression, const char *zone, Error *error) {
    _cleanup_buffer_ Buffer text = {};

    /* A load that was given up may have left the table. */
    if (literal->pieces++ == 0)
        buffer_printf(&text,
                      "DROP TEMPORARY TABLE IF EXISTS " PIECES_TABLE ";\nCREATE TEMPORARY TABLE " PIECES_TABLE
                      " (id BIGINT PRIMARY KEY, piece JSON) ENGINE = InnoDB;\n",
                      literal->number, literal->number);
    if (zone)
        buffer_printf(&text, "SET @mysqlop_zone = @@TIME_ZONE, TIME_ZONE = '%s';\n", zone);
    buffer_printf(&text, "INSERT INTO " PIECES_TABLE " VALUES (%zu, %s);\n", literal->number, literal->pieces,
                  expression->text.data);
    if (zone)
        buffer_puts(&text, "SET TIME_ZONE = @mysqlop_zone;\n");

    expression_done(expression);
    buffer_printf(&expression->text, "JSON_EXTRACT(pieces, '$.\"%zu\"')", literal->pieces);
    expression->has_pieces = true;
    return literal->send_ahead(text.data, literal->userdata, error);
}

/* The string has its quotes. */
static void append_string(Buffer *text, const char *string, size_t size) {
    if (size >= 2 && !memchr(string, '\\', size))
        return literal_string(text, string + 1, size - 2);

    buffer_puts(text, "JSON_UNQUOTE(");
    literal_string(text, string, size);
    buffer_puts(text, ")");
}

/* Only a column gives a value one of these types. */
static void append_from_column(Expression *out, const char *source, const char *type) {
    buffer_printf(&out->text,
                  "(SELECT CAST(v AS JSON) FROM JSON_TABLE(%s, '$' COLUMNS (v %s PATH '$')) AS t)", source,
                  type);
    out->weight += SUBQUERY_WEIGHT;
}

static bool append_bits(Expression *out, const char *data, size_t size) {
    uint64_t number = 0;

    if (size == 0 || size > sizeof(number))
        return false;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t) data[i];

    _cleanup_free_ char *source = xasprintf("'%" PRIu64 "'", number), *type = xasprintf("BIT(%zu)", size * 8);
    append_from_column(out, source, type);
    return true;
}

/* The value is base64:typeNUMBER:BASE64, whose line breaks are still escaped. */
static bool append_binary(Expression *out, const char *value) {
    static const char *const blobs[] = {"TINYBLOB", "MEDIUMBLOB", "LONGBLOB", "BLOB"};
    _cleanup_buffer_ Buffer digits = {};
    _cleanup_free_ char *data = NULL;
    size_t size;
    char *p;

    unsigned long type = strtoul(strempty(text_skip_prefix(value, "base64:type")), &p, 10);
    if (*p++ != ':')
        return false;

    for (; *p; p++)
        if (*p == '\\' && p[1] == 'n')
            p++;
        else
            buffer_append(&digits, p, 1);
    if (base64_decode(strempty(digits.data), &data, &size) < 0)
        return false;
    if (type == TYPE_BIT)
        return append_bits(out, data, size);

    _cleanup_free_ char *hex = text_hex(data, size), *fixed = xasprintf("BINARY(%zu)", size);
    _cleanup_free_ char *source = xasprintf("CAST(X'%s' AS JSON)", hex);
    if (type == TYPE_VARBINARY)
        buffer_puts(&out->text, source);
    else if (type == TYPE_BINARY && size <= UINT8_MAX)
        append_from_column(out, source, fixed);
    else if (type >= TYPE_TINYBLOB && type <= TYPE_BLOB)
        append_from_column(out, source, blobs[type - TYPE_TINYBLOB]);
    else
        return false;
    return true;
}

/* When MySQL 8 puts a time into a document, it stores 24 hours for each 32. So it is given the time that
 * comes out right, which exists for all that it can have stored. Later versions have no such fault. */
static void append_time(Buffer *text, const char *value) {
    const char *sign = *value == '-' ? "-" : "";
    char *rest;

    unsigned long hours = strtoul(value + strlen(sign), &rest, 10);
    unsigned long raised = hours < 32 ? hours : hours + (hours - 8) / 24 * 8;
    if (raised == hours || raised > TIME_HOURS_MAX)
        buffer_printf(text, "TIME'%s'", value);
    else
        buffer_printf(text, "IF(CAST(TIME'32:00:00' AS JSON) LIKE '_32%%', TIME'%s', TIME'%s%lu%s')", value,
                      sign, raised, rest);
}

/* A document has a TIMESTAMP as its writer saw it. Near the ends of the type's range, not every zone has that
 * time, and a zone with summer time lacks an hour each year. */
static int append_timestamp(JsonLiteral *literal, Expression *out, const char *value, Error *error) {
    _cleanup_free_ char *source = xasprintf("'\"%s\"'", value);

    append_from_column(out, source, "TIMESTAMP(6)");
    if (strcmp(value, "2038-01-18") > 0)
        return make_piece(literal, out, "+14:00", error);
    if (strcmp(value, "1970-01-02") < 0 && !text_skip_prefix(value, "0000"))
        return make_piece(literal, out, "-13:59", error);
    return literal->in_named_zone ? make_piece(literal, out, "+00:00", error) : 0;
}

/* For the types that print like strings. */
static int append_quoted(JsonLiteral *literal, const JsonValue *value, Expression *out, Error *error) {
    _cleanup_free_ char *text = xstrndup(value->text + 1, MAX(value->size, 2) - 2);

    if (value->type == VALUE_BLOB || value->type == VALUE_BIT)
        return append_binary(out, text) ? 0 : -EBADMSG;
    if (text[strspn(text, "0123456789-:. ")])
        return -EBADMSG;
    if (value->type == VALUE_TIMESTAMP)
        return append_timestamp(literal, out, text, error);

    if (value->type == VALUE_TIME)
        append_time(&out->text, text);
    else
        buffer_printf(&out->text, "%s'%s'", value->type == VALUE_DATE ? "DATE" : "TIMESTAMP", text);
    return 0;
}

/* In SQL, an exponent makes a number a double, and a point without one makes it a decimal. */
static void append_word(Buffer *text, const JsonValue *value) {
    buffer_puts(text, value->type == VALUE_UNSIGNED ? "CAST(" : "");
    buffer_append(text, value->text, value->size);

    if (value->type == VALUE_UNSIGNED)
        buffer_puts(text, " AS UNSIGNED)");
    else if (value->type == VALUE_DOUBLE && !memchr(value->text, 'e', value->size))
        buffer_puts(text, "e0");
    else if (value->type == VALUE_DECIMAL && !memchr(value->text, '.', value->size))
        buffer_puts(text, ".");
}

static int write_value(JsonLiteral *literal, JsonReader *reader, JsonValue *value, Expression *out,
                       Error *error);

static const char *container_opening(const JsonValue *container) {
    return container->type == VALUE_OBJECT ? "JSON_OBJECT(" : "JSON_ARRAY(";
}

static void run_add(Expression *run, const JsonValue *container, const JsonValue *value,
                    const Expression *expression) {
    buffer_puts(&run->text, run->text.data ? "," : container_opening(container));
    if (value->key) {
        append_string(&run->text, value->key, value->key_size);
        buffer_puts(&run->text, ",");
    }
    buffer_append(&run->text, expression->text.data, expression->text.size);
    run->weight += expression->weight;
    run->has_pieces = expression->has_pieces;
}

/* Empties the run, and adds its values to the merge. */
static int run_end(JsonLiteral *literal, Expression *run, Buffer *merge, Error *error) {
    if (!run->text.data)
        return 0;

    buffer_puts(&run->text, ")");
    int r = run->has_pieces ? 0 : make_piece(literal, run, NULL, error);
    if (r < 0)
        return r;

    buffer_printf(merge, "%s,", run->text.data);
    expression_done(run);
    return 0;
}

static int write_container(JsonLiteral *literal, JsonReader *reader, JsonValue *container, Expression *out,
                           Error *error) {
    _cleanup_expression_ Expression run = {};
    _cleanup_buffer_ Buffer merge = {};

    for (JsonValue value; json_reader_next(reader, container, &value);) {
        _cleanup_expression_ Expression inner = {};

        int r = write_value(literal, reader, &value, &inner, error);
        if (r < 0)
            return r;

        /* A value that has pieces is a run by itself. */
        r = inner.has_pieces ? run_end(literal, &run, &merge, error) : 0;
        if (r < 0)
            return r;

        run_add(&run, container, &value, &inner);
        if (!run.has_pieces && run.text.size + run.weight < PIECE_SIZE)
            continue;

        r = run_end(literal, &run, &merge, error);
        if (r < 0)
            return r;
    }

    if (!merge.data) {
        *out = TAKE_STRUCT(run);
        buffer_puts(&out->text, out->text.data ? "" : container_opening(container));
        buffer_puts(&out->text, ")");
        return 0;
    }

    int r = run_end(literal, &run, &merge, error);
    if (r < 0)
        return r;

    /* The function wants two arguments, so an empty container comes last. */
    buffer_printf(&out->text, "JSON_MERGE_PRESERVE(%s%s))", merge.data, container_opening(container));
    out->has_pieces = true;
    return 0;
}

/* The expression is empty before. */
static int write_value(JsonLiteral *literal, JsonReader *reader, JsonValue *value, Expression *out,
                       Error *error) {
    if (value->type == VALUE_UNKNOWN)
        return -EBADMSG;
    if (value->type == VALUE_OBJECT || value->type == VALUE_ARRAY)
        return write_container(literal, reader, value, out, error);

    if (value->type == VALUE_STRING)
        append_string(&out->text, value->text, value->size);
    else if (*value->text == '"')
        return append_quoted(literal, value, out, error);
    else
        append_word(&out->text, value);
    return 0;
}

int json_literal_write(JsonLiteral *literal, JsonReader reader, Error *error) {
    _cleanup_expression_ Expression whole = {};
    JsonValue root;

    literal->expression.size = literal->pieces = 0;
    int r = json_reader_next(&reader, NULL, &root) ? write_value(literal, &reader, &root, &whole, error)
                                                   : -EBADMSG;
    if (r < 0)
        return r;

    /* A statement may name a temporary table only once. */
    if (whole.has_pieces)
        buffer_printf(&literal->expression,
                      "(SELECT %s FROM (SELECT JSON_OBJECTAGG(id, piece) AS pieces FROM " PIECES_TABLE
                      ") AS t)",
                      whole.text.data, literal->number);
    else
        buffer_printf(&literal->expression, "CAST(%s AS JSON)", whole.text.data);
    literal->weight = whole.weight;
    return 0;
}

void json_literal_append_cleanup(const JsonLiteral *literal, Buffer *text) {
    if (literal->pieces > 0)
        buffer_printf(text, "DROP TEMPORARY TABLE " PIECES_TABLE ";\n", literal->number);
}
