/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/cluster.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/follow.h"
#include "lib/base/text.h"

static bool has_its_size(Json *view, unsigned size) {
    Json *members = json_get(view, "members");

    return json_get_bool(view, "current") && json_get_int(view, "replicas") == size &&
           streq(json_get_string(view, "phase"), cluster_phase_to_string(CLUSTER_RUNNING)) &&
           json_get_int(view, "readyReplicas") == size && (!members || json_length(members) == size);
}

/* What keeps a cluster from getting further than its spec, or NULL. */
static const char *obstacle(Json *view) {
    if (json_get_bool(view, "paused"))
        return " once it is resumed";
    return json_get_bool(view, "stopped") ? " once it is started" : NULL;
}

static bool arrived(Json *view, const Change *change) {
    return json_get_int(view, "replicas") == change->replicas &&
           (obstacle(view) || has_its_size(view, change->replicas));
}

int verb_scale(const Options *options, Error *error) {
    _cleanup_json_ Json *before = NULL, *after = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    uint64_t size;

    if (text_to_u64(options->arguments[1], &size) < 0 || size < 1 || size > INT32_MAX)
        return error_set(error, -EUSAGE, "a cluster has from 1 to %d members, not \"%s\"",
                         CLUSTER_REPLICAS_MAX, options->arguments[1]);

    Change change = {.type = CHANGE_SCALE, .replicas = (unsigned) size};
    int r = lookup_resource(options, options->arguments[0], &transport, &before, error);
    if (r < 0)
        return r;
    if (change_check_kind(before, &change, error) < 0)
        return -EUSAGE;

    r = follow_cluster(transport, options, before, &change, arrived, &after, error);
    if (r < 0)
        return r;

    bool done = has_its_size(after, change.replicas);
    output_result(options, after, "%s %s %u %s%s%s.", json_get_string(after, "name"),
                  done ? "has" : "will have", change.replicas,
                  view_kind_is_cluster(view_kind_of(after)) ? "member" : "pod", size == 1 ? "" : "s",
                  done ? "" : strempty(obstacle(after)));
    return EXIT_FINE;
}
