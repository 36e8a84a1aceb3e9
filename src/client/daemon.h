/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a daemon says about itself. It only borrows its strings. */

#include "lib/base/clock.h"
#include "lib/base/json.h"

typedef struct DaemonState {
    const char *identity; /* its own, in the Lease */
    const char *leader;   /* who holds the Lease; NULL if nobody is known to */
    bool leading;
    const char *server;    /* the API server's URL */
    const char *namespace; /* those that it watches, with commas between; NULL for all */
    bool synced;           /* its cache of clusters has been filled, so what that lacks does not exist */
    const char *problem;   /* why it cannot follow the API server just now; NULL if it can */
} DaemonState;

/* version identity leader leading server namespaces[] synced problem */
Json *daemon_view_new(const DaemonState *state);

/* The same keys, as far as the Lease tells them to a client with no daemon at hand; version and identity are
 * empty. An absent lease is one that does not exist. now is the time of day. */
Json *daemon_view_from_lease(Json *lease, const char *server, usec_t now);

/* For a client that may not read the Lease. */
Json *daemon_view_unknown(const char *server);

bool lease_is_held(Json *lease, usec_t now);
