/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/cluster.h"

#include "api/field.h"
#include "api/mysql/settings.h"
#include "api/mysql/tls.h"
#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "protocol/desired-state.h"

/* The CRD already refuses nearly everything that this file refuses. The checks are repeated because the
 * installed CRD may be older or newer than the daemon. */

#define STORAGE_DEFAULT "100Gi"

/* With less, mysqld cannot initialise. These limits also catch 512m (half a byte) written for 512Mi. */
#define STORAGE_MIN_MIB 256
#define MEMORY_LIMIT_MIN (256 * MIB)

/* What mysqld is sized for when nothing says how much memory it has. */
#define MEMORY_ASSUMED GIB

#define FAILOVER_TIMEOUT_MIN (500 * USEC_PER_MSEC)
#define FAILOVER_DURATION_MAX USEC_PER_HOUR
#define SWITCHOVER_WAIT_DEFAULT (60 * USEC_PER_SEC)

static const char *const durability_names[] = {
    [DURABILITY_REQUIRED] = "Required",
    [DURABILITY_PREFERRED] = "Preferred",
    [DURABILITY_FSYNC] = "Fsync",
};

static const char *const deletion_policy_names[] = {
    [DELETION_RETAIN] = "Retain",
    [DELETION_DELETE] = "Delete",
};

static const char *const phase_names[] = {
    [CLUSTER_CREATING] = "Creating", [CLUSTER_RUNNING] = "Running",     [CLUSTER_SCALING] = "Scaling",
    [CLUSTER_DEGRADED] = "Degraded", [CLUSTER_FAILED] = "Failed",       [CLUSTER_UPDATING] = "Updating",
    [CLUSTER_STOPPED] = "Stopped",   [CLUSTER_RESTORING] = "Restoring", [CLUSTER_SEEDING] = "Seeding",
    [CLUSTER_STANDBY] = "Standby",
};

static const VerbatimField verbatim_fields[] = {
    {"spec.imagePullSecrets", json_type_array, offsetof(ClusterSpec, image_pull_secrets)},
    {"spec.resources", json_type_object, offsetof(ClusterSpec, resources)},
};

static int parse_name(Json *object, ClusterSpec *spec, Error *error) {
    return field_check_cluster_name(object, error);
}

static int parse_verbatim(Json *object, ClusterSpec *spec, Error *error) {
    int r = verbatim_parse(object, verbatim_fields, ELEMENTSOF(verbatim_fields), spec, error);
    if (r < 0)
        return r;

    return pod_settings_parse(object, &spec->pod, error);
}

static int parse_replicas(Json *object, ClusterSpec *spec, Error *error) {
    spec->replicas = CLUSTER_REPLICAS_DEFAULT;
    return field_unsigned(object, "spec.replicas", 1, CLUSTER_REPLICAS_MAX, &spec->replicas, error);
}

/* This function and the next two leave the default in the spec when they fail, which
 * cluster_spec_salvage_failover() relies on. */
static int parse_durability(Json *object, ClusterSpec *spec, Error *error) {
    /* With two members, Required would stop writes whenever either is away. */
    int durability = spec->replicas == 2 ? DURABILITY_PREFERRED : DURABILITY_REQUIRED;

    int r = field_enum(object, "spec.durability", durability_names, ELEMENTSOF(durability_names), &durability,
                       error);
    spec->durability = (Durability) durability;
    return r;
}

/* Leaves *duration as it is if the field is missing or wrong. */
static int parse_failover_duration(Json *object, const char *path, usec_t least, usec_t *duration,
                                   Error *error) {
    const char *text = NULL;
    usec_t parsed;

    int r = field_string(object, path, &text, error);
    if (r < 0 || !text)
        return r;
    if (duration_parse(text, &parsed) < 0 || parsed < least || parsed > FAILOVER_DURATION_MAX) {
        _cleanup_free_ char *from = duration_format(least);

        return error_set(error, -EINVAL, "%s: \"%s\" is not a duration from %s to 1h", path, text, from);
    }

    *duration = parsed;
    return 0;
}

static int parse_failover_timeout(Json *object, ClusterSpec *spec, Error *error) {
    spec->failover_timeout = FAILOVER_TIMEOUT_DEFAULT_USEC;
    return parse_failover_duration(object, "spec.failover.timeout", FAILOVER_TIMEOUT_MIN,
                                   &spec->failover_timeout, error);
}

static int parse_switchover_wait(Json *object, ClusterSpec *spec, Error *error) {
    spec->switchover_wait = SWITCHOVER_WAIT_DEFAULT;
    return parse_failover_duration(object, "spec.failover.switchoverWait", 0, &spec->switchover_wait, error);
}

static int parse_failover_enabled(Json *object, ClusterSpec *spec, Error *error) {
    spec->failover_enabled = true;
    return field_bool(object, "spec.failover.enabled", &spec->failover_enabled, error);
}

static int parse_image(Json *object, ClusterSpec *spec, Error *error) {
    const char *text =
        json_get_string(object, "status", "upgradingTo") ?: json_get_string(object, "status", "version");
    const char *image = NULL;
    Version version;

    if (isempty(text))
        text = VERSION_DEFAULT;
    int r = field_string(object, "spec.version", &text, error);
    if (r < 0)
        return r;
    if (version_parse(text, &version, error) < 0)
        return error_wrap(error, -EINVAL, "spec.version");

    r = field_string(object, "spec.image", &image, error);
    if (r < 0)
        return r;

    spec->version = xstrdup(text);
    spec->image = isempty(image) ? version_image(text) : xstrdup(image);
    return 0;
}

static int parse_storage(Json *object, ClusterSpec *spec, Error *error) {
    return pod_storage_parse(object, STORAGE_DEFAULT, STORAGE_MIN_MIB, &spec->storage,
                             &spec->storage_class_name, error);
}

static int parse_resources(Json *object, ClusterSpec *spec, Error *error) {
    uint64_t request, limit;

    /* The default is used whole or not at all. A default limit below a user's request would make a pod that
     * Kubernetes refuses. */
    if (!spec->resources)
        spec->resources = JSON_OBJECT(
            {"requests", JSON_OBJECT({"cpu", json_string("500m")}, {"memory", json_string("1Gi")})},
            {"limits", JSON_OBJECT({"cpu", json_string("2")}, {"memory", json_string("4Gi")})});

    STRV_FOREACH (name, STRV("cpu", "ephemeral-storage")) {
        int r = pod_resource_parse(spec->resources, *name, &request, &limit, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int parse_settings(Json *object, ClusterSpec *spec, Error *error) {
    uint64_t request, limit;

    int r = pod_resource_parse(spec->resources, "memory", &request, &limit, error);
    if (r < 0)
        return r;

    /* The amounts are in thousandths of a byte. */
    MemoryBudget memory = {.limit = limit / 1000, .expected = (limit > 0 ? limit : request) / 1000};
    if (json_get(spec->resources, "limits", "memory") && memory.limit < MEMORY_LIMIT_MIN)
        return error_set(error, -EINVAL, "spec.resources.limits.memory: mysqld needs at least 256Mi");
    if (memory.expected == 0)
        memory.expected = MEMORY_ASSUMED;

    return settings_from_cluster(object, memory, &spec->settings, error);
}

static int parse_service(Json *object, ClusterSpec *spec, Error *error) {
    return service_specs_parse(object, &spec->service, &spec->read_service, error);
}

static int parse_pod_extras(Json *object, ClusterSpec *spec, Error *error) {
    return pod_extras_parse(object, &spec->pod_extras, error);
}

static int parse_init(Json *object, ClusterSpec *spec, Error *error) {
    const char *cluster = json_get_string(object, "metadata", "name"), *config_map = NULL, *secret = NULL;
    _cleanup_free_ char *root = child_name(cluster, CHILD_SECRET);
    _cleanup_free_ char *internal = child_name(cluster, CHILD_SECRET_INTERNAL);

    int r = field_string(object, "spec.init.configMap", &config_map, error);
    if (r < 0)
        return r;

    r = field_string(object, "spec.init.secret", &secret, error);
    if (r < 0)
        return r;

    if (json_get(object, "spec", "init") && !config_map && !secret)
        return error_set(error, -EINVAL, "spec.init: needs a configMap, a secret or both");
    if (streq(secret, root) || streq(secret, internal))
        return error_set(error, -EINVAL, "spec.init.secret: %s holds the cluster's credentials, and not SQL",
                         secret);

    spec->init_config_map = xstrdup(config_map);
    spec->init_secret = xstrdup(secret);
    return 0;
}

static int parse_deletion_policy(Json *object, DeletionPolicy *ret, Error *error) {
    int policy = DELETION_RETAIN;

    int r = field_enum(object, "spec.deletionPolicy", deletion_policy_names,
                       ELEMENTSOF(deletion_policy_names), &policy, error);
    if (r < 0)
        return r;

    *ret = (DeletionPolicy) policy;
    return 0;
}

static int parse_lifecycle(Json *object, ClusterSpec *spec, Error *error) {
    int r = field_bool(object, "spec.paused", &spec->paused, error);
    if (r < 0)
        return r;
    spec->paused = cluster_is_paused(object);

    r = field_bool(object, "spec.stopped", &spec->stopped, error);
    if (r < 0)
        return r;

    r = field_bool(object, "spec.backup.enabled", &spec->backup_enabled, error);
    if (r < 0)
        return r;

    return parse_deletion_policy(object, &spec->deletion_policy, error);
}

static int parse_tls(Json *object, ClusterSpec *spec, Error *error) {
    TlsSpec tls;

    int r = tls_spec_parse(object, &tls, error);
    if (r < 0)
        return r;

    if (tls.required)
        json_set(spec->settings, "require_secure_transport", json_string("ON"));
    return 0;
}

static int parse_router(Json *object, ClusterSpec *spec, Error *error) {
    return router_spec_parse(object, &spec->router, error);
}

int cluster_spec_parse(Json *object, ClusterSpec *ret, Error *error) {
    /* A step may read what an earlier one has filled in. */
    static int (*const steps[])(Json *, ClusterSpec *, Error *) = {
        parse_name,
        parse_verbatim,
        parse_replicas,
        parse_durability,
        parse_failover_timeout,
        parse_failover_enabled,
        parse_image,
        parse_storage,
        parse_resources,
        parse_settings,
        parse_service,
        parse_lifecycle,
        parse_tls,
        parse_switchover_wait,
        parse_router,
        parse_pod_extras,
        parse_init,
    };
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    ARRAY_FOREACH (step, steps, ELEMENTSOF(steps)) {
        int r = (*step)(object, &spec, error);
        if (r < 0)
            return r;
    }

    *ret = TAKE_STRUCT(spec);
    return 0;
}

void cluster_spec_salvage_failover(Json *object, ClusterSpec *spec) {
    (void) parse_durability(object, spec, NULL);
    (void) parse_failover_timeout(object, spec, NULL);
    (void) parse_failover_enabled(object, spec, NULL);
    (void) parse_switchover_wait(object, spec, NULL);
}

void cluster_spec_salvage_service(Json *object, ClusterSpec *spec) {
    (void) parse_service(object, spec, NULL);
}

void cluster_spec_done(ClusterSpec *spec) {
    verbatim_done(verbatim_fields, ELEMENTSOF(verbatim_fields), spec);
    pod_settings_done(&spec->pod);
    pod_extras_done(&spec->pod_extras);
    service_spec_done(&spec->service);
    service_spec_done(&spec->read_service);
    router_spec_done(&spec->router);
    json_unref(spec->settings);
    free(spec->version);
    free(spec->image);
    free(spec->storage);
    free(spec->storage_class_name);
    free(spec->init_config_map);
    free(spec->init_secret);
    *spec = (ClusterSpec){};
}

bool cluster_is_paused(Json *object) {
    const char *annotation = json_get_string(object, "metadata", "annotations", ANNOTATION_PAUSED);

    return json_get_bool(object, "spec", "paused") || (annotation && !streq(annotation, "false"));
}

DeletionPolicy cluster_deletion_policy(Json *object) {
    DeletionPolicy policy;

    return parse_deletion_policy(object, &policy, NULL) < 0 ? DELETION_RETAIN : policy;
}

const char *cluster_phase_to_string(ClusterPhase phase) {
    return phase_names[phase];
}

const char *durability_name(Durability durability) {
    return durability_names[durability];
}
