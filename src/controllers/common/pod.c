/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/common/pod.h"

#include "api/names.h"
#include "lib/runtime/kind.h"

Json *fields_overlay(Json *object, Json *fields) {
    JSON_OBJECT_FOREACH (field, fields)
        json_set(object, field.key, json_ref(field.value));
    return object;
}

Json *fields_merge(Json *object, Json *fields) {
    fields_overlay(object, fields);
    json_unref(fields);
    return object;
}

Json *pod_container_security(void) {
    return JSON_OBJECT({"allowPrivilegeEscalation", json_boolean(false)},
                       {"readOnlyRootFilesystem", json_boolean(true)},
                       {"capabilities", JSON_OBJECT({"drop", JSON_ARRAY(json_string("ALL"))})});
}

Json *pod_security(const PodSettings *pod, int user) {
    Json *context =
        JSON_OBJECT({"runAsNonRoot", json_boolean(true)},
                                {"runAsUser", json_int(user)},
                                {"runAsGroup", json_int(user)},
                                {"fsGroup", json_int(user)},
                                {"fsGroupChangePolicy", json_string("OnRootMismatch")},
                                {"seccompProfile", JSON_OBJECT({"type", json_string("RuntimeDefault")})});

    return fields_overlay(context, pod_settings_get(pod, "securityContext"));
}

Json *pod_mount(const char *volume, const char *path, bool read_only) {
    return JSON_OBJECT({"name", json_string(volume)},
                       {"mountPath", json_string(path)},
                       {"readOnly", read_only ? json_boolean(true) : NULL});
}

Json *pod_port(const char *name, int number) {
    return JSON_OBJECT({"name", json_string(name)},
                       {"containerPort", json_int(number)},
                       {"protocol", json_string("TCP")});
}

Json *pod_http_probe(const char *path, int port, int period_seconds, int failures) {
    return JSON_OBJECT({"httpGet", JSON_OBJECT({"path", json_string(path)}, {"port", json_int(port)})},
                       {"periodSeconds", json_int(period_seconds)},
                       {"timeoutSeconds", json_int(period_seconds)},
                       {"failureThreshold", json_int(failures)});
}

Json *pod_variable_from(const char *name, const char *field) {
    return JSON_OBJECT({"name", json_string(name)},
                       {"valueFrom", JSON_OBJECT({"fieldRef", JSON_OBJECT({"apiVersion", json_string("v1")},
                                                                          {"fieldPath", json_string(field)})})});
}

Json *pod_scratch_volume(const char *name, const char *medium) {
    return JSON_OBJECT({"name", json_string(name)}, {"emptyDir", JSON_OBJECT({"medium", json_string(medium)})});
}

Json *pod_variable(const char *name, const char *value) {
    return JSON_OBJECT({"name", json_string(name)}, {"value", json_string(value)});
}

Json *pod_variable_from_secret(const char *name, const char *secret, const char *key) {
    Json *source = JSON_OBJECT({"name", json_string(secret)}, {"key", json_string(key)});

    return JSON_OBJECT({"name", json_string(name)}, {"valueFrom", JSON_OBJECT({"secretKeyRef", source})});
}

static Json *keep_apart(Json *peers, const char *topology_key, int weight) {
    Json *selector = JSON_OBJECT({"matchLabels", json_copy(peers)});

    return JSON_OBJECT({"weight", json_int(weight)},
                       {"podAffinityTerm", JSON_OBJECT({"topologyKey", json_string(topology_key)},
                                                       {"labelSelector", selector})});
}

/* This uses anti-affinity, and not topology spread constraints. With a constraint for zones, the scheduler
 * ignores all the constraints on nodes that have no zone label. */
static Json *affinity(const PodSettings *pod, Json *peers) {
    Json *given = pod_settings_get(pod, "affinity");

    if (!peers || pod_settings_get(pod, "topologySpreadConstraints"))
        return json_ref(given);

    Json *terms =
        JSON_ARRAY(keep_apart(peers, "kubernetes.io/hostname", 100),
                             keep_apart(peers, LABEL_ZONE, 50));
    Json *spread = JSON_OBJECT({"preferredDuringSchedulingIgnoredDuringExecution", terms});
    return fields_overlay(JSON_OBJECT({"podAntiAffinity", spread}), given);
}

Json *pod_spec_new(const PodSettings *pod, int user, Json *peers) {
    Json *spec = json_new_object();

    json_set(spec, "automountServiceAccountToken", json_boolean(false));
    json_set(spec, "enableServiceLinks", json_boolean(false));
    json_set(spec, "securityContext", pod_security(pod, user));
    json_set(spec, "affinity", affinity(pod, peers));
    pod_settings_copy_to_spec(pod, spec);
    return spec;
}

Json *pod_claim_template(Json *labels, const char *size, const char *class_name) {
    Json *requests = JSON_OBJECT({"storage", json_string(size)});

    return JSON_OBJECT({"metadata", JSON_OBJECT({"name", json_string(CLAIM_TEMPLATE)}, {"labels", labels})},
                       {"spec", JSON_OBJECT({"accessModes", JSON_ARRAY(json_string("ReadWriteOnce"))},
                                            {"storageClassName", json_string(class_name)},
                                            {"resources", JSON_OBJECT({"requests", requests})})});
}

Json *pod_disruption_budget(Json *metadata, Json *selector, unsigned unavailable) {
    return JSON_OBJECT({"metadata", metadata},
                       {"spec", JSON_OBJECT({"selector", JSON_OBJECT({"matchLabels", selector})},
                                            {"maxUnavailable", json_int(unavailable)},
                                            {"unhealthyPodEvictionPolicy", json_string("AlwaysAllow")})});
}
