/* SPDX-License-Identifier: Apache-2.0 */
#include "client/view.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/verbs.h"
#include "lib/base/text.h"

#define WATCH_INTERVAL_USEC (2 * USEC_PER_SEC)

#define CURSOR_HOME "\033[H"
#define ERASE_TO_END_OF_LINE "\033[K"
#define ERASE_TO_END_OF_SCREEN "\033[J"

/* A picture is what `status -o json` prints: daemon, clusters[], resources[], and events[] where it is of one
 * resource. It has only the daemon if the rest could not be had. */

static void picture_add(Json *picture, Json *view) {
    json_append(json_get(picture, view_kind_is_cluster(view_kind_of(view)) ? "clusters" : "resources"),
                json_ref(view));
}

/* NULL unless there is exactly one cluster or resource. */
static Json *picture_only(Json *picture) {
    Json *clusters = json_get(picture, "clusters"), *resources = json_get(picture, "resources");

    if (json_length(clusters) + json_length(resources) != 1)
        return NULL;
    return json_object_array_get_idx(json_length(clusters) > 0 ? clusters : resources, 0);
}

/* Most sites have one cluster, and should not have to name it. */
static Json *picture_subject(Json *picture, const Options *options) {
    Json *clusters = json_get(picture, "clusters");

    if (options->arguments[0])
        return picture_only(picture);
    return json_length(clusters) == 1 ? json_object_array_get_idx(clusters, 0) : NULL;
}

/* Everything that runs pods. A site need not have every kind, but it must have one. */
static int fetch_all(Link *link, const Options *options, Json *views, Error *error) {
    int first = 0;
    bool served = false;

    ARRAY_FOREACH (kind, view_kinds, view_kinds_count) {
        _cleanup_error_ Error own = {};
        _cleanup_json_ Json *list = NULL;

        if (!kind->ready)
            continue;

        int r = link_select(link, options, kind, &list, &own);
        if (r < 0 && (view_kind_is_cluster(kind) || !kind_is_absent(r)))
            first = error_set(error, r, "%s", error_message(&own, r));
        if (first < 0 && first != -EOPNOTSUPP)
            return first;

        served |= r >= 0;
        JSON_ARRAY_FOREACH (view, list)
            json_append(views, json_ref(view));
    }
    return served ? 0 : first;
}

static int fetch_views(Link *link, const Options *options, Reference reference, Json *views, Error *error) {
    Json *view = NULL;

    if (!reference.name)
        return fetch_all(link, options, views, error);

    int r = reference_resolve(link, reference, &view, error);
    json_append(views, view);
    return r;
}

static int picture_take(Link *link, const Options *options, Reference reference, Json *picture,
                        Error *error) {
    _cleanup_json_ Json *views = json_new_array();
    Json *daemon = NULL, *events = NULL;

    int r = link->call->daemon(link, &daemon, error);
    json_set(picture, "daemon", daemon);
    if (r >= 0)
        r = fetch_views(link, options, reference, views, error);
    if (r < 0)
        return r;

    json_set(picture, "clusters", json_new_array());
    json_set(picture, "resources", json_new_array());
    JSON_ARRAY_FOREACH (view, views)
        picture_add(picture, view);

    /* Events are an extra, which a reader may have no right to. A daemon that is cut off would make us wait
     * for them in vain. */
    Json *subject = picture_subject(picture, options);
    bool cut_off =
        !isempty(json_get_string(daemon, "version")) && !isempty(json_get_string(daemon, "problem"));
    if (subject && !cut_off)
        (void) link->call->events(link, subject, &events, NULL);
    json_set(picture, "events", events);
    return 0;
}

static void picture_render(Page *page, Link *link, const Options *options, Json *picture) {
    Json *daemon = json_get(picture, "daemon"), *events = json_get(picture, "events");
    Json *clusters = json_get(picture, "clusters"), *resources = json_get(picture, "resources");
    Json *subject = picture_subject(picture, options);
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
        output_none(page, options, &view_kinds[0], link->namespace);

    if (json_length(clusters) > 0 && json_length(resources) > 0)
        page_newline(page);
    if (json_length(resources) > 0)
        render_resources(page, resources, &style);
}

static int picture_verdict(Json *picture) {
    STRV_FOREACH (key, STRV("clusters", "resources"))
        JSON_ARRAY_FOREACH (view, json_get(picture, *key))
            if (!json_get_bool(view, "healthy"))
                return EXIT_NOT_HEALTHY;
    return isempty(json_get_string(picture, "daemon", "problem")) ? EXIT_FINE : EXIT_NOT_HEALTHY;
}

/* Over the last frame and not on a cleared screen, which would flicker. */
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

/* A terminal is redrawn. Anything else gets a new picture whenever it differs from the last. */
static void watch_show(Link *link, const Options *options, Json *picture, Json *last) {
    _cleanup_page_ Page page = output_page(options);
    bool redraw = page.height > 0 && !streq(getenv("TERM"), "dumb") && !output_is_data(options);
    const char *problem = json_get_string(picture, "error");

    if (!redraw && json_equal(picture, last))
        return;
    if (output_is_data(options)) {
        fputs(options->output == OUTPUT_YAML ? "---\n" : "", stdout);
        output_data(options, picture);
        return;
    }

    if (last && !redraw)
        page_newline(&page);
    picture_render(&page, link, options, picture);
    if (problem)
        page_line(&page, COLOUR_BAD, "%s", problem);

    if (redraw)
        draw_frame(&page);
    else
        page_flush(&page, stdout);
}

/* Once it has begun, trouble is something to show and to watch pass. */
static int watch(Link *link, const Options *options, Reference reference, Json *first, Error *error) {
    _cleanup_json_ Json *picture = json_ref(first), *last = NULL;
    usec_t started = clock_monotonic();

    for (int r = 0;;) {
        watch_show(link, options, picture, last);
        if (fflush(stdout) != 0)
            return error_set(error, -EIO, "cannot write the output");

        usec_t left = options->timeout - MIN(clock_monotonic() - started, options->timeout);
        (void) usleep((useconds_t) MIN(left, WATCH_INTERVAL_USEC));
        if (left <= WATCH_INTERVAL_USEC)
            return r < 0 ? r : picture_verdict(picture);

        json_unref(last);
        last = picture;
        picture = json_new_object();
        r = picture_take(link, options, reference, picture, error);
        if (r < 0)
            json_set(picture, "error", view_string(error_message(error, r)));
    }
}

int verb_status(const Options *options, Error *error) {
    _cleanup_json_ Json *picture = json_new_object();
    _cleanup_page_ Page page = output_page(options);
    _cleanup_link_ Link *link = NULL;
    const char *name = options->arguments[0];
    Reference reference = {};

    if (name && option_is_set(options, "all-namespaces"))
        return error_set(error, -EUSAGE, "a cluster is named within one namespace: use -n, not -A");

    int r = name ? reference_parse(name, &reference, error) : 0;
    if (r >= 0)
        r = link_open(options, &link, error);
    if (r < 0)
        return r;

    r = picture_take(link, options, reference, picture, error);
    if (r >= 0 && option_is_set(options, "watch"))
        return watch(link, options, reference, picture, error);

    /* Where the daemon has not heard from Kubernetes, its line has the cause. */
    if (!output_is_data(options) && (r >= 0 || !json_get_bool(picture, "daemon", "synced"))) {
        picture_render(&page, link, options, picture);
        output_show(options, &page);
    } else if (r >= 0)
        output_data(options, picture);
    return r < 0 ? r : picture_verdict(picture);
}
