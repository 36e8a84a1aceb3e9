/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/status.h"

#include "api/kind.h"
#include "client/view-field.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/output/page.h"
#include "cmd/mysqlopctl/output/render.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "lib/base/text.h"

#define WATCH_INTERVAL_USEC (2 * USEC_PER_SEC)

#define CURSOR_HOME "\033[H"
#define ERASE_TO_END_OF_LINE "\033[K"
#define ERASE_TO_END_OF_SCREEN "\033[J"

/* A report is what `status -o json` prints: daemon, clusters[], resources[], and events[] if the report is
 * about one resource. It has only daemon if the rest could not be fetched. */

static void report_add(Json *report, Json *view) {
    json_append(json_get(report, api_kind_is_cluster(api_kind_of(view)) ? "clusters" : "resources"),
                json_ref(view));
}

/* NULL unless there is exactly one cluster or resource. */
static Json *report_single_view(Json *report) {
    Json *clusters = json_get(report, "clusters"), *resources = json_get(report, "resources");

    if (json_length(clusters) + json_length(resources) != 1)
        return NULL;
    return json_object_array_get_idx(json_length(clusters) > 0 ? clusters : resources, 0);
}

/* The resource whose full status is shown, or NULL for an overview. Most installations have only one cluster,
 * which then need not be named. */
static Json *report_subject(Json *report, const Options *options) {
    Json *clusters = json_get(report, "clusters");

    if (options->arguments[0])
        return report_single_view(report);
    return json_length(clusters) == 1 ? json_object_array_get_idx(clusters, 0) : NULL;
}

/* Fetches the resources of every kind that runs pods. A kind may be missing, but if all are, that is an
 * error. So is lacking the right to list MySQLClusters. */
static int fetch_all(Transport *transport, const Options *options, Json *views, Error *error) {
    int first = 0;
    bool served = false;

    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT) {
        _cleanup_error_ Error own = {};
        _cleanup_json_ Json *list = NULL;

        if (!kind->workload)
            continue;

        int r = transport_list_selected(transport, options, kind, &list, &own);
        if (r < 0 && (api_kind_is_cluster(kind) || !kind_is_unavailable(r)))
            first = error_set(error, r, "%s", error_message(&own, r));
        if (first < 0 && first != -EOPNOTSUPP)
            return first;

        served |= r >= 0;
        JSON_ARRAY_FOREACH (view, list)
            json_append(views, json_ref(view));
    }
    return served ? 0 : first;
}

static int fetch_views(Transport *transport, const Options *options, Reference reference, Json *views,
                       Error *error) {
    Json *view = NULL;

    if (!reference.name)
        return fetch_all(transport, options, views, error);

    int r = reference_resolve(transport, reference, &view, error);
    json_append(views, view);
    return r;
}

static int report_fetch(Transport *transport, const Options *options, Reference reference, Json *report,
                        Error *error) {
    _cleanup_json_ Json *views = json_new_array();
    Json *daemon = NULL, *events = NULL;

    int r = transport->ops->get_daemon(transport, &daemon, error);
    json_set(report, "daemon", daemon);
    if (r < 0)
        return r;

    r = fetch_views(transport, options, reference, views, error);
    if (r < 0)
        return r;

    json_set(report, "clusters", json_new_array());
    json_set(report, "resources", json_new_array());
    JSON_ARRAY_FOREACH (view, views)
        report_add(report, view);

    /* Events are optional, since the caller may have no right to them. A local daemon that has lost the API
     * server is not asked, because the call would only time out. */
    Json *subject = report_subject(report, options);
    bool cut_off =
        !isempty(json_get_string(daemon, "version")) && !isempty(json_get_string(daemon, "problem"));
    if (subject && !cut_off)
        (void) transport->ops->list_events(transport, subject, &events, NULL);
    json_set(report, "events", events);
    return 0;
}

static void report_render(Page *page, Transport *transport, const Options *options, Json *report) {
    Json *daemon = json_get(report, "daemon"), *events = json_get(report, "events");
    Json *clusters = json_get(report, "clusters"), *resources = json_get(report, "resources");
    Json *subject = report_subject(report, options);
    Style style = output_style(options);

    if (daemon)
        render_daemon(page, daemon);
    if (!clusters)
        return;

    page_newline(page);
    if (subject && json_length(clusters) == 0) {
        render_resource(page, subject, events);
        return;
    }

    if (subject)
        render_cluster(page, subject, daemon, events, &style);
    else if (json_length(clusters) > 0)
        render_overview(page, clusters, daemon, &style);
    else if (json_length(resources) == 0)
        output_none(page, options, api_kind_cluster(), transport->namespace);

    if (json_length(clusters) > 0 && json_length(resources) > 0)
        page_newline(page);
    if (json_length(resources) > 0)
        render_resources(page, resources, &style);
}

static int report_exit_status(Json *report) {
    STRV_FOREACH (key, STRV("clusters", "resources"))
        JSON_ARRAY_FOREACH (view, json_get(report, *key))
            if (!json_get_bool(view, "healthy"))
                return EXIT_NOT_HEALTHY;
    return isempty(json_get_string(report, "daemon", "problem")) ? EXIT_FINE : EXIT_NOT_HEALTHY;
}

/* Draws over the last frame, since clearing the screen first would flicker. */
static void draw_frame(Page *page) {
    _cleanup_free_ char *text = buffer_steal(&page->text);
    char *rest = text;

    fputs(CURSOR_HOME, stdout);
    for (size_t row = 1; !isempty(rest) && row < page->height; row++) {
        const char *line = strsep(&rest, "\n");

        printf(ERASE_TO_END_OF_LINE "%s\n", row + 1 == page->height && !isempty(rest) ? "..." : line);
    }
    fputs(ERASE_TO_END_OF_SCREEN, stdout);
}

/* A terminal is redrawn each time. Any other output gets a report only when it differs from the last. */
static void watch_show(Transport *transport, const Options *options, Json *report, Json *last) {
    _cleanup_page_ Page page = output_page(options);
    bool redraw = page.height > 0 && !streq(getenv("TERM"), "dumb") && !output_is_data(options);
    const char *problem = json_get_string(report, "error");

    if (!redraw && json_equal(report, last))
        return;
    if (output_is_data(options)) {
        fputs(options->output == OUTPUT_YAML ? "---\n" : "", stdout);
        output_data(options, report);
        return;
    }

    if (last && !redraw)
        page_newline(&page);
    report_render(&page, transport, options, report);
    if (problem)
        page_line(&page, COLOUR_BAD, "%s", problem);

    if (redraw)
        draw_frame(&page);
    else
        page_flush(&page, stdout);
}

/* Once the first report has been fetched, an error does not end the watch. It is shown until it passes. */
static int watch(Transport *transport, const Options *options, Reference reference, Json *first,
                 Error *error) {
    _cleanup_json_ Json *report = json_ref(first), *last = NULL;
    usec_t started = clock_monotonic();

    for (int r = 0;;) {
        watch_show(transport, options, report, last);
        if (fflush(stdout) != 0)
            return error_set(error, -EIO, "cannot write the output");

        usec_t left = options->timeout - MIN(clock_monotonic() - started, options->timeout);
        (void) usleep((useconds_t) MIN(left, WATCH_INTERVAL_USEC));
        if (left <= WATCH_INTERVAL_USEC)
            return r < 0 ? r : report_exit_status(report);

        json_unref(last);
        last = report;
        report = json_new_object();
        r = report_fetch(transport, options, reference, report, error);
        if (r < 0)
            json_set(report, "error", view_string(error_message(error, r)));
    }
}

static int run_status(const Options *options, Error *error) {
    _cleanup_json_ Json *report = json_new_object();
    _cleanup_page_ Page page = output_page(options);
    _cleanup_transport_ Transport *transport = NULL;
    const char *name = options->arguments[0];
    Reference reference = {};

    if (name && option_is_set(options, "all-namespaces"))
        return error_set(error, -EUSAGE, "a cluster is named within one namespace: use -n, not -A");

    int r = name ? reference_parse(name, &reference, error) : 0;
    if (r < 0)
        return r;

    r = transport_open(options, &transport, error);
    if (r < 0)
        return r;

    r = report_fetch(transport, options, reference, report, error);
    if (r >= 0 && option_is_set(options, "watch"))
        return watch(transport, options, reference, report, error);

    /* If the daemon's cache was never filled, its line is printed even after an error, as it has the
     * cause. */
    if (!output_is_data(options) && (r >= 0 || !json_get_bool(report, "daemon", "synced"))) {
        report_render(&page, transport, options, report);
        output_show(options, &page);
    } else if (r >= 0)
        output_data(options, report);
    if (r < 0)
        return r;

    return report_exit_status(report);
}

const Verb status_verb = {
    .name = "status",
    .arguments = "[RESOURCE]",
    .summary = "Show how things stand (the default)",
    .run = run_status,
    .arguments_max = 1,
    .options = OPTIONS(OPTION_ALL_NAMESPACES,
                       {"watch", NULL, "Keep showing it", 'w'}),
};
