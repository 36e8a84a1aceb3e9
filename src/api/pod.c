/* SPDX-License-Identifier: Apache-2.0 */
#include "api/pod.h"

#include "api/field.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/quantity.h"

static const VerbatimField pod_fields[] = {
    {"spec.pod.labels", json_type_object, offsetof(PodSettings, labels)},
    {"spec.pod.annotations", json_type_object, offsetof(PodSettings, annotations)},
    {"spec.pod.nodeSelector", json_type_object, offsetof(PodSettings, node_selector)},
    {"spec.pod.tolerations", json_type_array, offsetof(PodSettings, tolerations)},
    {"spec.pod.affinity", json_type_object, offsetof(PodSettings, affinity)},
    {"spec.pod.topologySpreadConstraints", json_type_array,
     offsetof(PodSettings, topology_spread_constraints)},
    {"spec.pod.priorityClassName", json_type_string, offsetof(PodSettings, priority_class_name)},
    {"spec.pod.serviceAccountName", json_type_string, offsetof(PodSettings, service_account_name)},
    {"spec.pod.securityContext", json_type_object, offsetof(PodSettings, security_context)},
};

int pod_settings_parse(Json *object, PodSettings *ret, Error *error) {
    _cleanup_(pod_settings_done) PodSettings pod = {};

    int r = verbatim_parse(object, pod_fields, ELEMENTSOF(pod_fields), &pod, error);
    if (r < 0)
        return r;

    JSON_OBJECT_FOREACH (label, pod.labels)
        if (label_is_reserved(label.key))
            return error_set(error, -EINVAL, "spec.pod.labels: %s is set by mysqlop or Kubernetes",
                             label.key);

    *ret = TAKE_STRUCT(pod);
    return 0;
}

void pod_settings_done(PodSettings *pod) {
    verbatim_done(pod_fields, ELEMENTSOF(pod_fields), pod);
    *pod = (PodSettings){};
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
