/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Building and reading json-c trees.
 *
 * A null pointer means "absent" throughout. Builders leave an absent value out, and readers accept one, so a
 * chain of lookups needs only one check at its end. JSON's null is read as absent too. */

#include <json-c/json.h>

#include "lib/base/error.h"

typedef struct json_object Json;

static inline Json *json_ref(Json *json) {
    return json_object_get(json);
}

static inline void json_unref(Json *json) {
    json_object_put(json);
}

DEFINE_CLEANUP(Json *, json_unref)
#define _cleanup_json_ _cleanup_(json_unrefp)

/* Builders return a new reference, and take over every Json that they are given.
 *
 *     JSON_OBJECT({"name", json_string(name)},
 *                 {"ports", JSON_ARRAY(JSON_OBJECT({"port", json_int(3306)}))})
 */

typedef struct JsonField {
    const char *key;
    Json *value;
} JsonField;

#define JSON_OBJECT(...) json_build_object((const JsonField[]){__VA_ARGS__, {NULL, NULL}})
#define JSON_ARRAY(...) json_build_array((Json *const[]){__VA_ARGS__, JSON_END})
#define JSON_END ((Json *) &json_end_marker)
extern const max_align_t json_end_marker;

Json *json_build_object(const JsonField *fields);
Json *json_build_array(Json *const *items);
Json *json_new_object(void);
Json *json_new_array(void);
Json *json_string(const char *s); /* returns NULL for NULL */
Json *json_stringf(const char *format, ...) _printf_(1, 2);
Json *json_int(int64_t value);
Json *json_boolean(bool value);
Json *json_strings(const char *const *strv);
Json *json_copy(Json *json);

/* Both take over the reference to the value. If the target is not an object (or array), they drop the value
 * and leave the target alone: it may have come from a user, and json-c would abort. */
void json_set(Json *object, const char *key, Json *value); /* an absent value removes the key */
void json_append(Json *array, Json *value);

/* Readers follow a path of keys, and return what the tree still owns. A value of another type is absent.
 *
 *     json_get_string(pod, "status", "podIP")
 */

#define JSON_PATH(...) ((const char *const[]){__VA_ARGS__, NULL})
#define json_get(json, ...) json_get_path((json), JSON_PATH(__VA_ARGS__))
#define json_get_string(json, ...) json_as_string(json_get((json), __VA_ARGS__))
#define json_get_int(json, ...) json_as_int(json_get((json), __VA_ARGS__), 0)
#define json_get_bool(json, ...) json_as_bool(json_get((json), __VA_ARGS__), false)

Json *json_get_path(Json *json, const char *const *path);
const char *json_as_string(Json *json);
int64_t json_as_int(Json *json, int64_t fallback);
bool json_as_bool(Json *json, bool fallback);
size_t json_length(Json *array); /* 0 for anything but an array */

/* Returns the first object in the array in which `key` has the string `value`, or NULL. The array still owns
 * it. */
Json *json_find(Json *array, const char *key, const char *value);

/* Iterates over the items, which the array still owns. Anything but an array counts as empty. */
#define JSON_ARRAY_FOREACH(item, array)                                                         \
    for (Json *item##_array = (array), *item = NULL; item##_array; item##_array = NULL)         \
        for (size_t item##_index = 0;                                                           \
             item##_index < json_length(item##_array) &&                                        \
             (item = json_object_array_get_idx(item##_array, item##_index), (void) item, true); \
             item##_index++)

/* Iterates with field.key and field.value. The body may remove the current field. Anything but an object
 * counts as empty. */
#define JSON_OBJECT_FOREACH(field, object) \
    for (JsonCursor field = json_cursor(object); json_cursor_next(&field);)

typedef struct JsonCursor {
    const char *key;
    Json *value;
    struct lh_entry *next;
} JsonCursor;

JsonCursor json_cursor(Json *object);
bool json_cursor_next(JsonCursor *cursor);

#define JSON_DEPTH_MAX 128

/* Parses exactly one document, which must be valid UTF-8, and returns a new reference. Returns -EBADMSG for
 * invalid text. The error message never quotes the text, which may hold a secret. */
int json_parse(const char *text, size_t size, Json **ret, Error *error);

/* The caller frees the result. */
char *json_format(Json *json);
char *json_format_pretty(Json *json);

static inline bool json_equal(Json *a, Json *b) {
    return json_object_equal(a, b);
}
