/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/json.h"

#include <limits.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

const max_align_t json_end_marker;

Json *json_new_object(void) {
    return alloc_check(json_object_new_object());
}

Json *json_new_array(void) {
    return alloc_check(json_object_new_array());
}

Json *json_build_object(const JsonField *fields) {
    Json *object = json_new_object();

    for (; fields->key; fields++)
        json_set(object, fields->key, fields->value);
    return object;
}

Json *json_build_array(Json *const *items) {
    Json *array = json_new_array();

    for (; *items != JSON_END; items++)
        json_append(array, *items);
    return array;
}

Json *json_string(const char *s) {
    return s ? alloc_check(json_object_new_string(s)) : NULL;
}

Json *json_stringf(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *s = xvasprintf(format, arguments);
    va_end(arguments);
    return json_string(s);
}

Json *json_int(int64_t value) {
    return alloc_check(json_object_new_int64(value));
}

Json *json_boolean(bool value) {
    return alloc_check(json_object_new_boolean(value));
}

Json *json_strings(const char *const *strv) {
    Json *array = json_new_array();

    STRV_FOREACH (s, strv)
        json_append(array, json_string(*s));
    return array;
}

Json *json_copy(Json *json) {
    Json *copy = NULL;

    if (!json)
        return NULL;
    return alloc_check(json_object_deep_copy(json, &copy, NULL) < 0 ? NULL : copy);
}

void json_set(Json *object, const char *key, Json *value) {
    if (!json_object_is_type(object, json_type_object))
        json_unref(value);
    else if (!value)
        json_object_object_del(object, key);
    else if (json_object_object_add(object, key, value) < 0)
        alloc_check(NULL);
}

void json_append(Json *array, Json *value) {
    if (!json_object_is_type(array, json_type_array))
        json_unref(value);
    else if (value && json_object_array_add(array, value) < 0)
        alloc_check(NULL);
}

Json *json_get_path(Json *json, const char *const *path) {
    STRV_FOREACH (key, path)
        if (!json_object_is_type(json, json_type_object) || !json_object_object_get_ex(json, *key, &json))
            return NULL;
    return json;
}

const char *json_as_string(Json *json) {
    return json_object_is_type(json, json_type_string) ? json_object_get_string(json) : NULL;
}

int64_t json_as_int(Json *json, int64_t fallback) {
    return json_object_is_type(json, json_type_int) ? json_object_get_int64(json) : fallback;
}

bool json_as_bool(Json *json, bool fallback) {
    return json_object_is_type(json, json_type_boolean) ? json_object_get_boolean(json) : fallback;
}

size_t json_length(Json *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

Json *json_find(Json *array, const char *key, const char *value) {
    JSON_ARRAY_FOREACH (item, array)
        if (value && streq(json_get_string(item, key), value))
            return item;
    return NULL;
}

JsonCursor json_cursor(Json *object) {
    struct lh_table *table = json_object_get_object(object);

    return (JsonCursor){.next = table ? table->head : NULL};
}

bool json_cursor_next(JsonCursor *cursor) {
    const struct lh_entry *entry = cursor->next;

    if (entry)
        *cursor = (JsonCursor){.key = entry->k, .value = (Json *) entry->v, .next = entry->next};
    return entry;
}

DEFINE_CLEANUP(json_tokener *, json_tokener_free)

int json_parse(const char *text, size_t size, Json **ret, Error *error) {
    if (size >= INT_MAX)
        return error_set(error, -EFBIG, "the JSON text is too long");

    _cleanup_(json_tokener_freep) json_tokener *tokener = alloc_check(json_tokener_new_ex(JSON_DEPTH_MAX));
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);

    _cleanup_json_ Json *json = json_tokener_parse_ex(tokener, strempty(text), (int) size);
    size_t end = json_tokener_get_parse_end(tokener);
    if (json_tokener_get_error(tokener) == json_tokener_continue) /* a bare number ends only at a NUL */
        json = json_tokener_parse_ex(tokener, "", 1);

    enum json_tokener_error result = json_tokener_get_error(tokener);
    if (result != json_tokener_success || end != size)
        return error_set(error, -EBADMSG, "invalid JSON at byte %zu: %s", end,
                         result == json_tokener_success ? "trailing text" : json_tokener_error_desc(result));

    *ret = TAKE_PTR(json);
    return 0;
}

static char *format_with(Json *json, int flags) {
    const char *text = json_object_to_json_string_ext(json, flags | JSON_C_TO_STRING_NOSLASHESCAPE);

    return xstrdup(alloc_check((void *) text));
}

char *json_format(Json *json) {
    return format_with(json, JSON_C_TO_STRING_PLAIN);
}

char *json_format_pretty(Json *json) {
    return format_with(json, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}
