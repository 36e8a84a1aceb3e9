/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads a JSON document as MySQL prints it, together with the type of each value.
 *
 * The text alone does not tell the types. After JSON_OBJECT('at', NOW(), 'price', 1.5) a document holds a
 * DATETIME and a DECIMAL, which print like a string and a double. So the server also lists the types, with
 * one letter for each value. No JSON path finds all values in the order of the text. One list is therefore of
 * the members of objects, and another of the elements of arrays. Each has the containers in the order in
 * which they open, with all that is directly in one container together. */

#include "lib/base/buffer.h"

typedef enum ValueType {
    VALUE_UNKNOWN,
    VALUE_STRING,
    VALUE_INTEGER,
    VALUE_OBJECT,
    VALUE_ARRAY,
    VALUE_DOUBLE,
    VALUE_BOOLEAN,
    VALUE_NULL,
    VALUE_UNSIGNED,
    VALUE_DECIMAL,
    VALUE_DATE,
    VALUE_TIME,
    VALUE_DATETIME,
    VALUE_TIMESTAMP,
    VALUE_BLOB,
    VALUE_BIT,
} ValueType;

/* Appends a comma and an expression to a SELECT's list, for each of so many fields. The column is quoted. The
 * statement needs the hint. */
#define JSON_TYPES_FIELDS 3
#define JSON_TYPES_HINT "/*+ SET_VAR(group_concat_max_len = 4294967295) */"
void json_types_select(Buffer *selection, const char *column);

/* A place in a document. A copy reads on independently. */
typedef struct JsonReader {
    const char *next, *end;
    const char *root, *members, *elements; /* the types that no container has claimed yet */
    const char *members_end, *elements_end;
} JsonReader;

/* The text and the fields are borrowed, and each ends with a NUL. */
JsonReader json_reader(const char *text, size_t size, char *const fields[static JSON_TYPES_FIELDS]);

typedef struct JsonValue {
    ValueType type;
    const char *key, *text; /* strings have their quotes, and a container has only its bracket */
    size_t key_size, size;

    /* Of a container: the types of the values in it that have not been read. */
    const char *types;
    size_t left;
} JsonValue;

/* Reads the next value in the container, or the root if that is NULL. The values in a container must be read
 * before the one that follows it. Returns false at the container's end. A value is VALUE_UNKNOWN if its text
 * does not fit its type. */
bool json_reader_next(JsonReader *reader, JsonValue *container, JsonValue *ret);

/* Whether MySQL makes the very same document of the text. */
bool json_reader_is_plain(JsonReader reader);
