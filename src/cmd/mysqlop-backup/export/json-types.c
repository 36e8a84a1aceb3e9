/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/json-types.h"

#include "lib/base/text.h"

/* A type's letter is this plus its ValueType. */
#define FIRST_LETTER 'a'

#define DIGITS "-0123456789"

/* MySQL finds the nearest double only for a number of at most so many digits, and without an exponent. */
#define EXACT_DIGITS_MAX 15

static const struct {
    const char *name;   /* from JSON_TYPE() */
    const char *starts; /* the characters with which the text may start */
} value_types[] = {
    [VALUE_UNKNOWN] = {"", ""},
    [VALUE_STRING] = {"STRING", "\""},
    [VALUE_INTEGER] = {"INTEGER", DIGITS},
    [VALUE_OBJECT] = {"OBJECT", "{"},
    [VALUE_ARRAY] = {"ARRAY", "["},
    [VALUE_DOUBLE] = {"DOUBLE", DIGITS},
    [VALUE_BOOLEAN] = {"BOOLEAN", "tf"},
    [VALUE_NULL] = {"NULL", "n"},
    [VALUE_UNSIGNED] = {"UNSIGNED INTEGER", DIGITS},
    [VALUE_DECIMAL] = {"DECIMAL", DIGITS},
    [VALUE_DATE] = {"DATE", "\""},
    [VALUE_TIME] = {"TIME", "\""},
    [VALUE_DATETIME] = {"DATETIME", "\""},
    [VALUE_TIMESTAMP] = {"TIMESTAMP", "\""},
    [VALUE_BLOB] = {"BLOB", "\""},
    [VALUE_BIT] = {"BIT", "\""},
};

/* Some versions of JSON_TABLE() turn a JSON null into an SQL NULL. */
static void append_letter(Buffer *selection, const char *value) {
    buffer_printf(selection, "CHAR(%d + FIELD(IFNULL(JSON_TYPE(%s), 'NULL')", FIRST_LETTER, value);
    for (size_t i = VALUE_UNKNOWN + 1; i < ELEMENTSOF(value_types); i++)
        buffer_printf(selection, ", '%s'", value_types[i].name);
    buffer_puts(selection, "))");
}

/* The rows of JSON_TABLE() come in order. ORDER BY would keep them all in the server's memory. */
void json_types_select(Buffer *selection, const char *column) {
    buffer_puts(selection, ", ");
    append_letter(selection, column);

    STRV_FOREACH (path, STRV("$**.*", "$**[*]")) {
        buffer_puts(selection, ", (SELECT GROUP_CONCAT(");
        append_letter(selection, "`mysqlop value`");
        buffer_printf(selection,
                      " SEPARATOR '') FROM JSON_TABLE(%s, '%s' COLUMNS (`mysqlop value` JSON PATH '$'))"
                      " AS `mysqlop values`)",
                      column, *path);
    }
}

JsonReader json_reader(const char *text, size_t size, char *const fields[static JSON_TYPES_FIELDS]) {
    const char *members = strempty(fields[1]), *elements = strempty(fields[2]);

    return (JsonReader){
        .next = text,
        .end = text + size,
        .root = strempty(fields[0]),
        .members = members,
        .elements = elements,
        .members_end = members + strlen(members),
        .elements_end = elements + strlen(elements),
    };
}

/* Starts at the opening quote, and returns what follows the closing one. */
static const char *skip_string(const char *start, const char *end) {
    const char *p = start + 1;

    while (p + 1 < end && *p != '"')
        p += *p == '\\' ? 2 : 1;
    return MIN(p + 1, end);
}

/* Starts behind the container's opening bracket. */
static size_t count_values(const char *p, const char *end) {
    size_t count = *p != ']' && *p != '}';

    for (size_t depth = 1; p < end && depth > 0; p = *p == '"' ? skip_string(p, end) : p + 1)
        if (*p == '[' || *p == '{')
            depth++;
        else if (*p == ']' || *p == '}')
            depth--;
        else if (*p == ',' && depth == 1)
            count++;
    return count;
}

/* Returns false if the list has too few types left. */
static bool reader_claim_types(JsonReader *reader, JsonValue *container) {
    bool is_object = container->type == VALUE_OBJECT;
    const char **list = is_object ? &reader->members : &reader->elements;
    size_t count = count_values(reader->next, reader->end);

    if (count > (size_t) ((is_object ? reader->members_end : reader->elements_end) - *list))
        return false;

    container->types = *list;
    container->left = count;
    *list += count;
    return true;
}

/* Takes a string, a word or an opening bracket, and passes over the punctuation before it. */
static const char *reader_take_token(JsonReader *reader, size_t *ret_size) {
    const char *start = reader->next + strspn(reader->next, " ,:]}");

    if (*start == '"')
        reader->next = skip_string(start, reader->end);
    else
        reader->next = start + (*start == '{' || *start == '[' ? 1 : strcspn(start, ",]}"));

    *ret_size = (size_t) (reader->next - start);
    return start;
}

bool json_reader_next(JsonReader *reader, JsonValue *container, JsonValue *ret) {
    const char *letter = reader->root;
    JsonValue value = {};

    if (container) {
        if (container->left == 0)
            return false;

        container->left--;
        letter = container->types++;
        if (container->type == VALUE_OBJECT)
            value.key = reader_take_token(reader, &value.key_size);
    }
    value.text = reader_take_token(reader, &value.size);

    size_t index = (size_t) (*letter - FIRST_LETTER);
    if (index < ELEMENTSOF(value_types) && value.size > 0 && strchr(value_types[index].starts, *value.text))
        value.type = (ValueType) index;
    if ((value.type == VALUE_OBJECT || value.type == VALUE_ARRAY) && !reader_claim_types(reader, &value))
        value.type = VALUE_UNKNOWN;

    *ret = value;
    return true;
}

static bool value_is_plain(JsonReader *reader, JsonValue *value) {
    switch (value->type) {
    case VALUE_OBJECT:
    case VALUE_ARRAY:
        for (JsonValue inner; json_reader_next(reader, value, &inner);)
            if (!value_is_plain(reader, &inner))
                return false;
        return true;
    case VALUE_INTEGER:
    case VALUE_UNSIGNED: /* MySQL reads an integer as unsigned if it is beyond 32 bits */
        return (value->type == VALUE_UNSIGNED) ==
               (*value->text != '-' && strtoull(value->text, NULL, 10) > UINT32_MAX);
    case VALUE_DOUBLE:
        return value->size <= EXACT_DIGITS_MAX + strlen(".") && !memchr(value->text, 'e', value->size) &&
               memchr(value->text, '.', value->size);
    default:
        return value->type == VALUE_STRING || value->type == VALUE_BOOLEAN || value->type == VALUE_NULL;
    }
}

bool json_reader_is_plain(JsonReader reader) {
    JsonValue root;

    return json_reader_next(&reader, NULL, &root) && value_is_plain(&reader, &root);
}
