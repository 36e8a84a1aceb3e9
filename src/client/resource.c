/* SPDX-License-Identifier: Apache-2.0 */
#include "client/resource.h"

#include <strings.h>

#include "api/mysql/cluster.h"
#include "api/names.h"
#include "client/images.h"
#include "client/view.h"
#include "lib/base/text.h"

#define DETAILS(...) ((const Detail[]){__VA_ARGS__, {}})

/* clang-format off */
const ViewKind view_kinds[] = {
    {{API_GROUP_VERSION, KIND_CLUSTER, PLURAL_CLUSTER}, "clusters", "mc",
     .controller = "mysql", .ready = "/status/readyReplicas",
     .replicas = CLUSTER_REPLICAS_DEFAULT, .replicas_max = CLUSTER_REPLICAS_MAX},
    {{"cache.example.com/v1alpha1", "RedisCluster", "redisclusters"}, "redis",
     .controller = "redis", .ready = "/status/readyReplicas",
     .replicas = 6, .replicas_max = INT32_MAX,
     .details = DETAILS({"shards", "/status/shards", DETAIL_LENGTH, "SHARDS"},
                        {"replicasPerShard", "/spec/replicasPerShard", DETAIL_NUMBER},
                        {"version", "/spec/version"},
                        {"image", "/spec/image"})},
    {{"app.mycompany.io/v1", "WebApp", "webapps"}, "webapps",
     .controller = "webapp", .ready = "/status/availableReplicas",
     .replicas = 1, .replicas_max = 100,
     .details = DETAILS({"image", "/spec/image", .heading = "IMAGE"},
                        {"host", "/spec/ingress/host"},
                        {"databaseUser", "/spec/database/user"})},
    {{"app.mycompany.io/v1", "Application", "applications"}, "applications",
     .controller = "application", .ready = "/status/readyReplicas",
     .details = DETAILS({"enabled", "/spec/enabled", DETAIL_BOOLEAN},
                        {"image", "/spec/image", .heading = "IMAGE"},
                        {"count", "/status/count", DETAIL_NUMBER, "COUNT"})},
    {{API_GROUP_VERSION, "MySQLDatabase", "mysqldatabases"}, "databases",
     .controller = "mysql",
     .details = DETAILS({"database", "/spec/name", .heading = "DATABASE"},
                        {"characterSet", "/spec/characterSet"},
                        {"collation", "/spec/collation"},
                        {"deletionPolicy", "/spec/deletionPolicy"})},
    {{API_GROUP_VERSION, "MySQLUser", "mysqlusers"}, "users",
     .controller = "mysql",
     .details = DETAILS({"user", "/spec/name", .heading = "USER"},
                        {"host", "/spec/host", .heading = "HOST"},
                        {"database", "/spec/database"},
                        {"grants", "/spec/grants", DETAIL_LENGTH},
                        {"deletionPolicy", "/spec/deletionPolicy"})},
    {{API_GROUP_VERSION, "MySQLBackup", "mysqlbackups"}, "backups",
     .controller = "mysql", .runs_once = true,
     .details = DETAILS({"verified", "/status/verified", DETAIL_BOOLEAN, "VERIFIED"},
                        {"time", "/status/time"},
                        {"sizeBytes", "/status/size", DETAIL_NUMBER},
                        {"location", "/status/location"},
                        {"sourceID", "/status/sourceID"})},
    {{API_GROUP_VERSION, KIND_OPERATION, PLURAL_OPERATION}, "operations",
     .controller = "mysql", .runs_once = true,
     .details = DETAILS({"type", "/spec/type", .heading = "TYPE"},
                        {"member", "/spec/member"},
                        {"requestedBy", "/metadata/annotations/" API_GROUP "~1requested-by"})},
};
/* clang-format on */

const size_t view_kinds_count = ELEMENTSOF(view_kinds);

static bool is_singular_of(const char *name, const char *plural) {
    size_t length = strlen(name);

    return strncasecmp(name, plural, length) == 0 && streq(plural + length, "s");
}

const ViewKind *view_kind_find(const char *name) {
    ARRAY_FOREACH (kind, view_kinds, view_kinds_count) {
        STRV_FOREACH (known, STRV(kind->resource.kind, kind->resource.plural, kind->word, kind->alias))
            if (strcasecmp(name, *known) == 0)
                return kind;
        if (is_singular_of(name, kind->word))
            return kind;
    }
    return NULL;
}

const ViewKind *view_kind_of(Json *json) {
    return view_kind_find(strempty(json_get_string(json, "kind"))) ?: &view_kinds[0];
}

static Json *json_at(Json *object, const char *pointer) {
    Json *value = NULL;

    return pointer && json_pointer_get(object, pointer, &value) == 0 ? value : NULL;
}

static Json *detail_view(const Detail *detail, Json *value) {
    switch (detail->type) {
    case DETAIL_NUMBER:
        return text_has_suffix(detail->key, "Bytes") ? json_int(MAX(json_as_int(value, 0), 0))
                                                     : view_count(json_as_int(value, 0));
    case DETAIL_BOOLEAN:
        return json_boolean(json_as_bool(value, false));
    case DETAIL_LENGTH:
        return view_count((int64_t) json_length(value));
    default:
        return view_string(json_as_string(value));
    }
}

static Json *details_view(const ViewKind *kind, Json *object) {
    Json *view = json_new_object();

    for (const Detail *detail = kind->details; detail && detail->key; detail++) {
        Json *value = json_at(object, detail->pointer);

        if (value)
            json_set(view, detail->key, detail_view(detail, value));
    }
    if (kind->ready)
        json_set(view, "images", images_view_new(object));
    return view;
}

/* The condition that says what is wrong, or absent. */
static Json *failing_condition(Json *conditions) {
    STRV_FOREACH (type, STRV(CONDITION_READY, CONDITION_HEALTHY)) {
        Json *condition = json_find(conditions, "type", *type);

        if (condition && !streq(json_get_string(condition, "status"), "True"))
            return condition;
    }
    return NULL;
}

static bool is_disabled(Json *object) {
    return !json_as_bool(json_get(object, "spec", "enabled"), true);
}

/* A kind that has no phase of its own gets one from its conditions. */
static const char *phase_of(Json *object) {
    Json *conditions = json_get(object, "status", "conditions");

    if (json_get(object, "metadata", "deletionTimestamp"))
        return "Terminating";
    if (json_get_string(object, "status", "phase"))
        return json_get_string(object, "status", "phase");
    if (is_disabled(object))
        return "Disabled";
    if (!json_find(conditions, "type", CONDITION_READY))
        return "Pending";
    if (!conditions_hold(conditions, CONDITION_READY))
        return "NotReady";
    return failing_condition(conditions) ? "Degraded" : "Ready";
}

static bool is_healthy(const ViewKind *kind, Json *object) {
    Json *conditions = json_get(object, "status", "conditions");

    if (kind->runs_once)
        return !streq(phase_of(object), "Failed");
    if (!object_is_current(object) || json_get(object, "metadata", "deletionTimestamp"))
        return false;
    return is_disabled(object) ||
           (conditions_hold(conditions, CONDITION_READY) && !failing_condition(conditions));
}

Json *resource_view_new(Json *object) {
    const ViewKind *kind = view_kind_of(object);
    Json *conditions = json_get(object, "status", "conditions");
    const char *message = json_get_string(object, "status", "message")
                              ?: json_get_string(failing_condition(conditions), "message");

    return JSON_OBJECT(
        {"kind", view_string(kind->resource.kind)},
        {"namespace", view_string(kube_object_namespace(object))},
        {"name", view_string(kube_object_name(object))},
        {"created", view_string(json_get_string(object, "metadata", "creationTimestamp"))},
        {"phase", view_string(phase_of(object))},
        {"cluster", view_string(json_get_string(object, "spec", "cluster"))},
        {"replicas", view_count(json_as_int(json_get(object, "spec", "replicas"), kind->replicas))},
        {"readyReplicas", view_count(json_as_int(json_at(object, kind->ready), 0))},
        {"current", json_boolean(object_is_current(object))},
        {"healthy", json_boolean(is_healthy(kind, object))},
        {"message", view_string(message)},
        {"conditions", conditions_view_new(conditions)},
        {"details", details_view(kind, object)});
}
