/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/stateful-set.h"

#include "controllers/common/mirror.h"
#include "controllers/common/secret.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/resources/children.h"
#include "controllers/mysql/resources/secret-data.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"
#include "mysql/server/sizing.h"
#include "protocol/agent.h"

#define GRACE_SECONDS 60

/* The settings reach their variable through an annotation. In a variable's own value, the kubelet would
 * expand any $(NAME) that the user has written. */
#define SETTINGS_FIELD "metadata.annotations['" ANNOTATION_SETTINGS "']"

static Json *memory_request_variable(void) {
    Json *field = JSON_OBJECT({"resource", json_string("requests.memory")}, {"divisor", json_string("1")});

    return JSON_OBJECT({"name", json_string(SIZING_ENV_MEMORY_REQUEST)},
                       {"valueFrom", JSON_OBJECT({"resourceFieldRef", field})});
}

/* The liveness probe checks only the agent, so that no crash recovery or clone is cut short by it. The
 * readiness probe takes longer to fail than a failover takes: a pod that becomes unready changes endpoints,
 * and kube-proxy would delay the move of the primary's Service after that. */
static Json *mysql_container(const char *namespace, const char *cluster, const ClusterSpec *spec) {
    _cleanup_free_ char *headless = child_name(cluster, CHILD_SERVICE_HEADLESS);

    return JSON_OBJECT({"name", json_string(CONTAINER_MYSQL)},
                       {"image", json_string(mirror_image(spec->image))},
                       {"imagePullPolicy", json_string("IfNotPresent")},
                       {"command", json_strings(STRV(AGENT_COMMAND(AGENT_INSTALL_DIR), "run"))},
                       {"env", JSON_ARRAY(pod_variable_from(AGENT_ENV_MEMBER, "metadata.name"),
                                          pod_variable_from(AGENT_ENV_POD, "metadata.uid"),
                                          pod_variable_from(AGENT_ENV_ADDRESS, "status.podIP"),
                                          pod_variable_from(AGENT_ENV_SETTINGS, SETTINGS_FIELD),
                                          memory_request_variable(),
                                          JSON_OBJECT({"name", json_string(AGENT_ENV_PEER_DOMAIN)},
                                                      {"value", json_stringf("%s.%s.svc", headless, namespace)}))},
                       {"ports", JSON_ARRAY(pod_port("mysql", MYSQL_CLIENT_PORT),
                                            pod_port("members", MYSQL_MEMBER_PORT),
                                            pod_port("agent", AGENT_PORT),
                                            pod_port("probes", AGENT_PROBE_PORT),
                                            pod_port("metrics", AGENT_METRICS_PORT))},
                       {"resources", json_ref(spec->resources)},
                       {"securityContext", pod_container_security()},
                       {"livenessProbe", pod_http_probe(AGENT_PATH_HEALTH, AGENT_PROBE_PORT, 10, 6)},
                       {"readinessProbe", pod_http_probe(AGENT_PATH_READY, AGENT_PROBE_PORT, 2, 3)},
                       {"volumeMounts", JSON_ARRAY(pod_mount(CLAIM_TEMPLATE, AGENT_VOLUME_DIR, false),
                                                   pod_mount(VOLUME_AGENT, AGENT_INSTALL_DIR, true),
                                                   pod_mount(VOLUME_TMP, "/tmp", false),
                                                   pod_mount(VOLUME_RUN, AGENT_RUN_DIR, false),
                                                   pod_mount(VOLUME_CREDENTIALS, AGENT_SECRETS_DIR, true))});
}

static Json *volumes(const char *cluster) {
    _cleanup_free_ char *secret = child_name(cluster, CHILD_SECRET);
    _cleanup_free_ char *internal = child_name(cluster, CHILD_SECRET_INTERNAL);
    Json *sources = JSON_ARRAY(secret_projection(secret, STRV(SECRET_KEY_ROOT_PASSWORD), false),
                               secret_projection(internal, STRV(SECRET_KEYS_OF_MEMBERS), false),
                               secret_projection(internal, STRV(SECRET_KEYS_OF_USER), true));

    return JSON_ARRAY(pod_scratch_volume(VOLUME_AGENT, NULL),
                      pod_scratch_volume(VOLUME_TMP, NULL),
                      pod_scratch_volume(VOLUME_RUN, "Memory"),
                      JSON_OBJECT({"name", json_string(VOLUME_CREDENTIALS)},
                                  {"projected", JSON_OBJECT({"defaultMode", json_int(0440)},
                                                            {"sources", sources})}));
}

static void append_all(Json *array, Json *items) {
    JSON_ARRAY_FOREACH (item, items)
        json_append(array, json_ref(item));
}

/* A container without a security context gets the least with which the pod still passes the restricted level
 * of Pod Security. */
static void append_containers(Json *array, Json *containers) {
    JSON_ARRAY_FOREACH (given, containers) {
        Json *security = pod_container_security();

        json_set(security, "readOnlyRootFilesystem", NULL);
        json_append(array, fields_overlay(JSON_OBJECT({"securityContext", security}), given));
    }
}

/* Sidecars are ordinary containers, and not init containers that keep running, so that mysqld starts even if
 * one of them cannot. The container mysql stays the first, which is the one whose log tools show. */
static void add_extras(Json *pod, Json *container, const PodExtras *extras) {
    append_all(json_get(container, "env"), extras->env);
    append_all(json_get(container, "volumeMounts"), extras->volume_mounts);
    append_all(json_get(pod, "volumes"), extras->volumes);
    append_containers(json_get(pod, "containers"), extras->sidecars);
    append_containers(json_get(pod, "initContainers"), extras->init_containers);
}

/* The volumes are optional, so that members still start when their objects have been deleted after use. */
static void add_init_files(Json *pod, Json *container, const ClusterSpec *spec) {
    const struct {
        const char *object, *volume, *path, *source, *name_key;
    } rows[] = {
        {spec->init_config_map, VOLUME_INIT_CONFIG_MAP, AGENT_INIT_DIR "/" AGENT_INIT_CONFIG_MAP, "configMap",
         "name"},
        {spec->init_secret, VOLUME_INIT_SECRET, AGENT_INIT_DIR "/" AGENT_INIT_SECRET, "secret", "secretName"},
    };

    ARRAY_FOREACH (row, rows, ELEMENTSOF(rows)) {
        if (!row->object)
            continue;

        Json *source = JSON_OBJECT({row->name_key, json_string(row->object)},
                                   {"defaultMode", json_int(0440)},
                                   {"optional", json_boolean(true)});
        json_append(json_get(pod, "volumes"),
                    JSON_OBJECT({"name", json_string(row->volume)}, {row->source, source}));
        json_append(json_get(container, "volumeMounts"), pod_mount(row->volume, row->path, true));
    }
}

static Json *pod_spec(const char *namespace, const char *cluster, const ClusterSpec *spec,
                      const char *agent_image) {
    _cleanup_json_ Json *members = children_selector(cluster);
    Json *container = mysql_container(namespace, cluster, spec);
    Json *pod = fields_merge(pod_spec_new(&spec->pod, MYSQL_USER, members),
                             JSON_OBJECT({"initContainers", JSON_ARRAY(stateful_agent_container(spec->resources, agent_image))},
                       {"containers", JSON_ARRAY(container)},
                       {"volumes", volumes(cluster)},
                       {"terminationGracePeriodSeconds", json_int(GRACE_SECONDS)},
                       {"imagePullSecrets", json_ref(spec->image_pull_secrets)}));

    add_init_files(pod, container, spec);
    add_extras(pod, container, &spec->pod_extras);
    return pod;
}

Json *spec_hash(const ClusterSpec *spec) {
    _cleanup_json_ Json *parts =
        JSON_OBJECT({"image", json_string(spec->image)},
                                             {"imagePullSecrets", json_ref(spec->image_pull_secrets)},
                                             {"resources", json_ref(spec->resources)},
                                             {"settings", json_ref(spec->settings)});

    json_set(parts, "spec.init.configMap", json_string(spec->init_config_map));
    json_set(parts, "spec.init.secret", json_string(spec->init_secret));
    pod_settings_add_to_hash(&spec->pod, parts);
    pod_extras_add_to_hash(&spec->pod_extras, parts);
    return digest_to_json(compare_digest(parts));
}

/* A new pod is labelled readable, so that the read-only Service works with no daemon. It gets no clients
 * until its readiness probe passes. */
static Json *pod_metadata(const char *cluster, const ClusterSpec *spec) {
    _cleanup_free_ char *settings = json_format(spec->settings);
    Json *labels = fields_overlay(children_labels(cluster), pod_settings_get(&spec->pod, "labels"));
    Json *annotations =
        JSON_OBJECT({"kubectl.kubernetes.io/default-container", json_string(CONTAINER_MYSQL)});

    fields_overlay(annotations, pod_settings_get(&spec->pod, "annotations"));
    json_set(labels, LABEL_READABLE, json_string("true"));
    json_set(annotations, ANNOTATION_SETTINGS, json_string(settings));
    json_set(annotations, ANNOTATION_SPEC_HASH, spec_hash(spec));
    return JSON_OBJECT({"labels", labels}, {"annotations", annotations});
}

Json *stateful_set(const char *namespace, const char *cluster, const ClusterSpec *spec,
                   const char *agent_image, unsigned pods) {
    _cleanup_free_ char *headless = child_name(cluster, CHILD_SERVICE_HEADLESS);
    Json *template = JSON_OBJECT({"metadata", pod_metadata(cluster, spec)},
                                 {"spec", pod_spec(namespace, cluster, spec, agent_image)});
    Json *claim = pod_claim_template(children_labels(cluster), spec->storage, spec->storage_class_name);
    Json *retention =
        JSON_OBJECT({"whenDeleted", json_string("Retain")}, {"whenScaled", json_string("Retain")});

    return JSON_OBJECT({"metadata", children_metadata(cluster, CHILD_STATEFUL_SET, NULL)},
                       {"spec", JSON_OBJECT({"replicas", json_int(pods)},
                                            {"serviceName", json_string(headless)},
                                            {"selector", JSON_OBJECT({"matchLabels", children_selector(cluster)})},
                                            {"podManagementPolicy", json_string("Parallel")},
                                            {"updateStrategy", JSON_OBJECT({"type", json_string("OnDelete")})},
                                            {"persistentVolumeClaimRetentionPolicy", retention},
                                            {"template", template},
                                            {"volumeClaimTemplates", JSON_ARRAY(claim)})});
}
