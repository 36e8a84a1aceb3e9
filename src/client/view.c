/* SPDX-License-Identifier: Apache-2.0 */
#include "client/view.h"

#include "api/kind.h"
#include "api/mysql/cluster.h"
#include "api/mysql/operation.h"
#include "api/names.h"
#include "lib/base/text.h"

static Json *member_lag(Json *member, const Report *const *reports) {
    unsigned ordinal;

    if (!reports || member_name_parse(json_get_string(member, "name"), NULL, &ordinal) < 0 ||
        ordinal >= MEMBERS_MAX)
        return NULL;

    /* A member that is not replicating has no meaningful lag, however far behind it is. */
    const Report *report = reports[ordinal];
    return report && report->following ? json_int((int64_t) MIN(report->lag, (usec_t) INT64_MAX)) : NULL;
}

static Json *members_view(Json *members, const Report *const *reports) {
    Json *views = json_new_array();

    JSON_ARRAY_FOREACH (member, members)
        json_append(views, JSON_OBJECT(
            {"name", view_string(json_get_string(member, "name"))},
            {"node", view_string(json_get_string(member, "node"))},
            {"role", view_string(json_get_string(member, "role"))},
            {"version", view_string(json_get_string(member, "version"))},
            {"ready", json_boolean(json_get_bool(member, "ready"))},
            {"lagging", json_boolean(json_get_bool(member, "lagging"))},
            {"lagUSec", member_lag(member, reports)},
            {"message", view_string(json_get_string(member, "message"))}));
    return views;
}

static Json *router_view(Json *router) {
    return JSON_OBJECT(
        {"serving", json_boolean(json_get_bool(router, "serving"))},
        {"sameNode", json_boolean(json_get_bool(router, "sameNode"))},
        {"replicas", view_count(json_get_int(router, "replicas"))},
        {"readyReplicas", view_count(json_get_int(router, "readyReplicas"))},
        {"message", view_string(json_get_string(router, "message"))});
}

static Json *tables_view(Json *tables) {
    return JSON_OBJECT({"count", view_count(json_get_int(tables, "count"))},
                       {"names", view_strings(json_get(tables, "names"))});
}

bool cluster_object_is_standby(Json *object) {
    _cleanup_record_ Record record = {};

    return record_from_json(json_get(object, "status", "topology"), &record, NULL) >= 0 &&
           record_is_standby(&record);
}

/* The primary's report has the exact lag, and the status a rounded one. */
static Json *source_lag(Json *status, const Report *const *reports) {
    int64_t primary = json_get_int(status, "topology", "primary", "member");
    const Report *report = reports && primary >= 0 && primary < MEMBERS_MAX ? reports[primary] : NULL;
    Json *seconds = json_get(status, "source", "lagSeconds");

    if (report)
        return report_knows_upstream_lag(report)
                   ? json_int((int64_t) MIN(report->upstream_lag, (usec_t) INT64_MAX))
                   : NULL;
    return seconds ? json_int(MIN(MAX(json_as_int(seconds, 0), 0), UINT32_MAX) * (int64_t) USEC_PER_SEC)
                   : NULL;
}

static Json *source_view(Json *status, bool standby, const Report *const *reports) {
    Json *source = json_get(status, "source");

    return JSON_OBJECT(
        {"host", view_string(json_get_string(source, "host"))},
        {"state", view_string(json_get_string(source, "state"))},
        {"lagUSec", standby ? source_lag(status, reports) : NULL},
        {"message", view_string(json_get_string(source, "message"))});
}

static Json *seed_view(Json *seed) {
    Json *percent = json_get(seed, "percent");

    return JSON_OBJECT({"phase", view_string(json_get_string(seed, "phase"))},
                       {"method", view_string(json_get_string(seed, "method"))},
                       {"stage", view_string(json_get_string(seed, "stage"))},
                       {"percent", percent ? view_count(json_as_int(percent, 0)) : NULL},
                       {"message", view_string(json_get_string(seed, "message"))},
                       {"notes", view_strings(json_get(seed, "notes"))});
}

Json *cluster_view_new(Json *object, const Report *const *reports) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};
    Json *status = json_get(object, "status"), *conditions = json_get(status, "conditions");

    /* A cluster with an invalid spec still has a status, which says what is wrong. */
    bool valid = cluster_spec_parse(object, &spec, NULL) >= 0;
    bool current = object_is_current(object);
    bool deleting = json_get(object, "metadata", "deletionTimestamp");
    bool standby = cluster_object_is_standby(object);
    bool healthy = current && !deleting && conditions_hold(conditions, CONDITION_READY) &&
                   conditions_hold(conditions, CONDITION_HEALTHY) &&
                   (!standby || conditions_hold(conditions, CONDITION_FOLLOWING));

    return JSON_OBJECT(
        {"namespace", view_string(json_get_string(object, "metadata", "namespace"))},
        {"name", view_string(json_get_string(object, "metadata", "name"))},
        {"created", view_string(json_get_string(object, "metadata", "creationTimestamp"))},
        {"phase", view_string(deleting ? "Terminating" : json_get_string(status, "phase"))},
        {"version", view_string(spec.version)},
        {"images", images_view_new(api_kind_cluster(), object)},
        {"durability", view_string(valid ? durability_name(spec.durability) : NULL)},
        {"primary", view_string(json_get_string(status, "primary"))},
        {"replicas", view_count(json_as_int(json_get(object, "spec", "replicas"), CLUSTER_REPLICAS_DEFAULT))},
        {"readyReplicas", view_count(json_get_int(status, "readyReplicas"))},
        {"paused", json_boolean(cluster_is_paused(object))},
        {"stopped", json_boolean(json_get_bool(object, "spec", "stopped"))},
        {"lastBackup", view_string(json_get_string(status, "backup", "lastSuccessTime"))},
        {"restorableFrom", view_string(json_get_string(status, "backup", "restorableFrom"))},
        {"lastDrill", view_string(json_get_string(status, "backup", "drill", "lastSuccessTime"))},
        {"drillRestoreUSec", json_int(MIN(MAX(json_get_int(status, "backup", "drill", "restoreMilliseconds"), 0), UINT32_MAX) * 1000)},
        {"current", json_boolean(current)},
        {"healthy", json_boolean(healthy)},
        {"standby", json_boolean(standby)},
        {"source", source_view(status, standby, reports)},
        {"seed", seed_view(json_get(status, "seed"))},
        {"router", router_view(json_get(status, "router"))},
        {"tablesWithoutKey", tables_view(json_get(status, "tablesWithoutKey"))},
        {"conditions", conditions_view_new(conditions)},
        {"members", members_view(json_get(status, "members"), reports)});
}

Json *cluster_view_condition(Json *view, const char *type) {
    return json_find(json_get(view, "conditions"), "type", type);
}

bool cluster_view_holds(Json *view, const char *type) {
    return conditions_hold(json_get(view, "conditions"), type);
}

unsigned cluster_view_count(Json *view, const char *role) {
    unsigned count = 0;

    JSON_ARRAY_FOREACH (member, json_get(view, "members"))
        count += json_get_bool(member, "ready") && streq(json_get_string(member, "role"), role);
    return count;
}

Json *operation_view_new(Json *object) {
    const char *chosen = json_get_string(object, "status", "member");

    return JSON_OBJECT(
        {"namespace", view_string(json_get_string(object, "metadata", "namespace"))},
        {"name", view_string(json_get_string(object, "metadata", "name"))},
        {"cluster", view_string(json_get_string(object, "spec", "cluster"))},
        {"type", view_string(json_get_string(object, "spec", "type"))},
        {"member", view_string(chosen ? chosen : json_get_string(object, "spec", "member"))},
        {"phase", view_string(operation_phase_to_string(operation_phase(object)))},
        {"message", view_string(json_get_string(object, "status", "message"))});
}
