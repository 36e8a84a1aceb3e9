/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/advice.h"

#include "api/names.h"
#include "client/kind.h"
#include "client/view.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static bool is_terminating(Json *cluster) {
    return streq(json_get_string(cluster, "phase"), "Terminating");
}

char *advice_cause(Json *cluster) {
    if (json_get_bool(cluster, "healthy"))
        return NULL;
    if (is_terminating(cluster))
        return xstrdup("It is being deleted.");
    if (!isempty(json_get_string(cluster, "message")))
        return xstrdup(json_get_string(cluster, "message"));
    if (json_length(json_get(cluster, "conditions")) == 0)
        return xstrdup("No daemon has acted on it yet.");

    STRV_FOREACH (type, STRV(CONDITION_READY, CONDITION_HEALTHY)) {
        const char *message = json_get_string(cluster_view_condition(cluster, *type), "message");

        if (!cluster_view_holds(cluster, *type) && !isempty(message))
            return xstrdup(message);
    }
    return xstrdup("The daemon has not yet acted on its latest change.");
}

/* Always with the namespace, since the reader's context may have another. */
static char *command(Json *cluster, const char *start, const char *name) {
    return xasprintf("%s %s -n %s", start, name, json_get_string(cluster, "namespace"));
}

/* As the command line takes it: a name alone would find a cluster first. */
static char *reference(Json *view) {
    const ViewKind *kind = view_kind_of(view);
    const char *name = json_get_string(view, "name");

    return view_kind_is_cluster(kind) ? xstrdup(name) : xasprintf("%s/%s", kind->resource.plural, name);
}

char *advice_own_command(Json *cluster, const char *verb) {
    _cleanup_free_ char *start = xasprintf("mysqlopctl %s", verb), *name = reference(cluster);

    return command(cluster, start, name);
}

static Json *first_unready_member(Json *cluster) {
    JSON_ARRAY_FOREACH (member, json_get(cluster, "members"))
        if (!json_get_bool(member, "ready"))
            return member;
    return NULL;
}

char *advice_command(Json *cluster) {
    if (json_get_bool(cluster, "paused"))
        return advice_own_command(cluster, "resume");
    if (json_get_bool(cluster, "healthy"))
        return NULL;
    if (json_get_bool(cluster, "stopped") && !is_terminating(cluster))
        return advice_own_command(cluster, "start");

    if (!view_kind_is_cluster(view_kind_of(cluster))) {
        _cleanup_free_ char *name = reference(cluster);
        return command(cluster, "kubectl describe", name);
    }

    /* A member that has reported its version has a log to read. Kubernetes knows more about one that has
     * not, and one without a node may not even have a pod. */
    Json *member = is_terminating(cluster) ? NULL : first_unready_member(cluster);
    const char *pod = json_get_string(member, "name");
    if (!isempty(json_get_string(member, "version")))
        return command(cluster, "mysqlopctl logs", pod);
    if (!isempty(json_get_string(member, "node")))
        return command(cluster, "kubectl describe pod", pod);
    return command(cluster, "kubectl describe mc", json_get_string(cluster, "name"));
}
