/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/webapp/children.h"

#include <openssl/sha.h>

#include "api/names.h"
#include "controllers/common/pod.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/kube/resource.h"

#define PORT_NAME "http"
#define AUTOSCALED_CPU_REQUEST "100m"

static const struct {
    const char *name;
    const char *key;
    bool optional;
} connection_variables[] = {
    {"MYSQL_HOST", "host"},     {"MYSQL_READ_HOST", "readHost"}, {"MYSQL_PORT", "port"},
    {"MYSQL_USER", "username"}, {"MYSQL_PASSWORD", "password"},  {"MYSQL_DATABASE", "database", true},
    {"MYSQL_URI", "uri"},       {"MYSQL_CA", "ca.crt", true},
};

char *webapp_secret_name(const WebAppSpec *spec) {
    return xasprintf("%s-connection", spec->database_user);
}

Json *webapp_connection_digest(Json *secret) {
    /* The Secret's UID is the salt. Without it, anyone who can read a pod could test passwords against the
     * digest. */
    _cleanup_json_ Json *values = JSON_ARRAY(json_string(kube_object_uid(secret)));
    unsigned char digest[SHA256_DIGEST_LENGTH];

    ARRAY_FOREACH (variable, connection_variables, ELEMENTSOF(connection_variables))
        json_append(values, json_string(strempty(json_get_string(secret, "data", variable->key))));

    _cleanup_free_ char *text = json_format(values);
    alloc_check(SHA256((const unsigned char *) text, strlen(text), digest));
    _cleanup_free_ char *hex = text_hex(digest, sizeof(digest) / 2);
    return json_string(hex);
}

static Json *selector(const WebAppSpec *spec) {
    return JSON_OBJECT({LABEL_WEBAPP, json_string(spec->name)});
}

static Json *labels(const WebAppSpec *spec) {
    return fields_merge(selector(spec), JSON_OBJECT({LABEL_APP, json_string(spec->name)},
                                                    {LABEL_INSTANCE, json_string(spec->name)}));
}

static Json *child(const WebAppSpec *spec, Json *child_spec) {
    return JSON_OBJECT({"metadata", JSON_OBJECT({"name", json_string(spec->name)}, {"labels", labels(spec)})},
                       {"spec", child_spec});
}

/* The connection variables come first, so that the user's variables can refer to them as $(NAME). A variable
 * of the user's replaces ours of the same name. */
static Json *variables(const WebAppSpec *spec) {
    if (!spec->database_user)
        return json_ref(spec->env);

    _cleanup_free_ char *secret = webapp_secret_name(spec);
    Json *env = json_new_array();

    ARRAY_FOREACH (row, connection_variables, ELEMENTSOF(connection_variables)) {
        if (json_find(spec->env, "name", row->name))
            continue;

        Json *variable = pod_variable_from_secret(row->name, secret, row->key);
        if (row->optional)
            json_set(json_get(variable, "valueFrom", "secretKeyRef"), "optional", json_boolean(true));
        json_append(env, variable);
    }
    JSON_ARRAY_FOREACH (variable, spec->env)
        json_append(env, json_ref(variable));
    return env;
}

/* An autoscaler measures CPU use against the request, and does nothing without a request. Kubernetes takes a
 * limit as the request if there is no other. */
static Json *resources(const WebAppSpec *spec) {
    if (!spec->autoscaling.given || json_get(spec->resources, "requests", "cpu") ||
        json_get(spec->resources, "limits", "cpu"))
        return json_ref(spec->resources);

    return JSON_OBJECT({"requests", fields_overlay(JSON_OBJECT({"cpu", json_string(AUTOSCALED_CPU_REQUEST)}),
                                                   json_get(spec->resources, "requests"))},
                       {"limits", json_ref(json_get(spec->resources, "limits"))});
}

static Json *container(const WebAppSpec *spec) {
    Json *web =
        JSON_OBJECT({"name", json_string(CONTAINER_WEB)},
                            {"image", json_string(spec->image)},
                            {"command", json_ref(spec->command)},
                            {"env", variables(spec)},
                            {"resources", resources(spec)},
                            {"securityContext", json_ref(spec->security_context)});

    if (spec->port > 0) {
        json_set(web, "ports", JSON_ARRAY(pod_port(PORT_NAME, (int) spec->port)));
        json_set(web, "readinessProbe",
                 JSON_OBJECT({"tcpSocket", JSON_OBJECT({"port", json_string(PORT_NAME)})},
                             {"periodSeconds", json_int(2)}));
    }
    return web;
}

Json *webapp_deployment(const WebAppSpec *spec, unsigned replicas, Json *connection_digest) {
    Json *annotations =
        connection_digest ? JSON_OBJECT({ANNOTATION_CONNECTION, json_ref(connection_digest)}) : NULL;
    Json *pod = JSON_OBJECT({"automountServiceAccountToken", json_boolean(false)},
                            {"imagePullSecrets", json_ref(spec->image_pull_secrets)},
                            {"containers", JSON_ARRAY(container(spec))});
    Json *template = JSON_OBJECT(
        {"metadata", JSON_OBJECT({"labels", labels(spec)}, {"annotations", annotations})}, {"spec", pod});

    return child(spec, JSON_OBJECT({"replicas", json_int(replicas)},
                                   {"selector", JSON_OBJECT({"matchLabels", selector(spec)})},
                                   {"template", template}));
}

/* targetPort is a name, so that the Service reaches both old and new pods while spec.port changes. */
Json *webapp_service(const WebAppSpec *spec) {
    Json *port = JSON_OBJECT({"name", json_string(PORT_NAME)},
                             {"port", json_int(spec->port)},
                             {"targetPort", json_string(PORT_NAME)});

    return child(spec, JSON_OBJECT({"selector", selector(spec)}, {"ports", JSON_ARRAY(port)}));
}

Json *webapp_ingress(const WebAppSpec *spec) {
    Json *service = JSON_OBJECT({"name", json_string(spec->name)},
                                {"port", JSON_OBJECT({"name", json_string(PORT_NAME)})});
    Json *path =
        JSON_OBJECT({"path", json_string(spec->ingress.path)},
                             {"pathType", json_string("Prefix")},
                             {"backend", JSON_OBJECT({"service", service})});
    Json *rule = JSON_OBJECT({"host", json_string(spec->ingress.host)},
                             {"http", JSON_OBJECT({"paths", JSON_ARRAY(path)})});
    Json *tls = NULL;

    if (spec->ingress.tls_secret)
        tls = JSON_ARRAY(JSON_OBJECT({"hosts", JSON_ARRAY(json_string(spec->ingress.host))},
                                     {"secretName", json_string(spec->ingress.tls_secret)}));

    return child(spec, JSON_OBJECT({"ingressClassName", json_string(spec->ingress.class_name)},
                                   {"rules", JSON_ARRAY(rule)},
                                   {"tls", tls}));
}

Json *webapp_autoscaler(const WebAppSpec *spec) {
    Json *deployment =
        JSON_OBJECT({"apiVersion", json_string(kube_deployments.api_version)},
                                   {"kind", json_string(kube_deployments.kind)},
                                   {"name", json_string(spec->name)});
    Json *target = JSON_OBJECT({"type", json_string("Utilization")},
                               {"averageUtilization", json_int(spec->autoscaling.cpu_percent)});
    Json *metric = JSON_OBJECT({"type", json_string("Resource")},
                               {"resource", JSON_OBJECT({"name", json_string("cpu")}, {"target", target})});

    return child(spec, JSON_OBJECT({"scaleTargetRef", deployment},
                                   {"minReplicas", json_int(spec->autoscaling.min)},
                                   {"maxReplicas", json_int(spec->autoscaling.max)},
                                   {"metrics", JSON_ARRAY(metric)}));
}
