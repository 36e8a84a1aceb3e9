/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/daemon-set.h"

#include "controllers/common/secret.h"
#include "controllers/mysql/resources/children.h"
#include "controllers/mysql/resources/secret-data.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/router.h"

/* There are no limits, since a router that is killed or throttled hurts every client on its node. */
static Json *default_resources(void) {
    Json *requests = JSON_OBJECT({"cpu", json_string("50m")}, {"memory", json_string("32Mi")});

    return JSON_OBJECT({"requests", requests});
}

static Json *router_container(const char *namespace, const char *cluster, const RouterSpec *spec,
                              const char *image) {
    _cleanup_free_ char *headless = child_name(cluster, CHILD_SERVICE_HEADLESS);
    _cleanup_free_ char *members = xasprintf("%s.%s.svc", headless, namespace);

    return JSON_OBJECT({"name", json_string(CONTAINER_ROUTER)},
                       {"image", json_string(image)},
                       {"imagePullPolicy", json_string("IfNotPresent")},
                       {"command", json_strings(STRV(ROUTER_COMMAND))},
                       {"env", JSON_ARRAY(pod_variable(ROUTER_ENV_MEMBERS, members))},
                       {"ports", JSON_ARRAY(pod_port("mysql", ROUTER_WRITE_PORT),
                                            pod_port("mysql-ro", ROUTER_READ_PORT),
                                            pod_port("metrics", ROUTER_HTTP_PORT))},
                       {"resources", json_ref(spec->resources) ?: default_resources()},
                       {"securityContext", pod_container_security()},
                       {"terminationMessagePolicy", json_string("FallbackToLogsOnError")},
                       {"livenessProbe", pod_http_probe(AGENT_PATH_HEALTH, ROUTER_HTTP_PORT, 10, 3)},
                       {"readinessProbe", pod_http_probe(AGENT_PATH_READY, ROUTER_HTTP_PORT, 2, 3)},
                       {"volumeMounts", JSON_ARRAY(pod_mount("state", ROUTER_STATE_DIR, false),
                                                   pod_mount("authority", AGENT_SECRETS_DIR, true))});
}

static Json *volumes(const char *cluster) {
    _cleanup_free_ char *internal = child_name(cluster, CHILD_SECRET_INTERNAL);
    Json *sources = JSON_ARRAY(secret_projection(internal, STRV(SECRET_KEY_CA), false));

    return JSON_ARRAY(pod_scratch_volume("state", NULL),
                      JSON_OBJECT({"name", json_string("authority")},
                                  {"projected", JSON_OBJECT({"defaultMode", json_int(0444)},
                                                            {"sources", sources})}));
}

static Json *pod_spec(const char *namespace, const char *cluster, const ClusterSpec *spec,
                      const char *image) {
    Json *pod = pod_spec_new(&spec->router.pod, MYSQL_USER, NULL);

    /* Clients may run on any node. Whatever the user gives instead, Kubernetes adds the tolerations that keep
     * a DaemonSet's pod on a node that is cordoned, not ready or unreachable. */
    if (!json_get(pod, "tolerations"))
        json_set(pod, "tolerations", JSON_ARRAY(JSON_OBJECT({"operator", json_string("Exists")})));

    json_set(pod, "containers", JSON_ARRAY(router_container(namespace, cluster, &spec->router, image)));
    json_set(pod, "volumes", volumes(cluster));
    json_set(pod, "terminationGracePeriodSeconds", json_int(ROUTER_GRACE_SECONDS));
    json_set(pod, "imagePullSecrets", json_ref(spec->image_pull_secrets));
    return pod;
}

static Json *router_labels(const char *cluster) {
    return fields_merge(
        router_selector(cluster),
        JSON_OBJECT({LABEL_INSTANCE, json_string(cluster)},
                                    {LABEL_MANAGED_BY, json_string(MANAGER_NAME)}));
}

Json *router_daemon_set(const char *namespace, const char *cluster, const ClusterSpec *spec,
                        const char *agent_image) {
    _cleanup_free_ char *name = child_name(cluster, CHILD_ROUTER);
    const PodSettings *settings = &spec->router.pod;
    Json *labels = fields_overlay(router_labels(cluster), pod_settings_get(settings, "labels"));
    Json *annotations = json_ref(pod_settings_get(settings, "annotations"));
    Json *template =
        JSON_OBJECT({"metadata", JSON_OBJECT({"labels", labels}, {"annotations", annotations})},
                                 {"spec", pod_spec(namespace, cluster, spec, agent_image)});

    /* With minReadySeconds, Kubernetes can miss the moment at which a surge pod becomes available, and the
     * update then stalls. A router that is told to stop accepts clients until kube-proxy has followed. */
    Json *surge = JSON_OBJECT({"maxSurge", json_string("25%")}, {"maxUnavailable", json_int(0)});
    Json *strategy = JSON_OBJECT({"type", json_string("RollingUpdate")}, {"rollingUpdate", surge});
    Json *metadata = JSON_OBJECT({"name", json_string(name)}, {"labels", router_labels(cluster)});
    Json *selector = JSON_OBJECT({"matchLabels", router_selector(cluster)});

    return JSON_OBJECT({"metadata", metadata},
                       {"spec", JSON_OBJECT({"selector", selector},
                                            {"updateStrategy", strategy},
                                            {"template", template})});
}
