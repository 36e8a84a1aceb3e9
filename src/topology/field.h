/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Converts a structure to JSON and back by a table, so that each field and its key are named once. The
 * record, the report and the persistent state are all described this way. A field that has its zero value is
 * left out of the JSON, and a key that the table lacks is ignored, so that a format can grow. */

#include "lib/base/json.h"

typedef enum FieldType {
    FIELD_BOOL,
    FIELD_COUNT,   /* unsigned, at most MEMBERS_MAX */
    FIELD_NUMBER,  /* uint64_t */
    FIELD_MEMBER,  /* int; absent is MEMBER_NONE */
    FIELD_ENUM,    /* written as its name */
    FIELD_ID,      /* a character array of hexadecimal digits and dashes */
    FIELD_ADDRESS, /* a character array with an IP address */
    FIELD_TEXT,    /* char *, owned */
    FIELD_GTIDS,   /* GtidSet */
    FIELD_TEXTS,   /* Json *, owned: an array of strings, or NULL */
} FieldType;

typedef struct Field {
    const char *key;
    FieldType type;
    size_t offset, size;
    const char *const *names; /* of an enum's values, ending in NULL */
} Field;

#define FIELD(key, type, structure, member, ...) \
    { key, type, offsetof(structure, member), sizeof(((structure *) NULL)->member), __VA_ARGS__ }

/* The table ends in an empty entry. For reading, the structure must start zeroed, and an error may leave it
 * half filled. */
int fields_from_json(const Field *fields, Json *json, void *structure, Error *error);
Json *fields_to_json(const Field *fields, const void *structure);
bool fields_equal(const Field *fields, const void *a, const void *b);

/* Fails with -EPROTONOSUPPORT unless the object's "version" is the supported one. */
int format_check(Json *json, int64_t supported, Error *error);
