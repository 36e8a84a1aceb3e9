/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The view (client/view.h) of the daemon itself: who leads, and whether the daemon is in touch with the API
 * server. It is the first line of `mysqlopctl status`, and the properties of the Manager on D-Bus. A daemon
 * fills in a DaemonState. A client with no daemon on its host works out what it can from the Lease. */

#include "lib/base/clock.h"
#include "lib/base/json.h"

/* The strings are borrowed. */
typedef struct DaemonState {
    const char *identity; /* the name under which this daemon takes the Lease */
    const char *leader;   /* the Lease's holder; NULL if none is known */
    bool leading;
    const char *server;    /* the API server's URL */
    const char *namespace; /* the watched namespaces, separated by commas; NULL for all */
    bool synced;           /* the cache has been filled, so a cluster that it lacks does not exist */
    const char *problem;   /* why the daemon cannot watch the API server at present; NULL if it can */
} DaemonState;

/* The keys are version identity leader leading server namespaces[] synced problem. */
Json *daemon_view_new(const DaemonState *state);

/* A view with the same keys, from the Lease alone. Its version and identity are empty, which is how readers
 * tell it from a local daemon's view. lease is NULL if no Lease exists, and now is the wall-clock time. */
Json *daemon_view_from_lease(Json *lease, const char *server, usec_t now);

/* The view for a client that has no right to read the Lease: no leader, and no problem either. */
Json *daemon_view_unknown(const char *server);

/* Whether the Lease has a holder that has renewed it in time, allowing for clock skew. */
bool lease_is_held(Json *lease, usec_t now);
