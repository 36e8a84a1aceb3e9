/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the daemon's one Site (lib/runtime/site.h) up to date, on the leader and on standbys alike. It
 * watches the API servers' EndpointSlice, and takes the nodes from the runtime and the daemons from the
 * leadership. It also tells the client the servers' addresses, so that the client can move between them.
 *
 * Without the right to read any of that, the site is merely not known. */

#include "cmd/mysqlopd/leadership.h"
#include "lib/runtime/runtime.h"

typedef struct SiteWatch SiteWatch;

/* Everything that this points to must outlive the SiteWatch. */
typedef struct SiteWatchOptions {
    Runtime *runtime;
    Leadership *leadership;
    const char *host;     /* where this daemon runs */
    bool host_may_differ; /* from the name of its node, which is then looked for by its address */
    Site *site;           /* where the result goes */
    void (*on_change)(void *userdata);
    void *userdata;
} SiteWatchOptions;

SiteWatch *site_watch_new(const SiteWatchOptions *options);
void site_watch_free(SiteWatch *watch);

/* The nodes or the daemons may have changed. The site follows from the event loop. */
void site_watch_refresh(SiteWatch *watch);
