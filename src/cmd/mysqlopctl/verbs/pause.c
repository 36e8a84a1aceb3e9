/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/verbs/follow.h"

static bool arrived(Json *cluster, const Change *change) {
    return json_get_bool(cluster, "paused") == (change->type == CHANGE_PAUSE);
}

static int set_paused(const Options *options, ChangeType type, const char *result, Error *error) {
    _cleanup_json_ Json *before = NULL, *after = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    int r = lookup_cluster(options, options->arguments[0], &transport, &before, error);
    if (r >= 0)
        r = follow_cluster(transport, options, before, &(Change){.type = type}, arrived, &after, error);
    if (r < 0)
        return r;

    output_result(options, after, "%s %s", options->arguments[0], result);
    return EXIT_FINE;
}

int verb_pause(const Options *options, Error *error) {
    return set_paused(options, CHANGE_PAUSE, "is paused: nothing is changed, and nothing fails over.", error);
}

int verb_resume(const Options *options, Error *error) {
    return set_paused(options, CHANGE_RESUME, "is managed again.", error);
}
