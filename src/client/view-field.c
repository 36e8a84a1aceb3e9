/* SPDX-License-Identifier: Apache-2.0 */
#include "client/view-field.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

Json *view_string(const char *s) {
    _cleanup_free_ char *printable = text_printable(s);

    return json_string(printable);
}

Json *view_count(int64_t count) {
    return json_int(MIN(MAX(count, 0), INT32_MAX));
}

Json *view_strings(Json *strings) {
    Json *view = json_new_array();

    JSON_ARRAY_FOREACH (string, strings)
        json_append(view, view_string(json_as_string(string)));
    return view;
}

Json *images_view_new(const ApiKind *kind, Json *object) {
    _cleanup_json_ Json *images = api_kind_images(kind, object);

    return view_strings(images);
}

Json *conditions_view_new(Json *conditions) {
    Json *views = json_new_array();

    JSON_ARRAY_FOREACH (condition, conditions)
        json_append(views, JSON_OBJECT(
            {"type", view_string(json_get_string(condition, "type"))},
            {"status", view_string(json_get_string(condition, "status"))},
            {"reason", view_string(json_get_string(condition, "reason"))},
            {"message", view_string(json_get_string(condition, "message"))}));
    return views;
}

bool conditions_hold(Json *conditions, const char *type) {
    return streq(json_get_string(json_find(conditions, "type", type), "status"), "True");
}

bool object_is_current(Json *object) {
    Json *observed = json_get(object, "status", "observedGeneration");

    return observed && json_as_int(observed, 0) >= json_get_int(object, "metadata", "generation");
}
