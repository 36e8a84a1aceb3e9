/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/verbs/patch.h"

#include "api/kind.h"
#include "api/mysql/cluster.h"
#include "api/names.h"
#include "client/change.h"
#include "client/view.h"
#include "cmd/mysqlopctl/output/advice.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/lookup.h"
#include "cmd/mysqlopctl/transport/transport.h"
#include "cmd/mysqlopctl/verbs/daemon-warning.h"
#include "cmd/mysqlopctl/wait.h"
#include "lib/base/text.h"

/* Whether the resource in the view has reached the state that the change asks for. */
typedef bool (*IsComplete)(Json *view, const Change *change);

/* Requests the change and, unless --no-block was given, polls the resource until is_complete() holds. Gives
 * the last view that was fetched, which with --no-block may still be from before the change. */
static int apply_change(Transport *transport, const Options *options, Json *subject, const Change *change,
                        IsComplete is_complete, Json **ret, Error *error) {
    const char *name = json_get_string(subject, "name");
    bool needs_daemon = change->type != CHANGE_PAUSE && change->type != CHANGE_RESUME;
    _cleanup_free_ char *created = NULL;

    int r = transport->ops->request_change(transport, subject, change, &created, error);
    if (r < 0)
        return r;
    if (needs_daemon)
        warn_if_no_daemon(transport, WARNING_NO_PROGRESS);

    _cleanup_wait_ Wait wait = wait_begin(options, "the change");
    for (;;) {
        _cleanup_json_ Json *view = NULL;

        r = transport_get(transport, api_kind_of(subject), name, &view, error);
        if (r >= 0 && (!options->block || is_complete(view, change))) {
            *ret = TAKE_PTR(view);
            return 0;
        }

        _cleanup_free_ char *cause = json_get_bool(view, "current") ? advice_cause(view) : NULL;
        if (needs_daemon)
            wait_note(&wait, cause);
        r = wait_pause(&wait, r, error);
        if (r < 0)
            return r;
    }
}

static bool has_its_size(Json *view, unsigned size) {
    Json *members = json_get(view, "members");
    ClusterPhase settled = json_get_bool(view, "standby") ? CLUSTER_STANDBY : CLUSTER_RUNNING;

    return json_get_bool(view, "current") && json_get_int(view, "replicas") == size &&
           streq(json_get_string(view, "phase"), cluster_phase_to_string(settled)) &&
           json_get_int(view, "readyReplicas") == size && (!members || json_length(members) == size);
}

/* A paused or stopped cluster does not act on its new size. Returns the words that say so, or NULL. */
static const char *scale_blocker(Json *view) {
    if (json_get_bool(view, "paused"))
        return " once it is resumed";
    return json_get_bool(view, "stopped") ? " once it is started" : NULL;
}

static bool scale_is_complete(Json *view, const Change *change) {
    return json_get_int(view, "replicas") == change->replicas &&
           (scale_blocker(view) || has_its_size(view, change->replicas));
}

static int run_scale(const Options *options, Error *error) {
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

    r = apply_change(transport, options, before, &change, scale_is_complete, &after, error);
    if (r < 0)
        return r;

    bool done = has_its_size(after, change.replicas);
    output_result(options, after, "%s %s %u %s%s%s.", json_get_string(after, "name"),
                  done ? "has" : "will have", change.replicas,
                  api_kind_is_cluster(api_kind_of(after)) ? "member" : "pod", size == 1 ? "" : "s",
                  done ? "" : strempty(scale_blocker(after)));
    return EXIT_FINE;
}

const Verb scale_verb = {
    .name = "scale",
    .arguments = "RESOURCE N",
    .summary = "Set the number of members",
    .run = run_scale,
    .arguments_min = 2,
    .arguments_max = 2,
};

static bool pause_is_complete(Json *cluster, const Change *change) {
    return json_get_bool(cluster, "paused") == (change->type == CHANGE_PAUSE);
}

static int set_paused(const Options *options, ChangeType type, const char *result, Error *error) {
    _cleanup_json_ Json *before = NULL, *after = NULL;
    _cleanup_transport_ Transport *transport = NULL;

    int r = lookup_cluster(options, options->arguments[0], &transport, &before, error);
    if (r < 0)
        return r;

    r = apply_change(transport, options, before, &(Change){.type = type}, pause_is_complete, &after, error);
    if (r < 0)
        return r;

    output_result(options, after, "%s %s", options->arguments[0], result);
    return EXIT_FINE;
}

static int run_pause(const Options *options, Error *error) {
    return set_paused(options, CHANGE_PAUSE, "is paused: nothing is changed, and nothing fails over.", error);
}

const Verb pause_verb = {
    .name = "pause",
    .arguments = "NAME",
    .summary = "Stop changing a cluster or failing it over",
    .run = run_pause,
    .arguments_min = 1,
    .arguments_max = 1,
};

static int run_resume(const Options *options, Error *error) {
    return set_paused(options, CHANGE_RESUME, "is managed again.", error);
}

const Verb resume_verb = {
    .name = "resume",
    .arguments = "NAME",
    .summary = "Undo pause",
    .run = run_resume,
    .arguments_min = 1,
    .arguments_max = 1,
};

static bool has_stopped_or_started(Json *cluster, const Change *change) {
    /* A standby has started even if its source is away. */
    if (change->type == CHANGE_START)
        return json_get_bool(cluster, "current") && cluster_view_holds(cluster, CONDITION_READY) &&
               cluster_view_holds(cluster, CONDITION_HEALTHY);
    return json_get_bool(cluster, "current") &&
           streq(json_get_string(cluster, "phase"), cluster_phase_to_string(CLUSTER_STOPPED));
}

/* A paused cluster does not act on spec.stopped, so for it there is nothing more to wait for. */
static bool stop_is_complete(Json *cluster, const Change *change) {
    return json_get_bool(cluster, "stopped") == (change->type == CHANGE_STOP) &&
           (json_get_bool(cluster, "paused") || has_stopped_or_started(cluster, change));
}

static int set_stopped(const Options *options, ChangeType type, Error *error) {
    _cleanup_json_ Json *before = NULL, *after = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    const char *name = options->arguments[0];
    const Change change = {.type = type};
    bool stop = type == CHANGE_STOP;

    int r = lookup_cluster(options, name, &transport, &before, error);
    if (r < 0)
        return r;

    /* No data is lost, so a script without a terminal needs no --yes. */
    if (stop && !json_get_bool(before, "stopped") && !options->yes && isatty(STDIN_FILENO)) {
        output_note("%s in namespace %s will drop its clients and serve none. Its volumes stay.", name,
                    transport->namespace);
        r = output_confirm(options, "Stop it?", error);
        if (r < 0)
            return r;
    }

    r = apply_change(transport, options, before, &change, stop_is_complete, &after, error);
    if (r < 0)
        return r;

    if (json_get_bool(after, "stopped") == stop && has_stopped_or_started(after, &change))
        output_result(options, after, "%s is %s.", name, stop ? "stopped, and keeps its volumes" : "running");
    else
        output_result(options, after, "%s will %s%s.", name, stop ? "stop" : "start",
                      json_get_bool(after, "paused") ? " once it is resumed" : "");
    return EXIT_FINE;
}

static int run_stop(const Options *options, Error *error) {
    return set_stopped(options, CHANGE_STOP, error);
}

const Verb stop_verb = {
    .name = "stop",
    .arguments = "NAME",
    .summary = "Stop every member, and keep the volumes",
    .run = run_stop,
    .arguments_min = 1,
    .arguments_max = 1,
};

static int run_start(const Options *options, Error *error) {
    return set_stopped(options, CHANGE_START, error);
}

const Verb start_verb = {
    .name = "start",
    .arguments = "NAME",
    .summary = "Undo stop",
    .run = run_start,
    .arguments_min = 1,
    .arguments_max = 1,
};

static int run_reconcile(const Options *options, Error *error) {
    _cleanup_json_ Json *view = NULL;
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_free_ char *created = NULL;

    int r = lookup_resource(options, options->arguments[0], &transport, &view, error);
    if (r < 0)
        return r;

    r = transport->ops->request_change(transport, view, &(Change){.type = CHANGE_RECONCILE}, &created, error);
    if (r < 0)
        return r;

    warn_if_no_daemon(transport, WARNING_NO_PROGRESS);
    output_result(options, view, "The daemon will look at %s again.", json_get_string(view, "name"));
    return EXIT_FINE;
}

const Verb reconcile_verb = {
    .name = "reconcile",
    .arguments = "RESOURCE",
    .summary = "Make the daemon reconcile a resource now",
    .run = run_reconcile,
    .arguments_min = 1,
    .arguments_max = 1,
};
