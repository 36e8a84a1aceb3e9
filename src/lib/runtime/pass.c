/* SPDX-License-Identifier: Apache-2.0 */

/* One pass over one resource: the finalizer, then the children side by side, then the status, which is
 * decided afresh so that it shows what has just happened. */

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "lib/runtime/internal.h"
#include "lib/runtime/stats.h"
#include "lib/runtime/task.h"

#define RESYNC_PERIOD (10 * USEC_PER_MINUTE)
#define FINALIZE_TIMEOUT (45 * USEC_PER_SEC)
#define RACES_MAX 3

struct Pass {
    ResourceHandle *handle;
    const Controller *controller;
    Observation seen;
    Plan plan;

    Task **tasks;
    size_t n_tasks;
    size_t n_running;
    KubeRequest *request;
    bool failed;
    usec_t started;
};

static void pass_drop_tasks(Pass *pass) {
    while (pass->n_tasks > 0)
        task_free(pass->tasks[--pass->n_tasks]);
}

void pass_free(Pass *pass) {
    if (!pass)
        return;

    pass_drop_tasks(pass);
    free(pass->tasks);
    kube_request_free(pass->request);
    plan_done(&pass->plan);
    observation_done(&pass->seen);
    free(pass);
}

static void pass_finish(Pass *pass) {
    ResourceHandle *handle = pass->handle;
    usec_t delay = pass->plan.requeue ?: RESYNC_PERIOD + random_below(RESYNC_PERIOD / 4);

    resource_handle_follow_lookups(handle);
    runtime_count_pass(pass->controller, pass->failed, clock_monotonic() - pass->started);
    queue_add(resource_handle_runtime(handle)->queue, &handle->item, delay);
    queue_finish(&handle->item, pass->failed);
    pass_free(TAKE_PTR(handle->pass));
}

/* False if the decision needs an object that is not known yet. */
static bool pass_decide(Pass *pass) {
    plan_done(&pass->plan);
    resource_handle_observe(pass->handle, &pass->seen);
    pass->controller->decide(&pass->seen, pass->seen.state, &pass->plan);
    return resource_handle_watch(pass->handle, &pass->seen, &pass->plan);
}

static void on_patched(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Pass *pass = userdata;

    if (response->result >= 0) {
        resource_handle_feed(pass->handle, NULL, response->object);
        JSON_ARRAY_FOREACH (event, pass->plan.events)
            resource_handle_announce(pass->handle, json_get_bool(event, "warning"),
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
        .namespace = pass->handle->namespace,
        .name = pass->handle->name,
        .subresource = subresource,
        .body = patch,
    };

    kube_request_free(pass->request);
    pass->request =
        kube_request_new(runtime_client(resource_handle_runtime(pass->handle)), &call, on_done, pass);
}

static void patch_status_field(Json *patch, const char *key, Json *value) {
    _cleanup_free_ char *pointer = xasprintf("/status/%s", key);

    json_append(patch, patch_step(value ? "add" : "remove", pointer, json_ref(value)));
}

/* Field by field, so that it cannot touch the foreign one. */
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

static void pass_report(Pass *pass) {
    if (pass_decide(pass))
        pass_write_status(pass);
    else
        pass_finish(pass);
}

static void on_finalizer_set(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Pass *pass = userdata;

    if (!result_is_refusal(response->result) || object_is_deleted(pass->seen.object))
        return on_patched(request, response, pass);

    pass->failed = true;
    trouble_set(&pass->seen.trouble, response->result == -EPERM ? "Forbidden" : "Rejected",
                "mysqlopd cannot add its finalizer: %s", response->message);
    pass_report(pass);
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
    ResourceHandle *handle = pass->handle;
    bool finalized = pass->plan.finalized && !pass->failed;
    usec_t now = clock_monotonic();

    if (!finalized && pass->controller->patient)
        return pass_write_status(pass);

    /* Counted from our first attempt, since no daemon may have been running when it was deleted. */
    if (handle->finalize_until == 0)
        handle->finalize_until = now + FINALIZE_TIMEOUT;

    if (!finalized && now < handle->finalize_until) {
        plan_requeue(&pass->plan, handle->finalize_until - now);
        return pass->seen.trouble.reason ? pass_write_status(pass) : pass_finish(pass);
    }

    /* Said first, since the subject may be gone before the answer to the patch arrives. */
    if (!finalized) {
        _cleanup_free_ char *message =
            xasprintf("Not everything could be removed in time. %s", strempty(pass->seen.trouble.message));

        resource_handle_announce(handle, true, "CleanupIncomplete", text_strip(message));
    }
    pass_set_finalizer(pass, false);
}

/* When many resources arrive at once, their children go first. A first status would not last anyway. */
static bool pass_may_put_off_status(const Pass *pass) {
    QueueLoad load = queue_load(resource_handle_runtime(pass->handle)->queue);

    return !pass->failed && !json_get(pass->seen.object, "status") && load.waiting > PASSES_MAX;
}

static void pass_conclude(Pass *pass) {
    /* A lost race may have hidden a trouble that is still there, so status waits for the next try. */
    if (pass->failed && !pass->seen.trouble.reason && !object_is_deleted(pass->seen.object) &&
        pass->handle->item.failures < RACES_MAX)
        return pass_finish(pass);

    bool acted = pass->n_tasks > 0;
    pass_drop_tasks(pass);
    if (acted && !pass_decide(pass))
        return pass_finish(pass);

    if (object_is_deleted(pass->seen.object))
        pass_finalize(pass);
    else if (acted && pass_may_put_off_status(pass)) {
        resource_handle_wake(pass->handle);
        pass_finish(pass);
    } else
        pass_write_status(pass);
}

static void on_task_done(bool failed, const Trouble *trouble, void *userdata) {
    Pass *pass = userdata;
    Trouble *shown = &pass->seen.trouble;

    /* Tasks end in any order, and status must not follow that. */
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

static void pass_prune(Pass *pass, const Kind *kind) {
    JSON_ARRAY_FOREACH (object, observation_list(&pass->seen, kind))
        if (child_is_owned(object, pass->seen.object) && !object_is_deleted(object) &&
            !plan_wants(&pass->plan, kind, object))
            pass_add_task(pass,
                          task_new_remove(pass->handle, &(Removal){kind, object}, true, on_task_done, pass));
}

static void pass_act(Pass *pass) {
    ResourceHandle *handle = pass->handle;

    ARRAY_FOREACH (child, pass->plan.children, pass->plan.n_children)
        pass_add_task(pass, task_new_apply(handle, pass->seen.object, child, on_task_done, pass));
    ARRAY_FOREACH (removal, pass->plan.removals, pass->plan.n_removals)
        pass_add_task(pass, task_new_remove(handle, removal, false, on_task_done, pass));
    ARRAY_FOREACH (patch, pass->plan.patches, pass->plan.n_patches)
        pass_add_task(pass, task_new_patch(handle, patch, on_task_done, pass));

    /* kubectl delete --cascade=orphan asks for the children to stay. */
    if (pass->plan.complete && !object_has_finalizer(pass->seen.object, "orphan"))
        ARRAY_FOREACH (source, handle->scope->sources, handle->scope->n_sources)
            pass_prune(pass, source->kind);
}

void pass_start(void *userdata) {
    ResourceHandle *handle = userdata;
    Pass *pass = handle->pass = new0(Pass, 1);

    *pass = (Pass){.handle = handle, .controller = handle->scope->controller, .started = clock_monotonic()};
    if (!runtime_leads(resource_handle_runtime(handle)) ||
        !scope_is_ready(handle->scope, &pass->seen.trouble))
        return pass_finish(pass);

    const char *finalizer = pass->controller->finalizer;
    pass->seen.object = resource_handle_object(handle);
    bool held = finalizer && object_has_finalizer(pass->seen.object, finalizer);
    if (!held && object_is_deleted(pass->seen.object))
        return pass_finish(pass);
    if (!held && finalizer)
        return pass_set_finalizer(pass, true);

    if (!pass_decide(pass))
        return pass_finish(pass);

    /* With a cache missing, what seems absent may well exist. */
    if (pass->seen.trouble.reason)
        pass->failed = true;
    else
        pass_act(pass);

    if (pass->n_running == 0)
        pass_conclude(pass);
}
