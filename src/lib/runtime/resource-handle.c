/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/resource-handle.h"

#include "lib/base/alloc.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* Changes come in bursts. With this delay, one pass handles a whole burst. */
#define ENQUEUE_DELAY (40 * USEC_PER_MSEC)

struct ResourceHandle {
    const RuntimeContext *context;
    ControllerCache *cache;
    QueueItem *item;

    char *key;
    char *namespace;
    char *name;
    char *uid;
    void *state;
    usec_t gives_way_until;
    Hashmap *lookups; /* from lookup_key() to LookupWatch; NULL while there are none */
};

/* An informer for the one object that a plan_lookup() names. */
typedef struct LookupWatch {
    ResourceHandle *handle;
    const Kind *kind;
    KubeInformer *informer;
} LookupWatch;

ResourceHandle *resource_handle_new(const RuntimeContext *context, ControllerCache *cache, QueueItem *item,
                                    Json *object) {
    const Controller *controller = controller_cache_controller(cache);
    ResourceHandle *handle = new0(ResourceHandle, 1);

    *handle = (ResourceHandle){
        .context = context,
        .cache = cache,
        .item = item,
        .key = kube_key(kube_object_namespace(object), kube_object_name(object)),
        .namespace = xstrdup(kube_object_namespace(object)),
        .name = xstrdup(kube_object_name(object)),
        .uid = xstrdup(kube_object_uid(object)),
    };
    if (controller->attach)
        handle->state = controller->attach(handle);
    return handle;
}

void resource_handle_free(ResourceHandle *handle) {
    if (!handle)
        return;

    if (handle->state)
        resource_handle_controller(handle)->detach(handle->state);
    hashmap_free(handle->lookups);
    free(handle->key);
    free(handle->namespace);
    free(handle->name);
    free(handle->uid);
    free(handle);
}

Runtime *resource_handle_runtime(const ResourceHandle *handle) {
    return handle->context->runtime;
}

KubeClient *resource_handle_client(const ResourceHandle *handle) {
    return handle->context->client;
}

const Controller *resource_handle_controller(const ResourceHandle *handle) {
    return controller_cache_controller(handle->cache);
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

void *resource_handle_state(const ResourceHandle *handle) {
    return handle ? handle->state : NULL;
}

Json *resource_handle_object(ResourceHandle *handle) {
    return kube_informer_get(controller_cache_resources(handle->cache), handle->namespace, handle->name);
}

Json *resource_handle_get(ResourceHandle *handle, const Kind *kind, const char *name) {
    KubeInformer *informer = controller_cache_related(handle->cache, kind);

    Json *object = informer ? kube_informer_get(informer, handle->namespace, name) : NULL;
    if (object)
        return object;

    _cleanup_free_ char *key = lookup_key(kind, name);
    const LookupWatch *watch = hashmap_get(handle->lookups, key);
    return watch ? kube_informer_get(watch->informer, handle->namespace, name) : NULL;
}

Json *resource_handle_list(ResourceHandle *handle, const Kind *kind) {
    KubeInformer *informer = controller_cache_related(handle->cache, kind);

    return informer ? kube_informer_select(informer, handle->key) : json_new_array();
}

bool resource_handle_synced(ResourceHandle *handle, const Kind *kind) {
    KubeInformer *informer = controller_cache_related(handle->cache, kind);

    return informer && kube_informer_synced(informer);
}

bool resource_handle_forbidden(ResourceHandle *handle, const Kind *kind) {
    KubeInformer *informer = controller_cache_related(handle->cache, kind);

    return informer && kube_informer_error(informer, NULL) == -EPERM;
}

void resource_handle_update_cache(ResourceHandle *handle, const Kind *kind, Json *object) {
    if (!kind) {
        /* Caching a newer resource of the same name would free this handle while the caller still uses it. */
        if (streq(kube_object_uid(object), handle->uid))
            kube_informer_store_written(controller_cache_resources(handle->cache), object);
        return;
    }

    /* The informer's watch selects by the label, so it would never update an object that lacks it. */
    KubeInformer *informer = controller_cache_related(handle->cache, kind);
    if (informer && json_get(object, "metadata", "labels", resource_handle_controller(handle)->label))
        kube_informer_store_written(informer, object);
}

void resource_handle_enqueue(ResourceHandle *handle) {
    if (!handle || !runtime_context_leads(handle->context))
        return;

    usec_t delay = time_since(handle->gives_way_until, clock_monotonic());
    queue_add(handle->context->queue, handle->item, MAX(delay, ENQUEUE_DELAY));
}

void resource_handle_give_way(ResourceHandle *handle, usec_t span) {
    handle->gives_way_until = clock_monotonic() + span;
    kube_recorder_hold(handle->context->recorder, span);
}

void resource_handle_notify(ResourceHandle *handle, const Kind *kind) {
    const Controller *controller = resource_handle_controller(handle);

    if (controller->notify)
        controller->notify(handle->state, kind);
    resource_handle_enqueue(handle);
}

static LogFields resource_handle_fields(const ResourceHandle *handle, const char *reason) {
    return (LogFields){resource_handle_controller(handle)->resource->kind, handle->namespace, handle->name,
                       reason};
}

void resource_handle_log(const ResourceHandle *handle, int level, const char *format, ...) {
    LogFields fields = resource_handle_fields(handle, NULL);
    va_list arguments;

    va_start(arguments, format);
    log_aboutv(level, &fields, format, arguments);
    va_end(arguments);
}

void resource_handle_emit_event(ResourceHandle *handle, bool warning, const char *reason,
                                const char *message) {
    _cleanup_json_ Json *object = resource_handle_object(handle);
    LogFields fields = resource_handle_fields(handle, reason);

    log_about(warning ? LOG_WARNING : LOG_INFO, &fields, "%s: %s", reason, message);
    kube_recorder_emit(handle->context->recorder, object, warning ? KUBE_EVENT_WARNING : KUBE_EVENT_NORMAL,
                       reason, "Reconcile", message);
}

/* The entry for Observation.lookups, or NULL while the API server has not answered. */
static Json *lookup_watch_answer(const LookupWatch *watch) {
    if (!kube_informer_synced(watch->informer)) {
        const char *message = NULL;

        if (!result_is_refusal(kube_informer_error(watch->informer, &message)))
            return NULL;
        return JSON_OBJECT({"error", json_string(message)});
    }

    _cleanup_json_ Json *objects = kube_informer_list(watch->informer);
    return JSON_OBJECT({"object", json_ref(object_get_pointer(objects, "/0"))});
}

void resource_handle_observe(ResourceHandle *handle, Observation *seen) {
    const Controller *controller = resource_handle_controller(handle);

    observation_drop_objects(seen);
    seen->object = resource_handle_object(handle);
    seen->related = json_new_object();
    seen->lookups = json_new_object();
    seen->operator_info = handle->context->operator_info;
    if (controller->before_pass)
        controller->before_pass(handle->state);
    seen->now = clock_realtime();

    for (const Kind *const *kind = controller->kinds; kind && *kind; kind++)
        json_set(seen->related, (*kind)->resource->plural, resource_handle_list(handle, *kind));
    HASHMAP_FOREACH (entry, handle->lookups)
        json_set(seen->lookups, entry.key, lookup_watch_answer(entry.value));
}

static void trim_lookup(Json *object, void *userdata) {
    const LookupWatch *watch = userdata;

    kind_trim(watch->kind, object);
}

static void on_lookup_state(KubeInformer *informer, void *userdata) {
    const LookupWatch *watch = userdata;

    resource_handle_notify(watch->handle, watch->kind);
}

static void on_lookup_change(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    on_lookup_state(informer, userdata);
}

static LookupWatch *lookup_watch_new(ResourceHandle *handle, const Lookup *lookup) {
    LookupWatch *watch = new0(LookupWatch, 1);
    _cleanup_free_ char *selector = xasprintf("metadata.name=%s", lookup->name);
    const KubeInformerOptions options = {
        .resource = lookup->kind->resource,
        .namespace = lookup->kind->cluster_scoped ? NULL : handle->namespace,
        .field_selector = selector,
        .defer_watch = true,
        .trim = trim_lookup,
        .on_change = on_lookup_change,
        .on_state = on_lookup_state,
        .userdata = watch,
    };

    *watch = (LookupWatch){handle, lookup->kind, kube_informer_new(handle->context->client, &options)};
    return watch;
}

static void lookup_watch_free(void *value) {
    LookupWatch *watch = value;

    kube_informer_free(watch->informer);
    free(watch);
}

bool resource_handle_update_lookups(ResourceHandle *handle, const Observation *seen, const Plan *plan) {
    Hashmap *lookups = plan->n_lookups > 0 ? hashmap_new(lookup_watch_free) : NULL;
    bool answered = true;

    ARRAY_FOREACH (lookup, plan->lookups, plan->n_lookups) {
        _cleanup_free_ char *key = lookup_key(lookup->kind, lookup->name);

        if (!hashmap_contains(lookups, key))
            hashmap_put(lookups, key,
                        hashmap_steal(handle->lookups, key) ?: lookup_watch_new(handle, lookup));
        if (!json_get(seen->lookups, key))
            answered = false;
    }

    hashmap_free(handle->lookups);
    handle->lookups = lookups;
    return answered;
}

void resource_handle_watch_lookups(ResourceHandle *handle) {
    HASHMAP_FOREACH (entry, handle->lookups) {
        const LookupWatch *watch = entry.value;

        /* An informer that is still listing causes another pass when it is done, and is started then. */
        if (kube_informer_synced(watch->informer))
            kube_informer_start_watch(watch->informer);
    }
}
