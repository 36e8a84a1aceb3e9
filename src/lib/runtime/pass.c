/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/pass.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "lib/runtime/task.h"

#define RESYNC_PERIOD (10 * USEC_PER_MINUTE)
#define FINALIZE_TIMEOUT (45 * USEC_PER_SEC)

/* For how many failed passes in a row the status may be held back. See pass_conclude(). */
#define SILENT_RETRIES_MAX 3

typedef struct Pass Pass;

struct PassRunner {
    const RuntimeContext *context;
    ControllerCache *cache;
    ResourceHandle *handle;
    QueueItem item;
    Pass *pass; /* NULL between passes */

    AcceptedDrift accepted_drift;
    usec_t finalize_until; /* 0 until the first pass after the resource's deletion */
};

struct Pass {
    PassRunner *runner;
    ResourceHandle *handle;
    const Controller *controller;
    Observation seen;
    Plan plan;

    Task **tasks;
    size_t n_tasks;
    size_t n_running;
    KubeRequest *request; /* the patch of the resource's finalizers or status */
    bool failed;
    usec_t started;
};

static const usec_t bounds[] = {
    USEC_PER_MSEC, 10 * USEC_PER_MSEC, 50 * USEC_PER_MSEC, 250 * USEC_PER_MSEC,
    USEC_PER_SEC,  5 * USEC_PER_SEC,   30 * USEC_PER_SEC,  USEC_INFINITY,
};

static MetricFamily passes = {"mysqlop_reconciles_total", "Reconcile passes. A pass that fails is retried."};
static MetricFamily durations = {"mysqlop_reconcile_duration_seconds",
                                 "How long a reconcile pass took, including its API requests.", bounds};

static void count_pass(const Controller *controller, bool failed, usec_t duration) {
    const char *kind = controller->resource->kind;

    metric_family_declare(&passes, STRV("kind", kind, "result", "error"));
    metric_family_increment(&passes, STRV("kind", kind, "result", failed ? "error" : "success"));
    metric_family_observe(&durations, STRV("kind", kind), duration);
}

void pass_write_metrics(Buffer *out) {
    metric_family_write(&passes, out);
    metric_family_write(&durations, out);
}

static void pass_drop_tasks(Pass *pass) {
    while (pass->n_tasks > 0)
        task_free(pass->tasks[--pass->n_tasks]);
}

static void pass_free(Pass *pass) {
    if (!pass)
        return;

    pass_drop_tasks(pass);
    free(pass->tasks);
    kube_request_free(pass->request);
    plan_done(&pass->plan);
    observation_done(&pass->seen);
    free(pass);
}

/* Frees the pass. Any function below that ends in a call of this one may therefore have freed it too. */
static void pass_finish(Pass *pass) {
    PassRunner *runner = pass->runner;
    usec_t delay = pass->plan.requeue ?: RESYNC_PERIOD + random_below(RESYNC_PERIOD / 4);

    resource_handle_watch_lookups(pass->handle);
    count_pass(pass->controller, pass->failed, clock_monotonic() - pass->started);
    queue_add(runner->context->queue, &runner->item, delay);
    queue_finish(&runner->item, pass->failed);
    pass_free(TAKE_PTR(runner->pass));
}

/* Returns false if the plan must not be used, since it has looked up an object that is not known yet. */
static bool pass_decide(Pass *pass) {
    plan_done(&pass->plan);
    resource_handle_observe(pass->handle, &pass->seen);
    pass->controller->decide(&pass->seen, resource_handle_state(pass->handle), &pass->plan);
    return resource_handle_update_lookups(pass->handle, &pass->seen, &pass->plan);
}

static void on_patched(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Pass *pass = userdata;

    if (response->result >= 0) {
        resource_handle_update_cache(pass->handle, NULL, response->object);
        JSON_ARRAY_FOREACH (event, pass->plan.events)
            resource_handle_emit_event(pass->handle, json_get_bool(event, "warning"),
                                       json_get_string(event, "reason"), json_get_string(event, "message"));
    } else {
        resource_handle_log(pass->handle, result_is_refusal(response->result) ? LOG_WARNING : LOG_DEBUG,
                            "Cannot update the %s: %s", pass->controller->resource->kind, response->message);
        pass->failed = true;
    }
    pass_finish(pass);
}

static void pass_patch(Pass *pass, const char *subresource, Json *patch, KubeDone on_done) {
    const KubeCall call = {
        .verb = KUBE_JSON_PATCH,
        .resource = pass->controller->resource,
        .namespace = resource_handle_namespace(pass->handle),
        .name = resource_handle_name(pass->handle),
        .subresource = subresource,
        .body = patch,
    };

    kube_request_free(pass->request);
    pass->request = kube_request_new(pass->runner->context->client, &call, on_done, pass);
}

static void patch_status_field(Json *patch, const char *key, Json *value) {
    _cleanup_free_ char *pointer = xasprintf("/status/%s", key);

    json_append(patch, patch_step(value ? "add" : "remove", pointer, json_ref(value)));
}

/* The status is patched key by key, so that the controller's foreign_status is never overwritten. */
static void pass_write_status(Pass *pass) {
    Json *object = pass->seen.object, *old = json_get(object, "status"), *status = pass->plan.status;

    if (!status)
        return pass_finish(pass);

    _cleanup_json_ Json *patch = JSON_ARRAY(patch_step_unchanged(object));
    if (!old)
        json_append(patch, patch_step("add", "/status", json_new_object()));

    json_set(status, "observedGeneration", json_ref(json_get(object, "metadata", "generation")));
    JSON_OBJECT_FOREACH (field, status)
        if (!json_equal(json_get(old, field.key), field.value))
            patch_status_field(patch, field.key, field.value);
    JSON_OBJECT_FOREACH (field, old)
        if (!json_get(status, field.key) && !streq(field.key, pass->controller->foreign_status))
            patch_status_field(patch, field.key, NULL);

    if (json_length(patch) == 1)
        return pass_finish(pass);
    pass_patch(pass, "status", patch, on_patched);
}

static void on_finalizer_set(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Pass *pass = userdata;

    if (!result_is_refusal(response->result) || object_is_deleted(pass->seen.object))
        return on_patched(request, response, pass);

    /* Without its finalizer the resource gets no children, so its status has to say why. */
    pass->failed = true;
    trouble_set(&pass->seen.trouble, response->result == -EPERM ? "Forbidden" : "Rejected",
                "mysqlopd cannot add its finalizer: %s", response->message);
    if (!pass_decide(pass))
        return pass_finish(pass);
    pass_write_status(pass);
}

static void pass_set_finalizer(Pass *pass, bool present) {
    Json *finalizers = JSON_ARRAY(present ? json_string(pass->controller->finalizer) : NULL);

    JSON_ARRAY_FOREACH (item, json_get(pass->seen.object, "metadata", "finalizers"))
        if (!streq(json_as_string(item), pass->controller->finalizer))
            json_append(finalizers, json_ref(item));

    _cleanup_json_ Json *patch = JSON_ARRAY(patch_step_unchanged(pass->seen.object),
                                            patch_step("add", "/metadata/finalizers", finalizers));
    pass_patch(pass, NULL, patch, on_finalizer_set);
}

static void pass_finalize(Pass *pass) {
    PassRunner *runner = pass->runner;
    bool finalized = pass->plan.finalized && !pass->failed;
    usec_t now = clock_monotonic();

    if (!finalized && pass->controller->finalizer_waits_forever)
        return pass_write_status(pass);

    /* The time limit counts from the first attempt, and not from the deletionTimestamp: there may have been
     * no daemon running when the resource was deleted. */
    if (runner->finalize_until == 0)
        runner->finalize_until = now + FINALIZE_TIMEOUT;

    if (!finalized && now < runner->finalize_until) {
        plan_requeue(&pass->plan, runner->finalize_until - now);
        return pass->seen.trouble.reason ? pass_write_status(pass) : pass_finish(pass);
    }

    /* The Event is emitted before the finalizer is removed. After that the resource, and this pass with it,
     * may be gone before the response to the patch arrives. */
    if (!finalized) {
        _cleanup_free_ char *message =
            xasprintf("Not everything could be removed in time. %s", strempty(pass->seen.trouble.message));

        resource_handle_emit_event(pass->handle, true, "CleanupIncomplete", text_strip(message));
    }
    pass_set_finalizer(pass, false);
}

/* When many resources are created at once, creating their children comes before writing their first
 * status, which would soon be out of date anyway. */
static bool pass_may_postpone_status(const Pass *pass) {
    QueueLoad load = queue_load(pass->runner->context->queue);

    return !pass->failed && !json_get(pass->seen.object, "status") && load.waiting > PASSES_MAX;
}

/* Called once every task has ended, or at once if there were none. */
static void pass_conclude(Pass *pass) {
    /* A failure without a trouble is usually a conflict with another writer. The write might otherwise have
     * been refused, as in the pass before, so a status written now could wrongly clear that trouble. Leave
     * the status to the retry, unless such failures keep happening. */
    if (pass->failed && !pass->seen.trouble.reason && !object_is_deleted(pass->seen.object) &&
        pass->runner->item.failures < SILENT_RETRIES_MAX)
        return pass_finish(pass);

    bool acted = pass->n_tasks > 0;
    pass_drop_tasks(pass);
    if (acted && !pass_decide(pass))
        return pass_finish(pass);

    if (object_is_deleted(pass->seen.object))
        return pass_finalize(pass);

    if (acted && pass_may_postpone_status(pass)) {
        resource_handle_enqueue(pass->handle);
        return pass_finish(pass);
    }
    pass_write_status(pass);
}

static void on_task_done(bool failed, const Trouble *trouble, void *userdata) {
    Pass *pass = userdata;
    Trouble *shown = &pass->seen.trouble;

    /* Of several troubles, keep the one whose message sorts first. Tasks end in any order, and the status
     * must not change from pass to pass with that order. */
    if (trouble->reason && shown->reason && strcmp(trouble->message, shown->message) < 0)
        trouble_done(shown);
    if (trouble->reason)
        trouble_set(shown, trouble->reason, "%s", trouble->message);

    pass->failed = pass->failed || failed;
    if (--pass->n_running == 0)
        pass_conclude(pass);
}

static void pass_add_task(Pass *pass, Task *task) {
    if (!task)
        return;

    pass->tasks = xreallocarray(pass->tasks, pass->n_tasks + 1, sizeof(Task *));
    pass->tasks[pass->n_tasks++] = task;
    pass->n_running++;
}

static bool plan_wants(const Plan *plan, const Kind *kind, Json *object) {
    ARRAY_FOREACH (child, plan->children, plan->n_children)
        if (child->kind == kind && streq(kube_object_name(child->object), kube_object_name(object)))
            return true;
    return false;
}

/* Deletes the children of this kind that the resource owns and the plan does not list. */
static void pass_prune(Pass *pass, const Kind *kind) {
    JSON_ARRAY_FOREACH (object, observation_list(&pass->seen, kind))
        if (child_is_owned(object, pass->seen.object) && !object_is_deleted(object) &&
            !plan_wants(&pass->plan, kind, object))
            pass_add_task(pass,
                          task_new_remove(pass->handle, &(Removal){kind, object}, true, on_task_done, pass));
}

static void pass_start_tasks(Pass *pass) {
    ResourceHandle *handle = pass->handle;

    ARRAY_FOREACH (child, pass->plan.children, pass->plan.n_children)
        pass_add_task(pass, task_new_apply(handle, pass->seen.object, child, &pass->runner->accepted_drift,
                                           on_task_done, pass));
    ARRAY_FOREACH (removal, pass->plan.removals, pass->plan.n_removals)
        pass_add_task(pass, task_new_remove(handle, removal, false, on_task_done, pass));
    ARRAY_FOREACH (patch, pass->plan.patches, pass->plan.n_patches)
        pass_add_task(pass, task_new_patch(handle, patch, on_task_done, pass));

    /* kubectl delete --cascade=orphan asks for the children to stay. */
    if (pass->plan.complete && !object_has_finalizer(pass->seen.object, "orphan"))
        for (const Kind *const *kind = pass->controller->kinds; kind && *kind; kind++)
            pass_prune(pass, *kind);
}

static void pass_run(Pass *pass) {
    const PassRunner *runner = pass->runner;
    const char *finalizer = pass->controller->finalizer;

    if (!runtime_context_leads(runner->context))
        return pass_finish(pass);
    if (!controller_cache_is_ready(runner->cache, &pass->seen.trouble))
        return pass_finish(pass);

    pass->seen.object = resource_handle_object(pass->handle);
    bool has_finalizer = finalizer && object_has_finalizer(pass->seen.object, finalizer);
    if (!has_finalizer && object_is_deleted(pass->seen.object))
        return pass_finish(pass);
    if (!has_finalizer && finalizer)
        return pass_set_finalizer(pass, true);

    if (!pass_decide(pass))
        return pass_finish(pass);

    /* A trouble at this point means that one of the kinds cannot be watched. Objects that seem to be missing
     * may then well exist, so only the status is written. */
    if (pass->seen.trouble.reason)
        pass->failed = true;
    else
        pass_start_tasks(pass);

    if (pass->n_running == 0)
        pass_conclude(pass);
}

void pass_runner_start(void *userdata) {
    PassRunner *runner = userdata;

    runner->pass = new0(Pass, 1);
    *runner->pass = (Pass){
        .runner = runner,
        .handle = runner->handle,
        .controller = resource_handle_controller(runner->handle),
        .started = clock_monotonic(),
    };
    pass_run(runner->pass);
}

PassRunner *pass_runner_new(const RuntimeContext *context, ControllerCache *cache, Json *object) {
    PassRunner *runner = new0(PassRunner, 1);

    *runner = (PassRunner){.context = context, .cache = cache, .item.userdata = runner};
    runner->handle = resource_handle_new(context, cache, &runner->item, object);
    return runner;
}

void pass_runner_free(PassRunner *runner) {
    if (!runner)
        return;

    /* The queue item is removed last, since the controller's detach() may still ask for a pass. */
    pass_free(runner->pass);
    resource_handle_free(runner->handle);
    queue_remove(&runner->item);
    accepted_drift_done(&runner->accepted_drift);
    free(runner);
}

ResourceHandle *pass_runner_handle(const PassRunner *runner) {
    return runner->handle;
}

void pass_runner_enqueue_now(PassRunner *runner) {
    if (runtime_context_leads(runner->context))
        queue_add(runner->context->queue, &runner->item, 0);
}

void pass_runner_cancel(PassRunner *runner) {
    pass_free(TAKE_PTR(runner->pass));
    queue_remove(&runner->item);
}
