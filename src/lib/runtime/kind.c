/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/kind.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"

/* Set on a cached object in place of its managedFields, which are too large to keep. The spelling must stay:
 * an Application stores a digest of its cached Deployment in its status. */
#define KEY_FOREIGN_FIELDS "intruded"
#define ANNOTATION_LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

/* Cached for every kind. */
static const char *const identity[] = {
    "/apiVersion",
    "/kind",
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/uid",
    "/metadata/resourceVersion",
    "/metadata/generation",
    "/metadata/creationTimestamp",
    "/metadata/deletionTimestamp",
    NULL,
};

typedef enum PathMatch {
    PATH_UNLISTED,
    PATH_ANCESTOR, /* the list has a path below this one */
    PATH_LISTED,
} PathMatch;

static PathMatch path_match(const char *const *paths, const char *path) {
    PathMatch match = PATH_UNLISTED;

    STRV_FOREACH (candidate, paths) {
        const char *rest = text_skip_prefix(*candidate, path);

        if (rest && !*rest)
            return PATH_LISTED;
        if (rest && *rest == '/')
            match = PATH_ANCESTOR;
    }
    return match;
}

static void keep_only(const Kind *kind, Json *object, const char *prefix) {
    JSON_OBJECT_FOREACH (field, object) {
        _cleanup_free_ char *path = xasprintf("%s/%s", prefix, field.key);
        PathMatch match = MAX(path_match(identity, path), path_match(kind->kept, path));

        if (match == PATH_UNLISTED)
            json_set(object, field.key, NULL);
        else if (match == PATH_ANCESTOR)
            keep_only(kind, field.value, path);
    }
}

/* Whether, according to managedFields, another field manager owns anything at or below the pointer. */
static bool others_own(Json *object, const char *pointer) {
    _cleanup_strv_ char **keys = strv_split(pointer, "/");

    JSON_ARRAY_FOREACH (entry, json_get(object, "metadata", "managedFields")) {
        Json *fields = json_get(entry, "fieldsV1");

        STRV_FOREACH (key, keys) {
            _cleanup_free_ char *name = xasprintf("f:%s", *key);

            fields = json_get(fields, name);
        }
        if (fields && !streq(json_get_string(entry, "manager"), FIELD_MANAGER))
            return true;
    }
    return false;
}

void kind_trim(const Kind *kind, Json *object) {
    bool foreign = false;

    STRV_FOREACH (part, kind->exclusive)
        foreign = foreign || others_own(object, *part);

    keep_only(kind, object, "");
    if (json_get(object, "metadata", "annotations", ANNOTATION_LAST_APPLIED))
        json_set(json_get(object, "metadata", "annotations"), ANNOTATION_LAST_APPLIED, NULL);
    if (kind->trim)
        kind->trim(object);
    if (foreign)
        json_set(object, KEY_FOREIGN_FIELDS, json_boolean(true));
}

bool object_has_foreign_fields(Json *object) {
    return json_get_bool(object, KEY_FOREIGN_FIELDS);
}

/* The built-in kinds. */

#define OWNERSHIP_METADATA "/metadata/labels", "/metadata/annotations", "/metadata/ownerReferences"

static void keep_keys(Json *array, const char *const *keys) {
    JSON_ARRAY_FOREACH (item, array)
        JSON_OBJECT_FOREACH (field, item)
            if (!strv_contains(keys, field.key))
                json_set(item, field.key, NULL);
}

/* Keeps only the labels that name roles or the zone, and the status of the Ready condition. Without the
 * heartbeat times, the cached node changes only when something has happened to the node. */
static void node_trim(Json *node) {
    Json *ready = object_get_condition(node, "Ready"), *labels = json_get(node, "metadata", "labels");

    JSON_OBJECT_FOREACH (label, labels)
        if (!text_skip_prefix(label.key, "node-role.kubernetes.io/") && !streq(label.key, LABEL_ZONE))
            json_set(labels, label.key, NULL);

    if (ready)
        json_set(json_get(node, "status"), "conditions",
                 JSON_ARRAY(JSON_OBJECT({"type", json_string("Ready")},
                                        {"status", json_ref(json_get(ready, "status"))})));
}

/* No traffic follows the endpoints of a headless Service, so their changes are of no interest. */
static void endpoint_slice_trim(Json *slice) {
    if (json_get(slice, "metadata", "labels", "service.kubernetes.io/headless"))
        json_set(slice, "endpoints", NULL);
    keep_keys(json_get(slice, "endpoints"), STRV("addresses", "conditions", "targetRef"));
}

static void pod_trim(Json *pod) {
    const char *const *container = STRV("name", "image");
    const char *const *status = STRV("name", "state", "lastState", "restartCount", "ready");

    keep_keys(json_get(pod, "spec", "containers"), container);
    keep_keys(json_get(pod, "spec", "initContainers"), container);
    keep_keys(json_get(pod, "status", "containerStatuses"), status);
    keep_keys(json_get(pod, "status", "initContainerStatuses"), status);
    keep_keys(json_get(pod, "status", "conditions"), STRV("type", "status", "reason", "message"));
}

static bool secret_needs_replacing(Json *live, Json *wanted) {
    return json_get_bool(live, "immutable") &&
           !compare_covers(json_get(live, "data"), json_get(wanted, "data"));
}

static bool service_needs_replacing(Json *live, Json *wanted) {
    return streq(json_get_string(live, "spec", "clusterIP"), "None") !=
           streq(json_get_string(wanted, "spec", "clusterIP"), "None");
}

static bool selector_differs(Json *live, Json *wanted) {
    Json *a = json_get(live, "spec", "selector"), *b = json_get(wanted, "spec", "selector");

    return !compare_covers(a, b) || !compare_covers(b, a);
}

static bool stateful_set_needs_replacing(Json *live, Json *wanted) {
    STRV_FOREACH (key, STRV("serviceName", "podManagementPolicy", "volumeClaimTemplates"))
        if (!compare_covers(json_get(live, "spec", *key), json_get(wanted, "spec", *key)))
            return true;
    return selector_differs(live, wanted);
}

/* Leaves out replicas, which an autoscaler may set, and the pod template's annotations, which
 * `kubectl rollout restart` sets. */
static const char *const deployment_parts[] = {
    "/spec/template/spec",
    "/spec/strategy",
    "/spec/paused",
    "/spec/minReadySeconds",
    "/spec/progressDeadlineSeconds",
    "/spec/revisionHistoryLimit",
    NULL,
};

const Kind kind_autoscaler = {
    .resource = &kube_horizontal_pod_autoscalers,
    .kept = STRV(OWNERSHIP_METADATA, "/spec"),
};

const Kind kind_claim = {
    .resource = &kube_persistent_volume_claims,
    .kept = STRV(OWNERSHIP_METADATA, "/spec/storageClassName", "/spec/resources/requests", "/spec/volumeName",
                 "/spec/dataSourceRef", "/status/phase", "/status/capacity"),
};

const Kind kind_config_map = {
    .resource = &kube_config_maps,
    .kept = STRV(OWNERSHIP_METADATA, "/data"),
    .whole = STRV("/data"),
    .exclusive = STRV("/data"),
};

const Kind kind_cron_job = {
    .resource = &kube_cron_jobs,
    .kept = STRV(OWNERSHIP_METADATA, "/spec", "/status/lastScheduleTime"),
    .whole = STRV("/spec/jobTemplate/spec/template/spec"),
    .exclusive = STRV("/spec/jobTemplate/spec/template/spec"),
};

const Kind kind_daemon_set = {
    .resource = &kube_daemon_sets,
    .if_forbidden = "no router can run",
    .kept = STRV(OWNERSHIP_METADATA, "/spec"),
    .whole = STRV("/spec/template/spec", "/spec/updateStrategy"),
    .exclusive = STRV("/spec/template/spec"),
    .needs_replacing = selector_differs,
};

const Kind kind_deployment = {
    .resource = &kube_deployments,
    .kept = STRV(OWNERSHIP_METADATA, "/spec", "/status"),
    .whole = deployment_parts,
    .exclusive = deployment_parts,
    .needs_replacing = selector_differs,
};

const Kind kind_disruption_budget = {
    .resource = &kube_pod_disruption_budgets,
    .kept = STRV(OWNERSHIP_METADATA, "/spec"),
    .whole = STRV("/spec"),
};

const Kind kind_endpoint_slice = {
    .resource = &kube_endpoint_slices,
    .if_forbidden = "a Service moves only while the controller manager runs",
    .kept = STRV("/metadata/labels", "/addressType", "/endpoints", "/ports"),
    .trim = endpoint_slice_trim,
};

const Kind kind_ingress = {
    .resource = &kube_ingresses,
    .kept = STRV(OWNERSHIP_METADATA, "/spec"),
};

const Kind kind_job = {
    .resource = &kube_jobs,
    .kept = STRV(OWNERSHIP_METADATA, "/spec/suspend", "/status"),
    .write_once = true,
};

const Kind kind_node = {
    .resource = &kube_nodes,
    .cluster_scoped = true,
    .kept = STRV("/metadata/labels", "/spec/unschedulable", "/status/addresses", "/status/conditions",
                 "/status/nodeInfo/kubeletVersion"),
    .trim = node_trim,
};

const Kind kind_pod = {
    .resource = &kube_pods,
    .kept = STRV(OWNERSHIP_METADATA, "/spec/nodeName", "/spec/containers", "/spec/initContainers",
                 "/status/phase", "/status/podIP", "/status/podIPs", "/status/conditions",
                 "/status/containerStatuses", "/status/initContainerStatuses"),
    .trim = pod_trim,
};

const Kind kind_secret = {
    .resource = &kube_secrets,
    .kept = STRV(OWNERSHIP_METADATA, "/data", "/immutable"),
    .needs_replacing = secret_needs_replacing,
};

const Kind kind_service = {
    .resource = &kube_services,
    .kept = STRV(OWNERSHIP_METADATA, "/spec"),
    .whole = STRV("/spec/ports"),
    .needs_replacing = service_needs_replacing,
};

const Kind kind_stateful_set = {
    .resource = &kube_stateful_sets,
    .kept = STRV(OWNERSHIP_METADATA, "/spec", "/status/observedGeneration"),
    .whole = STRV("/spec/template/spec", "/spec/updateStrategy"),
    .exclusive = STRV("/spec/template/spec"),
    .needs_replacing = stateful_set_needs_replacing,
    .leaves_pods = true,
};

const Kind kind_storage_class = {
    .resource = &kube_storage_classes,
    .cluster_scoped = true,
};
