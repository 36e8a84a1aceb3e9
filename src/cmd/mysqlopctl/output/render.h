/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Turns views (client/view.h) into the text that `status`, `list` and `events` print. These functions only
 * add to a Page and do no I/O, so unit tests can check the exact text. */

#include "api/kind.h"
#include "cmd/mysqlopctl/output/page.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"

typedef struct Style {
    bool wide;
    bool legend;
    bool namespaces; /* add a NAMESPACE column */
    usec_t now;      /* the wall-clock time, for ages */
} Style;

/* The first line of `status`: whether a daemon runs, and which one leads. */
void render_daemon(Page *page, Json *daemon);

/* The full status of one cluster, or of one resource of another kind. events may be NULL. */
void render_cluster(Page *page, Json *cluster, Json *daemon, Json *events, const Style *style);
void render_resource(Page *page, Json *view, Json *events);

/* A table of clusters, or of resources of mixed kinds, and then a paragraph on each that is not healthy. */
void render_overview(Page *page, Json *clusters, Json *daemon, const Style *style);
void render_resources(Page *page, Json *views, const Style *style);

/* The table of `list`, for views of one kind. Clusters have the same columns as in `kubectl get`. */
void render_list(Page *page, const ApiKind *kind, Json *views, const Style *style);

/* A line for each Event, in the style of journalctl. */
void render_events(Page *page, Json *events);

/* "Dec 25 16:31:45", in local time. The caller frees it. */
char *render_time(usec_t time);
