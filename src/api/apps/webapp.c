/* SPDX-License-Identifier: Apache-2.0 */
#include "api/apps/webapp.h"

#include "api/field.h"
#include "api/image.h"
#include "api/pod.h"

#define REPLICAS_MAX 100
#define CPU_PERCENT_DEFAULT 80
#define CPU_PERCENT_MAX 10000

static int parse_fields(Json *object, WebAppSpec *spec, Error *error) {
    const struct {
        const char *path;
        json_type type;
        Json **value;
    } json_fields[] = {
        {"spec.imagePullSecrets", json_type_array, &spec->image_pull_secrets},
        {"spec.command", json_type_array, &spec->command},
        {"spec.env", json_type_array, &spec->env},
        {"spec.resources", json_type_object, &spec->resources},
        {"spec.securityContext", json_type_object, &spec->security_context},
        {"spec.ingress", json_type_object, &spec->ingress.given},
        {"spec.autoscaling", json_type_object, &spec->autoscaling.given},
    };
    const struct {
        const char *path;
        const char **value;
    } strings[] = {
        {"spec.image", &spec->image},
        {"spec.database.user", &spec->database_user},
        {"spec.ingress.host", &spec->ingress.host},
        {"spec.ingress.path", &spec->ingress.path},
        {"spec.ingress.className", &spec->ingress.class_name},
        {"spec.ingress.tlsSecret", &spec->ingress.tls_secret},
    };
    const struct {
        const char *path;
        unsigned max;
        unsigned *value;
    } numbers[] = {
        {"spec.replicas", REPLICAS_MAX, &spec->replicas},
        {"spec.port", UINT16_MAX, &spec->port},
        {"spec.autoscaling.minReplicas", REPLICAS_MAX, &spec->autoscaling.min},
        {"spec.autoscaling.maxReplicas", REPLICAS_MAX, &spec->autoscaling.max},
        {"spec.autoscaling.targetCPUPercent", CPU_PERCENT_MAX, &spec->autoscaling.cpu_percent},
    };

    ARRAY_FOREACH (field, json_fields, ELEMENTSOF(json_fields))
        if (field_json(object, field->path, field->type, field->value, error) < 0)
            return -EINVAL;
    ARRAY_FOREACH (field, strings, ELEMENTSOF(strings))
        if (field_string(object, field->path, field->value, error) < 0)
            return -EINVAL;
    ARRAY_FOREACH (field, numbers, ELEMENTSOF(numbers))
        if (field_unsigned(object, field->path, 1, field->max, field->value, error) < 0)
            return -EINVAL;
    return 0;
}

int webapp_spec_parse(Json *object, WebAppSpec *ret, Error *error) {
    WebAppSpec spec = {
        .name = json_get_string(object, "metadata", "name"),
        .replicas = 1,
        .ingress.path = "/",
        .autoscaling = {.min = 1, .cpu_percent = CPU_PERCENT_DEFAULT},
    };

    int r = parse_fields(object, &spec, error);
    if (r < 0)
        return r;

    if (image_check(spec.image, error) < 0)
        return error_wrap(error, -EINVAL, "spec.image");
    if (spec.ingress.given && spec.port == 0)
        return error_set(error, -EINVAL, "spec.port: an ingress needs a port to send requests to");
    if (spec.autoscaling.given && spec.autoscaling.min > spec.autoscaling.max)
        return error_set(error, -EINVAL, "spec.autoscaling.minReplicas: must not be above maxReplicas");

    JSON_OBJECT_FOREACH (resource, json_get(spec.resources, "requests")) {
        uint64_t request, limit;

        r = pod_resource_parse(spec.resources, resource.key, &request, &limit, error);
        if (r < 0)
            return r;
    }

    *ret = spec;
    return 0;
}
