/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/object.h"

#include "lib/base/text.h"
#include "lib/kube/resource.h"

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

Json *patch_step(const char *op, const char *pointer, Json *value) {
    return JSON_OBJECT({"op", json_string(op)}, {"path", json_string(pointer)}, {"value", value});
}

Json *patch_step_unchanged(Json *object) {
    return patch_step("replace", "/metadata/resourceVersion", json_string(kube_object_version(object)));
}

bool result_is_refusal(int result) {
    return result == -EPERM || result == -EINVAL || result == -EREMOTEIO;
}
