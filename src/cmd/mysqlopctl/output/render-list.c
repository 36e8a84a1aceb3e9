/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "api/names.h"
#include "client/view.h"
#include "cmd/mysqlopctl/output/advice.h"
#include "cmd/mysqlopctl/output/render-private.h"
#include "cmd/mysqlopctl/output/table.h"

static void add_identity(Table *table, Json *cluster, const Style *style) {
    if (style->namespaces)
        table_add(table, COLOUR_NONE, "%s", cluster ? text_of(cluster, "namespace") : "NAMESPACE");
    table_add(table, COLOUR_NONE, "%s", cluster ? text_of(cluster, "name") : "NAME");
}

static void add_overview(Table *table, Json *cluster, Json *daemon, const Style *style) {
    add_identity(table, cluster, style);
    table_add(table, view_colour(cluster), "%s", view_phase(cluster));
    table_add(table, COLOUR_NONE, "%s", text_of(cluster, "primary"));
    table_add(table, COLOUR_NONE, "%u/%" PRId64, cluster_view_count(cluster, MEMBER_ROLE_REPLICA),
              json_get_int(cluster, "replicas") - 1);
    if (json_get_bool(cluster, "paused"))
        table_add(table, COLOUR_WARNING, "Paused");
    else if (cluster_view_holds(cluster, CONDITION_FAILOVER_READY) && !*text_of(daemon, "problem"))
        table_add(table, COLOUR_GOOD, "Ready");
    else
        table_add(table, COLOUR_WARNING, "NotReady");

    _cleanup_free_ char *backup = age_of(text_of(cluster, "lastBackup"), style);
    table_add(table, cluster_view_holds(cluster, CONDITION_BACKED_UP) ? COLOUR_NONE : COLOUR_WARNING, "%s",
              strempty(backup));
    if (style->wide)
        table_add(table, COLOUR_NONE, "%s", text_of(cluster, "version"));
}

static void render_problem(Page *page, Json *view) {
    _cleanup_free_ char *cause = advice_cause(view), *command = advice_own_command(view, "status");

    if (!cause)
        return;

    page_newline(page);
    page_bullet(page, view_colour(view));
    page_words(page, COLOUR_BOLD, "%s", text_of(view, "name"));
    page_words(page, COLOUR_NONE, ": ");
    render_message(page, view, cause);
    page_newline(page);
    render_next(page, command);
}

void render_overview(Page *page, Json *clusters, Json *daemon, const Style *style) {
    _cleanup_table_ Table table = {};

    add_identity(&table, NULL, style);
    table_add_headings(
        &table, STRV("PHASE", "PRIMARY", "REPLICAS", "FAILOVER", "BACKUP", style->wide ? "VERSION" : NULL));
    table_end_heading(&table);
    JSON_ARRAY_FOREACH (cluster, clusters)
        add_overview(&table, cluster, daemon, style);
    table_print(&table, page, 0, style->legend);

    JSON_ARRAY_FOREACH (cluster, clusters)
        render_problem(page, cluster);
}

static void add_age(Table *table, Json *view, const Style *style) {
    _cleanup_free_ char *age = age_of(text_of(view, "created"), style);

    table_add(table, COLOUR_NONE, "%s", strempty(age));
}

static void list_clusters(Page *page, Json *clusters, const Style *style) {
    _cleanup_table_ Table table = {};

    add_identity(&table, NULL, style);
    table_add_headings(&table,
                       STRV("REPLICAS", "READY", "PHASE", "AGE", style->wide ? "PRIMARY" : NULL, "VERSION"));
    table_end_heading(&table);

    JSON_ARRAY_FOREACH (cluster, clusters) {
        add_identity(&table, cluster, style);
        table_add(&table, COLOUR_NONE, "%" PRId64, json_get_int(cluster, "replicas"));
        table_add(&table, COLOUR_NONE, "%" PRId64, json_get_int(cluster, "readyReplicas"));
        table_add(&table, view_colour(cluster), "%s", view_phase(cluster));
        add_age(&table, cluster, style);
        if (style->wide) {
            table_add(&table, COLOUR_NONE, "%s", text_of(cluster, "primary"));
            table_add(&table, COLOUR_NONE, "%s", text_of(cluster, "version"));
        }
    }
    table_print(&table, page, 0, style->legend);
}

static void add_pods(Table *table, Json *view) {
    if (view_kind_of(view)->replicas > 0)
        table_add(table, COLOUR_NONE, "%" PRId64 "/%" PRId64, json_get_int(view, "readyReplicas"),
                  json_get_int(view, "replicas"));
    else
        table_add(table, COLOUR_NONE, "%" PRId64, json_get_int(view, "readyReplicas"));
}

void render_resources(Page *page, Json *views, const Style *style) {
    _cleanup_table_ Table table = {};

    add_identity(&table, NULL, style);
    table_add_headings(&table, STRV("KIND", "PHASE", "READY"));
    table_end_heading(&table);
    JSON_ARRAY_FOREACH (view, views) {
        add_identity(&table, view, style);
        table_add(&table, COLOUR_NONE, "%s", text_of(view, "kind"));
        table_add(&table, view_colour(view), "%s", view_phase(view));
        add_pods(&table, view);
    }
    table_print(&table, page, 0, style->legend);

    JSON_ARRAY_FOREACH (view, views)
        render_problem(page, view);
}

/* Without a view, adds the headings. */
static void add_resource(Table *table, const ViewKind *kind, Json *view, const Style *style) {
    add_identity(table, view, style);
    if (view && kind->workload)
        add_pods(table, view);
    else
        table_add(table, COLOUR_NONE, "%s",
                  view             ? text_of(view, "cluster")
                  : kind->workload ? "READY"
                                   : "CLUSTER");
    table_add(table, view_colour(view), "%s", view ? view_phase(view) : "PHASE");

    for (const Detail *detail = kind->details; detail->key; detail++)
        if (detail->heading)
            table_add(table, COLOUR_NONE, "%s",
                      view ? value_text(json_get(view, "details", detail->key)) : detail->heading);

    if (view)
        add_age(table, view, style);
    else
        table_add(table, COLOUR_NONE, "AGE");
    if (style->wide)
        table_add(table, COLOUR_NONE, "%s", view ? text_of(view, "message") : "MESSAGE");
}

void render_list(Page *page, const ViewKind *kind, Json *views, const Style *style) {
    _cleanup_table_ Table table = {};

    if (view_kind_is_cluster(kind)) {
        list_clusters(page, views, style);
        return;
    }

    add_resource(&table, kind, NULL, style);
    table_end_heading(&table);
    JSON_ARRAY_FOREACH (view, views)
        add_resource(&table, kind, view, style);
    table_print(&table, page, 0, style->legend);
}
