/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/children.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/object.h"
#include "protocol/router.h"

#define PORT_NAME "mysql"
#define POINTER_EPOCH "/metadata/annotations/" API_GROUP "~1epoch"

Json *children_selector(const char *cluster) {
    return JSON_OBJECT({LABEL_APP, json_string(cluster)}, {LABEL_CLUSTER, json_string(cluster)});
}

Json *children_labels(const char *cluster) {
    Json *labels = children_selector(cluster);

    json_set(labels, LABEL_NAME, json_string(LABEL_NAME_MYSQL));
    json_set(labels, LABEL_INSTANCE, json_string(cluster));
    json_set(labels, LABEL_MANAGED_BY, json_string(MANAGER_NAME));
    return labels;
}

Json *children_metadata(const char *cluster, Child child, Json *annotations) {
    _cleanup_free_ char *name = child_name(cluster, child);

    return JSON_OBJECT({"name", json_string(name)},
                       {"labels", children_labels(cluster)},
                       {"annotations", annotations});
}

Json *primary_selector(const char *cluster, int member) {
    _cleanup_free_ char *pod = member_name(cluster, (unsigned) member);
    Json *selector = children_selector(cluster);

    json_set(selector, LABEL_POD_NAME, json_string(pod));
    return selector;
}

Json *router_selector(const char *cluster) {
    return JSON_OBJECT({LABEL_NAME, json_string(LABEL_NAME_ROUTER)}, {LABEL_CLUSTER, json_string(cluster)});
}

bool pod_is_router(Json *pod) {
    return streq(json_get_string(pod, "metadata", "labels", LABEL_NAME), LABEL_NAME_ROUTER);
}

static Locality service_locality(Json *service) {
    if (streq(json_get_string(service, "spec", "internalTrafficPolicy"), "Local"))
        return LOCALITY_REQUIRED;
    if (streq(json_get_string(service, "spec", "trafficDistribution"), TRAFFIC_SAME_NODE))
        return LOCALITY_PREFERRED;
    return LOCALITY_ANY;
}

Route route_of_service(Json *service, const char *cluster) {
    _cleanup_json_ Json *routers = router_selector(cluster);
    Route route = {.member = MEMBER_NONE};

    text_to_u64(strempty(json_get_string(service, "metadata", "annotations", ANNOTATION_EPOCH)),
                &route.epoch);
    if (json_equal(routers, json_get(service, "spec", "selector")))
        return (Route){MEMBER_NONE, route.epoch, .routers = true, .locality = service_locality(service)};

    MEMBER_FOREACH (member, MEMBERS_ALL) {
        _cleanup_json_ Json *selector = primary_selector(cluster, member);

        if (json_equal(selector, json_get(service, "spec", "selector")))
            return (Route){member, route.epoch};
    }
    return route;
}

static Json *service_ports(int target, unsigned node_port) {
    return JSON_ARRAY(JSON_OBJECT({"name", json_string(PORT_NAME)},
                                  {"protocol", json_string("TCP")},
                                  {"port", json_int(MYSQL_CLIENT_PORT)},
                                  {"targetPort", json_int(target)},
                                  {"nodePort", node_port > 0 ? json_int(node_port) : NULL}));
}

static int route_port(Child child, Route route) {
    if (!route.routers)
        return MYSQL_CLIENT_PORT;
    return child == CHILD_SERVICE_READ ? ROUTER_READ_PORT : ROUTER_WRITE_PORT;
}

/* The fields of a Service's spec that follow from its route, apart from the port. */
static Json *route_fields(const char *cluster, Child child, Route route) {
    const char *distribution = route.locality == LOCALITY_PREFERRED ? TRAFFIC_SAME_NODE : NULL;
    const char *policy = route.locality == LOCALITY_REQUIRED ? "Local" : NULL;

    if (route.routers)
        return JSON_OBJECT({"selector", router_selector(cluster)},
                           {"publishNotReadyAddresses", json_boolean(false)},
                           {"trafficDistribution", json_string(distribution)},
                           {"internalTrafficPolicy", json_string(policy)});

    /* This Service does not wait for the pod's readiness, so that a single write moves it in a failover. A
     * member that must not serve refuses clients by itself. */
    if (child == CHILD_SERVICE_PRIMARY)
        return JSON_OBJECT({"selector", primary_selector(cluster, route.member)},
                           {"publishNotReadyAddresses", json_boolean(true)});

    Json *selector = children_selector(cluster);
    json_set(selector, LABEL_READABLE, json_string("true"));
    return JSON_OBJECT({"selector", selector}, {"publishNotReadyAddresses", json_boolean(false)});
}

Json *client_service(const char *cluster, Child child, const ClusterSpec *spec, Route route) {
    const ServiceSpec *service = child == CHILD_SERVICE_READ ? &spec->read_service : &spec->service;
    Json *annotations = fields_overlay(json_new_object(), service->annotations);
    Json *fields = fields_overlay(route_fields(cluster, child, route), service->fields);

    if (child == CHILD_SERVICE_PRIMARY)
        json_set(annotations, ANNOTATION_EPOCH, json_stringf("%" PRIu64, route.epoch));
    json_set(fields, "type", json_string(service_type_to_string(service->type)));
    json_set(fields, "ports", service_ports(route_port(child, route), service->node_port));
    return JSON_OBJECT({"metadata", children_metadata(cluster, child, annotations)}, {"spec", fields});
}

/* Only the target is changed, since the list of ports also holds the node port that was allocated. */
static void patch_target_port(Json *patch, Json *service, int target) {
    size_t index = 0;

    JSON_ARRAY_FOREACH (port, json_get(service, "spec", "ports")) {
        _cleanup_free_ char *pointer = xasprintf("/spec/ports/%zu/targetPort", index++);

        if (streq(json_get_string(port, "name"), PORT_NAME))
            json_append(patch, patch_step("add", pointer, json_int(target)));
    }
}

Json *client_service_patch(const char *cluster, Child child, Json *service, Route route) {
    _cleanup_json_ Json *fields = route_fields(cluster, child, route);
    Json *patch = JSON_ARRAY(patch_step_unchanged(service));

    if (child == CHILD_SERVICE_PRIMARY) {
        if (!json_get(service, "metadata", "annotations"))
            json_append(patch, patch_step("add", "/metadata/annotations", json_new_object()));
        json_append(patch, patch_step("add", POINTER_EPOCH, json_stringf("%" PRIu64, route.epoch)));
    }
    json_append(patch, patch_step("add", "/spec/selector", json_ref(json_get(fields, "selector"))));
    if (!route.routers && !route_of_service(service, cluster).routers)
        return patch;

    STRV_FOREACH (key, STRV("publishNotReadyAddresses", "trafficDistribution", "internalTrafficPolicy")) {
        _cleanup_free_ char *pointer = xasprintf("/spec/%s", *key);
        Json *value = json_get(fields, *key);

        if (value || json_get(service, "spec", *key))
            json_append(patch, patch_step(value ? "add" : "remove", pointer, json_ref(value)));
    }
    patch_target_port(patch, service, route_port(child, route));
    return patch;
}

Json *headless_service(const char *cluster) {
    return JSON_OBJECT({"metadata", children_metadata(cluster, CHILD_SERVICE_HEADLESS, NULL)},
                       {"spec", JSON_OBJECT({"type", json_string("ClusterIP")},
                                            {"clusterIP", json_string("None")},
                                            {"selector", children_selector(cluster)},
                                            {"publishNotReadyAddresses", json_boolean(true)},
                                            {"ports", service_ports(MYSQL_CLIENT_PORT, 0)})});
}

Json *disruption_budget(const char *cluster, unsigned unavailable) {
    return pod_disruption_budget(children_metadata(cluster, CHILD_DISRUPTION_BUDGET, NULL),
                                 children_selector(cluster), unavailable);
}
