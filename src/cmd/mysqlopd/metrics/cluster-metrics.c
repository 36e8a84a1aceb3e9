/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/metrics/cluster-metrics.h"

#include <math.h>

#include "api/mysql/cluster.h"
#include "api/names.h"
#include "client/view.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/kube/resource.h"

typedef enum Figure {
    FIGURE_READY,
    FIGURE_HEALTHY,
    FIGURE_FAILOVER_READY,
    FIGURE_PAUSED,
    FIGURE_STOPPED,
    FIGURE_CREATING,
    FIGURE_MEMBERS,
    FIGURE_READY_MEMBERS,
    FIGURE_FAILOVERS,
    FIGURE_BACKED_UP,
    FIGURE_BACKUP_AGE, /* kept as the time that it counts from */
    _FIGURE_MAX,
} Figure;

static const struct {
    const char *name;
    const char *help;
} figures[_FIGURE_MAX] = {
    [FIGURE_READY] = {"mysqlop_cluster_ready", "Whether the cluster takes writes."},
    [FIGURE_HEALTHY] = {"mysqlop_cluster_healthy", "Whether all its members are as specified."},
    [FIGURE_FAILOVER_READY] = {"mysqlop_cluster_failover_ready",
                               "Whether it would survive losing its primary's node."},
    [FIGURE_PAUSED] = {"mysqlop_cluster_paused", "Whether it is paused, and so does not fail over."},
    [FIGURE_STOPPED] = {"mysqlop_cluster_stopped", "Whether it has been told to stop, or is being deleted."},
    [FIGURE_CREATING] = {"mysqlop_cluster_creating", "Whether it has yet to open for the first time."},
    [FIGURE_MEMBERS] = {"mysqlop_cluster_members", "Members that are asked for."},
    [FIGURE_READY_MEMBERS] = {"mysqlop_cluster_ready_members", "Members that are ready."},
    [FIGURE_FAILOVERS] = {"mysqlop_cluster_failovers_total",
                          "Failovers and forced promotions that this daemon saw begin."},
    [FIGURE_BACKED_UP] = {"mysqlop_cluster_backed_up",
                          "Whether the condition BackedUp holds, where backups are enabled."},
    [FIGURE_BACKUP_AGE] =
        {"mysqlop_cluster_backup_age_seconds",
         "Time since its last good backup, or without one since its creation, where backups are enabled."},
};

/* NAN is a figure that the cluster does not have. */
typedef struct Entry {
    double values[_FIGURE_MAX];
    usec_t electing_since; /* 0 unless an election is under way whose beginning was seen */
} Entry;

static const char *const causes[] = {"Failover", "Switchover", "Forced"};

static const usec_t election_bounds[] = {
    100 * USEC_PER_MSEC, 250 * USEC_PER_MSEC, 500 * USEC_PER_MSEC, USEC_PER_SEC,        2 * USEC_PER_SEC,
    5 * USEC_PER_SEC,    15 * USEC_PER_SEC,   USEC_PER_MINUTE,     5 * USEC_PER_MINUTE, USEC_INFINITY,
};

void tally_init(Tally *tally) {
    *tally = (Tally){
        .clusters = hashmap_new(free),
        .elections = {"mysqlop_elections_total", "Elections that this daemon saw begin."},
        .election_durations = {"mysqlop_election_duration_seconds",
                               "From the record that begins an election to the one that names the primary.",
                               election_bounds},
    };

    ARRAY_FOREACH (cause, causes, ELEMENTSOF(causes)) {
        meter_declare(&tally->elections, STRV("cause", *cause));
        meter_declare(&tally->election_durations, STRV("cause", *cause));
    }
}

void tally_done(Tally *tally) {
    hashmap_free(tally->clusters);
    meter_done(&tally->elections);
    meter_done(&tally->election_durations);
}

void tally_forget_clusters(Tally *tally) {
    HASHMAP_FOREACH (entry, tally->clusters)
        hashmap_remove(tally->clusters, entry.key);
    tally->unhealthy = 0;
}

static bool entry_is_unhealthy(const Entry *entry) {
    return entry && !entry->values[FIGURE_STOPPED] &&
           !(entry->values[FIGURE_READY] && entry->values[FIGURE_HEALTHY]);
}

static double backup_time(Json *cluster) {
    usec_t time = 0;

    if (timestamp_parse(json_get_string(cluster, "status", "backup", "lastSuccessTime"), &time) < 0 &&
        timestamp_parse(json_get_string(cluster, "metadata", "creationTimestamp"), &time) < 0)
        return NAN;
    return metric_seconds(time);
}

/* One that could not even be founded has failed, but there is no outage. */
static bool cluster_is_new(Json *status) {
    return !json_get(status, "topology") ||
           strv_contains(STRV("Creating", "Restoring"), strempty(json_get_string(status, "phase")));
}

static void entry_read(Entry *entry, Json *cluster) {
    Json *status = json_get(cluster, "status");
    bool backups = json_get_bool(cluster, "spec", "backup", "enabled");
    double *values = entry->values;

    values[FIGURE_READY] = cluster_view_holds(status, CONDITION_READY);
    values[FIGURE_HEALTHY] = cluster_view_holds(status, CONDITION_HEALTHY);
    values[FIGURE_FAILOVER_READY] = cluster_view_holds(status, CONDITION_FAILOVER_READY);
    values[FIGURE_PAUSED] = cluster_is_paused(cluster);
    values[FIGURE_STOPPED] =
        json_get_bool(cluster, "spec", "stopped") || json_get(cluster, "metadata", "deletionTimestamp");
    values[FIGURE_CREATING] = cluster_is_new(status);
    values[FIGURE_MEMBERS] =
        (double) json_as_int(json_get(cluster, "spec", "replicas"), CLUSTER_REPLICAS_DEFAULT);
    values[FIGURE_READY_MEMBERS] = (double) json_get_int(status, "readyReplicas");
    values[FIGURE_BACKED_UP] = backups ? (double) cluster_view_holds(status, CONDITION_BACKED_UP) : NAN;
    values[FIGURE_BACKUP_AGE] = backups ? backup_time(cluster) : NAN;
}

static bool record_serves(Json *record) {
    return streq(json_get_string(record, "state"), "Serving");
}

/* A watch that was interrupted shows a whole election only as another primary, and then it is not timed. */
static void tally_follow_record(Tally *tally, Entry *entry, Json *old, Json *current, usec_t now) {
    const char *cause = json_get_string(current, "election");
    bool moved = json_get_int(old, "primary", "member") != json_get_int(current, "primary", "member");

    if (text_lookup(causes, ELEMENTSOF(causes), strempty(cause)) < 0)
        return;

    if (record_serves(old) && (!record_serves(current) || moved)) {
        meter_count(&tally->elections, STRV("cause", cause));
        entry->values[FIGURE_FAILOVERS] += !streq(cause, "Switchover");
        entry->electing_since = record_serves(current) ? 0 : now;
    } else if (entry->electing_since > 0 && record_serves(current)) {
        meter_time(&tally->election_durations, STRV("cause", cause), now - entry->electing_since);
        entry->electing_since = 0;
    }
}

void tally_take(Tally *tally, Json *old, Json *current, usec_t now) {
    _cleanup_free_ char *key =
        kube_key(kube_object_namespace(current ?: old), kube_object_name(current ?: old));
    Entry *entry = hashmap_get(tally->clusters, key);

    tally->unhealthy -= entry_is_unhealthy(entry);
    if (!current) {
        hashmap_remove(tally->clusters, key);
        return;
    }

    if (!entry) {
        entry = new0(Entry, 1);
        hashmap_put(tally->clusters, key, entry);
    }
    entry_read(entry, current);
    tally->unhealthy += entry_is_unhealthy(entry);
    tally_follow_record(tally, entry, json_get(old, "status", "topology"),
                        json_get(current, "status", "topology"), now);
}

void tally_describe(const Tally *tally, Buffer *out) {
    size_t count = hashmap_size(tally->clusters);

    buffer_printf(out, "; %zu cluster%s", count, count == 1 ? "" : "s");
    if (tally->unhealthy > 0)
        buffer_printf(out, ", %zu not healthy", tally->unhealthy);
}

static void write_figure(const Tally *tally, Figure figure, usec_t now, Buffer *out) {
    metric_write_header(out, figures[figure].name, figures[figure].help);

    HASHMAP_FOREACH (entry, tally->clusters) {
        double value = ((const Entry *) entry.value)->values[figure];

        if (isnan(value))
            continue;
        if (figure == FIGURE_BACKUP_AGE)
            value = (double) (int64_t) MAX(metric_seconds(now) - value, 0);

        size_t length = strcspn(entry.key, "/");
        _cleanup_free_ char *namespace = xstrndup(entry.key, length);
        metric_write_sample(out, figures[figure].name,
                            STRV("namespace", namespace, "mysqlcluster", entry.key + length + 1), value);
    }
}

void tally_write_elections(const Tally *tally, Buffer *out) {
    meter_write(&tally->elections, out);
    meter_write(&tally->election_durations, out);
}

void tally_write_clusters(const Tally *tally, usec_t now, Buffer *out) {
    for (Figure figure = 0; figure < _FIGURE_MAX; figure++)
        write_figure(tally, figure, now, out);
}
