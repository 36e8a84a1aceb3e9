/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/routing/endpoints.h"

#include "controllers/common/stateful.h"
#include "controllers/mysql/cluster/pods.h"
#include "controllers/mysql/resources/children.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"

#define SLICE_CONTROLLER "endpointslice-controller.k8s.io"

bool endpoints_refuse_address(const char *address) {
    return text_skip_prefix(address, "127.");
}

static bool slice_belongs_to(Json *slice, Json *service) {
    Json *labels = json_get(slice, "metadata", "labels");

    return streq(json_get_string(labels, LABEL_SLICE_SERVICE), kube_object_name(service)) &&
           streq(json_get_string(labels, LABEL_SLICE_MANAGER), SLICE_CONTROLLER);
}

static bool endpoint_is_ready(Json *endpoint) {
    return json_as_bool(json_get(endpoint, "conditions", "ready"), true);
}

static const char *endpoint_address(Json *endpoint) {
    return strempty(json_as_string(object_get_pointer(endpoint, "/addresses/0")));
}

static void targets_add(Targets *targets, const char *cluster, Json *endpoint, Json *pods) {
    const char *name = json_get_string(endpoint, "targetRef", "name");
    _cleanup_free_ char *owner = NULL;
    Json *pod = objects_find(pods, name);
    Json *addresses = json_get(pod, "status", "podIPs");
    bool has_address = json_find(addresses, "ip", endpoint_address(endpoint));
    unsigned ordinal;

    /* A new router can be in a slice before the cache has its address. */
    if (pod_is_router(pod)) {
        targets->routers = true;
        if (addresses && !has_address)
            targets->stale = true;
        return;
    }
    if (member_name_parse(name, &owner, &ordinal) < 0 || !streq(owner, cluster) || ordinal >= MEMBERS_MAX)
        return;

    targets->members |= MEMBER_BIT((int) ordinal);
    if (!has_address)
        targets->stale = true;
}

Targets endpoints_targets(const char *cluster, Json *service, Json *slices, Json *pods) {
    Targets targets = {};

    JSON_ARRAY_FOREACH (slice, slices) {
        if (!slice_belongs_to(slice, service))
            continue;
        JSON_ARRAY_FOREACH (endpoint, json_get(slice, "endpoints"))
            if (endpoint_is_ready(endpoint))
                targets_add(&targets, cluster, endpoint, pods);
    }
    return targets;
}

/* The family is a slice's addressType. */
static const char *pod_address(Json *pod, const char *family) {
    JSON_ARRAY_FOREACH (entry, json_get(pod, "status", "podIPs")) {
        const char *address = json_get_string(entry, "ip");

        if (address && streq(family, strchr(address, ':') ? "IPv6" : "IPv4"))
            return address;
    }
    return NULL;
}

static bool service_selects(Json *service, Json *pod, Json *nodes) {
    if (!compare_covers(json_get(pod, "metadata", "labels"), json_get(service, "spec", "selector")))
        return false;
    if (strv_contains(STRV("Succeeded", "Failed"), strempty(json_get_string(pod, "status", "phase"))))
        return false;

    /* The controller manager leaves out a pod whose node has been deleted. */
    return !nodes || objects_find(nodes, pod_node(pod)) ||
           json_get_bool(service, "spec", "publishNotReadyAddresses");
}

static Json *hint(const char *name) {
    return name ? JSON_ARRAY(JSON_OBJECT({"name", json_string(name)})) : NULL;
}

static Json *endpoint_new(Json *service, Json *pod, const char *address, Json *nodes) {
    const char *zone = json_get_string(objects_find(nodes, pod_node(pod)), "metadata", "labels", LABEL_ZONE);
    bool serving = streq(json_get_string(object_get_condition(pod, "Ready"), "status"), "True");
    bool ready = pod_is_ready(pod) || json_get_bool(service, "spec", "publishNotReadyAddresses");
    Json *hints = NULL;

    if (ready && streq(json_get_string(service, "spec", "trafficDistribution"), TRAFFIC_SAME_NODE))
        hints = JSON_OBJECT({"forZones", hint(zone)}, {"forNodes", hint(pod_node(pod))});

    return JSON_OBJECT({"addresses", JSON_ARRAY(json_string(address))},
                       {"conditions", JSON_OBJECT({"ready", json_boolean(ready)},
                                                  {"serving", json_boolean(serving)},
                                                  {"terminating", json_boolean(object_is_deleted(pod))})},
                       {"targetRef", JSON_OBJECT({"kind", json_string("Pod")},
                                                 {"namespace", json_string(kube_object_namespace(pod))},
                                                 {"name", json_string(kube_object_name(pod))},
                                                 {"uid", json_string(kube_object_uid(pod))})},
                       {"nodeName", json_string(pod_node(pod))},
                       {"zone", json_string(zone)},
                       {"hints", hints});
}

static Json *wanted_endpoints(Json *service, const char *family, Json *pods, Json *nodes) {
    Json *endpoints = json_new_array();

    JSON_ARRAY_FOREACH (pod, pods) {
        const char *address = pod_address(pod, family);

        if (address && !endpoints_refuse_address(address) && service_selects(service, pod, nodes))
            json_append(endpoints, endpoint_new(service, pod, address, nodes));
    }
    return endpoints;
}

/* NULL if somebody has edited the Service to name a port. A pass puts that right. */
static Json *wanted_ports(Json *service) {
    _cleanup_json_ Json *ports = json_new_array();

    JSON_ARRAY_FOREACH (port, json_get(service, "spec", "ports")) {
        if (json_get_int(port, "targetPort") == 0)
            return NULL;
        json_append(ports, JSON_OBJECT({"name", json_ref(json_get(port, "name"))},
                                       {"protocol", json_ref(json_get(port, "protocol"))},
                                       {"port", json_ref(json_get(port, "targetPort"))}));
    }
    return TAKE_PTR(ports);
}

/* Makes each ready address a key of the set, with the ports as its value. */
static void collect_ready(Json *set, Json *endpoints, Json *ports) {
    JSON_ARRAY_FOREACH (endpoint, endpoints) {
        if (!endpoint_is_ready(endpoint))
            continue;

        Json *numbers = json_new_object();
        JSON_ARRAY_FOREACH (port, ports)
            json_set(numbers, strempty(json_get_string(port, "name")), json_ref(json_get(port, "port")));
        json_set(set, endpoint_address(endpoint), numbers);
    }
}

static bool slices_have(Json *slices, Json *endpoints, Json *ports) {
    _cleanup_json_ Json *present = json_new_object(), *wanted = json_new_object();

    JSON_ARRAY_FOREACH (slice, slices)
        collect_ready(present, json_get(slice, "endpoints"), json_get(slice, "ports"));
    collect_ready(wanted, endpoints, ports);
    return json_equal(present, wanted);
}

static Json *patch_new(Json *slice, Json *endpoints, Json *ports) {
    return JSON_OBJECT({"metadata", JSON_OBJECT({"name", json_string(kube_object_name(slice))},
                                                {"resourceVersion", json_string(kube_object_version(slice))})},
                       {"endpoints", json_ref(endpoints)},
                       {"ports", json_ref(ports)});
}

/* The slices are the Service's for one address family. The first gets all the endpoints, and only then are
 * the others emptied, so that the Service is never without any. */
static Json *correct_family(Json *slices, Json *endpoints, Json *ports) {
    _cleanup_json_ Json *none = json_new_array();

    if (slices_have(slices, endpoints, ports))
        return NULL;

    JSON_ARRAY_FOREACH (slice, slices) {
        _cleanup_json_ Json *alone = JSON_ARRAY(json_ref(slice));

        if (!slices_have(alone, endpoints, ports))
            return patch_new(slice, endpoints, ports);
        endpoints = none;
    }
    return NULL;
}

Json *endpoints_correction(Json *service, Json *slices, Json *pods, Json *nodes) {
    _cleanup_json_ Json *ports = wanted_ports(service);

    if (!ports || !json_get(service, "spec", "selector"))
        return NULL;

    STRV_FOREACH (family, STRV("IPv4", "IPv6")) {
        _cleanup_json_ Json *own = json_new_array();
        _cleanup_json_ Json *endpoints = wanted_endpoints(service, *family, pods, nodes);

        JSON_ARRAY_FOREACH (slice, slices)
            if (slice_belongs_to(slice, service) && streq(json_get_string(slice, "addressType"), *family))
                json_append(own, json_ref(slice));

        Json *patch = correct_family(own, endpoints, ports);
        if (patch)
            return patch;
    }
    return NULL;
}
