/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/metrics/cluster-metrics.h"

#include <math.h>

#include "api/mysql/cluster.h"
#include "api/names.h"
#include "client/view.h"
#include "lib/base/alloc.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/kube/resource.h"

typedef enum Metric {
    METRIC_READY,
    METRIC_HEALTHY,
    METRIC_FAILOVER_READY,
    METRIC_PAUSED,
    METRIC_STOPPED,
    METRIC_CREATING,
    METRIC_STANDBY,
    METRIC_FOLLOWING,
    METRIC_MEMBERS,
    METRIC_READY_MEMBERS,
    METRIC_FAILOVERS,
    METRIC_TABLES_WITHOUT_KEY,
    METRIC_BACKED_UP,
    METRIC_BACKUP_AGE, /* stored as the time from which the age counts */
    METRIC_DRILL_AGE,  /* likewise */
    METRIC_DRILL_DURATION,
    METRIC_DRILL_FAILED,
    _METRIC_MAX,
} Metric;

static const struct {
    const char *name;
    const char *help;
} definitions[_METRIC_MAX] = {
    [METRIC_READY] = {"mysqlop_cluster_ready",
                      "Whether the cluster takes writes through its Service, or as a standby serves reads."},
    [METRIC_HEALTHY] = {"mysqlop_cluster_healthy", "Whether all of the cluster's members are as specified."},
    [METRIC_FAILOVER_READY] = {"mysqlop_cluster_failover_ready",
                               "Whether the cluster would survive losing its primary's node."},
    [METRIC_PAUSED] = {"mysqlop_cluster_paused", "Whether the cluster is paused, and so does not fail over."},
    [METRIC_STOPPED] = {"mysqlop_cluster_stopped",
                        "Whether the cluster has spec.stopped set, or is being deleted."},
    [METRIC_CREATING] = {"mysqlop_cluster_creating",
                         "Whether the cluster is still being created, restored or seeded."},
    [METRIC_STANDBY] = {"mysqlop_cluster_standby", "Whether the cluster is a standby, and takes no writes."},
    [METRIC_FOLLOWING] = {"mysqlop_cluster_source_following", "Whether a standby follows its source."},
    [METRIC_MEMBERS] = {"mysqlop_cluster_members", "Members that the spec asks for."},
    [METRIC_READY_MEMBERS] = {"mysqlop_cluster_ready_members", "Members that are ready."},
    [METRIC_FAILOVERS] = {"mysqlop_cluster_failovers_total",
                          "Failovers and forced promotions that this daemon saw begin."},
    [METRIC_TABLES_WITHOUT_KEY] = {"mysqlop_cluster_tables_without_key", "Tables that have no usable key."},
    [METRIC_BACKED_UP] = {"mysqlop_cluster_backed_up",
                          "Whether the condition BackedUp holds, where backups are enabled."},
    [METRIC_BACKUP_AGE] =
        {"mysqlop_cluster_backup_age_seconds",
         "Time since the last successful backup, or else since creation, where backups are enabled."},
    [METRIC_DRILL_AGE] =
        {"mysqlop_cluster_drill_age_seconds",
         "Time since a drill last restored the backups, or else since creation, where drills are enabled."},
    [METRIC_DRILL_DURATION] = {"mysqlop_cluster_drill_restore_seconds",
                               "How long the last drill that passed took to restore."},
    [METRIC_DRILL_FAILED] = {"mysqlop_cluster_drill_failed",
                             "Whether a drill has found a fault, and none has passed since."},
};

/* One cluster. A value is NAN if the metric does not apply to the cluster. */
typedef struct Entry {
    double values[_METRIC_MAX];
    Json *tables; /* the names of the largest that have no key, or NULL */
    unsigned primary;
    usec_t electing_since; /* 0 unless an election is under way and this daemon saw it begin */
} Entry;

struct ClusterMetrics {
    Hashmap *clusters; /* from kube_key() to Entry */
    size_t unhealthy;  /* not counting clusters that are stopped or being deleted */
    MetricFamily elections;
    MetricFamily election_durations;
};

static const char *const causes[] = {"Failover", "Switchover", "Forced"};

static const usec_t election_bounds[] = {
    100 * USEC_PER_MSEC, 250 * USEC_PER_MSEC, 500 * USEC_PER_MSEC, USEC_PER_SEC,        2 * USEC_PER_SEC,
    5 * USEC_PER_SEC,    15 * USEC_PER_SEC,   USEC_PER_MINUTE,     5 * USEC_PER_MINUTE, USEC_INFINITY,
};

static void entry_free(void *value) {
    Entry *entry = value;

    json_unref(entry->tables);
    free(entry);
}

ClusterMetrics *cluster_metrics_new(void) {
    ClusterMetrics *metrics = new0(ClusterMetrics, 1);

    *metrics = (ClusterMetrics){
        .clusters = hashmap_new(entry_free),
        .elections = {"mysqlop_elections_total", "Elections that this daemon saw begin."},
        .election_durations = {"mysqlop_election_duration_seconds",
                               "Time from the start of an election until there is a primary again.",
                               election_bounds},
    };

    ARRAY_FOREACH (cause, causes, ELEMENTSOF(causes)) {
        metric_family_declare(&metrics->elections, STRV("cause", *cause));
        metric_family_declare(&metrics->election_durations, STRV("cause", *cause));
    }
    return metrics;
}

void cluster_metrics_free(ClusterMetrics *metrics) {
    if (!metrics)
        return;

    hashmap_free(metrics->clusters);
    metric_family_done(&metrics->elections);
    metric_family_done(&metrics->election_durations);
    free(metrics);
}

void cluster_metrics_forget_clusters(ClusterMetrics *metrics) {
    HASHMAP_FOREACH (entry, metrics->clusters)
        hashmap_remove(metrics->clusters, entry.key);
    metrics->unhealthy = 0;
}

static bool entry_is_unhealthy(const Entry *entry) {
    if (!entry || entry->values[METRIC_STOPPED])
        return false;
    if (entry->values[METRIC_STANDBY] && !entry->values[METRIC_FOLLOWING])
        return true;
    return !(entry->values[METRIC_READY] && entry->values[METRIC_HEALTHY]);
}

/* The time of the last success in this part of the status, or else that of the cluster's creation. */
static double success_time(Json *cluster, Json *part) {
    usec_t time = 0;

    if (timestamp_parse(json_get_string(part, "lastSuccessTime"), &time) < 0 &&
        timestamp_parse(json_get_string(cluster, "metadata", "creationTimestamp"), &time) < 0)
        return NAN;
    return metric_seconds(time);
}

/* A cluster without a topology record has never had a primary. Even if its bootstrap has failed, there is no
 * outage to raise an alert about. */
static bool cluster_is_new(Json *status) {
    return !json_get(status, "topology") || strv_contains(STRV("Creating", "Restoring", "Seeding"),
                                                          strempty(json_get_string(status, "phase")));
}

static void entry_read(Entry *entry, Json *cluster) {
    Json *status = json_get(cluster, "status");
    bool backups = json_get_bool(cluster, "spec", "backup", "enabled");
    double *values = entry->values;

    values[METRIC_READY] = cluster_view_holds(status, CONDITION_READY);
    values[METRIC_HEALTHY] = cluster_view_holds(status, CONDITION_HEALTHY);
    values[METRIC_FAILOVER_READY] = cluster_view_holds(status, CONDITION_FAILOVER_READY);
    values[METRIC_PAUSED] = cluster_is_paused(cluster);
    values[METRIC_STOPPED] =
        json_get_bool(cluster, "spec", "stopped") || json_get(cluster, "metadata", "deletionTimestamp");
    values[METRIC_CREATING] = cluster_is_new(status);
    values[METRIC_MEMBERS] =
        (double) json_as_int(json_get(cluster, "spec", "replicas"), CLUSTER_REPLICAS_DEFAULT);
    values[METRIC_READY_MEMBERS] = (double) json_get_int(status, "readyReplicas");
    values[METRIC_BACKED_UP] = backups ? (double) cluster_view_holds(status, CONDITION_BACKED_UP) : NAN;
    values[METRIC_BACKUP_AGE] = backups ? success_time(cluster, json_get(status, "backup")) : NAN;

    bool standby = cluster_object_is_standby(cluster);
    values[METRIC_STANDBY] = standby;
    values[METRIC_FOLLOWING] = standby ? (double) cluster_view_holds(status, CONDITION_FOLLOWING) : NAN;
    entry->primary = (unsigned) json_get_int(status, "topology", "primary", "member");

    Json *drill = json_get(status, "backup", "drill"), *duration = json_get(drill, "restoreMilliseconds");
    bool drills = backups && json_as_bool(json_get(cluster, "spec", "backup", "drill", "enabled"), true);
    values[METRIC_DRILL_AGE] = drills ? success_time(cluster, drill) : NAN;
    values[METRIC_DRILL_DURATION] = duration ? (double) json_as_int(duration, 0) / 1000 : NAN;
    values[METRIC_DRILL_FAILED] = drills ? (double) !!json_get(drill, "failure") : NAN;

    values[METRIC_TABLES_WITHOUT_KEY] = (double) json_get_int(status, "tablesWithoutKey", "count");
    json_unref(entry->tables);
    entry->tables = json_ref(json_get(status, "tablesWithoutKey", "names"));
}

static bool record_is_serving(Json *record) {
    return streq(json_get_string(record, "state"), "Serving");
}

/* Compares two versions of the topology record. After an interrupted watch, a whole election may show only as
 * a change of primary. Such an election is counted, but not timed. */
static void count_election(ClusterMetrics *metrics, Entry *entry, Json *old, Json *current, usec_t now) {
    const char *cause = json_get_string(current, "election");
    bool moved = json_get_int(old, "primary", "member") != json_get_int(current, "primary", "member");

    if (text_lookup(causes, ELEMENTSOF(causes), strempty(cause)) < 0)
        return;

    if (record_is_serving(old) && (!record_is_serving(current) || moved)) {
        metric_family_increment(&metrics->elections, STRV("cause", cause));
        entry->values[METRIC_FAILOVERS] += !streq(cause, "Switchover");
        entry->electing_since = record_is_serving(current) ? 0 : now;
    } else if (entry->electing_since > 0 && record_is_serving(current)) {
        metric_family_observe(&metrics->election_durations, STRV("cause", cause),
                              now - entry->electing_since);
        entry->electing_since = 0;
    }
}

void cluster_metrics_update(ClusterMetrics *metrics, Json *old, Json *current, usec_t now) {
    _cleanup_free_ char *key =
        kube_key(kube_object_namespace(current ?: old), kube_object_name(current ?: old));
    Entry *entry = hashmap_get(metrics->clusters, key);

    metrics->unhealthy -= entry_is_unhealthy(entry);
    if (!current) {
        hashmap_remove(metrics->clusters, key);
        return;
    }

    if (!entry) {
        entry = new0(Entry, 1);
        hashmap_put(metrics->clusters, key, entry);
    }
    entry_read(entry, current);
    metrics->unhealthy += entry_is_unhealthy(entry);
    count_election(metrics, entry, json_get(old, "status", "topology"),
                   json_get(current, "status", "topology"), now);
}

void cluster_metrics_describe(const ClusterMetrics *metrics, Buffer *out) {
    size_t count = hashmap_size(metrics->clusters);

    buffer_printf(out, "; %zu cluster%s", count, count == 1 ? "" : "s");
    if (metrics->unhealthy > 0)
        buffer_printf(out, ", %zu not healthy", metrics->unhealthy);
}

static void write_metric(const ClusterMetrics *metrics, Metric metric, usec_t now, Buffer *out) {
    metric_write_header(out, definitions[metric].name, definitions[metric].help);

    HASHMAP_FOREACH (entry, metrics->clusters) {
        double value = ((const Entry *) entry.value)->values[metric];

        if (isnan(value))
            continue;
        if (metric == METRIC_BACKUP_AGE || metric == METRIC_DRILL_AGE)
            value = (double) (int64_t) MAX(metric_seconds(now) - value, 0);

        size_t length = strcspn(entry.key, "/");
        _cleanup_free_ char *namespace = xstrndup(entry.key, length);
        metric_write_sample(out, definitions[metric].name,
                            STRV("namespace", namespace, "mysqlcluster", entry.key + length + 1), value);
    }
}

static void write_tables(const ClusterMetrics *metrics, Buffer *out) {
    static const char name[] = "mysqlop_cluster_table_without_key";

    metric_write_header(out, name, "1 for each of a cluster's ten largest tables that have no usable key.");
    HASHMAP_FOREACH (entry, metrics->clusters) {
        size_t length = strcspn(entry.key, "/");
        _cleanup_free_ char *namespace = xstrndup(entry.key, length);

        JSON_ARRAY_FOREACH (table, ((const Entry *) entry.value)->tables)
            metric_write_sample(out, name,
                                STRV("namespace", namespace, "mysqlcluster", entry.key + length + 1, "table",
                                     strempty(json_as_string(table))),
                                1);
    }
}

static void write_source_lags(const ClusterMetrics *metrics, ReportFinder *find, void *userdata,
                              Buffer *out) {
    static const char name[] = "mysqlop_cluster_source_lag_seconds";

    metric_write_header(out, name, "How far a standby is behind its source, if its primary can tell.");
    HASHMAP_FOREACH (item, metrics->clusters) {
        const Entry *entry = item.value;

        if (!entry->values[METRIC_STANDBY] || entry->primary >= MEMBERS_MAX)
            continue;

        size_t length = strcspn(item.key, "/");
        _cleanup_free_ char *namespace = xstrndup(item.key, length);
        const char *cluster = item.key + length + 1;
        const Report *report = find(userdata, namespace, cluster, entry->primary);
        if (report && report_knows_upstream_lag(report))
            metric_write_sample(out, name, STRV("namespace", namespace, "mysqlcluster", cluster),
                                metric_seconds(report->upstream_lag));
    }
}

void cluster_metrics_write_elections(const ClusterMetrics *metrics, Buffer *out) {
    metric_family_write(&metrics->elections, out);
    metric_family_write(&metrics->election_durations, out);
}

void cluster_metrics_write_clusters(const ClusterMetrics *metrics, usec_t now, ReportFinder *find,
                                    void *userdata, Buffer *out) {
    for (Metric metric = 0; metric < _METRIC_MAX; metric++)
        write_metric(metrics, metric, now, out);
    write_tables(metrics, out);
    write_source_lags(metrics, find, userdata, out);
}
