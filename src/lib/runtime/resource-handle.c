/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/runtime/internal.h"

/* Changes come in bursts, and one pass does for all of a burst. */
#define WAKE_DELAY (40 * USEC_PER_MSEC)

static void lookup_free(void *value) {
    Source *source = value;

    kube_informer_free(source->informer);
    free(source);
}

ResourceHandle *resource_handle_new(Scope *scope, Json *object) {
    ResourceHandle *handle = new0(ResourceHandle, 1);

    *handle = (ResourceHandle){
        .scope = scope,
        .key = kube_key(kube_object_namespace(object), kube_object_name(object)),
        .namespace = xstrdup(kube_object_namespace(object)),
        .name = xstrdup(kube_object_name(object)),
        .uid = xstrdup(kube_object_uid(object)),
        .item.userdata = handle,
    };
    if (scope->controller->attach)
        handle->state = scope->controller->attach(handle);
    return handle;
}

void resource_handle_free(ResourceHandle *handle) {
    if (!handle)
        return;

    if (handle->state)
        handle->scope->controller->detach(handle->state);
    pass_free(handle->pass);
    queue_remove(&handle->item);
    hashmap_free(handle->lookups);
    hashmap_free(handle->tolerated);
    free(handle->key);
    free(handle->namespace);
    free(handle->name);
    free(handle->uid);
    free(handle);
}

Runtime *resource_handle_runtime(const ResourceHandle *handle) {
    return handle->scope->runtime;
}

const char *resource_handle_key(const ResourceHandle *handle) {
    return handle->key;
}

const char *resource_handle_namespace(const ResourceHandle *handle) {
    return handle->namespace;
}

const char *resource_handle_name(const ResourceHandle *handle) {
    return handle->name;
}

size_t resource_handle_count_peers(const ResourceHandle *handle) {
    const Runtime *runtime = resource_handle_runtime(handle);
    size_t count = 0;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if ((*scope)->controller == handle->scope->controller)
            count += hashmap_size((*scope)->handles);
    return count;
}

void *resource_handle_state(const ResourceHandle *handle) {
    return handle ? handle->state : NULL;
}

Json *resource_handle_object(ResourceHandle *handle) {
    return kube_informer_get(handle->scope->resources, handle->namespace, handle->name);
}

Json *resource_handle_get(ResourceHandle *handle, const Kind *kind, const char *name) {
    KubeInformer *informer = scope_informer(handle->scope, kind);
    _cleanup_free_ char *key = lookup_key(kind, name);
    const Source *lookup = hashmap_get(handle->lookups, key);
    Json *object = informer ? kube_informer_get(informer, handle->namespace, name) : NULL;

    return object || !lookup ? object : kube_informer_get(lookup->informer, handle->namespace, name);
}

Json *resource_handle_list(ResourceHandle *handle, const Kind *kind) {
    KubeInformer *informer = scope_informer(handle->scope, kind);

    return informer ? kube_informer_select(informer, handle->key) : json_new_array();
}

bool resource_handle_synced(ResourceHandle *handle, const Kind *kind) {
    KubeInformer *informer = scope_informer(handle->scope, kind);

    return informer && kube_informer_synced(informer);
}

void resource_handle_feed(ResourceHandle *handle, const Kind *kind, Json *object) {
    Scope *scope = handle->scope;
    KubeInformer *informer = kind ? scope_informer(scope, kind) : scope->resources;

    /* A successor under the same name would end this subject beneath its caller. */
    if (informer && (kind ? json_get(object, "metadata", "labels", scope->controller->label) != NULL
                          : streq(kube_object_uid(object), handle->uid)))
        kube_informer_feed(informer, object);
}

void resource_handle_wake(ResourceHandle *handle) {
    if (handle && runtime_leads(resource_handle_runtime(handle)))
        queue_add(resource_handle_runtime(handle)->queue, &handle->item, WAKE_DELAY);
}

void resource_handle_hurry(ResourceHandle *handle) {
    if (runtime_leads(resource_handle_runtime(handle)))
        queue_add(resource_handle_runtime(handle)->queue, &handle->item, 0);
}

void resource_handle_notify(ResourceHandle *handle, const Kind *kind) {
    if (handle->scope->controller->notify)
        handle->scope->controller->notify(handle->state, kind);
    resource_handle_wake(handle);
}

static LogFields resource_handle_fields(const ResourceHandle *handle, const char *reason) {
    return (LogFields){handle->scope->controller->resource->kind, handle->namespace, handle->name, reason};
}

void resource_handle_log(const ResourceHandle *handle, int level, const char *format, ...) {
    LogFields fields = resource_handle_fields(handle, NULL);
    va_list arguments;

    va_start(arguments, format);
    log_aboutv(level, &fields, format, arguments);
    va_end(arguments);
}

void resource_handle_announce(ResourceHandle *handle, bool warning, const char *reason, const char *message) {
    _cleanup_json_ Json *object = resource_handle_object(handle);
    LogFields fields = resource_handle_fields(handle, reason);

    log_about(warning ? LOG_WARNING : LOG_INFO, &fields, "%s: %s", reason, message);
    kube_recorder_emit(resource_handle_runtime(handle)->recorder, object,
                       warning ? KUBE_EVENT_WARNING : KUBE_EVENT_NORMAL, reason, "Reconcile", message);
}

static Json *lookup_answer(const Source *source) {
    const char *message = NULL;

    if (result_is_refusal(kube_informer_error(source->informer, &message)) &&
        !kube_informer_synced(source->informer))
        return JSON_OBJECT({"error", json_string(message)});
    if (!kube_informer_synced(source->informer))
        return NULL;

    _cleanup_json_ Json *objects = kube_informer_list(source->informer);
    return JSON_OBJECT({"object", json_ref(object_get_pointer(objects, "/0"))});
}

static void observation_release(Observation *seen) {
    json_unref(TAKE_PTR(seen->object));
    json_unref(TAKE_PTR(seen->related));
    json_unref(TAKE_PTR(seen->lookups));
}

void observation_done(Observation *seen) {
    observation_release(seen);
    trouble_done(&seen->trouble);
}

void resource_handle_observe(ResourceHandle *handle, Observation *seen) {
    const Controller *controller = handle->scope->controller;

    observation_release(seen);
    seen->object = resource_handle_object(handle);
    seen->related = json_new_object();
    seen->lookups = json_new_object();
    seen->site = resource_handle_runtime(handle)->options.site;
    if (controller->before_pass)
        controller->before_pass(handle->state);
    seen->state = controller->observe ? controller->observe(handle->state) : handle->state;
    seen->now = clock_realtime();

    ARRAY_FOREACH (source, handle->scope->sources, handle->scope->n_sources)
        json_set(seen->related, source->kind->resource->plural, resource_handle_list(handle, source->kind));
    HASHMAP_FOREACH (entry, handle->lookups)
        json_set(seen->lookups, entry.key, lookup_answer(entry.value));
}

static void on_lookup_state(KubeInformer *informer, void *userdata) {
    const Source *source = userdata;

    resource_handle_notify(source->owner, source->kind);
}

static void on_lookup_change(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    on_lookup_state(informer, userdata);
}

static Source *lookup_new(ResourceHandle *handle, const Lookup *lookup) {
    Source *source = new0(Source, 1);
    _cleanup_free_ char *selector = xasprintf("metadata.name=%s", lookup->name);
    const KubeInformerOptions options = {
        .resource = lookup->kind->resource,
        .namespace = lookup->kind->cluster_scoped ? NULL : handle->namespace,
        .field_selector = selector,
        .hesitant = true,
        .trim = source_trim,
        .on_change = on_lookup_change,
        .on_state = on_lookup_state,
        .userdata = source,
    };

    *source = (Source){lookup->kind,
                       kube_informer_new(runtime_client(resource_handle_runtime(handle)), &options), handle};
    return source;
}

void resource_handle_follow_lookups(ResourceHandle *handle) {
    HASHMAP_FOREACH (entry, handle->lookups) {
        KubeInformer *informer = ((Source *) entry.value)->informer;

        /* The end of the list brings another pass. */
        if (kube_informer_synced(informer))
            kube_informer_follow(informer);
    }
}

bool resource_handle_watch(ResourceHandle *handle, const Observation *seen, const Plan *plan) {
    Hashmap *lookups = plan->n_lookups > 0 ? hashmap_new(lookup_free) : NULL;
    bool known = true;

    ARRAY_FOREACH (lookup, plan->lookups, plan->n_lookups) {
        _cleanup_free_ char *key = lookup_key(lookup->kind, lookup->name);

        if (!hashmap_contains(lookups, key))
            hashmap_put(lookups, key, hashmap_steal(handle->lookups, key) ?: lookup_new(handle, lookup));
        known = known && json_get(seen->lookups, key);
    }

    hashmap_free(handle->lookups);
    handle->lookups = lookups;
    return known;
}
