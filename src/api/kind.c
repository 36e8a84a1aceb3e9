/* SPDX-License-Identifier: Apache-2.0 */
#include "api/kind.h"

#include <strings.h>

#include "api/apps/application.h"
#include "api/mysql/account.h"
#include "api/mysql/backup.h"
#include "api/mysql/cluster.h"
#include "api/mysql/source.h"
#include "api/mysql/upgrade-path.h"
#include "api/names.h"
#include "api/redis/cluster.h"
#include "lib/base/text.h"

static int validate_cluster(Json *object, Error *error) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};
    SourceSpec source;

    int r = cluster_spec_parse(object, &spec, error);
    if (r < 0)
        return r;

    r = backup_and_restore_check(object, error);
    if (r < 0)
        return r;

    r = source_spec_parse(object, &source, error);
    if (r < 0)
        return r;

    r = upgrade_path_check(object, spec.version, error);
    return r < 0 ? error_wrap(error, r, "spec.version") : 0;
}

static int validate_database(Json *object, Error *error) {
    DatabaseSpec spec;

    return database_spec_parse(object, &spec, error);
}

static int validate_user(Json *object, Error *error) {
    _cleanup_user_spec_ UserSpec spec = {};

    return user_spec_parse(object, &spec, error);
}

static int validate_redis(Json *object, Error *error) {
    _cleanup_redis_spec_ RedisSpec spec = {};

    return redis_spec_parse(object, &spec, error);
}

static int validate_webapp(Json *object, Error *error) {
    WebAppSpec spec;

    return webapp_spec_parse(object, &spec, error);
}

static int validate_application(Json *object, Error *error) {
    _cleanup_json_ Json *deployment = NULL;

    return application_spec_parse(object, &deployment, error);
}

static void add_image(Json *images, const char *image) {
    if (!isempty(image))
        json_append(images, json_string(image));
}

static void add_mysql_images(Json *images, Json *object) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    if (cluster_spec_parse(object, &spec, NULL) >= 0)
        add_image(images, spec.image);
    STRV_FOREACH (key, STRV("initContainers", "sidecars"))
        JSON_ARRAY_FOREACH (container, json_get(object, "spec", "pod", *key))
            add_image(images, json_get_string(container, "image"));
    add_image(images, json_get_string(object, "status", "agentImage"));
}

static void add_redis_images(Json *images, Json *object) {
    _cleanup_(redis_spec_done) RedisSpec spec = {};

    if (redis_spec_parse(object, &spec, NULL) >= 0)
        add_image(images, spec.image);
}

/* An Application may give a whole Deployment in spec.template, with images of its own. */
static void add_app_images(Json *images, Json *object) {
    Json *pod = json_get(object, "spec", "template", "spec", "template", "spec");

    add_image(images, json_get_string(object, "spec", "image"));
    STRV_FOREACH (key, STRV("initContainers", "containers"))
        JSON_ARRAY_FOREACH (container, json_get(pod, *key))
            add_image(images, json_get_string(container, "image"));
}

#define DETAILS(...) ((const Detail[]){__VA_ARGS__, {}})

/* packaging/generator/kinds.py reads this table as text, so run packaging/generate after a change. It expects
 * a row to start with its index, and the plural and the controller to be string literals. */
/* clang-format off */
const ApiKind api_kinds[API_KIND_COUNT] = {
    [API_KIND_CLUSTER] = {
        .resource = {API_GROUP_VERSION, KIND_CLUSTER, "mysqlclusters"}, .word = "clusters", .alias = "mc",
        .controller = "mysql",
        .validate = validate_cluster,
        .workload = &kube_stateful_sets, .ready = "/status/readyReplicas", .add_images = add_mysql_images,
        .replicas = CLUSTER_REPLICAS_DEFAULT, .replicas_max = CLUSTER_REPLICAS_MAX,
        .job = JOB_KIND_RESTORE,
    },
    [API_KIND_REDIS] = {
        .resource = {REDIS_GROUP "/v1alpha1", KIND_REDIS, "redisclusters"}, .word = "redis",
        .controller = "redis", .left_out = !WITH_REDIS,
        .validate = validate_redis,
        .workload = &kube_stateful_sets, .ready = "/status/readyReplicas", .add_images = add_redis_images,
        .replicas = 6, .replicas_max = INT32_MAX,
        .details = DETAILS({"shards", "/status/shards", DETAIL_LENGTH, "SHARDS"},
                           {"replicasPerShard", "/spec/replicasPerShard", DETAIL_NUMBER},
                           {"version", "/spec/version"},
                           {"image", "/spec/image"}),
    },
    [API_KIND_WEBAPP] = {
        .resource = {APP_GROUP "/v1", "WebApp", "webapps"}, .word = "webapps",
        .controller = "webapp",
        .validate = validate_webapp,
        .workload = &kube_deployments, .ready = "/status/availableReplicas", .add_images = add_app_images,
        .replicas = 1, .replicas_max = 100,
        .details = DETAILS({"image", "/spec/image", .heading = "IMAGE"},
                           {"host", "/spec/ingress/host"},
                           {"databaseUser", "/spec/database/user"}),
    },
    [API_KIND_APPLICATION] = {
        .resource = {APP_GROUP "/v1", "Application", "applications"}, .word = "applications",
        .controller = "application",
        .validate = validate_application, .defaulted = application_spec_defaulted,
        .workload = &kube_deployments, .ready = "/status/readyReplicas", .add_images = add_app_images,
        .details = DETAILS({"enabled", "/spec/enabled", DETAIL_BOOLEAN},
                           {"image", "/spec/image", .heading = "IMAGE"},
                           {"count", "/status/count", DETAIL_NUMBER, "COUNT"}),
    },
    [API_KIND_DATABASE] = {
        .resource = {API_GROUP_VERSION, KIND_DATABASE, "mysqldatabases"}, .word = "databases",
        .controller = "mysql",
        .validate = validate_database,
        .details = DETAILS({"database", "/spec/name", .heading = "DATABASE", .fallback = "/metadata/name"},
                           {"characterSet", "/spec/characterSet"},
                           {"collation", "/spec/collation"},
                           {"deletionPolicy", "/spec/deletionPolicy"}),
    },
    [API_KIND_USER] = {
        .resource = {API_GROUP_VERSION, KIND_USER, "mysqlusers"}, .word = "users",
        .controller = "mysql",
        .validate = validate_user,
        .details = DETAILS({"user", "/spec/name", .heading = "USER", .fallback = "/metadata/name"},
                           {"host", "/spec/host", .heading = "HOST"},
                           {"database", "/spec/database"},
                           {"grants", "/spec/grants", DETAIL_LENGTH},
                           {"deletionPolicy", "/spec/deletionPolicy"}),
    },
    [API_KIND_BACKUP] = {
        .resource = {API_GROUP_VERSION, KIND_BACKUP, "mysqlbackups"}, .word = "backups",
        .controller = "mysql",
        .job = JOB_KIND_BACKUP, .runs_once = true,
        .details = DETAILS({"verified", "/status/verified", DETAIL_BOOLEAN, "VERIFIED"},
                           {"time", "/status/time"},
                           {"sizeBytes", "/status/size", DETAIL_NUMBER},
                           {"location", "/status/location"},
                           {"sourceID", "/status/sourceID"}),
    },
    /* It has no webhook, so that a switchover never waits for one. */
    [API_KIND_OPERATION] = {
        .resource = {API_GROUP_VERSION, KIND_OPERATION, "mysqloperations"}, .word = "operations",
        .controller = "mysql",
        .job = JOB_KIND_OPERATION, .runs_once = true, .no_reconcile = true, .disposable = true,
        .details = DETAILS({"type", "/spec/type", .heading = "TYPE"},
                           {"member", "/spec/member"},
                           {"requestedBy", "/metadata/annotations/" API_GROUP "~1requested-by"}),
    },
};
/* clang-format on */

const ApiKind *api_kind_named(const char *name) {
    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT)
        if (streq(kind->resource.kind, name))
            return kind;
    return NULL;
}

static bool is_singular_of(const char *name, const char *plural) {
    size_t length = strlen(name);

    return strncasecmp(name, plural, length) == 0 && streq(plural + length, "s");
}

const ApiKind *api_kind_find(const char *name) {
    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT) {
        STRV_FOREACH (known, STRV(kind->resource.kind, kind->resource.plural, kind->word, kind->alias))
            if (strcasecmp(name, *known) == 0)
                return kind;
        if (is_singular_of(name, kind->word))
            return kind;
    }
    return NULL;
}

const ApiKind *api_kind_of(Json *json) {
    return api_kind_find(strempty(json_get_string(json, "kind"))) ?: api_kind_cluster();
}

Json *api_kind_images(const ApiKind *kind, Json *object) {
    Json *images = json_new_array();

    if (kind->add_images)
        kind->add_images(images, object);
    return images;
}
