/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/service.h"

#include <arpa/inet.h>

#include "api/field.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static const char *const type_names[] = {
    [SERVICE_CLUSTER_IP] = "ClusterIP",
    [SERVICE_NODE_PORT] = "NodePort",
    [SERVICE_LOAD_BALANCER] = "LoadBalancer",
};

static bool range_is_valid(const char *range) {
    const char *slash = strchr(strempty(range), '/');
    struct in6_addr unused;
    uint64_t bits;

    if (!slash || text_to_u64(slash + 1, &bits) < 0)
        return false;

    _cleanup_free_ char *address = xstrndup(range, (size_t) (slash - range));
    if (strchr(address, ':'))
        return bits <= 128 && inet_pton(AF_INET6, address, &unused) == 1;
    return bits <= 32 && inet_pton(AF_INET, address, &unused) == 1;
}

static int check_ranges(Json *ranges, Error *error) {
    JSON_ARRAY_FOREACH (range, ranges)
        if (!range_is_valid(scalar_text(range)))
            return error_set(error, -EINVAL, "\"%s\" is not a range of addresses such as 192.0.2.0/24",
                             strempty(scalar_text(range)));
    return 0;
}

static int check_traffic_policy(Json *policy, Error *error) {
    if (!strv_contains(STRV("Cluster", "Local"), json_as_string(policy)))
        return error_set(error, -EINVAL, "must be Cluster or Local");
    return 0;
}

static const struct ServiceField {
    const char *name;
    json_type type;
    ServiceType needs;
    int (*check)(Json *value, Error *error);
} service_fields[] = {
    {"externalTrafficPolicy", json_type_string, SERVICE_NODE_PORT, check_traffic_policy},
    {"loadBalancerSourceRanges", json_type_array, SERVICE_LOAD_BALANCER, check_ranges},
    {"loadBalancerClass", json_type_string, SERVICE_LOAD_BALANCER},
};

static int check_type(const char *path, ServiceType type, ServiceType needed, Error *error) {
    if (type >= needed)
        return 0;
    return error_set(error, -EINVAL, "%s: needs the type %sLoadBalancer, but the Service is of type %s", path,
                     needed == SERVICE_NODE_PORT ? "NodePort or " : "", type_names[type]);
}

static int parse_field(Json *object, const char *section, const struct ServiceField *field,
                       const ServiceSpec *inherited, ServiceSpec *spec, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s.%s", section, field->name);
    Json *value = NULL;

    int r = field_json(object, path, field->type, &value, error);
    if (r < 0)
        return r;
    if (!value) {
        if (spec->type >= field->needs)
            json_set(spec->fields, field->name, json_ref(json_get(inherited->fields, field->name)));
        return 0;
    }

    r = check_type(path, spec->type, field->needs, error);
    if (r < 0)
        return r;

    r = field->check ? field->check(value, error) : 0;
    if (r < 0)
        return error_wrap(error, r, "%s", path);

    json_set(spec->fields, field->name, json_ref(value));
    return 0;
}

static int parse_node_port(Json *object, const char *section, const ServiceSpec *other, ServiceSpec *spec,
                           Error *error) {
    _cleanup_free_ char *path = xasprintf("%s.nodePort", section);

    int r = field_unsigned(object, path, 1, UINT16_MAX, &spec->node_port, error);
    if (r < 0 || spec->node_port == 0)
        return r;
    if (spec->node_port == other->node_port)
        return error_set(error, -EINVAL, "%s: must differ from spec.service.nodePort", path);
    return check_type(path, spec->type, SERVICE_NODE_PORT, error);
}

static int parse_section(Json *object, const char *section, const ServiceSpec *inherited, ServiceSpec *ret,
                         Error *error) {
    _cleanup_(service_spec_done) ServiceSpec spec = {.fields = json_new_object()};
    _cleanup_free_ char *type_path = xasprintf("%s.type", section);
    _cleanup_free_ char *annotations_path = xasprintf("%s.annotations", section);
    Json *annotations = inherited->annotations;
    int type = (int) inherited->type;

    int r = field_enum(object, type_path, type_names, ELEMENTSOF(type_names), &type, error);
    if (r < 0)
        return r;
    spec.type = (ServiceType) type;

    r = field_json(object, annotations_path, json_type_object, &annotations, error);
    if (r < 0)
        return r;
    spec.annotations = json_ref(annotations);

    r = parse_node_port(object, section, inherited, &spec, error);
    if (r < 0)
        return r;

    ARRAY_FOREACH (field, service_fields, ELEMENTSOF(service_fields)) {
        r = parse_field(object, section, field, inherited, &spec, error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_STRUCT(spec);
    return 0;
}

int service_specs_parse(Json *object, ServiceSpec *ret_primary, ServiceSpec *ret_read, Error *error) {
    _cleanup_(service_spec_done) ServiceSpec primary = {};

    int r = parse_section(object, "spec.service", &(ServiceSpec){}, &primary, error);
    if (r < 0)
        return r;

    r = parse_section(object, "spec.readService", &primary, ret_read, error);
    if (r < 0)
        return r;

    *ret_primary = TAKE_STRUCT(primary);
    return 0;
}

void service_spec_done(ServiceSpec *spec) {
    json_unref(spec->annotations);
    json_unref(spec->fields);
    *spec = (ServiceSpec){};
}

const char *service_type_to_string(ServiceType type) {
    return type_names[type];
}
