/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/cluster.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/follow.h"
#include "lib/base/text.h"

static bool is_done(Json *cluster, const Change *change) {
    if (change->type == CHANGE_START)
        return json_get_bool(cluster, "healthy");
    return json_get_bool(cluster, "current") &&
           streq(json_get_string(cluster, "phase"), cluster_phase_to_string(CLUSTER_STOPPED));
}

/* A paused cluster gets no further than its spec. */
static bool arrived(Json *cluster, const Change *change) {
    return json_get_bool(cluster, "stopped") == (change->type == CHANGE_STOP) &&
           (json_get_bool(cluster, "paused") || is_done(cluster, change));
}

static int set_stopped(const Options *options, ChangeType type, Error *error) {
    _cleanup_json_ Json *before = NULL, *after = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    const char *name = options->arguments[0];
    const Change change = {.type = type};
    bool stop = type == CHANGE_STOP;

    int r = lookup_cluster(options, name, &transport, &before, error);

    /* Nothing is lost, so a script is not asked. */
    if (r >= 0 && stop && !json_get_bool(before, "stopped") && !options->yes && isatty(STDIN_FILENO)) {
        output_note("%s in namespace %s will drop its clients and serve none. Its volumes stay.", name,
                    transport->namespace);
        r = output_confirm(options, "Stop it?", error);
    }
    if (r >= 0)
        r = follow_cluster(transport, options, before, &change, arrived, &after, error);
    if (r < 0)
        return r;

    if (json_get_bool(after, "stopped") == stop && is_done(after, &change))
        output_result(options, after, "%s is %s.", name, stop ? "stopped, and keeps its volumes" : "running");
    else
        output_result(options, after, "%s will %s%s.", name, stop ? "stop" : "start",
                      json_get_bool(after, "paused") ? " once it is resumed" : "");
    return EXIT_FINE;
}

int verb_stop(const Options *options, Error *error) {
    return set_stopped(options, CHANGE_STOP, error);
}

int verb_start(const Options *options, Error *error) {
    return set_stopped(options, CHANGE_START, error);
}
