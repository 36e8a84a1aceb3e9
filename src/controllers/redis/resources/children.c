/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/resources/children.h"

#include "controllers/common/mirror.h"
#include "controllers/common/pod.h"
#include "controllers/common/stateful.h"
#include "controllers/redis/resources/certificates.h"
#include "controllers/redis/resources/credentials.h"
#include "controllers/redis/resources/inventory.h"
#include "controllers/redis/resources/metadata.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/compare.h"
#include "protocol/agent.h"
#include "protocol/redis.h"

#define REDIS_USER 999 /* as in the stock images */
#define GRACE_SECONDS 60
#define ANNOTATION_DEFAULT_CONTAINER "kubectl.kubernetes.io/default-container"

#define CONFIG_DIR "/etc/redis"
#define CONFIG_FILE "redis.conf"
#define ACCOUNTS_DIR "/run/redis-accounts"

/* The part of redis.conf that users cannot change. Replica migration is off, since replicas that changed
 * shards by themselves would undo their spread over the nodes. Clients need no certificate, since a
 * certificate from this CA would also admit them to the cluster bus, which always demands one. */
#define FIXED_CONFIG                                                  \
    "port " REDIS_PORT_TEXT "\n"                                      \
    "tls-port " REDIS_TLS_PORT_TEXT "\n"                              \
    "tls-auth-clients optional\n"                                     \
    "tls-ca-cert-file " REDIS_TLS_DIR "/" REDIS_TLS_KEY_CA "\n"       \
    "tls-cert-file " REDIS_TLS_DIR "/" REDIS_TLS_KEY_CERTIFICATE "\n" \
    "tls-key-file " REDIS_TLS_DIR "/" REDIS_TLS_KEY_KEY "\n"          \
    "dir " REDIS_DATA_DIR "\n"                                        \
    "cluster-enabled yes\n"                                           \
    "cluster-port " REDIS_BUS_PORT_TEXT "\n"                          \
    "cluster-config-file nodes.conf\n"                                \
    "cluster-allow-replica-migration no\n"                            \
    "include " REDIS_TLS_DIR "/" SECRET_KEY_TLS_CONFIG "\n"           \
    "include " ACCOUNTS_DIR "/" SECRET_KEY_ACCOUNTS "\n"

/* A member is ready if it has loaded its data, can tell a client where every slot is, and is not cut off from
 * its master. That does not depend on the health of other shards. A change of readiness is also how the
 * daemon learns that it should poll. */
static const char ready_script[] =
    "assert(redis.call('CLUSTER', 'INFO'):find('cluster_slots_assigned:16384'), 'not joined') "
    "assert(not redis.call('INFO', 'replication'):find('master_link_status:down'), 'not in sync')";

char *redis_replication_account(const char *member, const char *namespace) {
    return xasprintf("%s.%s", member, namespace);
}

Json *redis_spec_hash(Json *object, const RedisSpec *spec) {
    _cleanup_json_ Json *parts = JSON_OBJECT({"image", json_string(spec->image)});

    STRV_FOREACH (key, STRV("imagePullSecrets", "resources", "config", "pod"))
        json_set(parts, *key, json_ref(json_get(object, "spec", *key)));
    return digest_to_json(compare_digest(parts));
}

static Json *service_port(const char *name, int number) {
    return JSON_OBJECT({"name", json_string(name)},
                       {"protocol", json_string("TCP")},
                       {"port", json_int(number)},
                       {"targetPort", json_int(number)});
}

Json *redis_service(const char *cluster, bool headless) {
    Json *ports = JSON_ARRAY(service_port("redis", REDIS_PORT), service_port("redis-tls", REDIS_TLS_PORT));

    return JSON_OBJECT({"metadata", redis_child_metadata(cluster, headless ? CHILD_SERVICE_HEADLESS : CHILD_SERVICE_PRIMARY)},
                       {"spec", JSON_OBJECT({"type", json_string("ClusterIP")},
                                            {"clusterIP", json_string(headless ? "None" : NULL)},
                                            {"selector", redis_selector(cluster)},
                                            {"publishNotReadyAddresses", json_boolean(headless)},
                                            {"ports", ports})});
}

Json *redis_disruption_budget(const char *cluster, unsigned unavailable) {
    return pod_disruption_budget(redis_child_metadata(cluster, CHILD_DISRUPTION_BUDGET),
                                 redis_selector(cluster), unavailable);
}

static Json *config_map_name(const char *cluster) {
    return json_stringf("%s-config", cluster);
}

static Json *config_text(const RedisSpec *spec) {
    return json_stringf("%s%s", spec->config, FIXED_CONFIG);
}

static char *config_key(const RedisSpec *spec) {
    _cleanup_json_ Json *text = config_text(spec), *digest = digest_to_json(compare_digest(text));

    return xasprintf("redis-%s.conf", json_as_string(digest));
}

/* Carries over the file that the pod or template mounts from the live ConfigMap. */
static void config_keep(Json *data, Json *live, Json *pod) {
    const char *key = json_get_string(pod, "metadata", "annotations", REDIS_ANNOTATION_CONFIG);

    if (key && !json_get(data, key))
        json_set(data, key, json_ref(json_get(live, "data", key)));
}

/* The ConfigMap has one key for each configuration in use, and each pod keeps the file that it was created
 * with. So a mistake in a new configuration stops one member, and not every container that happens to
 * restart. */
Json *redis_config_map(const Observation *seen, const RedisSpec *spec) {
    const char *cluster = kube_object_name(seen->object);
    _cleanup_free_ char *key = config_key(spec);
    Json *name = config_map_name(cluster), *data = JSON_OBJECT({key, config_text(spec)});
    Json *live = observation_get(seen, &kind_config_map, json_as_string(name));

    config_keep(data, live, json_get(redis_live_stateful_set(seen), "spec", "template"));
    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod))
        config_keep(data, live, pod);
    return JSON_OBJECT({"metadata", JSON_OBJECT({"name", name}, {"labels", redis_labels(cluster)})}, {"data", data});
}

static Json *readiness_probe(const RedisSpec *spec) {
    const char *const *command = STRV(spec->valkey ? "valkey-cli" : "redis-cli", "-e", "--user", REDIS_ADMIN,
                                      "EVAL_RO", ready_script, "0");

    return JSON_OBJECT({"exec", JSON_OBJECT({"command", json_strings(command)})},
                       {"periodSeconds", json_int(5)},
                       {"timeoutSeconds", json_int(5)},
                       {"failureThreshold", json_int(2)});
}

static Json *container(Json *object, const RedisSpec *spec) {
    _cleanup_free_ char *secret = child_name(kube_object_name(object), CHILD_SECRET_INTERNAL);
    _cleanup_free_ char *account = redis_replication_account("$(POD_NAME)", kube_object_namespace(object));
    const char *const *command =
        STRV(AGENT_COMMAND(AGENT_INSTALL_DIR), "redis", spec->valkey ? "valkey-server" : "redis-server",
             (CONFIG_DIR "/" CONFIG_FILE), "--cluster-announce-ip", "$(POD_IP)", "--masteruser", account);

    return JSON_OBJECT({"name", json_string(REDIS_CONTAINER)},
                       {"image", json_string(mirror_image(spec->image))},
                       {"imagePullPolicy", json_string("IfNotPresent")},
                       {"command", json_strings(command)},
                       {"env", JSON_ARRAY(pod_variable_from("POD_NAME", "metadata.name"),
                                          pod_variable_from("POD_IP", "status.podIP"),
                                          pod_variable_from_secret("REDISCLI_AUTH", secret, SECRET_KEY_TOKEN))},
                       {"ports", JSON_ARRAY(pod_port("redis", REDIS_PORT),
                                            pod_port("redis-tls", REDIS_TLS_PORT),
                                            pod_port("bus", REDIS_BUS_PORT))},
                       {"resources", json_ref(spec->resources)},
                       {"securityContext", pod_container_security()},
                       {"terminationMessagePolicy", json_string("FallbackToLogsOnError")},
                       {"readinessProbe", readiness_probe(spec)},
                       {"volumeMounts", JSON_ARRAY(pod_mount(CLAIM_TEMPLATE, REDIS_DATA_DIR, false),
                                                   pod_mount("config", CONFIG_DIR, true),
                                                   pod_mount("accounts", ACCOUNTS_DIR, true),
                                                   pod_mount("tls", REDIS_TLS_DIR, true),
                                                   pod_mount("agent", AGENT_INSTALL_DIR, true),
                                                   pod_mount("run", REDIS_RUN_DIR, false))});
}

static Json *one_file(const char *key, const char *path) {
    return JSON_ARRAY(JSON_OBJECT({"key", json_string(key)}, {"path", json_string(path)}));
}

static Json *tls_volume(const char *cluster) {
    _cleanup_free_ char *secret = redis_tls_secret_name(cluster);
    Json *items = json_new_array();

    STRV_FOREACH (key,
                  STRV(REDIS_TLS_KEY_CA, REDIS_TLS_KEY_CERTIFICATE, REDIS_TLS_KEY_KEY, SECRET_KEY_TLS_CONFIG))
        json_append(items, JSON_OBJECT({"key", json_string(*key)}, {"path", json_string(*key)}));

    return JSON_OBJECT({"name", json_string("tls")},
                       {"secret", JSON_OBJECT({"secretName", json_string(secret)},
                                              {"defaultMode", json_int(0440)},
                                              {"items", items})});
}

static Json *volumes(const char *cluster, const char *config) {
    _cleanup_free_ char *secret = child_name(cluster, CHILD_SECRET_INTERNAL);

    return JSON_ARRAY(JSON_OBJECT({"name", json_string("config")},
                                  {"configMap", JSON_OBJECT({"name", config_map_name(cluster)},
                                                            {"items", one_file(config, CONFIG_FILE)})}),
                      JSON_OBJECT({"name", json_string("accounts")},
                                  {"secret", JSON_OBJECT({"secretName", json_string(secret)},
                                                         {"defaultMode", json_int(0440)},
                                                         {"items", one_file(SECRET_KEY_ACCOUNTS, SECRET_KEY_ACCOUNTS)})}),
                      tls_volume(cluster),
                      pod_scratch_volume("agent", NULL),
                      pod_scratch_volume("run", "Memory"));
}

static Json *pod_template(Json *object, const RedisSpec *spec, const char *agent_image) {
    const char *cluster = kube_object_name(object);
    _cleanup_free_ char *config = config_key(spec);
    _cleanup_json_ Json *members = redis_selector(cluster);
    Json *annotations = JSON_OBJECT({REDIS_ANNOTATION_SPEC_HASH, redis_spec_hash(object, spec)},
                                    {REDIS_ANNOTATION_CONFIG, json_string(config)},
                                    {REDIS_ANNOTATION_TLS, json_string("true")},
                                    {ANNOTATION_DEFAULT_CONTAINER, json_string(REDIS_CONTAINER)});
    Json *own =
        JSON_OBJECT({"initContainers", JSON_ARRAY(stateful_agent_container(spec->resources, agent_image))},
                            {"containers", JSON_ARRAY(container(object, spec))},
                            {"volumes", volumes(cluster, config)},
                            {"terminationGracePeriodSeconds", json_int(GRACE_SECONDS)},
                            {"imagePullSecrets", json_ref(spec->image_pull_secrets)});
    Json *labels = fields_overlay(redis_labels(cluster), pod_settings_get(&spec->pod, "labels"));

    fields_overlay(annotations, pod_settings_get(&spec->pod, "annotations"));
    return JSON_OBJECT({"metadata", JSON_OBJECT({"labels", labels}, {"annotations", annotations})},
                       {"spec", fields_merge(pod_spec_new(&spec->pod, REDIS_USER, members), own)});
}

Json *redis_stateful_set(Json *object, const RedisSpec *spec, const char *agent_image, int pods) {
    const char *cluster = kube_object_name(object);
    _cleanup_free_ char *headless = child_name(cluster, CHILD_SERVICE_HEADLESS);
    Json *claim = pod_claim_template(redis_labels(cluster), spec->storage, spec->storage_class_name);

    return JSON_OBJECT({"metadata", redis_child_metadata(cluster, CHILD_STATEFUL_SET)},
                       {"spec", JSON_OBJECT({"replicas", json_int(pods)},
                                            {"serviceName", json_string(headless)},
                                            {"selector", JSON_OBJECT({"matchLabels", redis_selector(cluster)})},
                                            {"podManagementPolicy", json_string("Parallel")},
                                            {"updateStrategy", JSON_OBJECT({"type", json_string("OnDelete")})},
                                            {"template", pod_template(object, spec, agent_image)},
                                            {"volumeClaimTemplates", JSON_ARRAY(claim)})});
}
