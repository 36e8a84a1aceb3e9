/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Converts the plain fields of a message to JSON and back, by a table, so that each is named once. A field
 * with its zero value is left out. Private to src/topology. */

#include "lib/base/json.h"

typedef enum FieldType {
    FIELD_BOOL,
    FIELD_COUNT,  /* unsigned, at most MEMBERS_MAX */
    FIELD_NUMBER, /* uint64_t */
    FIELD_MEMBER, /* int; absent is MEMBER_NONE */
    FIELD_ENUM,
    FIELD_ID, /* a character array of hexadecimal digits and dashes */
    FIELD_ADDRESS,
    FIELD_TEXT, /* char *, owned */
    FIELD_GTIDS,
} FieldType;

typedef struct Field {
    const char *key;
    FieldType type;
    size_t offset, size;
    const char *const *names; /* of an enum's values, ending in NULL */
} Field;

#define FIELD(key, type, structure, member, ...) \
    { key, type, offsetof(structure, member), sizeof(((structure *) NULL)->member), __VA_ARGS__ }

/* The table ends in an empty entry. The structure starts zeroed, and may be left half filled. */
int fields_from_json(const Field *fields, Json *json, void *structure, Error *error);
Json *fields_to_json(const Field *fields, const void *structure);
bool fields_equal(const Field *fields, const void *a, const void *b);

int format_check(Json *json, int64_t supported, Error *error);
