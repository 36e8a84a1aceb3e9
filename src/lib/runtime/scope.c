/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/runtime/internal.h"

bool result_is_refusal(int result) {
    return result == -EPERM || result == -EINVAL || result == -EREMOTEIO;
}

void source_trim(Json *object, void *source) {
    kind_trim(((Source *) source)->kind, object);
}

void scope_notify(Scope *scope, const Kind *kind) {
    HASHMAP_FOREACH (entry, scope->handles)
        resource_handle_notify(entry.value, kind);
}

static char *related_key(Json *object, void *userdata) {
    const Scope *scope = ((Source *) userdata)->owner;
    const char *name = json_get_string(object, "metadata", "labels", scope->controller->label);

    return name ? kube_key(kube_object_namespace(object), name) : NULL;
}

static void notify_owner(Source *source, Json *object) {
    const Scope *scope = source->owner;
    _cleanup_free_ char *key = related_key(object, source);
    ResourceHandle *handle = key ? hashmap_get(scope->handles, key) : NULL;

    if (handle)
        resource_handle_notify(handle, source->kind);
}

static void on_related(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    notify_owner(userdata, old);
    notify_owner(userdata, current);
}

static void on_related_state(KubeInformer *informer, void *userdata) {
    scope_notify(((Source *) userdata)->owner, NULL);
}

/* Not before there is a resource, so that a controller that nobody uses watches no children and needs no
 * rights to them. */
static void scope_start_if_due(Scope *scope) {
    const Controller *controller = scope->controller;
    size_t count = 0;

    if (scope->sources || hashmap_size(scope->handles) == 0 || !kube_informer_synced(scope->resources))
        return;

    while (controller->kinds && controller->kinds[count])
        count++;
    scope->sources = new0(Source, count + 1);
    scope->n_sources = count;

    for (size_t i = 0; i < count; i++) {
        const Kind *kind = controller->kinds[i];
        const KubeInformerOptions options = {
            .resource = kind->resource,
            .namespace = scope->namespace,
            .label_selector = controller->label,
            .keep_managed_fields = kind->exclusive,
            .trim = source_trim,
            .index = related_key,
            .on_change = on_related,
            .on_state = on_related_state,
            .userdata = &scope->sources[i],
        };

        scope->sources[i] =
            (Source){kind, kube_informer_new(scope->runtime->options.client, &options), scope};
    }

    if (controller->watches_nodes)
        runtime_watch_nodes(scope->runtime);
}

static void on_resource(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    Scope *scope = userdata;
    const RuntimeOptions *options = &scope->runtime->options;
    _cleanup_free_ char *key =
        kube_key(kube_object_namespace(current ?: old), kube_object_name(current ?: old));

    if (current) {
        if (!hashmap_contains(scope->handles, key))
            hashmap_put(scope->handles, key, resource_handle_new(scope, current));
        scope_start_if_due(scope);
        resource_handle_notify(hashmap_get(scope->handles, key), NULL);
    } else
        resource_handle_free(hashmap_steal(scope->handles, key));

    /* Somebody is waiting for an edit of the spec to take effect. */
    if (old && current &&
        json_get_int(old, "metadata", "generation") != json_get_int(current, "metadata", "generation"))
        resource_handle_hurry(hashmap_get(scope->handles, key));

    if (options->on_resource)
        options->on_resource(scope->controller, old, current, options->userdata);
}

static void scope_log_state(Scope *scope, int r, const char *message) {
    const char *plural = scope->controller->resource->plural;
    const char *in = scope->namespace ? " in " : "", *namespace = strempty(scope->namespace);

    if (r == 0)
        log_info("Watching %s%s%s.", plural, in, namespace);
    else if (r == -ENOENT)
        log_info("Waiting for the CRD of %s to be installed.", plural);
    else
        log_warning("Cannot watch %s%s%s, and will keep trying: %s", plural, in, namespace, message);
}

static void on_resources_state(KubeInformer *informer, void *userdata) {
    Scope *scope = userdata;
    const RuntimeOptions *options = &scope->runtime->options;
    const char *message = NULL;

    int r = kube_informer_error(informer, &message);
    if (r != scope->reported_error)
        scope_log_state(scope, r, message);
    scope->reported_error = r;

    scope_start_if_due(scope);
    scope_notify(scope, NULL);
    if (options->on_state)
        options->on_state(options->userdata);
}

static char *resource_namespace(Json *object, void *userdata) {
    return xstrdup(kube_object_namespace(object));
}

Scope *scope_new(Runtime *runtime, const Controller *controller, const char *namespace) {
    Scope *scope = new0(Scope, 1);
    const KubeInformerOptions options = {
        .resource = controller->resource,
        .namespace = namespace,
        .index = resource_namespace,
        .on_change = on_resource,
        .on_state = on_resources_state,
        .userdata = scope,
    };

    *scope = (Scope){
        .runtime = runtime,
        .controller = controller,
        .namespace = namespace,
        .resources = kube_informer_new(runtime->options.client, &options),
        .reported_error = -EINPROGRESS,
        .handles = hashmap_new(NULL),
    };
    return scope;
}

void scope_free(Scope *scope) {
    if (!scope)
        return;

    HASHMAP_FOREACH (entry, scope->handles)
        resource_handle_free(hashmap_steal(scope->handles, entry.key));
    ARRAY_FOREACH (source, scope->sources, scope->n_sources)
        kube_informer_free(source->informer);

    hashmap_free(scope->handles);
    kube_informer_free(scope->resources);
    free(scope->sources);
    free(scope);
}

KubeInformer *scope_informer(Scope *scope, const Kind *kind) {
    ARRAY_FOREACH (source, scope->sources, scope->n_sources)
        if (source->kind == kind)
            return source->informer;
    return NULL;
}

bool scope_is_ready(Scope *scope, Trouble *trouble) {
    bool ready = scope->sources;

    ARRAY_FOREACH (source, scope->sources, scope->n_sources) {
        const char *message = NULL;

        if (kube_informer_error(source->informer, &message) == -EPERM)
            trouble_set(trouble, "Forbidden", "mysqlopd may not watch %s: %s", source->kind->resource->plural,
                        message);
        else if (!kube_informer_synced(source->informer))
            ready = false;
    }
    return ready;
}
