/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/pod.h"

#include "controllers/common/pod.h"
#include "controllers/common/secret.h"
#include "controllers/mysql/resources/children.h"
#include "controllers/mysql/resources/secret-data.h"
#include "lib/base/alloc.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "protocol/backup.h"

#define GRACE_SECONDS 20
#define REQUIRED_TERMS "requiredDuringSchedulingIgnoredDuringExecution"

static Json *requests(const char *cpu, const char *memory) {
    return JSON_OBJECT({"cpu", json_string(cpu)}, {"memory", json_string(memory)});
}

static bool task_fills_member(const char *task) {
    return streq(task, TASK_RESTORE) || streq(task, TASK_SEED);
}

static bool task_has_mysqld(const char *task) {
    return strv_contains(STRV(TASK_SNAPSHOT, TASK_RESTORE, TASK_SEED, TASK_DRILL, TASK_EXPORT), task);
}

static Json *task_resources(const BackupContext *context, const char *task) {
    Json *given = context->backup->resources;

    if (task_fills_member(task))
        return json_ref(context->cluster->resources);
    if (task_has_mysqld(task))
        return json_ref(given) ?: JSON_OBJECT({"requests", requests("100m", "512Mi")});
    return JSON_OBJECT({"requests", requests("10m", "32Mi")}, {"limits", json_ref(json_get(given, "limits"))});
}

static Json *container_new(const BackupPod *pod, const char *name, const char *image,
                           const char *const *command) {
    return JSON_OBJECT({"name", json_string(name)},
                       {"image", json_string(image)},
                       {"imagePullPolicy", json_string("IfNotPresent")},
                       {"command", json_strings(command)},
                       {"resources", task_resources(pod->context, pod->task)},
                       {"securityContext", pod_container_security()},
                       {"volumeMounts", json_new_array()});
}

/* A task that starts a mysqld runs in the MySQL image. An init container copies mysqlop-backup into the pod
 * for it. */
static void pod_install_program(BackupPod *pod) {
    Json *installer =
        container_new(pod, CONTAINER_AGENT, pod->context->tools_image,
                      STRV(AGENT_COMMAND(AGENT_IMAGE_DIR), "install", BACKUP_IMAGE_DIR, AGENT_INSTALL_DIR));
    _cleanup_free_ char *settings = json_format(pod->context->cluster->settings);

    json_append(json_get(installer, "volumeMounts"), pod_mount("program", AGENT_INSTALL_DIR, false));
    json_set(pod->spec, "initContainers", JSON_ARRAY(installer));
    backup_pod_mount(pod, "program", AGENT_INSTALL_DIR, JSON_OBJECT({"emptyDir", json_new_object()}), true);
    backup_pod_set(pod, AGENT_ENV_SETTINGS, settings);
}

/* A pod that mounts a member's volume gets the members' pod settings, so that it runs on their nodes and as
 * their user. */
BackupPod backup_pod_begin(const BackupContext *context, const char *task) {
    bool fills = task_fills_member(task), has_mysqld = task_has_mysqld(task);
    bool like_member = fills || streq(task, TASK_INSPECT);
    const PodSettings *settings = like_member ? &context->cluster->pod : &context->backup->pod;
    BackupPod pod = {context, task, .spec = pod_spec_new(settings, MYSQL_USER, NULL)};
    _cleanup_free_ char *cluster = kube_key(context->namespace, context->name);

    pod.container = has_mysqld ? container_new(&pod, CONTAINER_BACKUP, context->mysql_image,
                                               STRV(BACKUP_COMMAND(AGENT_INSTALL_DIR), task))
                               : container_new(&pod, CONTAINER_BACKUP, context->tools_image,
                                               STRV(BACKUP_COMMAND(BACKUP_IMAGE_DIR), task));
    json_set(pod.container, "env", json_new_array());
    fields_merge(pod.spec,
                 JSON_OBJECT({"containers", JSON_ARRAY(pod.container)},
                                       {"volumes", json_new_array()},
                                       {"terminationGracePeriodSeconds", json_int(GRACE_SECONDS)},
                                       {"imagePullSecrets", json_ref(context->cluster->image_pull_secrets)}));

    Json *labels = fields_overlay(task_labels(context->name, task), pod_settings_get(settings, "labels"));
    Json *annotations = json_ref(pod_settings_get(settings, "annotations"));
    pod.template = JSON_OBJECT({"metadata", JSON_OBJECT({"labels", labels}, {"annotations", annotations})},
                               {"spec", pod.spec});

    backup_pod_mount(&pod, "tmp", "/tmp", JSON_OBJECT({"emptyDir", json_new_object()}), false);
    backup_pod_set(&pod, BACKUP_ENV_CLUSTER, fills ? NULL : cluster);
    if (has_mysqld)
        pod_install_program(&pod);
    return pod;
}

Json *backup_pod_selector(const BackupPod *pod) {
    return JSON_OBJECT({LABEL_CLUSTER, json_string(pod->context->name)}, {LABEL_TASK, json_string(pod->task)});
}

void backup_pod_set(BackupPod *pod, const char *name, const char *value) {
    _cleanup_buffer_ Buffer escaped = {};

    if (isempty(value))
        return;

    for (; *value; value++) /* the kubelet would expand $(NAME) */
        buffer_append(&escaped, *value == '$' ? "$$" : value, *value == '$' ? 2 : 1);
    json_append(json_get(pod->container, "env"), pod_variable(name, escaped.data));
}

void backup_pod_mount(BackupPod *pod, const char *name, const char *path, Json *volume, bool read_only) {
    json_set(volume, "name", json_string(name));
    json_append(json_get(pod->spec, "volumes"), volume);
    json_append(json_get(pod->container, "volumeMounts"), pod_mount(name, path, read_only));
}

void backup_pod_mount_claim(BackupPod *pod, const char *name, const char *path, const char *claim,
                            bool read_only) {
    backup_pod_mount(pod, name, path,
                     JSON_OBJECT({"persistentVolumeClaim", JSON_OBJECT({"claimName", json_string(claim)})}),
                                  read_only);
}

void backup_pod_project(BackupPod *pod, const char *name, const char *path, Json *sources) {
    Json *projected = JSON_OBJECT({"defaultMode", json_int(0440)}, {"sources", sources});

    backup_pod_mount(pod, name, path, JSON_OBJECT({"projected", projected}), true);
}

void backup_pod_mount_secret(BackupPod *pod, const char *name, const char *path, const char *cluster,
                             Child secret, const char *const *keys) {
    _cleanup_free_ char *secret_name = child_name(cluster, secret);

    backup_pod_project(pod, name, path, JSON_ARRAY(secret_projection(secret_name, keys, false)));
}

static char *service_host(const BackupPod *pod, const char *cluster, Child service) {
    _cleanup_free_ char *name = child_name(cluster, service);

    return xasprintf("%s.%s.svc", name, pod->context->namespace);
}

void backup_pod_join_members(BackupPod *pod) {
    _cleanup_free_ char *members = service_host(pod, pod->context->name, CHILD_SERVICE_HEADLESS);

    backup_pod_mount_secret(
        pod, "credentials", AGENT_SECRETS_DIR, pod->context->name, CHILD_SECRET_INTERNAL,
        STRV(SECRET_KEY_CA, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY, SECRET_KEY_REPLICATION));
    backup_pod_set(pod, AGENT_ENV_PEER_DOMAIN, members);
    backup_pod_set(pod, BACKUP_ENV_SOURCE_ID, pod->context->source_id);
    if (!streq(pod->context->record_id, pod->context->source_id))
        backup_pod_set(pod, BACKUP_ENV_RECORD_ID, pod->context->record_id);
}

static void pod_name_store(BackupPod *pod, const char *type, Json *details) {
    _cleanup_json_ Json *store = JSON_OBJECT({type, details});
    _cleanup_free_ char *text = json_format(store);

    backup_pod_set(pod, BACKUP_ENV_STORE, text);
}

/* The Secrets are optional, so that the pod starts without them and can say what it lacks. */
static void pod_use_s3(BackupPod *pod, const StoreSpec *store) {
    const char *const *keys = STRV(BACKUP_S3_KEY_ID, BACKUP_S3_KEY_SECRET, BACKUP_S3_KEY_TOKEN,
                                   BACKUP_S3_KEY_PROXY_USER, BACKUP_S3_KEY_PROXY_PASSWORD);
    Json *ca = store->ca_secret ? secret_projection(store->ca_secret, STRV(BACKUP_S3_KEY_CA), true) : NULL;

    backup_pod_project(pod, "s3", BACKUP_S3_DIR,
                       JSON_ARRAY(secret_projection(store->credentials_secret, keys, true), ca));
    pod_name_store(
        pod, "s3",
        JSON_OBJECT({"endpoint", json_string(store->endpoint)},
                               {"region", json_string(store->region)},
                               {"bucket", json_string(store->bucket)},
                               {"prefix", json_string(store->prefix)},
                               {"pathStyle", json_boolean(store->path_style)},
                               {"proxy", json_string(store->proxy)}));
}

/* This Secret is optional for the same reason. */
static void pod_use_keys(BackupPod *pod, const StoreSpec *store) {
    if (!store->key_secret)
        return;

    backup_pod_project(pod, "keys", BACKUP_KEYS_DIR,
                       JSON_ARRAY(secret_projection(store->key_secret, NULL, true)));
    backup_pod_set(pod, BACKUP_ENV_KEY_SECRET, store->key_secret);
}

void backup_pod_use_store(BackupPod *pod, const StoreSpec *store, bool read_only) {
    pod_use_keys(pod, store);
    if (store->bucket)
        return pod_use_s3(pod, store);

    _cleanup_free_ char *claim = store_claim_name(store);
    backup_pod_mount_claim(pod, "store", BACKUP_STORE_DIR, claim, read_only);
    pod_name_store(pod, "directory", json_string(BACKUP_STORE_DIR));
}

void backup_pod_reach_store(BackupPod *pod, const StoreSpec *store, const char *cluster) {
    _cleanup_free_ char *archiver = service_host(pod, cluster, CHILD_ARCHIVER);

    backup_pod_set(pod, BACKUP_ENV_ARCHIVER, archiver);
    pod_use_keys(pod, store);
    if (store->bucket)
        pod_use_s3(pod, store);
    else
        pod_name_store(pod, "archiver", json_new_object());
}

static Json *ensure(Json *object, const char *key, Json *(*make)(void) ) {
    if (!json_get(object, key))
        json_set(object, key, make());
    return json_get(object, key);
}

/* The anti-affinity's topology key is the operating system, which all nodes share, so it works as a lock
 * across the whole Kubernetes cluster. It needs no daemon, and also covers a Job that somebody has made from
 * the CronJob by hand. */
void backup_pod_run_alone(BackupPod *pod) {
    Json *affinity = json_copy(ensure(pod->spec, "affinity", json_new_object));

    json_append(ensure(ensure(affinity, "podAntiAffinity", json_new_object), REQUIRED_TERMS, json_new_array),
                JSON_OBJECT({"topologyKey", json_string("kubernetes.io/os")},
                            {"labelSelector", JSON_OBJECT({"matchLabels", backup_pod_selector(pod)})}));
    json_set(pod->spec, "affinity", affinity);
}
