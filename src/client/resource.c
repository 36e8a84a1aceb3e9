/* SPDX-License-Identifier: Apache-2.0 */
#include "client/resource.h"

#include "api/names.h"
#include "client/view-field.h"
#include "lib/base/text.h"

static Json *json_at(Json *object, const char *pointer) {
    Json *value = NULL;

    return pointer && json_pointer_get(object, pointer, &value) == 0 ? value : NULL;
}

static Json *detail_view(const Detail *detail, Json *value) {
    switch (detail->type) {
    case DETAIL_NUMBER:
        /* A size travels over D-Bus in 64 bits, and so is not clamped as a count is. */
        if (text_has_suffix(detail->key, "Bytes"))
            return json_int(MAX(json_as_int(value, 0), 0));
        return view_count(json_as_int(value, 0));
    case DETAIL_BOOLEAN:
        return json_boolean(json_as_bool(value, false));
    case DETAIL_LENGTH:
        return view_count((int64_t) json_length(value));
    default:
        return view_string(json_as_string(value));
    }
}

static Json *details_view(const ApiKind *kind, Json *object) {
    Json *view = json_new_object();

    for (const Detail *detail = kind->details; detail && detail->key; detail++) {
        Json *value = json_at(object, detail->pointer) ?: json_at(object, detail->fallback);

        if (value)
            json_set(view, detail->key, detail_view(detail, value));
    }
    if (kind->workload)
        json_set(view, "images", images_view_new(kind, object));
    return view;
}

/* The first of the conditions Ready and Healthy that is present and not True, or NULL. */
static Json *failing_condition(Json *conditions) {
    STRV_FOREACH (type, STRV(CONDITION_READY, CONDITION_HEALTHY)) {
        Json *condition = json_find(conditions, "type", *type);

        if (condition && !streq(json_get_string(condition, "status"), "True"))
            return condition;
    }
    return NULL;
}

static bool is_disabled(Json *object) {
    return !json_as_bool(json_get(object, "spec", "enabled"), true);
}

/* For a kind without status.phase, the phase is derived from the conditions. */
static const char *phase_of(Json *object) {
    Json *conditions = json_get(object, "status", "conditions");

    if (json_get(object, "metadata", "deletionTimestamp"))
        return "Terminating";
    if (json_get_string(object, "status", "phase"))
        return json_get_string(object, "status", "phase");
    if (is_disabled(object))
        return "Disabled";
    if (!json_find(conditions, "type", CONDITION_READY))
        return "Pending";
    if (!conditions_hold(conditions, CONDITION_READY))
        return "NotReady";
    return failing_condition(conditions) ? "Degraded" : "Ready";
}

static bool is_healthy(const ApiKind *kind, Json *object) {
    Json *conditions = json_get(object, "status", "conditions");

    if (kind->runs_once)
        return !streq(phase_of(object), "Failed");
    if (!object_is_current(object) || json_get(object, "metadata", "deletionTimestamp"))
        return false;
    return is_disabled(object) ||
           (conditions_hold(conditions, CONDITION_READY) && !failing_condition(conditions));
}

Json *resource_view_new(Json *object) {
    const ApiKind *kind = api_kind_of(object);
    Json *conditions = json_get(object, "status", "conditions");
    const char *message = json_get_string(object, "status", "message")
                              ?: json_get_string(failing_condition(conditions), "message");

    return JSON_OBJECT(
        {"kind", view_string(kind->resource.kind)},
        {"namespace", view_string(kube_object_namespace(object))},
        {"name", view_string(kube_object_name(object))},
        {"created", view_string(json_get_string(object, "metadata", "creationTimestamp"))},
        {"phase", view_string(phase_of(object))},
        {"cluster", view_string(json_get_string(object, "spec", "cluster"))},
        {"replicas", view_count(json_as_int(json_get(object, "spec", "replicas"), kind->replicas))},
        {"readyReplicas", view_count(json_as_int(json_at(object, kind->ready), 0))},
        {"current", json_boolean(object_is_current(object))},
        {"healthy", json_boolean(is_healthy(kind, object))},
        {"message", view_string(message)},
        {"conditions", conditions_view_new(conditions)},
        {"details", details_view(kind, object)});
}
