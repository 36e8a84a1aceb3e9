/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/kind.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define KEY_FOREIGN_FIELDS "foreign"
#define ANNOTATION_LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

static const char *const identity[] = {
    "/apiVersion",
    "/kind",
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/uid",
    "/metadata/resourceVersion",
    "/metadata/generation",
    "/metadata/creationTimestamp",
    "/metadata/deletionTimestamp",
    NULL,
};

Json *object_get_pointer(Json *object, const char *pointer) {
    Json *value = NULL;

    return object && json_pointer_get(object, pointer, &value) == 0 ? value : NULL;
}

Json *object_get_condition(Json *object, const char *type) {
    return json_find(json_get(object, "status", "conditions"), "type", type);
}

bool object_is_deleted(Json *object) {
    return json_get(object, "metadata", "deletionTimestamp");
}

bool object_has_finalizer(Json *object, const char *finalizer) {
    JSON_ARRAY_FOREACH (item, json_get(object, "metadata", "finalizers"))
        if (streq(json_as_string(item), finalizer))
            return true;
    return false;
}

bool object_has_foreign_fields(Json *object) {
    return json_get_bool(object, KEY_FOREIGN_FIELDS);
}

Json *patch_step(const char *op, const char *pointer, Json *value) {
    return JSON_OBJECT({"op", json_string(op)}, {"path", json_string(pointer)}, {"value", value});
}

Json *patch_step_unchanged(Json *object) {
    return patch_step("replace", "/metadata/resourceVersion", json_string(kube_object_version(object)));
}

/* 2 if a path of the list is this one, 1 if one leads through it, else 0. */
static int path_match(const char *const *paths, const char *path) {
    int match = 0;

    STRV_FOREACH (candidate, paths) {
        const char *rest = text_skip_prefix(*candidate, path);

        if (rest && !*rest)
            return 2;
        if (rest && *rest == '/')
            match = 1;
    }
    return match;
}

static void keep_only(const Kind *kind, Json *object, const char *prefix) {
    JSON_OBJECT_FOREACH (field, object) {
        _cleanup_free_ char *path = xasprintf("%s/%s", prefix, field.key);

        switch (MAX(path_match(identity, path), path_match(kind->kept, path))) {
        case 0:
            json_set(object, field.key, NULL);
            break;
        case 1:
            keep_only(kind, field.value, path);
            break;
        default:
            break;
        }
    }
}

static bool others_own(Json *object, const char *pointer) {
    _cleanup_strv_ char **keys = strv_split(pointer, "/");

    JSON_ARRAY_FOREACH (entry, json_get(object, "metadata", "managedFields")) {
        Json *fields = json_get(entry, "fieldsV1");

        STRV_FOREACH (key, keys) {
            _cleanup_free_ char *name = xasprintf("f:%s", *key);

            fields = json_get(fields, name);
        }
        if (fields && !streq(json_get_string(entry, "manager"), FIELD_MANAGER))
            return true;
    }
    return false;
}

void kind_trim(const Kind *kind, Json *object) {
    bool foreign = false;

    STRV_FOREACH (part, kind->exclusive)
        foreign = foreign || others_own(object, *part);

    keep_only(kind, object, "");
    if (json_get(object, "metadata", "annotations", ANNOTATION_LAST_APPLIED))
        json_set(json_get(object, "metadata", "annotations"), ANNOTATION_LAST_APPLIED, NULL);
    if (kind->trim)
        kind->trim(object);
    if (foreign)
        json_set(object, KEY_FOREIGN_FIELDS, json_boolean(true));
}
