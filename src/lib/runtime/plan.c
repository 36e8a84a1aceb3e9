/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/plan.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define APPEND(array, count, ...)                                          \
    ({                                                                     \
        (array) = xreallocarray((array), (count) + 1, sizeof((array)[0])); \
        (array)[(count)++] = (__VA_ARGS__);                                \
    })

void trouble_set(Trouble *trouble, const char *reason, const char *format, ...) {
    va_list arguments;

    if (trouble->reason)
        return;

    va_start(arguments, format);
    *trouble = (Trouble){reason, xvasprintf(format, arguments)};
    va_end(arguments);
}

void trouble_done(Trouble *trouble) {
    free(trouble->message);
    *trouble = (Trouble){};
}

Json *objects_find(Json *objects, const char *name) {
    JSON_ARRAY_FOREACH (object, objects)
        if (streq(kube_object_name(object), name))
            return object;
    return NULL;
}

void observation_drop_objects(Observation *seen) {
    json_unref(TAKE_PTR(seen->object));
    json_unref(TAKE_PTR(seen->related));
    json_unref(TAKE_PTR(seen->lookups));
}

void observation_done(Observation *seen) {
    observation_drop_objects(seen);
    trouble_done(&seen->trouble);
}

Json *observation_list(const Observation *seen, const Kind *kind) {
    return json_get(seen->related, kind->resource->plural);
}

Json *observation_get(const Observation *seen, const Kind *kind, const char *name) {
    return objects_find(observation_list(seen, kind), name);
}

void plan_drop_changes(Plan *plan) {
    ARRAY_FOREACH (child, plan->children, plan->n_children)
        json_unref(child->object);
    ARRAY_FOREACH (removal, plan->removals, plan->n_removals)
        json_unref(removal->object);
    ARRAY_FOREACH (patch, plan->patches, plan->n_patches) {
        json_unref(patch->object);
        json_unref(patch->fields);
    }

    plan->n_children = plan->n_removals = plan->n_patches = 0;
    plan->complete = false;
}

void plan_done(Plan *plan) {
    plan_drop_changes(plan);
    ARRAY_FOREACH (lookup, plan->lookups, plan->n_lookups)
        free(lookup->name);

    free(plan->children);
    free(plan->removals);
    free(plan->patches);
    free(plan->lookups);
    json_unref(plan->status);
    json_unref(plan->events);
    *plan = (Plan){};
}

void plan_child(Plan *plan, DesiredChild wanted) {
    APPEND(plan->children, plan->n_children, wanted);
}

void plan_remove(Plan *plan, const Kind *kind, Json *object, bool force) {
    if (object && (force || !object_is_deleted(object)))
        APPEND(plan->removals, plan->n_removals, (Removal){kind, json_ref(object), force});
}

void plan_patch(Plan *plan, const Kind *kind, Json *object, Json *fields) {
    APPEND(plan->patches, plan->n_patches, (Patch){kind, json_ref(object), fields});
}

void plan_requeue(Plan *plan, usec_t delay) {
    if (plan->requeue == 0 || delay < plan->requeue)
        plan->requeue = MAX(delay, 1);
}

void plan_status(Plan *plan, const char *key, Json *value) {
    if (!plan->status)
        plan->status = json_new_object();
    json_set(plan->status, key, value);
}

void plan_event(Plan *plan, bool warning, const char *reason, const char *message) {
    /* Several conditions often change for the same reason, and one Event is enough. */
    if (json_find(plan->events, "reason", reason))
        return;

    if (!plan->events)
        plan->events = json_new_array();
    json_append(plan->events,
                JSON_OBJECT({"warning", json_boolean(warning)},
                                          {"reason", json_string(reason)},
                                          {"message", json_string(message)}));
}

char *lookup_key(const Kind *kind, const char *name) {
    return xasprintf("%s/%s", kind->resource->plural, name);
}

int plan_lookup(Plan *plan, const Observation *seen, const Kind *kind, const char *name, Json **ret,
                Error *error) {
    Json *object = observation_get(seen, kind, name);

    if (!object) {
        _cleanup_free_ char *key = lookup_key(kind, name);
        Json *answer = json_get(seen->lookups, key);

        APPEND(plan->lookups, plan->n_lookups, (Lookup){kind, xstrdup(name)});
        if (!answer)
            return -EAGAIN;
        if (json_get(answer, "error"))
            return error_set(error, -EIO, "%s", json_get_string(answer, "error"));
        object = json_get(answer, "object");
    }

    *ret = object;
    return 0;
}

void plan_condition(Plan *plan, const Observation *seen, Condition condition) {
    Json *old = object_get_condition(seen->object, condition.type);
    const char *status = condition.status ? "True" : "False";
    const char *since = json_get_string(old, "lastTransitionTime");
    bool same_status = streq(json_get_string(old, "status"), status);
    _cleanup_free_ char *now = timestamp_format(seen->now, false);

    if (!json_get(plan->status, "conditions"))
        plan_status(plan, "conditions", json_new_array());

    json_append(
        json_get(plan->status, "conditions"),
        JSON_OBJECT({"type", json_string(condition.type)},
                            {"status", json_string(status)},
                            {"reason", json_string(condition.reason)},
                            {"message", json_string(strempty(condition.message))},
                            {"lastTransitionTime", json_string(same_status && since ? since : now)},
                            {"observedGeneration", json_ref(json_get(seen->object, "metadata", "generation"))}));

    bool changed = !same_status || !streq(json_get_string(old, "reason"), condition.reason);
    if (changed && condition.event != CONDITION_EVENT_NONE)
        plan_event(plan, condition.event == CONDITION_EVENT_WARNING, condition.reason, condition.message);
}
