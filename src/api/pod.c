/* SPDX-License-Identifier: Apache-2.0 */
#include "api/pod.h"

#include "api/field.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

/* tests/unit/controllers/test-pod-fields.c checks this table against the CRDs. */
const PodField pod_fields[] = {
    {"labels", json_type_object, .merged = true, .hash_key = "labels"},
    {"annotations", json_type_object, .merged = true, .hash_key = "annotations"},
    {"affinity", json_type_object, .merged = true, .hash_key = "affinity"},
    {"securityContext", json_type_object, .merged = true, .hash_key = "securityContext"},
    {"topologySpreadConstraints", json_type_array, .hash_key = "spread"},
    {"nodeSelector", json_type_object, .hash_key = "nodeSelector"},
    {"tolerations", json_type_array, .hash_key = "tolerations"},
    {"priorityClassName", json_type_string, .hash_key = "priorityClassName"},
    {"serviceAccountName", json_type_string, .hash_key = "serviceAccountName"},
};

const size_t pod_fields_count = ELEMENTSOF(pod_fields);

static char *pod_field_path(const PodField *field) {
    return xasprintf("spec.pod.%s", field->name);
}

int pod_settings_parse(Json *object, PodSettings *ret, Error *error) {
    _cleanup_(pod_settings_done) PodSettings pod = {.values = json_new_object()};

    ARRAY_FOREACH (field, pod_fields, pod_fields_count) {
        _cleanup_free_ char *path = pod_field_path(field);
        Json *value = NULL;

        int r = field_json(object, path, field->type, &value, error);
        if (r < 0)
            return r;
        json_set(pod.values, field->name, json_ref(value));
    }

    JSON_OBJECT_FOREACH (label, pod_settings_get(&pod, "labels"))
        if (label_is_reserved(label.key))
            return error_set(error, -EINVAL, "spec.pod.labels: %s is set by mysqlop or Kubernetes",
                             label.key);

    *ret = TAKE_STRUCT(pod);
    return 0;
}

void pod_settings_done(PodSettings *pod) {
    json_unref(pod->values);
    *pod = (PodSettings){};
}

Json *pod_settings_get(const PodSettings *pod, const char *name) {
    ARRAY_FOREACH (field, pod_fields, pod_fields_count)
        if (streq(field->name, name))
            return json_get(pod->values, name);

    abort(); /* a misspelt name must not pass for a field that is not set */
}

void pod_settings_copy_to_spec(const PodSettings *pod, Json *pod_spec) {
    ARRAY_FOREACH (field, pod_fields, pod_fields_count) {
        Json *value = json_get(pod->values, field->name);

        if (value && !field->merged)
            json_set(pod_spec, field->name, json_ref(value));
    }
}

void pod_settings_add_to_hash(const PodSettings *pod, Json *parts) {
    ARRAY_FOREACH (field, pod_fields, pod_fields_count) {
        Json *value = json_get(pod->values, field->name);
        if (!value)
            continue;

        _cleanup_free_ char *path = pod_field_path(field);
        json_set(parts, field->hash_key ?: path, json_ref(value));
    }
}

static int resource_amount(Json *resources, const char *bound, const char *name, uint64_t *ret,
                           Error *error) {
    Json *value = json_get(resources, bound, name);
    const char *text = value ? scalar_text(value) : "0";

    if (!text || quantity_parse_milli(text, ret) < 0)
        return error_set(error, -EINVAL, "spec.resources.%s.%s: must be a quantity such as 500m or 4Gi",
                         bound, name);
    return 0;
}

int pod_resource_parse(Json *resources, const char *name, uint64_t *ret_request, uint64_t *ret_limit,
                       Error *error) {
    int r = resource_amount(resources, "requests", name, ret_request, error);
    if (r < 0)
        return r;
    r = resource_amount(resources, "limits", name, ret_limit, error);
    if (r < 0)
        return r;

    if (json_get(resources, "limits", name) && *ret_request > *ret_limit)
        return error_set(error, -EINVAL, "spec.resources.requests.%s: must not be above the limit", name);
    return 0;
}

static int parse_pod_and_resources(Json *object, PodSettings *ret_pod, Json **ret_resources, Error *error) {
    Json *resources = NULL;
    uint64_t request, limit;

    int r = field_json(object, "spec.resources", json_type_object, &resources, error);
    if (r < 0)
        return r;

    STRV_FOREACH (name, STRV("cpu", "memory", "ephemeral-storage")) {
        r = pod_resource_parse(resources, *name, &request, &limit, error);
        if (r < 0)
            return r;
    }

    r = pod_settings_parse(object, ret_pod, error);
    if (r < 0)
        return r;

    *ret_resources = resources;
    return 0;
}

/* The section is given to the parsers as if it were the spec, and the path in their message is corrected
 * afterwards. */
int pod_section_parse(Json *object, const char *section, PodSettings *ret_pod, Json **ret_resources,
                      Error *error) {
    _cleanup_json_ Json *inner = JSON_OBJECT({"spec", json_ref(json_get(object, "spec", section))});
    _cleanup_error_ Error cause = {};

    int r = parse_pod_and_resources(inner, ret_pod, ret_resources, &cause);
    if (r < 0)
        return error_set(error, r, "spec.%s%s", section,
                         strempty(text_skip_prefix(error_message(&cause, r), "spec")));
    return 0;
}

int pod_storage_parse(Json *object, const char *size, unsigned min_mib, char **ret_size,
                      char **ret_class_name, Error *error) {
    const char *class_name = NULL;
    uint64_t bytes;

    int r = field_scalar(object, "spec.storage", &size, error);
    if (r < 0)
        return r;
    if (quantity_parse(size, &bytes) < 0 || bytes < min_mib * MIB)
        return error_set(error, -EINVAL, "spec.storage: \"%s\" is not a quantity of %uMi or more", size,
                         min_mib);

    r = field_string(object, "spec.storageClassName", &class_name, error);
    if (r < 0)
        return r;

    *ret_size = xstrdup(size);
    *ret_class_name = xstrdup(class_name);
    return 0;
}
