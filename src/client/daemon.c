/* SPDX-License-Identifier: Apache-2.0 */
#include "client/daemon.h"

#include "client/view-field.h"
#include "lib/base/alloc.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"

/* The Lease's renewTime comes from the clock of the daemon's host, which may differ from this host's. */
#define CLOCK_SKEW_USEC (10 * USEC_PER_SEC)

static Json *namespaces_view(const char *list) {
    _cleanup_strv_ char **names = strv_split(strempty(list), ", ");
    Json *view = json_new_array();

    STRV_FOREACH (name, names)
        json_append(view, view_string(*name));
    return view;
}

static Json *view_new(const char *version, const DaemonState *state) {
    return JSON_OBJECT(
        {"version", view_string(version)},
        {"identity", view_string(state->identity)},
        {"leader", view_string(state->leader)},
        {"leading", json_boolean(state->leading)},
        {"server", view_string(state->server)},
        {"namespaces", namespaces_view(state->namespace)},
        {"synced", json_boolean(state->synced)},
        {"problem", view_string(state->problem)});
}

Json *daemon_view_new(const DaemonState *state) {
    return view_new(PACKAGE_VERSION, state);
}

/* When the Lease was last renewed, or 0 if it has no holder. */
static usec_t lease_renewed(Json *lease) {
    usec_t renewed;

    if (isempty(json_get_string(lease, "spec", "holderIdentity")) ||
        timestamp_parse(strempty(json_get_string(lease, "spec", "renewTime")), &renewed) < 0)
        return 0;
    return renewed;
}

bool lease_is_held(Json *lease, usec_t now) {
    int64_t seconds = json_get_int(lease, "spec", "leaseDurationSeconds");
    usec_t renewed = lease_renewed(lease);

    return renewed > 0 && now <= renewed + (usec_t) MAX(seconds, 0) * USEC_PER_SEC + CLOCK_SKEW_USEC;
}

static char *lease_problem(Json *lease, usec_t now) {
    usec_t renewed = lease_renewed(lease);

    if (lease_is_held(lease, now))
        return NULL;
    if (renewed == 0)
        return xstrdup("nobody holds the Lease");

    _cleanup_free_ char *age = duration_format((now - renewed) / USEC_PER_SEC * USEC_PER_SEC);
    return xasprintf("%s last renewed the Lease %s ago", json_get_string(lease, "spec", "holderIdentity"),
                     age);
}

Json *daemon_view_from_lease(Json *lease, const char *server, usec_t now) {
    _cleanup_free_ char *problem = lease_problem(lease, now);
    const char *leader = problem ? NULL : json_get_string(lease, "spec", "holderIdentity");

    return view_new(NULL,
                    &(DaemonState){.leader = leader, .server = server, .synced = true, .problem = problem});
}

Json *daemon_view_unknown(const char *server) {
    return view_new(NULL, &(DaemonState){.server = server, .synced = true});
}
