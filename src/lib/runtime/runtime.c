/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/runtime.h"

#include "lib/base/alloc.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/runtime/names.h"
#include "lib/runtime/pass.h"

/* One controller in one namespace, or in all. Scopes fail independently: a missing CRD or a namespace that
 * RBAC forbids does not hold up the others. */
typedef struct Scope {
    Runtime *runtime;
    const Controller *controller;
    const char *namespace; /* NULL for all */
    ControllerCache *cache;
    Hashmap *runners; /* from a resource's kube_key() to its PassRunner */
} Scope;

struct Runtime {
    RuntimeOptions options;
    RuntimeContext context;
    KubeInformer *nodes; /* NULL until a controller that watches nodes has a resource */
    Scope **scopes;
    size_t n_scopes;
};

static KubeInformer *scope_resources(const Scope *scope) {
    return controller_cache_resources(scope->cache);
}

/* A NULL namespace matches any. */
static bool scope_covers(const Scope *scope, const Controller *controller, const char *namespace) {
    return scope->controller == controller &&
           (!scope->namespace || !namespace || streq(scope->namespace, namespace));
}

static ResourceHandle *scope_find(const Scope *scope, const char *key) {
    const PassRunner *runner = hashmap_get(scope->runners, key);

    return runner ? pass_runner_handle(runner) : NULL;
}

static void scope_notify_all(Scope *scope, const Kind *kind) {
    HASHMAP_FOREACH (entry, scope->runners)
        resource_handle_notify(pass_runner_handle(entry.value), kind);
}

static void trim_node(Json *node, void *userdata) {
    kind_trim(&kind_node, node);
}

static void notify_of_nodes(Runtime *runtime) {
    if (runtime->options.on_nodes)
        runtime->options.on_nodes(runtime->options.userdata);

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if ((*scope)->controller->watches_nodes)
            scope_notify_all(*scope, &kind_node);
}

static void on_node(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    if (kube_informer_synced(informer))
        notify_of_nodes(userdata);
}

static void on_nodes_state(KubeInformer *informer, void *userdata) {
    const char *message = NULL;

    if (kube_informer_error(informer, &message) == -EPERM)
        log_notice(
            "Cannot see nodes, so a primary on a cordoned node is moved only when its pod is evicted: %s",
            message);
    notify_of_nodes(userdata);
}

static void runtime_watch_nodes(Runtime *runtime) {
    const KubeInformerOptions options = {
        .resource = kind_node.resource,
        .trim = trim_node,
        .on_change = on_node,
        .on_state = on_nodes_state,
        .userdata = runtime,
    };

    if (!runtime->nodes)
        runtime->nodes = kube_informer_new(runtime->options.client, &options);
}

/* Related objects and nodes are watched only from the first resource on. A controller that nobody uses thus
 * costs no watches, and needs no RBAC rights for its children. */
static void scope_watch_related_if_needed(Scope *scope) {
    if (hashmap_size(scope->runners) == 0 || !kube_informer_synced(scope_resources(scope)))
        return;

    bool started = controller_cache_watch_related(scope->cache);
    if (started && scope->controller->watches_nodes)
        runtime_watch_nodes(scope->runtime);
}

static void on_resource(Json *old, Json *current, void *userdata) {
    Scope *scope = userdata;
    const RuntimeOptions *options = &scope->runtime->options;
    _cleanup_free_ char *key =
        kube_key(kube_object_namespace(current ?: old), kube_object_name(current ?: old));

    if (current) {
        if (!hashmap_contains(scope->runners, key))
            hashmap_put(scope->runners, key,
                        pass_runner_new(&scope->runtime->context, scope->cache, current));
        scope_watch_related_if_needed(scope);
        resource_handle_notify(scope_find(scope, key), NULL);
    } else
        pass_runner_free(hashmap_steal(scope->runners, key));

    /* A new generation is an edit of the spec, and somebody is waiting for it to take effect. */
    if (old && current &&
        json_get_int(old, "metadata", "generation") != json_get_int(current, "metadata", "generation"))
        pass_runner_enqueue_now(hashmap_get(scope->runners, key));

    if (options->on_resource)
        options->on_resource(scope->controller, old, current, options->userdata);
}

static void on_resources_state(void *userdata) {
    Scope *scope = userdata;
    const RuntimeOptions *options = &scope->runtime->options;

    scope_watch_related_if_needed(scope);
    scope_notify_all(scope, NULL);
    if (options->on_state)
        options->on_state(options->userdata);
}

static void on_related(const char *key, const Kind *kind, void *userdata) {
    ResourceHandle *handle = scope_find(userdata, key);

    if (handle)
        resource_handle_notify(handle, kind);
}

static void on_related_state(void *userdata) {
    scope_notify_all(userdata, NULL);
}

static Scope *scope_new(Runtime *runtime, const Controller *controller, const char *namespace) {
    Scope *scope = new0(Scope, 1);
    const ControllerCacheHooks hooks = {
        .on_resource = on_resource,
        .on_resources_state = on_resources_state,
        .on_related = on_related,
        .on_related_state = on_related_state,
        .userdata = scope,
    };

    *scope = (Scope){
        .runtime = runtime,
        .controller = controller,
        .namespace = namespace,
        .cache = controller_cache_new(runtime->options.client, controller, namespace, &hooks),
        .runners = hashmap_new(NULL),
    };
    return scope;
}

static void scope_free(Scope *scope) {
    HASHMAP_FOREACH (entry, scope->runners)
        pass_runner_free(hashmap_steal(scope->runners, entry.key));

    hashmap_free(scope->runners);
    controller_cache_free(scope->cache);
    free(scope);
}

static void runtime_add_scope(Runtime *runtime, const Controller *controller, const char *namespace) {
    runtime->scopes = xreallocarray(runtime->scopes, runtime->n_scopes + 1, sizeof(Scope *));
    runtime->scopes[runtime->n_scopes++] = scope_new(runtime, controller, namespace);
}

Runtime *runtime_new(const RuntimeOptions *options) {
    Runtime *runtime = new0(Runtime, 1);

    runtime->options = *options;
    runtime->context = (RuntimeContext){
        .runtime = runtime,
        .client = options->client,
        .recorder = kube_recorder_new(options->client, OPERATOR_DOMAIN "/" FIELD_MANAGER, options->identity),
        .queue = queue_new(kube_client_event(options->client), PASSES_MAX, pass_runner_start),
        .operator_info = options->operator_info,
    };

    for (const Controller *const *controller = options->controllers; *controller; controller++) {
        if (!options->namespaces)
            runtime_add_scope(runtime, *controller, NULL);
        STRV_FOREACH (namespace, options->namespaces)
            runtime_add_scope(runtime, *controller, *namespace);
    }
    return runtime;
}

void runtime_free(Runtime *runtime) {
    if (!runtime)
        return;

    /* A controller's detach() may call runtime_find(), so each scope leaves the array before it is freed. */
    while (runtime->n_scopes > 0)
        scope_free(runtime->scopes[--runtime->n_scopes]);

    free(runtime->scopes);
    kube_informer_free(runtime->nodes);
    queue_free(runtime->context.queue);
    kube_recorder_free(runtime->context.recorder);
    free(runtime);
}

bool runtime_leads(const Runtime *runtime) {
    return runtime_context_leads(&runtime->context);
}

void runtime_set_lease(Runtime *runtime, const KubeLease *lease) {
    runtime->context.lease = lease;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes) {
        if (!runtime_leads(runtime))
            HASHMAP_FOREACH (entry, (*scope)->runners)
                pass_runner_cancel(entry.value);
        scope_notify_all(*scope, NULL);
    }
}

KubeClient *runtime_client(const Runtime *runtime) {
    return runtime->options.client;
}

const OperatorInfo *runtime_operator_info(const Runtime *runtime) {
    return runtime->options.operator_info;
}

ResourceHandle *runtime_find(Runtime *runtime, const Controller *controller, const char *namespace,
                             const char *name) {
    _cleanup_free_ char *key = kube_key(namespace, strempty(name));

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, namespace))
            return scope_find(*scope, key);
    return NULL;
}

Json *runtime_list(Runtime *runtime, const Controller *controller, const char *namespace) {
    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, namespace))
            return kube_informer_select(scope_resources(*scope), namespace);
    return json_new_array();
}

char **runtime_keys(Runtime *runtime, const Controller *controller) {
    char **keys = NULL;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, NULL))
            HASHMAP_FOREACH (entry, (*scope)->runners)
                strv_append(&keys, entry.key);
    return keys;
}

bool runtime_synced(const Runtime *runtime, const Controller *controller, const char *namespace) {
    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, namespace) && kube_informer_synced(scope_resources(*scope)))
            return true;
    return false;
}

static size_t count_resources(const Runtime *runtime, const Controller *controller) {
    size_t count = 0;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, NULL))
            count += hashmap_size((*scope)->runners);
    return count;
}

size_t runtime_count_same_kind(const ResourceHandle *handle) {
    return count_resources(resource_handle_runtime(handle), resource_handle_controller(handle));
}

int runtime_node(Runtime *runtime, const char *name, Json **ret) {
    if (!name || !runtime->nodes || !kube_informer_synced(runtime->nodes) ||
        kube_informer_error(runtime->nodes, NULL) == -EPERM)
        return -ENODATA;

    Json *node = kube_informer_get(runtime->nodes, NULL, name);
    if (!node)
        return -ENOENT;

    *ret = node;
    return 0;
}

int runtime_nodes(Runtime *runtime, Json **ret) {
    if (!runtime->nodes)
        return -EAGAIN;

    int r = kube_informer_error(runtime->nodes, NULL);
    if (r == -EPERM || !kube_informer_synced(runtime->nodes))
        return r < 0 ? -ENODATA : -EAGAIN;

    *ret = kube_informer_list(runtime->nodes);
    return 0;
}

const char *runtime_error(const Runtime *runtime) {
    const char *first = NULL;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes) {
        const char *message = NULL;

        if (kube_informer_error(scope_resources(*scope), &message) < 0)
            first = first ?: message;
        else if (kube_informer_synced(scope_resources(*scope)))
            return NULL;
    }
    return first ?: "the API server has not answered yet";
}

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

        int r = kube_informer_error(scope_resources(*scope), ret_message);
        if (r < 0)
            return r;
    }
    return 0;
}

usec_t runtime_stalled_for(const Runtime *runtime) {
    return queue_load(runtime->context.queue).stalled_for;
}

static double metric_resources(const Runtime *runtime, const Controller *controller) {
    return (double) count_resources(runtime, controller);
}

static double metric_watching(const Runtime *runtime, const Controller *controller) {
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
    QueueLoad load = queue_load(runtime->context.queue);

    write_by_kind(runtime, "mysqlop_resources", "Resources in the daemon's cache.", metric_resources, out);
    write_by_kind(runtime, "mysqlop_watching", "Whether the daemon's watch of this kind is working.",
                  metric_watching, out);
    metric_write(out, "mysqlop_queue_waiting", "Resources whose reconcile pass is due and has not begun.",
                 load.waiting);
    metric_write(out, "mysqlop_queue_running", "Reconcile passes that are under way.", load.running);
    pass_write_metrics(out);
}
