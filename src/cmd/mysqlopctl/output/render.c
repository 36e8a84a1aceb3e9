/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/render.h"

#include <inttypes.h>
#include <time.h>

#include "api/names.h"
#include "client/dbus.h"
#include "client/view.h"
#include "cmd/mysqlopctl/output/advice.h"
#include "cmd/mysqlopctl/output/table.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"

#define LABEL_WIDTH 11
#define RECENT_MAX 5

static const char *text_of(Json *view, const char *key) {
    return strempty(json_get_string(view, key));
}

/* A string, a number or a boolean, as text. */
static const char *value_text(Json *value) {
    return strempty(json_object_get_string(value));
}

static Colour view_colour(Json *view) {
    if (json_get_bool(view, "healthy"))
        return COLOUR_GOOD;
    if (cluster_view_holds(view, CONDITION_READY) ||
        strv_contains(STRV("", "Pending", "Creating", "Restoring", "Seeding", "Stopped"),
                      text_of(view, "phase")))
        return COLOUR_WARNING;
    return COLOUR_BAD;
}

static const char *view_phase(Json *view) {
    const char *phase = text_of(view, "phase");

    return *phase ? phase : "Pending";
}

/* How long ago the time was, such as "2h30m", or NULL if the timestamp is not valid. The caller frees it. */
static char *age_of(const char *timestamp, const Style *style) {
    usec_t then;

    if (timestamp_parse(timestamp, &then) < 0)
        return NULL;
    return duration_format((style->now - MIN(style->now, then)) / USEC_PER_SEC * USEC_PER_SEC);
}

/* The daemon's line. */

static void render_remote_daemon(Page *page, Json *daemon) {
    const char *problem = text_of(daemon, "problem"), *leader = text_of(daemon, "leader");

    if (*problem) {
        page_words(page, COLOUR_BAD, "not running");
        page_words(page, COLOUR_NONE, " for %s: %s. Nothing fails over, and what follows may be out of date.",
                   text_of(daemon, "server"), problem);
    } else if (*leader)
        page_words(page, COLOUR_NONE, "%s leads for %s", leader, text_of(daemon, "server"));
    else
        page_words(page, COLOUR_NONE, "unknown, since its Lease cannot be read at %s",
                   text_of(daemon, "server"));
}

static void render_local_daemon(Page *page, Json *daemon) {
    const char *problem = text_of(daemon, "problem"), *leader = text_of(daemon, "leader");

    if (*problem) {
        page_words(page, COLOUR_BAD, "cannot watch the Kubernetes API");
        page_words(page, COLOUR_NONE, ": %s.%s", problem,
                   json_get_bool(daemon, "synced") ? " What follows may be out of date." : "");
        return;
    }

    if (json_get_bool(daemon, "leading"))
        page_words(page, COLOUR_NONE, "leading");
    else if (*leader)
        page_words(page, COLOUR_NONE, "standing by for %s", leader);
    else
        page_words(page, COLOUR_WARNING, "waiting for the Lease");
    page_words(page, COLOUR_NONE, ", %s to %s", json_get_bool(daemon, "synced") ? "connected" : "connecting",
               text_of(daemon, "server"));
}

static Colour daemon_colour(Json *daemon) {
    if (*text_of(daemon, "problem"))
        return COLOUR_BAD;
    if (json_get_bool(daemon, "leading") || *text_of(daemon, "leader"))
        return COLOUR_GOOD;
    return COLOUR_WARNING;
}

void render_daemon(Page *page, Json *daemon) {
    const char *version = text_of(daemon, "version");

    page_bullet(page, daemon_colour(daemon));
    page_words(page, COLOUR_BOLD, "mysqlopd");
    page_words(page, COLOUR_NONE, "%s%s: ", *version ? " " : "", version);
    if (*version)
        render_local_daemon(page, daemon);
    else
        render_remote_daemon(page, daemon);
    page_newline(page);
}

/* Events. */

char *render_time(usec_t time) {
    time_t seconds = (time_t) (time / USEC_PER_SEC);
    char text[sizeof("Dec 25 16:31:45")];
    struct tm local;

    tzset();
    if (!localtime_r(&seconds, &local) || strftime(text, sizeof(text), "%b %d %T", &local) == 0)
        return xstrdup("");
    return xstrdup(text);
}

static bool is_warning(Json *event) {
    return streq(text_of(event, "type"), "Warning");
}

static void render_event(Page *page, Json *event, int indent, bool named) {
    usec_t time = 0;

    (void) timestamp_parse(text_of(event, "time"), &time);
    _cleanup_free_ char *when = render_time(time);
    page_literal(page, COLOUR_NONE, "%*s%s ", indent, "", when);
    page_hang(page);
    if (named)
        page_words(page, COLOUR_NONE, "%s ", text_of(event, "name"));
    page_words(page, is_warning(event) ? COLOUR_WARNING : COLOUR_BOLD, "%s:", text_of(event, "reason"));
    page_words(page, COLOUR_NONE, " %s", text_of(event, "message"));
    if (json_get_int(event, "count") > 1)
        page_words(page, COLOUR_NONE, " (%" PRId64 " times)", json_get_int(event, "count"));
    page_newline(page);
}

void render_events(Page *page, Json *events) {
    JSON_ARRAY_FOREACH (event, events)
        render_event(page, event, 0, true);
}

static bool is_own(Json *view, Json *event) {
    return streq(text_of(event, "kind"), api_kind_of(view)->resource.kind);
}

/* The warnings of pods are shown only while the resource is not healthy. Every pod fails its readiness probe
 * while it starts, and that is of no interest afterwards. */
static bool is_relevant(Json *view, Json *event) {
    return is_own(view, event) || (is_warning(event) && !json_get_bool(view, "healthy"));
}

/* The last few Events that matter, as a paragraph of a resource's status. */
static void render_recent_events(Page *page, Json *view, Json *events) {
    size_t left = 0;

    JSON_ARRAY_FOREACH (event, events)
        left += is_relevant(view, event);
    if (left > 0)
        page_newline(page);

    JSON_ARRAY_FOREACH (event, events)
        if (is_relevant(view, event) && left-- <= RECENT_MAX)
            render_event(page, event, 2, !is_own(view, event));
}

/* The status of one resource. */

static void render_label(Page *page, const char *label) {
    page_literal(page, COLOUR_NONE, "%*s: ", LABEL_WIDTH - 1, label);
    page_hang(page);
}

static void render_title(Page *page, Json *view) {
    page_bullet(page, view_colour(view));
    if (*text_of(view, "kind"))
        page_words(page, COLOUR_NONE, "%s ", text_of(view, "kind"));
    page_words(page, COLOUR_BOLD, "%s", text_of(view, "name"));
    page_words(page, COLOUR_NONE, " in namespace %s: ", text_of(view, "namespace"));
    page_words(page, view_colour(view), "%s", view_phase(view));
}

static void render_headline(Page *page, Json *cluster) {
    unsigned replicas = cluster_view_count(cluster, MEMBER_ROLE_REPLICA);
    int64_t wanted = json_get_int(cluster, "replicas") - 1;

    render_title(page, cluster);
    page_words(page, COLOUR_NONE, ", %s primary and %u",
               cluster_view_count(cluster, MEMBER_ROLE_PRIMARY) > 0 ? "1" : "no", replicas);
    if (replicas < wanted)
        page_words(page, COLOUR_NONE, " of %" PRId64, wanted);
    page_words(page, COLOUR_NONE, " %s", MAX(replicas, wanted) == 1 ? "replica" : "replicas");
    page_newline(page);
}

typedef struct ConditionRow {
    const char *type;
    const char *label;
    const char *yes;
    const char *no;
    Colour colour; /* used when the condition is not True */
} ConditionRow;

static const ConditionRow writes_row = {CONDITION_READY, "Writes", "accepted", "refused", COLOUR_BAD};
static const ConditionRow reads_row = {CONDITION_READY, "Reads", "served", "not served", COLOUR_BAD};
static const ConditionRow members_row = {CONDITION_HEALTHY, "Members", "healthy", "not healthy",
                                         COLOUR_WARNING};
static const ConditionRow failover_row = {CONDITION_FAILOVER_READY, "Failover", "ready", "not ready",
                                          COLOUR_WARNING};
static const ConditionRow no_backups_row = {CONDITION_BACKED_UP, "Backups", "current", "none",
                                            COLOUR_WARNING};
static const ConditionRow backups_row = {CONDITION_BACKED_UP, "Backups", "current", "not current",
                                         COLOUR_WARNING};

/* A status message may end in a mysqlopctl command. That command gets a line of its own, so that it can be
 * pasted, and the -n that the daemon leaves out. */
static void render_message(Page *page, Json *cluster, const char *message) {
    const char *command = strstr(message, ": mysqlopctl ");

    if (!command) {
        page_words(page, COLOUR_NONE, "%s", message);
        return;
    }

    size_t indent = page->indent;
    page_words(page, COLOUR_NONE, "%.*s:", (int) (command - message), message);
    page_newline(page);
    page_literal(page, COLOUR_NONE, "%*s", (int) indent, "");
    page_literal(page, COLOUR_BOLD, "%s -n %s", command + strlen(": "), text_of(cluster, "namespace"));
}

/* Conditions often have the same message, which is printed only once. *told is the message of the row above,
 * and is updated for the next row. */
static void render_condition(Page *page, Json *cluster, const ConditionRow *row, const char **told) {
    Json *condition = cluster_view_condition(cluster, row->type);
    const char *message = text_of(condition, "message"), *status = text_of(condition, "status");

    if (!condition)
        return;

    render_label(page, row->label);
    if (streq(status, "True"))
        page_words(page, COLOUR_GOOD, "%s", row->yes);
    else
        page_words(page, row->colour, "%s", streq(status, "False") ? row->no : "unknown");

    if (streq(row->type, CONDITION_READY) && streq(status, "True"))
        page_words(page, COLOUR_NONE, ", through Service %s", text_of(cluster, "name"));
    else if (*message && streq(message, *told))
        page_words(page, COLOUR_NONE, ", for the same reason");
    else if (*message) {
        page_words(page, COLOUR_NONE, ". ");
        render_message(page, cluster, message);
    }
    page_newline(page);
    *told = message;
}

static void render_fact(Page *page, const char *label, Colour colour, const char *text) {
    render_label(page, label);
    page_words(page, colour, "%s", text);
    page_newline(page);
}

static void render_router(Page *page, Json *cluster, const char *told) {
    Json *router = json_get(cluster, "router");
    const char *message = text_of(router, "message");

    if (!*message)
        return;

    render_label(page, "Router");
    page_words(page, json_get_bool(router, "sameNode") ? COLOUR_GOOD : COLOUR_WARNING, "%s",
               json_get_bool(router, "serving") ? "serving" : "not serving");
    page_words(page, COLOUR_NONE, ", %" PRId64 " of %" PRId64 " ready", json_get_int(router, "readyReplicas"),
               json_get_int(router, "replicas"));
    if (!streq(message, told)) {
        page_words(page, COLOUR_NONE, ". ");
        render_message(page, cluster, message);
    }
    page_newline(page);
}

/* Empty if the lag is not known. */
static char *source_lag(Json *cluster) {
    Json *lag = json_get(cluster, "source", "lagUSec");

    return lag ? duration_format((usec_t) json_as_int(lag, 0)) : xstrdup("");
}

static void render_source(Page *page, Json *cluster, Json *daemon) {
    Json *source = json_get(cluster, "source");
    _cleanup_free_ char *lag = source_lag(cluster);
    Colour colour = cluster_view_holds(cluster, CONDITION_FOLLOWING) ? COLOUR_GOOD : COLOUR_BAD;

    if (!*text_of(source, "state"))
        return;

    render_label(page, "Source");
    if (*text_of(source, "host"))
        page_words(page, COLOUR_NONE, "%s, ", text_of(source, "host"));
    page_words(page, json_get_bool(cluster, "standby") ? colour : COLOUR_NONE, "%s",
               text_of(source, "state"));

    /* Only a daemon on this host has the exact lag. The status rounds it down. */
    if (*lag && json_get_int(source, "lagUSec") == 0 && !*text_of(daemon, "version"))
        page_words(page, COLOUR_NONE, ", under %us behind", (unsigned) (LAG_LIMIT_USEC / USEC_PER_SEC));
    else if (*lag)
        page_words(page, COLOUR_NONE, ", %s behind", lag);

    page_words(page, COLOUR_NONE, ". ");
    render_message(page, cluster, text_of(source, "message"));
    page_newline(page);
}

/* A finished seed is of interest until the cutover. What holds a seed up is in the row above already. */
static void render_seed(Page *page, Json *cluster, const char *told) {
    Json *seed = json_get(cluster, "seed");
    const char *phase = text_of(seed, "phase"), *message = text_of(seed, "message");
    bool succeeded = streq(phase, "Succeeded");

    if (!*phase || (succeeded && !json_get_bool(cluster, "standby") && *text_of(cluster, "primary")))
        return;

    render_label(page, "Seed");
    if (succeeded)
        page_words(page, COLOUR_GOOD, "done");
    else if (streq(phase, "Failed"))
        page_words(page, COLOUR_BAD, "held up");
    else
        page_words(page, COLOUR_WARNING, "%s",
                   *text_of(seed, "stage") ? text_of(seed, "stage") : "under way");
    if (json_get(seed, "percent"))
        page_words(page, COLOUR_NONE, ", %" PRId64 "%%", json_get_int(seed, "percent"));
    if (*text_of(seed, "method"))
        page_words(page, COLOUR_NONE, " (%s)", text_of(seed, "method"));
    if (!strstr(strempty(told), message))
        page_words(page, COLOUR_NONE, ". %s", message);
    page_newline(page);

    JSON_ARRAY_FOREACH (note, json_get(seed, "notes"))
        render_fact(page, "Note", COLOUR_WARNING, strempty(json_as_string(note)));
}

static void render_tables_without_key(Page *page, Json *cluster) {
    Json *names = json_get(cluster, "tablesWithoutKey", "names");
    int64_t count = json_get_int(cluster, "tablesWithoutKey", "count");
    int64_t unnamed = count - (int64_t) json_length(names);
    const char *separator = ":";

    if (count == 0)
        return;

    render_label(page, "Tables");
    page_words(page, COLOUR_WARNING, "%" PRId64 " without a key", count);
    page_words(page, COLOUR_NONE, ", which can make a failover slow");
    JSON_ARRAY_FOREACH (name, names) {
        page_words(page, COLOUR_NONE, "%s %s", separator, value_text(name));
        separator = ",";
    }
    if (unnamed > 0)
        page_words(page, COLOUR_NONE, " and %" PRId64 " more", unnamed);
    page_newline(page);
}

static void render_conditions(Page *page, Json *cluster, Json *daemon) {
    const char *told = NULL;

    if (!json_get_bool(cluster, "current"))
        render_fact(page, "Pending", COLOUR_WARNING,
                    json_length(json_get(cluster, "conditions")) > 0
                        ? "the daemon has not yet acted on the latest change"
                        : "no daemon has acted on it yet");
    if (json_get_bool(cluster, "paused"))
        render_fact(page, "Paused", COLOUR_WARNING, "nothing is changed, and nothing fails over");

    bool standby = json_get_bool(cluster, "standby");
    if (standby)
        render_fact(page, writes_row.label, COLOUR_NONE,
                    "refused until a cutover, since the cluster is a standby");
    render_condition(page, cluster, standby ? &reads_row : &writes_row, &told);
    render_seed(page, cluster, told);
    render_source(page, cluster, daemon);
    if (!cluster_view_holds(cluster, CONDITION_HEALTHY))
        render_condition(page, cluster, &members_row, &told);
    render_router(page, cluster, told);

    /* FailoverReady stays as the daemon last wrote it, so it may still be True although the daemon has since
     * stopped or lost the API server. */
    if (*text_of(daemon, "problem") && cluster_view_holds(cluster, CONDITION_FAILOVER_READY))
        render_fact(page, failover_row.label, failover_row.colour,
                    "not ready. It needs a daemon that reaches Kubernetes.");
    else
        render_condition(page, cluster, &failover_row, &told);
    render_tables_without_key(page, cluster);
    render_condition(page, cluster, *text_of(cluster, "lastBackup") ? &backups_row : &no_backups_row, &told);
}

static void render_last_backup(Page *page, Json *cluster, const Style *style) {
    _cleanup_free_ char *age = age_of(text_of(cluster, "lastBackup"), style);

    if (!age)
        return;

    page_literal(page, COLOUR_NONE, "%*s", LABEL_WIDTH + 1, "");
    page_hang(page);
    page_words(page, COLOUR_NONE, "The last was %s ago", age);
    if (*text_of(cluster, "restorableFrom"))
        page_words(page, COLOUR_NONE, "; restorable from %s", text_of(cluster, "restorableFrom"));

    _cleanup_free_ char *drill_age = age_of(text_of(cluster, "lastDrill"), style);
    _cleanup_free_ char *duration = duration_format((usec_t) json_get_int(cluster, "drillRestoreUSec"));
    if (drill_age)
        page_words(page, COLOUR_NONE, ". A drill restored in %s, %s ago", duration, drill_age);
    else
        page_words(page, COLOUR_NONE, ". No drill has passed yet");
    page_line(page, COLOUR_NONE, ".");
}

static char *member_lag(Json *member) {
    if (!json_get(member, "lagUSec"))
        return xstrdup("");
    return duration_format((usec_t) json_get_int(member, "lagUSec"));
}

static void add_member(Table *table, Json *member, const Style *style) {
    _cleanup_free_ char *lag = member_lag(member);
    const char *role = text_of(member, "role");

    table_add(table, COLOUR_NONE, "%s", text_of(member, "name"));
    table_add(table, COLOUR_NONE, "%s", text_of(member, "node"));
    table_add(table, streq(role, MEMBER_ROLE_PRIMARY) ? COLOUR_BOLD : COLOUR_NONE, "%s", role);
    table_add(table, COLOUR_NONE, "%s", lag);
    if (json_get_bool(member, "lagging"))
        table_add(table, COLOUR_WARNING, "Lagging");
    else if (json_get_bool(member, "ready"))
        table_add(table, COLOUR_GOOD, "Ready");
    else
        table_add(table, COLOUR_BAD, "NotReady");
    if (style->wide)
        table_add(table, COLOUR_NONE, "%s", text_of(member, "version"));
}

static void render_members(Page *page, Json *members, const Style *style) {
    _cleanup_table_ Table table = {};
    bool first = true;

    if (json_length(members) == 0)
        return;

    table_add_headings(&table,
                       STRV("MEMBER", "NODE", "ROLE", "LAG", "STATE", style->wide ? "VERSION" : NULL));
    table_end_heading(&table);
    JSON_ARRAY_FOREACH (member, members)
        add_member(&table, member, style);
    page_newline(page);
    table_print(&table, page, 2, style->legend);

    JSON_ARRAY_FOREACH (member, members) {
        if (!*text_of(member, "message"))
            continue;
        if (first)
            page_newline(page);
        first = false;

        page_literal(page, COLOUR_NONE, "  %s:", text_of(member, "name"));
        page->indent = 4;
        page_words(page, COLOUR_NONE, " %s", text_of(member, "message"));
        page_newline(page);
    }
}

static void render_next(Page *page, const char *command) {
    page_literal(page, COLOUR_NONE, "  Next: ");
    page_literal(page, COLOUR_BOLD, "%s", command);
    page_newline(page);
}

static void render_tail(Page *page, Json *view, Json *events) {
    _cleanup_free_ char *command = advice_command(view);

    render_recent_events(page, view, events);
    if (command) {
        page_newline(page);
        render_next(page, command);
    }
}

void render_cluster(Page *page, Json *cluster, Json *daemon, Json *events, const Style *style) {
    render_headline(page, cluster);
    if (*text_of(cluster, "version")) {
        render_label(page, "MySQL");
        page_line(page, COLOUR_NONE, "%s, durability %s", text_of(cluster, "version"),
                  text_of(cluster, "durability"));
    }
    render_conditions(page, cluster, daemon);
    render_last_backup(page, cluster, style);
    render_members(page, json_get(cluster, "members"), style);
    render_tail(page, cluster, events);
}

void render_resource(Page *page, Json *view, Json *events) {
    const ApiKind *kind = api_kind_of(view);
    _cleanup_free_ char *cause = advice_cause(view);

    render_title(page, view);
    if (kind->workload)
        page_words(page, COLOUR_NONE, ", %" PRId64, json_get_int(view, "readyReplicas"));
    if (kind->replicas > 0)
        page_words(page, COLOUR_NONE, " of %" PRId64, json_get_int(view, "replicas"));
    page_line(page, COLOUR_NONE, "%s", kind->workload ? " ready" : "");

    if (*text_of(view, "cluster"))
        render_fact(page, "Cluster", COLOUR_NONE, text_of(view, "cluster"));
    for (const Detail *detail = kind->details; detail->key; detail++) {
        Json *value = json_get(view, "details", detail->key);
        _cleanup_free_ char *label = bus_name_from_key(detail->key);

        if (value && detail->heading)
            render_fact(page, label, COLOUR_NONE, value_text(value));
    }
    if (cause || (kind->runs_once && *text_of(view, "message"))) {
        render_label(page, cause ? "Cause" : "Message");
        render_message(page, view, cause ?: text_of(view, "message"));
        page_newline(page);
    }
    render_tail(page, view, events);
}

/* Tables of several resources. */

/* Adds the cells that name a resource or, if the view is NULL, their headings. */
static void add_identity(Table *table, Json *cluster, const Style *style) {
    if (style->namespaces)
        table_add(table, COLOUR_NONE, "%s", cluster ? text_of(cluster, "namespace") : "NAMESPACE");
    table_add(table, COLOUR_NONE, "%s", cluster ? text_of(cluster, "name") : "NAME");
}

static bool any_is_standby(Json *clusters) {
    JSON_ARRAY_FOREACH (cluster, clusters)
        if (json_get_bool(cluster, "standby"))
            return true;
    return false;
}

/* These columns come last, and only in a table that has a standby. */
static void add_source_headings(Table *table) {
    table_add_headings(table, STRV("SOURCE", "STATE", "LAG"));
}

static void add_source(Table *table, Json *cluster) {
    Json *source = json_get(cluster, "source");
    _cleanup_free_ char *lag = source_lag(cluster);
    bool stalled = json_get_bool(cluster, "standby") && !cluster_view_holds(cluster, CONDITION_FOLLOWING);

    table_add(table, COLOUR_NONE, "%s", text_of(source, "host"));
    table_add(table, stalled ? COLOUR_BAD : COLOUR_NONE, "%s", text_of(source, "state"));
    table_add(table, COLOUR_NONE, "%s", lag);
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
    bool sources = any_is_standby(clusters);

    add_identity(&table, NULL, style);
    table_add_headings(
        &table, STRV("PHASE", "PRIMARY", "REPLICAS", "FAILOVER", "BACKUP", style->wide ? "VERSION" : NULL));
    if (sources)
        add_source_headings(&table);
    table_end_heading(&table);

    JSON_ARRAY_FOREACH (cluster, clusters) {
        add_overview(&table, cluster, daemon, style);
        if (sources)
            add_source(&table, cluster);
    }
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
    bool sources = any_is_standby(clusters);

    add_identity(&table, NULL, style);
    table_add_headings(&table,
                       STRV("REPLICAS", "READY", "PHASE", "AGE", style->wide ? "PRIMARY" : NULL, "VERSION"));
    if (sources)
        add_source_headings(&table);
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
        if (sources)
            add_source(&table, cluster);
    }
    table_print(&table, page, 0, style->legend);
}

static void add_pods(Table *table, Json *view) {
    if (api_kind_of(view)->replicas > 0)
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

static void add_resource_headings(Table *table, const ApiKind *kind, const Style *style) {
    add_identity(table, NULL, style);
    table_add_headings(table, STRV(kind->workload ? "READY" : "CLUSTER", "PHASE"));
    for (const Detail *detail = kind->details; detail->key; detail++)
        if (detail->heading)
            table_add(table, COLOUR_NONE, "%s", detail->heading);
    table_add_headings(table, STRV("AGE", style->wide ? "MESSAGE" : NULL));
}

static void add_resource(Table *table, const ApiKind *kind, Json *view, const Style *style) {
    add_identity(table, view, style);
    if (kind->workload)
        add_pods(table, view);
    else
        table_add(table, COLOUR_NONE, "%s", text_of(view, "cluster"));
    table_add(table, view_colour(view), "%s", view_phase(view));

    for (const Detail *detail = kind->details; detail->key; detail++)
        if (detail->heading)
            table_add(table, COLOUR_NONE, "%s", value_text(json_get(view, "details", detail->key)));

    add_age(table, view, style);
    if (style->wide)
        table_add(table, COLOUR_NONE, "%s", text_of(view, "message"));
}

void render_list(Page *page, const ApiKind *kind, Json *views, const Style *style) {
    _cleanup_table_ Table table = {};

    if (api_kind_is_cluster(kind)) {
        list_clusters(page, views, style);
        return;
    }

    add_resource_headings(&table, kind, style);
    table_end_heading(&table);
    JSON_ARRAY_FOREACH (view, views)
        add_resource(&table, kind, view, style);
    table_print(&table, page, 0, style->legend);
}
