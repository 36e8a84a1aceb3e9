/* SPDX-License-Identifier: Apache-2.0 */
#include "api/field.h"

#include "api/names.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

/* A parent that is not an object is an error. Otherwise the fields below it would look absent, and would
 * silently get their defaults. */
static int field_find(Json *object, const char *path, Json **ret, Error *error) {
    _cleanup_strv_ char **keys = strv_split(path, ".");
    size_t length = 0;

    STRV_FOREACH (key, keys) {
        if (length > 0 && object && !json_object_is_type(object, json_type_object))
            return error_set(error, -EINVAL, "%.*s: must be of type object", (int) length - 1, path);
        object = json_get(object, *key);
        length += strlen(*key) + 1;
    }

    *ret = object;
    return 0;
}

int field_json(Json *object, const char *path, json_type type, Json **value, Error *error) {
    Json *json = NULL;

    int r = field_find(object, path, &json, error);
    if (r < 0 || !json)
        return r;
    if (!json_object_is_type(json, type))
        return error_set(error, -EINVAL, "%s: must be of type %s", path, json_type_to_name(type));

    *value = json;
    return 0;
}

int field_string(Json *object, const char *path, const char **value, Error *error) {
    Json *json = NULL;

    int r = field_json(object, path, json_type_string, &json, error);
    if (r < 0)
        return r;

    return field_scalar(object, path, value, error);
}

int field_bool(Json *object, const char *path, bool *value, Error *error) {
    Json *json = NULL;

    int r = field_json(object, path, json_type_boolean, &json, error);
    if (r < 0)
        return r;

    *value = json_as_bool(json, *value);
    return 0;
}

int field_unsigned(Json *object, const char *path, unsigned min, unsigned max, unsigned *value,
                   Error *error) {
    Json *json = NULL;

    int r = field_json(object, path, json_type_int, &json, error);
    if (r < 0 || !json)
        return r;

    int64_t number = json_as_int(json, 0);
    if (number < min || number > max)
        return error_set(error, -EINVAL, "%s: must be from %u to %u", path, min, max);

    *value = (unsigned) number;
    return 0;
}

int field_enum(Json *object, const char *path, const char *const *names, size_t count, int *value,
               Error *error) {
    _cleanup_buffer_ Buffer choices = {};
    const char *name = NULL;

    int r = field_string(object, path, &name, error);
    if (r < 0 || !name)
        return r;

    r = text_lookup(names, count, name);
    if (r >= 0) {
        *value = r;
        return 0;
    }

    for (size_t i = 0; i < count; i++)
        buffer_printf(&choices, "%s%s", i > 0 ? ", " : "", names[i]);
    return error_set(error, -EINVAL, "%s: \"%s\" is not one of %s", path, name, choices.data);
}

const char *scalar_text(Json *json) {
    if (json_object_is_type(json, json_type_int))
        return json_object_get_string(json);

    const char *s = json_as_string(json);
    return s && strlen(s) == (size_t) json_object_get_string_len(json) ? s : NULL;
}

int field_scalar(Json *object, const char *path, const char **value, Error *error) {
    Json *json = NULL;

    int r = field_find(object, path, &json, error);
    if (r < 0 || !json)
        return r;

    const char *text = scalar_text(json);
    if (!text)
        return error_set(error, -EINVAL, "%s: must be a whole number, or text without NUL", path);

    *value = text;
    return 0;
}

static Json **verbatim_slot(const VerbatimField *field, void *spec) {
    return (Json **) ((char *) spec + field->offset);
}

int verbatim_parse(Json *object, const VerbatimField *fields, size_t count, void *spec, Error *error) {
    ARRAY_FOREACH (field, fields, count) {
        Json *value = NULL;

        int r = field_json(object, field->path, field->type, &value, error);
        if (r < 0)
            return r;
        *verbatim_slot(field, spec) = json_ref(value);
    }
    return 0;
}

void verbatim_done(const VerbatimField *fields, size_t count, void *spec) {
    ARRAY_FOREACH (field, fields, count)
        json_unref(*verbatim_slot(field, spec));
}

int field_check_cluster_name(Json *object, Error *error) {
    if (!cluster_name_is_valid(json_get_string(object, "metadata", "name")))
        return error_set(
            error, -EINVAL,
            "metadata.name: must be at most %d lower-case letters, digits and dashes, and start with a letter",
            CLUSTER_NAME_MAX);
    return 0;
}
