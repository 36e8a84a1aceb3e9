/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/task.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

/* An apply with this resourceVersion can only create. No existing object has the version, so an update
 * fails with a conflict, and the API server ignores the version when it creates an object. */
#define VERSION_CREATE_ONLY "1"

struct Task {
    ResourceHandle *handle;
    const Kind *kind;
    char *name;
    Trouble trouble;
    KubeRequest *request;
    TaskDone on_done;
    void *userdata;

    /* Only for task_new_apply(). */
    Json *owner;
    const DesiredChild *wanted;
    AcceptedDrift *accepted;
    Json *rendered;  /* the desired child, from child_render() */
    Json *live;      /* the existing child after kind_trim(); NULL if none is known */
    bool optimistic; /* the child is being created without reading first whether it exists */
};

void accepted_drift_done(AcceptedDrift *drift) {
    hashmap_free(TAKE_PTR(drift->fingerprints));
}

static Task *task_new(ResourceHandle *handle, const Kind *kind, Json *object, TaskDone on_done,
                      void *userdata) {
    Task *task = new0(Task, 1);

    *task = (Task){.handle = handle, .kind = kind, .on_done = on_done, .userdata = userdata};
    task->name = xstrdup(kube_object_name(object));
    return task;
}

void task_free(Task *task) {
    if (!task)
        return;

    kube_request_free(task->request);
    json_unref(task->rendered);
    json_unref(task->live);
    trouble_done(&task->trouble);
    free(task->name);
    free(task);
}

static const char *task_label(const Task *task) {
    return resource_handle_controller(task->handle)->label;
}

static void task_log(const Task *task, const char *done) {
    resource_handle_log(task->handle, LOG_INFO, "%s %s %s.", done, task->kind->resource->kind, task->name);
}

/* Takes ownership of the call's body. */
static void task_send(Task *task, KubeCall call, KubeDone on_done) {
    call.resource = task->kind->resource;
    call.namespace = resource_handle_namespace(task->handle);
    call.name = task->name;

    kube_request_free(task->request);
    task->request = kube_request_new(resource_handle_client(task->handle), &call, on_done, task);
    json_unref(call.body);
}

/* The callback may free the task. */
static void task_finish(Task *task, bool failed) {
    task->on_done(failed, &task->trouble, task->userdata);
}

static void task_record_error(Task *task, const char *verb, const KubeResponse *response) {
    const char *reason = response->result == -EPERM ? "Forbidden" : "Rejected";

    resource_handle_log(task->handle, LOG_DEBUG, "Cannot %s %s: %s", verb, task->name, response->message);
    if (result_is_refusal(response->result))
        trouble_set(&task->trouble, reason, "mysqlopd cannot %s %s %s: %s", verb, task->kind->resource->kind,
                    task->name, response->message);
}

static void task_fail(Task *task, const char *verb, const KubeResponse *response) {
    task_record_error(task, verb, response);
    task_finish(task, true);
}

static void task_store_live(Task *task, Json *object) {
    resource_handle_update_cache(task->handle, task->kind, object);
    json_unref(task->live);
    task->live = json_copy(object);
    kind_trim(task->kind, task->live);
}

static bool task_has_drifted(const Task *task) {
    return !task->kind->write_once && child_has_drifted(task->live, task->rendered);
}

static bool task_is_up_to_date(const Task *task) {
    if (!task_has_drifted(task))
        return true;

    _cleanup_free_ char *key = lookup_key(task->kind, task->name);
    const uint64_t *accepted = hashmap_get(task->accepted->fingerprints, key);
    return accepted && *accepted == child_fingerprint(task->live, task->rendered);
}

/* Ends the task successfully. Whatever still differs after the last write was changed by an admission
 * webhook, and writing again would only start an endless loop. */
static void task_accept_live(Task *task) {
    if (task_has_drifted(task)) {
        _cleanup_free_ char *key = lookup_key(task->kind, task->name);
        uint64_t *fingerprint = new0(uint64_t, 1);

        task_log(task, "Accepting the changes that the API server or an admission webhook made to");
        *fingerprint = child_fingerprint(task->live, task->rendered);
        if (!task->accepted->fingerprints)
            task->accepted->fingerprints = hashmap_new(free);
        hashmap_put(task->accepted->fingerprints, key, fingerprint);
    }
    task_finish(task, false);
}

static void on_deleted(KubeRequest *request, const KubeResponse *response, void *userdata) {
    if (response->result < 0 && response->result != -ENOENT)
        return task_fail(userdata, "delete", response);

    if (response->result >= 0)
        task_log(userdata, "Deleted");
    task_finish(userdata, false);
}

static void task_delete(Task *task, Json *object, bool unchanged, Json *options) {
    task_send(task,
              (KubeCall){.verb = KUBE_DELETE,
                         .uid = kube_object_uid(object),
                         .resource_version = unchanged ? kube_object_version(object) : NULL,
                         .body = options},
              on_deleted);
}

static void on_parts_replaced(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Task *task = userdata;

    if (response->result < 0)
        return task_fail(task, "update", response);

    bool changed = !streq(kube_object_version(response->object), kube_object_version(task->live));
    if (changed)
        task_log(task, "Removed foreign fields from");
    task_store_live(task, response->object);
    if (!task->trouble.reason)
        return task_accept_live(task);

    /* The apply before this patch was refused. If the patch changed anything, it may have removed the cause,
     * so the pass is retried without reporting the refusal. */
    if (changed)
        trouble_done(&task->trouble);
    task_finish(task, true);
}

/* Whether the API server finds the pod template invalid. A replacement could then not be created either,
 * so the existing child must not be deleted. */
static bool refuses_template(const KubeResponse *response) {
    JSON_ARRAY_FOREACH (cause, json_get(response->object, "details", "causes"))
        if (text_skip_prefix(strempty(json_get_string(cause, "field")), "spec.template"))
            return true;
    return false;
}

/* Tries the stronger means, after an apply that was refused as invalid or that left a difference. */
static void task_escalate(Task *task, bool may_replace) {
    if (may_replace && task->kind->needs_replacing &&
        task->kind->needs_replacing(task->live, task->rendered)) {
        const char *policy = task->kind->leaves_pods ? "Orphan" : "Background";

        trouble_done(&task->trouble);
        return task_delete(task, task->live, true, JSON_OBJECT({"propagationPolicy", json_string(policy)}));
    }

    if (!task->kind->whole)
        return task->trouble.reason ? task_finish(task, true) : task_accept_live(task);

    Json *patch = JSON_ARRAY(patch_step_unchanged(task->live));
    STRV_FOREACH (part, task->kind->whole) {
        Json *value = object_get_pointer(task->rendered, *part);

        if (value || object_get_pointer(task->live, *part))
            json_append(patch, patch_step(value ? "add" : "remove", *part, json_ref(value)));
    }
    task_send(task, (KubeCall){.verb = KUBE_JSON_PATCH, .body = patch}, on_parts_replaced);
}

static void task_read(Task *task);

static void on_applied(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Task *task = userdata;
    bool creating = !task->live;

    if (response->result < 0 && task->optimistic)
        return task_read(task);
    if (response->result < 0) {
        task_record_error(task, creating ? "create" : "update", response);
        if (creating || response->result != -EINVAL)
            return task_finish(task, true);
        return task_escalate(task, !refuses_template(response));
    }

    task_log(task, creating ? "Created" : "Updated");
    task_store_live(task, response->object);
    if (creating || !task_has_drifted(task))
        return task_accept_live(task);
    task_escalate(task, true);
}

static void task_apply(Task *task) {
    Json *body = json_copy(task->rendered);

    json_set(json_get(body, "metadata"), "uid", json_string(kube_object_uid(task->live)));
    json_set(json_get(body, "metadata"), "resourceVersion",
             json_string(kube_object_version(task->live) ?: VERSION_CREATE_ONLY));
    task_send(task, (KubeCall){.verb = KUBE_APPLY, .body = body}, on_applied);
}

static void task_create(Task *task) {
    if (task->wanted->generate) {
        _cleanup_error_ Error error = {};

        int r = task->wanted->generate(task->owner, task->wanted->object, &error);
        if (r < 0) {
            trouble_set(&task->trouble, "InternalError", "Cannot generate %s: %s", task->name,
                        error_message(&error, r));
            return task_finish(task, true);
        }

        json_unref(task->rendered);
        task->rendered = child_render(task->wanted, task->owner, task_label(task));
    }

    json_unref(TAKE_PTR(task->live));
    task_apply(task);
}

static void on_read(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Task *task = userdata;

    if (response->result == -ENOENT)
        return task_create(task);
    if (response->result < 0)
        return task_fail(task, "read", response);

    task_store_live(task, response->object);

    /* A generated child is never overwritten. The retry decides again, and sees that the child exists. */
    if (task->wanted->generate)
        return task_finish(task, true);

    if (!child_is_ours(task->live, task->owner, task_label(task))) {
        trouble_set(&task->trouble, "NameTaken",
                    "%s %s already exists and does not belong to this %s. Delete it, or choose another name.",
                    task->kind->resource->kind, task->name, json_get_string(task->owner, "kind"));
        return task_finish(task, true);
    }

    /* The child can be created again only once it is gone, so the pass has to be retried. */
    if (object_is_deleted(task->live))
        return task_finish(task, true);

    if (task_is_up_to_date(task))
        return task_finish(task, false);
    task_apply(task);
}

static void task_read(Task *task) {
    task->optimistic = false;
    task_send(task, (KubeCall){.verb = KUBE_GET}, on_read);
}

Task *task_new_apply(ResourceHandle *handle, Json *owner, const DesiredChild *wanted, AcceptedDrift *accepted,
                     TaskDone on_done, void *userdata) {
    Task *task = task_new(handle, wanted->kind, wanted->object, on_done, userdata);

    task->owner = owner;
    task->wanted = wanted;
    task->accepted = accepted;
    task->rendered = child_render(wanted, owner, task_label(task));
    task->live = resource_handle_get(handle, wanted->kind, task->name);

    /* A resource without a status is new, so its children are unlikely to exist. */
    task->optimistic = !task->live && !wanted->generate && !json_get(owner, "status");

    if (task->optimistic)
        task_apply(task);
    else if (!task->live || wanted->generate || !child_is_ours(task->live, owner, task_label(task)))
        task_read(task);
    else if (object_is_deleted(task->live) || task_is_up_to_date(task))
        task_free(TAKE_PTR(task));
    else
        task_apply(task);
    return task;
}

Task *task_new_remove(ResourceHandle *handle, const Removal *removal, bool unchanged, TaskDone on_done,
                      void *userdata) {
    Task *task = task_new(handle, removal->kind, removal->object, on_done, userdata);

    task_delete(task, removal->object, unchanged,
                JSON_OBJECT({"propagationPolicy", json_string("Background")},
                            {"gracePeriodSeconds", removal->force ? json_int(0) : NULL}));
    return task;
}

static void on_patched(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Task *task = userdata;

    if (response->result < 0)
        return task_fail(task, "update", response);

    task_log(task, "Updated");
    resource_handle_update_cache(task->handle, task->kind, response->object);
    task_finish(task, false);
}

Task *task_new_patch(ResourceHandle *handle, const Patch *patch, TaskDone on_done, void *userdata) {
    Task *task = task_new(handle, patch->kind, patch->object, on_done, userdata);
    Json *body = json_copy(patch->fields);

    if (!json_get(body, "metadata"))
        json_set(body, "metadata", json_new_object());
    json_set(json_get(body, "metadata"), "resourceVersion", json_string(kube_object_version(patch->object)));
    task_send(task, (KubeCall){.verb = KUBE_MERGE_PATCH, .body = body}, on_patched);
    return task;
}
