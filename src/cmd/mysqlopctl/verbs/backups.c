/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/backups.h"

#include "api/kind.h"
#include "api/names.h"
#include "client/change.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/output/table.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/transport/archiver.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"

#define PHASE_GOOD "Succeeded"

static Json *row_of_object(Json *view) {
    Json *details = json_get(view, "details");

    return JSON_OBJECT({"name", json_ref(json_get(view, "name"))},
                       {"phase", json_ref(json_get(view, "phase"))},
                       {"time", json_ref(json_get(details, "time") ?: json_get(view, "created"))},
                       {"size", json_ref(json_get(details, "sizeBytes"))},
                       {"verified", json_boolean(json_get_bool(details, "verified"))},
                       {"sourceID", json_ref(json_get(details, "sourceID"))},
                       {"location", json_ref(json_get(details, "location"))},
                       {"message", json_ref(json_get(view, "message"))});
}

static Json *row_of_store(Json *backup, Json *report) {
    Json *row =
        JSON_OBJECT({"phase", json_string(PHASE_GOOD)}, {"location", json_ref(json_get(report, "location"))});

    STRV_FOREACH (key, STRV("name", "time", "size", "verified", "sourceID", "gtids", "restoredTime", "fault"))
        json_set(row, *key, json_ref(json_get(backup, *key)));
    return row;
}

static int compare_rows(const void *a, const void *b) {
    return strcmp(strempty(json_get_string(*(Json *const *) a, "time")),
                  strempty(json_get_string(*(Json *const *) b, "time")));
}

/* Replaces the report's successful backups of this cluster with those that the store's catalog lists, and
 * adds the periods that can and cannot be restored. */
static int on_catalog(Json *catalog, void *userdata, Error *error) {
    Json *report = userdata, *rows = json_new_array();
    const char *id = json_get_string(report, "sourceID");
    Json *source = json_find(json_get(catalog, "sources"), "sourceID", id);

    JSON_ARRAY_FOREACH (backup, json_get(source, "backups"))
        json_append(rows, row_of_store(backup, report));
    JSON_ARRAY_FOREACH (row, json_get(report, "backups"))
        if (!streq(json_get_string(row, "phase"), PHASE_GOOD) || !streq(json_get_string(row, "sourceID"), id))
            json_append(rows, json_ref(row));

    json_set(report, "backups", rows);
    json_set(report, "windows", json_ref(json_get(source, "windows")) ?: json_new_array());
    json_set(report, "holes", json_ref(json_get(source, "holes")));
    json_set(report, "damage", json_ref(json_get(source, "damage")));
    json_set(report, "lockedObjects", json_ref(json_get(source, "lockedObjects")));
    return 0;
}

/* Completes the report from the backup store, which needs an API transport. The cluster's view may have come
 * from the daemon, and the kubeconfig may point to a different Kubernetes cluster with a MySQLCluster of the
 * same name. Comparing the creation times detects that. */
static int read_catalog(const Options *options, const char *namespace, Json *cluster, Json *report,
                        Error *error) {
    const char *name = json_get_string(report, "cluster");
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_json_ Json *object = NULL;

    int r = transport_open_api(options, &transport, error);
    if (r < 0)
        return r;

    r = api_transport_call(transport,
                           (KubeCall){KUBE_GET, &api_kinds[API_KIND_CLUSTER].resource, namespace, name},
                           &object, error);
    if (r < 0)
        return r;
    if (!streq(json_get_string(object, "metadata", "creationTimestamp"), json_get_string(cluster, "created")))
        return error_set(error, -ENXIO, "your kubeconfig points to a different cluster named %s", name);

    STRV_FOREACH (key, STRV("sourceID", "location", "offSite"))
        json_set(report, *key, json_ref(json_get(object, "status", "backup", *key)));
    if (!json_get(report, "sourceID") || !json_get_bool(object, "spec", "backup", "enabled"))
        return 0;

    text_replace(&transport->namespace, namespace);
    return archiver_exec(transport, name, STRV("list", "--json"), on_catalog, report, error);
}

/* The report, as far as the cluster's view and the MySQLBackups' views tell. cluster is NULL if it has been
 * deleted. */
static Json *report_new(const char *name, Json *cluster, Json *views) {
    Json *rows = json_new_array(), *windows = json_new_array(), *newest = NULL;
    Json *condition = json_find(json_get(cluster, "conditions"), "type", CONDITION_BACKED_UP);

    JSON_ARRAY_FOREACH (view, views)
        if (streq(json_get_string(view, "cluster"), name))
            json_append(rows, row_of_object(view));
    json_object_array_sort(rows, compare_rows);
    JSON_ARRAY_FOREACH (row, rows)
        if (json_get(row, "location"))
            newest = row;

    if (!isempty(json_get_string(cluster, "restorableFrom")))
        json_append(windows, JSON_OBJECT({"from", json_ref(json_get(cluster, "restorableFrom"))}));

    bool drilled = !isempty(json_get_string(cluster, "lastDrill"));
    const char *location = json_get_string(newest, "location");
    return JSON_OBJECT({"cluster", json_string(name)},
                       {"exists", json_boolean(cluster)},
                       {"backedUp", json_boolean(streq(json_get_string(condition, "status"), "True"))},
                       {"message", json_ref(json_get(condition, "message"))},
                       {"location", json_string(location)},
                       {"offSite", location && text_skip_prefix(location, "volume:") ? json_boolean(false) : NULL},
                       {"sourceID", json_ref(json_get(newest, "sourceID"))},
                       {"lastDrill", drilled ? json_ref(json_get(cluster, "lastDrill")) : NULL},
                       {"drillRestoreUSec", drilled ? json_ref(json_get(cluster, "drillRestoreUSec")) : NULL},
                       {"windows", windows},
                       {"backups", rows});
}

static char *size_format(Json *size) {
    const char *const *unit = STRV("KiB", "MiB", "GiB", "TiB");
    double amount = (double) json_as_int(size, 0) / 1024;

    for (; amount >= 1024 && unit[1]; unit++)
        amount /= 1024;
    return size ? xasprintf("%.1f%s", amount, *unit) : xstrdup("");
}

static void show_rows(Page *page, const Options *options, Json *report) {
    _cleanup_table_ Table table = {};
    bool wide = options->output == OUTPUT_WIDE;

    JSON_ARRAY_FOREACH (row, json_get(report, "backups"))
        if (json_get(row, "sourceID") && !json_equal(json_get(row, "sourceID"), json_get(report, "sourceID")))
            wide = true;

    STRV_FOREACH (heading, STRV("NAME", "PHASE", "TIME", "SIZE", "VERIFIED", "RESTORED"))
        table_add(&table, COLOUR_BOLD, "%s", *heading);
    if (wide)
        table_add(&table, COLOUR_BOLD, "SOURCE");
    table_end_heading(&table);

    JSON_ARRAY_FOREACH (row, json_get(report, "backups")) {
        const char *phase = json_get_string(row, "phase");
        _cleanup_free_ char *size = size_format(json_get(row, "size"));

        table_add(&table, COLOUR_NONE, "%s", strempty(json_get_string(row, "name")));
        table_add(&table, streq(phase, "Failed") ? COLOUR_BAD : COLOUR_NONE, "%s", strempty(phase));
        table_add(&table, COLOUR_NONE, "%s", strempty(json_get_string(row, "time")));
        table_add(&table, COLOUR_NONE, "%s", size);
        if (streq(phase, PHASE_GOOD) && !json_get_bool(row, "verified"))
            table_add(&table, COLOUR_BAD, "no");
        else
            table_add(&table, COLOUR_NONE, "%s", json_get_bool(row, "verified") ? "yes" : "");
        table_add(&table, COLOUR_NONE, "%s", json_get(row, "restoredTime") ? "yes" : "");
        if (wide)
            table_add(&table, COLOUR_NONE, "%s", strempty(json_get_string(row, "sourceID")));
    }
    table_print(&table, page, 0, options->legend);
}

static void show_findings(Page *page, Json *report) {
    _cleanup_free_ char *duration = duration_format((usec_t) json_get_int(report, "drillRestoreUSec"));

    JSON_ARRAY_FOREACH (row, json_get(report, "backups"))
        if (json_get(row, "fault"))
            page_line(page, COLOUR_BAD, "Faulty: %s", strempty(json_get_string(row, "fault")));
    JSON_ARRAY_FOREACH (damage, json_get(report, "damage"))
        page_line(page, COLOUR_BAD, "Faulty: %s", strempty(json_as_string(damage)));
    JSON_ARRAY_FOREACH (lock, json_get(report, "lockedObjects"))
        page_line(page, COLOUR_BAD, "Locked: %s", strempty(json_as_string(lock)));

    if (json_get(report, "lastDrill"))
        page_line(page, COLOUR_NONE, "Last drill that passed: %s, with a restore in %s",
                  strempty(json_get_string(report, "lastDrill")), duration);
    else if (json_get_bool(report, "backedUp"))
        page_line(page, COLOUR_WARNING, "No drill has passed yet. To run one: mysqlopctl verify %s",
                  json_get_string(report, "cluster"));
}

static void show_summary(Page *page, Json *report) {
    const char *location = json_get_string(report, "location");
    bool fine = json_get_bool(report, "backedUp");
    const char *open_end = fine ? "the present" : "the end of the archive";

    JSON_ARRAY_FOREACH (window, json_get(report, "windows"))
        page_line(page, COLOUR_NONE, "Restorable: from %s to %s", strempty(json_get_string(window, "from")),
                  json_get_string(window, "until") ?: open_end);
    JSON_ARRAY_FOREACH (hole, json_get(report, "holes"))
        page_line(page, COLOUR_WARNING, "Not restorable: from %s to %s (%s)",
                  strempty(json_get_string(hole, "from")),
                  json_get_string(hole, "until") ?: "the next backup",
                  strempty(json_get_string(hole, "message")));

    show_findings(page, report);
    if (location)
        page_line(page, COLOUR_NONE, "Store: %s, source ID %s", location,
                  strempty(json_get_string(report, "sourceID")));
    if (!json_as_bool(json_get(report, "offSite"), true))
        page_line(page, COLOUR_WARNING,
                  "The only copy is on this site. To survive its loss, set spec.backup.store.s3.");

    if (!json_get_bool(report, "exists"))
        page_line(page, COLOUR_WARNING, "The cluster is gone. Restore it with --store and --source-id.");
    else if (!fine)
        page_line(page, COLOUR_WARNING, "Not backed up: %s",
                  json_get_string(report, "message") ?: "the daemon has not reported a status yet");
}

static int run_backups(const Options *options, Error *error) {
    const char *name = options->arguments[0];
    _cleanup_json_ Json *cluster = NULL, *views = NULL;
    _cleanup_error_ Error store_error = {};
    _cleanup_transport_ Transport *transport = NULL;

    if (!cluster_name_is_valid(name))
        return error_set(error, -EUSAGE, "\"%s\" is not the name of a cluster", name);

    int r = transport_open(options, &transport, error);
    if (r < 0)
        return r;

    r = transport_list(transport, api_kind_find(KIND_BACKUP), transport->namespace, &views, error);
    if (r < 0)
        return r;

    /* A cluster that has been deleted may have left MySQLBackups behind. */
    r = transport->ops->get_cluster(transport, name, &cluster, error);
    if (r < 0 && !(r == -ENOENT && json_find(views, "cluster", name)))
        return r;

    _cleanup_json_ Json *report = report_new(name, cluster, views);
    r = cluster ? read_catalog(options, transport->namespace, cluster, report, &store_error) : 0;
    if (r < 0)
        output_note("Showing only the MySQLBackups, since the backup store cannot be read: %s.",
                    error_message(&store_error, r));
    json_object_array_sort(json_get(report, "backups"), compare_rows);

    _cleanup_page_ Page page = output_page(options);
    if (output_is_data(options))
        output_data(options, report);
    else {
        if (json_length(json_get(report, "backups")) > 0)
            show_rows(&page, options, report);
        if (options->legend) {
            if (page.text.size > 0)
                page_newline(&page);
            show_summary(&page, report);
        }
        output_show(options, &page);
    }
    return json_get_bool(report, "backedUp") ? EXIT_FINE : EXIT_NOT_HEALTHY;
}

const Verb backups_verb = {
    .name = "backups",
    .arguments = "NAME",
    .summary = "Show the backups, and what can be restored",
    .run = run_backups,
    .arguments_min = 1,
    .arguments_max = 1,
};
