/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/advice.h"

#include "api/kind.h"
#include "api/names.h"
#include "client/view.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static bool is_terminating(Json *view) {
    return streq(json_get_string(view, "phase"), "Terminating");
}

char *advice_cause(Json *view) {
    if (json_get_bool(view, "healthy"))
        return NULL;
    if (is_terminating(view))
        return xstrdup("It is being deleted.");
    if (!isempty(json_get_string(view, "message")))
        return xstrdup(json_get_string(view, "message"));
    if (json_length(json_get(view, "conditions")) == 0)
        return xstrdup("No daemon has acted on it yet.");

    STRV_FOREACH (type, STRV(CONDITION_READY, CONDITION_HEALTHY, CONDITION_FOLLOWING)) {
        const char *message = json_get_string(cluster_view_condition(view, *type), "message");

        if (!cluster_view_holds(view, *type) && !isempty(message))
            return xstrdup(message);
    }
    return xstrdup("The daemon has not yet acted on its latest change.");
}

/* A command always has -n, since the user's default namespace may be another. */
static char *command(Json *view, const char *start, const char *name) {
    return xasprintf("%s %s -n %s", start, name, json_get_string(view, "namespace"));
}

/* The resource as the command line takes it. Any kind but MySQLCluster is spelled out, since a name alone
 * would find a cluster of that name first. */
static char *reference(Json *view) {
    const ApiKind *kind = api_kind_of(view);
    const char *name = json_get_string(view, "name");

    return api_kind_is_cluster(kind) ? xstrdup(name) : xasprintf("%s/%s", kind->resource.plural, name);
}

char *advice_own_command(Json *view, const char *verb) {
    _cleanup_free_ char *start = xasprintf("mysqlopctl %s", verb), *name = reference(view);

    return command(view, start, name);
}

static Json *first_unready_member(Json *view) {
    JSON_ARRAY_FOREACH (member, json_get(view, "members"))
        if (!json_get_bool(member, "ready"))
            return member;
    return NULL;
}

char *advice_command(Json *view) {
    if (json_get_bool(view, "paused"))
        return advice_own_command(view, "resume");
    if (json_get_bool(view, "healthy"))
        return NULL;
    if (json_get_bool(view, "stopped") && !is_terminating(view))
        return advice_own_command(view, "start");

    if (!api_kind_is_cluster(api_kind_of(view))) {
        _cleanup_free_ char *name = reference(view);
        return command(view, "kubectl describe", name);
    }

    /* With sound members, all that is left is a standby that does not follow. */
    if (json_get_bool(view, "standby") && cluster_view_holds(view, CONDITION_HEALTHY) &&
        !is_terminating(view))
        return command(view, "mysqlopctl logs", json_get_string(view, "primary"));

    /* A member that has reported its version has run, and so has a log to read. For a member that has not,
     * the pod's description says more. A member without a node may not even have a pod. */
    Json *member = is_terminating(view) ? NULL : first_unready_member(view);
    const char *pod = json_get_string(member, "name");
    if (!isempty(json_get_string(member, "version")))
        return command(view, "mysqlopctl logs", pod);
    if (!isempty(json_get_string(member, "node")))
        return command(view, "kubectl describe pod", pod);
    return command(view, "kubectl describe mc", json_get_string(view, "name"));
}
