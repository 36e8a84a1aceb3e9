/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/children.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "protocol/agent.h"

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

Route route_of_service(Json *service, const char *cluster) {
    Route route = {.member = MEMBER_NONE};

    text_to_u64(strempty(json_get_string(service, "metadata", "annotations", ANNOTATION_EPOCH)),
                &route.epoch);

    MEMBER_FOREACH (member, MEMBERS_ALL) {
        _cleanup_json_ Json *selector = primary_selector(cluster, member);

        if (json_equal(selector, json_get(service, "spec", "selector")))
            return (Route){member, route.epoch};
    }
    return route;
}

static Json *service_ports(void) {
    return JSON_ARRAY(JSON_OBJECT({"name", json_string("mysql")},
                                  {"protocol", json_string("TCP")},
                                  {"port", json_int(MYSQL_CLIENT_PORT)},
                                  {"targetPort", json_int(MYSQL_CLIENT_PORT)}));
}

/* This Service does not wait for the pod's readiness, so that a single write moves it in a failover. A member
 * that must not serve refuses clients by itself. */
Json *primary_service(const char *cluster, const ClusterSpec *spec, Route route) {
    Json *annotations = fields_overlay(json_new_object(), spec->service_annotations);

    json_set(annotations, ANNOTATION_EPOCH, json_stringf("%" PRIu64, route.epoch));
    return JSON_OBJECT({"metadata", children_metadata(cluster, CHILD_SERVICE_PRIMARY, annotations)},
                       {"spec", JSON_OBJECT({"type", json_string(spec->service_type)},
                                            {"selector", primary_selector(cluster, route.member)},
                                            {"publishNotReadyAddresses", json_boolean(true)},
                                            {"ports", service_ports()})});
}

Json *read_service(const char *cluster, const ClusterSpec *spec) {
    Json *selector = children_selector(cluster);

    json_set(selector, LABEL_READABLE, json_string("true"));
    return JSON_OBJECT({"metadata", children_metadata(cluster, CHILD_SERVICE_READ,
                                                      json_ref(spec->service_annotations))},
                       {"spec", JSON_OBJECT({"type", json_string(spec->service_type)},
                                            {"selector", selector},
                                            {"publishNotReadyAddresses", json_boolean(false)},
                                            {"ports", service_ports()})});
}

Json *headless_service(const char *cluster) {
    return JSON_OBJECT({"metadata", children_metadata(cluster, CHILD_SERVICE_HEADLESS, NULL)},
                       {"spec", JSON_OBJECT({"type", json_string("ClusterIP")},
                                            {"clusterIP", json_string("None")},
                                            {"selector", children_selector(cluster)},
                                            {"publishNotReadyAddresses", json_boolean(true)},
                                            {"ports", service_ports()})});
}

Json *disruption_budget(const char *cluster, unsigned unavailable) {
    return pod_disruption_budget(children_metadata(cluster, CHILD_DISRUPTION_BUDGET, NULL),
                                 children_selector(cluster), unavailable);
}
