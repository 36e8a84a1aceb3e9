/* SPDX-License-Identifier: Apache-2.0 */
#include "topology/field.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/gtid.h"
#include "topology/ordinal.h"

static bool address_is_valid(const char *s) {
    struct in6_addr address;

    return inet_pton(AF_INET, s, &address) > 0 || inet_pton(AF_INET6, s, &address) > 0;
}

static bool read_number(const Field *field, Json *json, void *value) {
    int64_t number = json_as_int(json, -1);

    switch (field->type) {
    case FIELD_COUNT:
        *(unsigned *) value = (unsigned) number;
        return number >= 0 && number <= MEMBERS_MAX;
    case FIELD_MEMBER:
        *(int *) value = (int) number;
        return number >= 0 && number < MEMBERS_MAX;
    default:
        /* The upper half of the range is refused, so that an epoch can always be raised without overflow. */
        *(uint64_t *) value = (uint64_t) number;
        return number >= 0 && number < INT64_MAX / 2;
    }
}

static bool read_string(const Field *field, const char *s, void *value) {
    switch (field->type) {
    case FIELD_ENUM: {
        int index = text_lookup(field->names, strv_length((char *const *) field->names), s);

        *(int *) value = MAX(index, 0);
        return index >= 0;
    }
    case FIELD_TEXT:
        text_replace(value, s);
        return true;
    case FIELD_GTIDS:
        return gtid_set_parse(s, value) >= 0;
    default:
        if (strlen(s) >= field->size)
            return false;
        memcpy(value, s, strlen(s) + 1);
        return field->type == FIELD_ADDRESS ? address_is_valid(s) : !s[strspn(s, "0123456789abcdef-")];
    }
}

static bool read_texts(Json *json, Json **value) {
    if (!json_object_is_type(json, json_type_array))
        return false;
    JSON_ARRAY_FOREACH (item, json)
        if (!json_as_string(item))
            return false;

    *value = json_ref(json);
    return true;
}

static bool read_field(const Field *field, Json *json, void *value) {
    switch (field->type) {
    case FIELD_BOOL:
        *(bool *) value = json_as_bool(json, false);
        return json_object_is_type(json, json_type_boolean);
    case FIELD_COUNT:
    case FIELD_NUMBER:
    case FIELD_MEMBER:
        return read_number(field, json, value);
    case FIELD_TEXTS:
        return read_texts(json, value);
    default:
        return json_as_string(json) && read_string(field, json_as_string(json), value);
    }
}

int fields_from_json(const Field *fields, Json *json, void *structure, Error *error) {
    if (json && !json_object_is_type(json, json_type_object))
        return error_set(error, -EBADMSG, "an object was expected");

    for (const Field *field = fields; field->key; field++) {
        void *value = (uint8_t *) structure + field->offset;
        Json *item = json_get(json, field->key);

        if (!item && field->type == FIELD_MEMBER)
            *(int *) value = MEMBER_NONE;
        if (item && !read_field(field, item, value))
            return error_set(error, -EBADMSG, "'%s' is not valid", field->key);
    }
    return 0;
}

static Json *write_field(const Field *field, const void *value) {
    switch (field->type) {
    case FIELD_BOOL:
        return *(const bool *) value ? json_boolean(true) : NULL;
    case FIELD_COUNT:
        return json_int(*(const unsigned *) value);
    case FIELD_NUMBER:
        return *(const uint64_t *) value > 0 ? json_int(*(const int64_t *) value) : NULL;
    case FIELD_MEMBER:
        return *(const int *) value != MEMBER_NONE ? json_int(*(const int *) value) : NULL;
    case FIELD_ENUM:
        return json_string(field->names[*(const int *) value]);
    case FIELD_TEXT:
        return json_string(*(char *const *) value);
    case FIELD_TEXTS:
        return json_ref(*(Json *const *) value);
    case FIELD_GTIDS: {
        _cleanup_free_ char *text = gtid_set_format(value);

        return *text ? json_string(text) : NULL;
    }
    default:
        return isempty(value) ? NULL : json_string(value);
    }
}

Json *fields_to_json(const Field *fields, const void *structure) {
    Json *json = json_new_object();

    for (const Field *field = fields; field->key; field++)
        json_set(json, field->key, write_field(field, (const uint8_t *) structure + field->offset));
    return json;
}

static bool field_equal(const Field *field, const void *a, const void *b) {
    switch (field->type) {
    case FIELD_ID:
    case FIELD_ADDRESS:
        return streq(a, b);
    case FIELD_TEXT:
        return streq(*(char *const *) a, *(char *const *) b);
    case FIELD_TEXTS:
        return json_equal(*(Json *const *) a, *(Json *const *) b);
    case FIELD_GTIDS:
        return gtid_set_equal(a, b);
    default:
        return memcmp(a, b, field->size) == 0;
    }
}

bool fields_equal(const Field *fields, const void *a, const void *b) {
    for (const Field *field = fields; field->key; field++)
        if (!field_equal(field, (const uint8_t *) a + field->offset, (const uint8_t *) b + field->offset))
            return false;
    return true;
}

int format_check(Json *json, int64_t supported, Error *error) {
    int64_t version = json_get_int(json, "version");

    if (version != supported)
        return error_set(error, -EPROTONOSUPPORT,
                         "its format is version %" PRIi64 ", and this release reads %" PRIi64, version,
                         supported);
    return 0;
}
