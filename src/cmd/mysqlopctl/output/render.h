/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Views as a person reads them. Nothing here does I/O. */

#include "client/kind.h"
#include "cmd/mysqlopctl/output/page.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"

typedef struct Style {
    bool wide;
    bool legend;
    bool namespaces; /* the clusters come from more than one */
    usec_t now;      /* the time of day */
} Style;

void render_daemon(Page *page, Json *daemon);

/* All about one cluster, or one resource of another kind. The events may be absent. */
void render_cluster(Page *page, Json *cluster, Json *daemon, Json *events, const Style *style);
void render_resource(Page *page, Json *view, Json *events);

/* A line for each, and a paragraph for each that is not healthy. */
void render_overview(Page *page, Json *clusters, Json *daemon, const Style *style);
void render_resources(Page *page, Json *views, const Style *style);

/* Views of one kind. Clusters have the columns of `kubectl get`. */
void render_list(Page *page, const ViewKind *kind, Json *views, const Style *style);

/* A line for each, as in the journal. */
void render_events(Page *page, Json *events);

/* "Dec 25 16:31:45", in local time. It belongs to the caller. */
char *render_time(usec_t time);
