/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/stats.h"

#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/runtime/internal.h"

static const usec_t bounds[] = {
    USEC_PER_MSEC, 10 * USEC_PER_MSEC, 50 * USEC_PER_MSEC, 250 * USEC_PER_MSEC,
    USEC_PER_SEC,  5 * USEC_PER_SEC,   30 * USEC_PER_SEC,  USEC_INFINITY,
};

static Meter passes = {"mysqlop_reconciles_total", "Passes over a resource. One that fails is tried again."};
static Meter durations = {"mysqlop_reconcile_duration_seconds", "How long a pass took, with its requests.",
                          bounds};

const Controller *const *runtime_controllers(const Runtime *runtime) {
    return runtime->options.controllers;
}

const Controller *runtime_controller(const Runtime *runtime, const char *kind) {
    for (const Controller *const *controller = runtime_controllers(runtime); *controller; controller++)
        if (streq((*controller)->resource->kind, kind))
            return *controller;
    return NULL;
}

int runtime_controller_error(const Runtime *runtime, const Controller *controller, const char *namespace,
                             const char **ret_message) {
    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes) {
        if (!scope_covers(*scope, controller, namespace))
            continue;

        int r = kube_informer_error((*scope)->resources, ret_message);
        if (r < 0)
            return r;
    }
    return 0;
}

usec_t runtime_stalled_for(const Runtime *runtime) {
    return queue_load(runtime->queue).stalled_for;
}

void runtime_count_pass(const Controller *controller, bool failed, usec_t duration) {
    const char *kind = controller->resource->kind;

    meter_declare(&passes, STRV("kind", kind, "result", "error"));
    meter_count(&passes, STRV("kind", kind, "result", failed ? "error" : "success"));
    meter_time(&durations, STRV("kind", kind), duration);
}

static double count_resources(const Runtime *runtime, const Controller *controller) {
    size_t count = 0;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, NULL))
            count += hashmap_size((*scope)->handles);
    return (double) count;
}

static double is_watching(const Runtime *runtime, const Controller *controller) {
    return runtime_synced(runtime, controller, NULL) &&
           runtime_controller_error(runtime, controller, NULL, NULL) >= 0;
}

static void write_by_kind(const Runtime *runtime, const char *name, const char *help,
                          double (*get)(const Runtime *runtime, const Controller *controller), Buffer *out) {
    metric_write_header(out, name, help);
    for (const Controller *const *controller = runtime_controllers(runtime); *controller; controller++)
        metric_write_sample(out, name, STRV("kind", (*controller)->resource->kind),
                            get(runtime, *controller));
}

void runtime_write_metrics(const Runtime *runtime, Buffer *out) {
    QueueLoad load = queue_load(runtime->queue);

    write_by_kind(runtime, "mysqlop_resources", "Resources in the daemon's cache.", count_resources, out);
    write_by_kind(runtime, "mysqlop_watching", "Whether the cache follows the API server.", is_watching, out);
    metric_write(out, "mysqlop_queue_waiting", "Resources whose pass is due and has not begun.",
                 load.waiting);
    metric_write(out, "mysqlop_queue_running", "Passes that are under way.", load.running);
    meter_write(&passes, out);
    meter_write(&durations, out);
}
