/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/backup/children.h"

#include <inttypes.h>

#include "controllers/common/pod.h"
#include "controllers/common/secret.h"
#include "controllers/mysql/backup/pod.h"
#include "controllers/mysql/resources/children.h"
#include "controllers/mysql/resources/secret-data.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/backup.h"

#define HOUR_SECONDS ((int64_t) 3600)

/* A backup that hangs would keep all later ones from starting. */
#define SNAPSHOT_SECONDS (24 * HOUR_SECONDS)

static Json *task_metadata(const BackupContext *context, const char *name, const char *task) {
    return JSON_OBJECT({"name", json_string(name)}, {"labels", task_labels(context->name, task)});
}

static Json *child_metadata(const BackupContext *context, Child child, const char *task) {
    _cleanup_free_ char *name = child_name(context->name, child);

    return task_metadata(context, name, task);
}

static Json *claim_new(const char *name, Json *labels, Json *annotations, const char *size,
                       const char *class_name) {
    Json *claim = pod_claim_template(labels, size, class_name);

    json_set(json_get(claim, "metadata"), "name", json_string(name));
    json_set(json_get(claim, "metadata"), "annotations", annotations);
    return claim;
}

Json *store_claim(const BackupContext *context) {
    const StoreSpec *store = &context->backup->store;
    _cleanup_free_ char *name = store_claim_name(store);

    return claim_new(name, task_labels(context->name, TASK_ARCHIVE),
                     JSON_OBJECT({ANNOTATION_SOURCE_ID, json_string(context->source_id)}),
                                  store->size ?: context->cluster->storage,
                                  store->storage_class_name ?: context->cluster->storage_class_name);
}

Json *first_claim(const BackupContext *context, const char *annotation, const char *attempt) {
    _cleanup_free_ char *name = member_claim_name(context->name, 0);

    return claim_new(name, children_labels(context->name),
                     JSON_OBJECT({annotation, json_string(attempt)}), context->cluster->storage,
                                  context->cluster->storage_class_name);
}

static void pod_limit_uploads(BackupPod *pod) {
    uint64_t bandwidth = pod->context->backup->bandwidth;
    _cleanup_free_ char *text = bandwidth > 0 ? xasprintf("%" PRIu64, bandwidth) : NULL;

    backup_pod_set(pod, BACKUP_ENV_BANDWIDTH, text);
}

Json *archiver_deployment(const BackupContext *context, bool running) {
    BackupPod pod = backup_pod_begin(context, TASK_ARCHIVE);
    _cleanup_free_ char *location = store_location(&context->backup->store);
    Json *metadata = json_get(pod.template, "metadata");
    Json *health =
        JSON_OBJECT({"path", json_string(AGENT_PATH_HEALTH)}, {"port", json_int(AGENT_PROBE_PORT)});

    backup_pod_join_members(&pod);
    backup_pod_use_store(&pod, &context->backup->store, false);
    backup_pod_set(&pod, BACKUP_ENV_ARCHIVER, "127.0.0.1"); /* for commands run by exec in this pod */
    backup_pod_set(&pod, BACKUP_ENV_RETENTION, context->backup->retention);
    backup_pod_set(&pod, BACKUP_ENV_DRILLS, context->backup->drill.enabled ? "1" : NULL);
    pod_limit_uploads(&pod);
    backup_pod_run_alone(&pod);
    json_set(metadata, "annotations",
             fields_overlay(JSON_OBJECT({ANNOTATION_STORE, json_string(location)}),
                                         json_get(metadata, "annotations")));
    json_set(pod.container, "livenessProbe",
             JSON_OBJECT({"httpGet", health}, {"timeoutSeconds", json_int(10)}, {"failureThreshold", json_int(6)}));

    return JSON_OBJECT({"metadata", child_metadata(context, CHILD_ARCHIVER, TASK_ARCHIVE)},
                       {"spec", JSON_OBJECT({"replicas", json_int(running)},
                                            {"revisionHistoryLimit", json_int(0)},
                                            {"strategy", JSON_OBJECT({"type", json_string("Recreate")})},
                                            {"selector", JSON_OBJECT({"matchLabels", backup_pod_selector(&pod)})},
                                            {"template", pod.template})});
}

Json *archiver_service(const BackupContext *context) {
    Json *port = JSON_OBJECT({"name", json_string("archiver")},
                             {"protocol", json_string("TCP")},
                             {"port", json_int(AGENT_PORT)},
                             {"targetPort", json_int(AGENT_PORT)});

    return JSON_OBJECT({"metadata", child_metadata(context, CHILD_ARCHIVER, TASK_ARCHIVE)},
                       {"spec", JSON_OBJECT({"type", json_string("ClusterIP")},
                                            {"selector", task_labels(context->name, TASK_ARCHIVE)},
                                            {"publishNotReadyAddresses", json_boolean(true)},
                                            {"ports", JSON_ARRAY(port)})});
}

/* Takes over the pod. A deadline of 0 is none. */
static Json *job_spec(BackupPod *pod, int64_t deadline) {
    json_set(pod->spec, "restartPolicy", json_string("Never"));
    return JSON_OBJECT({"backoffLimit", json_int(0)},
                       {"activeDeadlineSeconds", deadline > 0 ? json_int(deadline) : NULL},
                       {"template", pod->template});
}

static Json *job_new(BackupPod *pod, const char *name, int64_t deadline) {
    return JSON_OBJECT({"metadata", task_metadata(pod->context, name, pod->task)},
                       {"spec", job_spec(pod, deadline)});
}

static Json *scratch_volume(const BackupContext *context) {
    _cleanup_json_ Json *claim =
        pod_claim_template(NULL, context->backup->scratch_size ?: context->cluster->storage,
                           context->backup->scratch_class_name ?: context->cluster->storage_class_name);
    Json *template = JSON_OBJECT({"spec", json_ref(json_get(claim, "spec"))});

    return JSON_OBJECT({"ephemeral", JSON_OBJECT({"volumeClaimTemplate", template})});
}

static BackupPod snapshot_pod(const BackupContext *context) {
    BackupPod pod = backup_pod_begin(context, TASK_SNAPSHOT);

    backup_pod_join_members(&pod);
    backup_pod_reach_store(&pod, &context->backup->store, context->name);
    backup_pod_mount(&pod, "scratch", BACKUP_SCRATCH_DIR, scratch_volume(context), false);
    pod_limit_uploads(&pod);
    backup_pod_run_alone(&pod);
    json_append(json_get(pod.container, "env"),
                pod_variable_from(BACKUP_ENV_NAME, "metadata.labels['batch.kubernetes.io/job-name']"));
    return pod;
}

Json *snapshot_job(const BackupContext *context, const char *name) {
    BackupPod pod = snapshot_pod(context);

    return job_new(&pod, name, SNAPSHOT_SECONDS);
}

/* A finished Job holds on to its scratch volume, so the CronJob keeps as few as it can while no daemon is
 * there to delete them. */
static Json *cron_job_new(BackupPod *pod, Child child, const char *schedule) {
    const BackupContext *context = pod->context;
    Json *job = JSON_OBJECT({"metadata", JSON_OBJECT({"labels", task_labels(context->name, pod->task)})},
                            {"spec", job_spec(pod, SNAPSHOT_SECONDS)});

    return JSON_OBJECT({"metadata", child_metadata(context, child, pod->task)},
                       {"spec", JSON_OBJECT({"schedule", json_string(schedule)},
                                            {"timeZone", json_string(context->backup->time_zone)},
                                            {"suspend", json_boolean(context->cluster->stopped)},
                                            {"concurrencyPolicy", json_string("Forbid")},
                                            {"successfulJobsHistoryLimit", json_int(1)},
                                            {"failedJobsHistoryLimit", json_int(1)},
                                            {"jobTemplate", job})});
}

Json *snapshot_cron_job(const BackupContext *context) {
    BackupPod pod = snapshot_pod(context);

    return cron_job_new(&pod, CHILD_BACKUP_SCHEDULE, context->backup->schedule);
}

/* A pod that recovers data from the cluster's own store on a scratch volume. It gets no credentials for the
 * members' mysqld. */
static BackupPod scratch_recovery_pod(const BackupContext *context, const char *task) {
    BackupPod pod = backup_pod_begin(context, task);

    backup_pod_reach_store(&pod, &context->backup->store, context->name);
    backup_pod_mount_secret(&pod, "credentials", AGENT_SECRETS_DIR, context->name, CHILD_SECRET_INTERNAL,
                            STRV(SECRET_KEY_CA, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY));
    backup_pod_mount(&pod, "scratch", BACKUP_SCRATCH_DIR, scratch_volume(context), false);
    backup_pod_set(&pod, BACKUP_ENV_SOURCE_ID, context->source_id);
    return pod;
}

static BackupPod drill_pod(const BackupContext *context) {
    BackupPod pod = scratch_recovery_pod(context, TASK_DRILL);

    backup_pod_run_alone(&pod);
    return pod;
}

Json *drill_job(const BackupContext *context, const char *name, const char *backup, bool whole_store) {
    BackupPod pod = drill_pod(context);

    backup_pod_set(&pod, BACKUP_ENV_NAME, backup);
    if (whole_store)
        json_append(json_get(pod.container, "command"), json_string("--all"));
    return job_new(&pod, name, SNAPSHOT_SECONDS);
}

Json *drill_cron_job(const BackupContext *context) {
    BackupPod pod = drill_pod(context);

    return cron_job_new(&pod, CHILD_DRILL_SCHEDULE, context->backup->drill.schedule);
}

static void pod_set_target(BackupPod *pod, const RestoreSpec *target) {
    backup_pod_set(pod, BACKUP_ENV_NAME, target->backup);
    backup_pod_set(pod, BACKUP_ENV_TIME, target->time);
    backup_pod_set(pod, BACKUP_ENV_BEFORE_GTID, target->before_gtid);
}

Json *export_job(const BackupContext *context, const char *name, const RestoreSpec *target) {
    BackupPod pod = scratch_recovery_pod(context, TASK_EXPORT);

    pod_set_target(&pod, target);
    return job_new(&pod, name, SNAPSHOT_SECONDS);
}

Json *store_check_job(const BackupContext *context, const char *name) {
    BackupPod pod = backup_pod_begin(context, TASK_CHECK_STORE);

    backup_pod_use_store(&pod, &context->backup->store, false);
    return job_new(&pod, name, HOUR_SECONDS);
}

Json *inspect_job(const BackupContext *context, const char *name, const char *claim) {
    BackupPod pod = backup_pod_begin(context, TASK_INSPECT);

    backup_pod_mount_claim(&pod, CLAIM_TEMPLATE, AGENT_VOLUME_DIR, claim, true);
    return job_new(&pod, name, HOUR_SECONDS);
}

Json *purge_job(const BackupContext *context, const char *name) {
    BackupPod pod = backup_pod_begin(context, TASK_DELETE);

    backup_pod_use_store(&pod, &context->backup->store, false);
    backup_pod_set(&pod, BACKUP_ENV_SOURCE_ID, context->source_id);
    json_append(json_get(pod.container, "command"), json_string("--all"));

    Json *job = job_new(&pod, name, 6 * HOUR_SECONDS);
    json_set(json_get(job, "spec"), "backoffLimit", json_int(6));
    json_set(json_get(job, "spec"), "ttlSecondsAfterFinished", json_int(24 * HOUR_SECONDS));
    return job;
}

Json *restore_job(const BackupContext *context, const char *name, const RestoreSpec *restore,
                  const RestoreSource *source) {
    BackupPod pod = backup_pod_begin(context, TASK_RESTORE);
    _cleanup_free_ char *claim = member_claim_name(context->name, 0);
    StoreSpec store = source->store;

    store.key_secret = restore->key_secret ?: store.key_secret;
    backup_pod_mount_claim(&pod, CLAIM_TEMPLATE, AGENT_VOLUME_DIR, claim, false);
    backup_pod_mount_secret(&pod, "credentials", AGENT_SECRETS_DIR, context->name, CHILD_SECRET,
                            STRV(SECRET_KEY_ROOT_PASSWORD));
    if (source->archiver) {
        backup_pod_reach_store(&pod, &store, source->archiver);
        backup_pod_mount_secret(&pod, "source", BACKUP_SOURCE_DIR, source->archiver, CHILD_SECRET_INTERNAL,
                                STRV(SECRET_KEY_CA, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY));
    } else
        backup_pod_use_store(&pod, &store, true);

    backup_pod_set(&pod, BACKUP_ENV_SOURCE_ID, source->source_id);
    backup_pod_set(&pod, BACKUP_ENV_STANDBY, restore->for_standby ? "1" : NULL);
    pod_set_target(&pod, restore);
    return job_new(&pod, name, 0);
}

/* The user's Secrets are optional, so that the pod ends with a message if one has just been deleted. */
static void pod_use_upstream(BackupPod *pod, const SourceSpec *source) {
    _cleanup_upstream_ Upstream upstream = {
        .host = xstrdup(source->host), .port = source->port, .tls = source->tls};
    _cleanup_json_ Json *json = upstream_to_json(&upstream);
    _cleanup_free_ char *text = json_format(json);
    Json *credentials = secret_projection(source->credentials_secret,
                                          STRV(BACKUP_UPSTREAM_USER, BACKUP_UPSTREAM_PASSWORD), true);
    Json *ca =
        source->ca_secret ? secret_projection(source->ca_secret, STRV(BACKUP_UPSTREAM_CA), true) : NULL;

    backup_pod_project(pod, "upstream", BACKUP_UPSTREAM_DIR, JSON_ARRAY(credentials, ca));
    backup_pod_set(pod, BACKUP_ENV_UPSTREAM, text);
    backup_pod_set(pod, BACKUP_ENV_SEED, seed_method_names[source->seed]);
}

Json *seed_job(const BackupContext *context, const char *name, const SourceSpec *source) {
    BackupPod pod = backup_pod_begin(context, TASK_SEED);
    _cleanup_free_ char *claim = member_claim_name(context->name, 0);
    _cleanup_free_ char *root = child_name(context->name, CHILD_SECRET);
    _cleanup_free_ char *internal = child_name(context->name, CHILD_SECRET_INTERNAL);
    const char *const *tls = STRV(SECRET_KEY_CA, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY);

    backup_pod_mount_claim(&pod, CLAIM_TEMPLATE, AGENT_VOLUME_DIR, claim, false);
    backup_pod_project(&pod, "credentials", AGENT_SECRETS_DIR,
                       JSON_ARRAY(secret_projection(root, STRV(SECRET_KEY_ROOT_PASSWORD), false),
                                  secret_projection(internal, tls, false)));
    pod_use_upstream(&pod, source);
    return job_new(&pod, name, 0);
}
