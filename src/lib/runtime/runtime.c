/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/runtime/internal.h"
#include "lib/runtime/names.h"

static void runtime_add_scope(Runtime *runtime, const Controller *controller, const char *namespace) {
    runtime->scopes = xreallocarray(runtime->scopes, runtime->n_scopes + 1, sizeof(Scope *));
    runtime->scopes[runtime->n_scopes++] = scope_new(runtime, controller, namespace);
}

Runtime *runtime_new(const RuntimeOptions *options) {
    Runtime *runtime = new0(Runtime, 1);

    runtime->options = *options;
    runtime->recorder =
        kube_recorder_new(options->client, OPERATOR_DOMAIN "/" FIELD_MANAGER, options->identity);
    runtime->queue = queue_new(kube_client_event(options->client), PASSES_MAX, pass_start);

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

    /* A state that goes may look for others. */
    while (runtime->n_scopes > 0)
        scope_free(runtime->scopes[--runtime->n_scopes]);

    free(runtime->scopes);
    kube_informer_free(runtime->nodes);
    queue_free(runtime->queue);
    kube_recorder_free(runtime->recorder);
    free(runtime);
}

bool runtime_leads(const Runtime *runtime) {
    return runtime->lease && kube_lease_held(runtime->lease);
}

void runtime_set_lease(Runtime *runtime, const KubeLease *lease) {
    runtime->lease = lease;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes) {
        if (!runtime_leads(runtime))
            HASHMAP_FOREACH (entry, (*scope)->handles) {
                ResourceHandle *handle = entry.value;

                pass_free(TAKE_PTR(handle->pass));
                queue_remove(&handle->item);
            }
        scope_notify(*scope, NULL);
    }
}

const char *runtime_error(const Runtime *runtime) {
    const char *first = NULL;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes) {
        const char *message = NULL;

        if (kube_informer_error((*scope)->resources, &message) < 0)
            first = first ?: message;
        else if (kube_informer_synced((*scope)->resources))
            return NULL;
    }
    return first ?: "the API server has not answered yet";
}

KubeClient *runtime_client(const Runtime *runtime) {
    return runtime->options.client;
}

bool scope_covers(const Scope *scope, const Controller *controller, const char *namespace) {
    return scope->controller == controller &&
           (!scope->namespace || !namespace || streq(scope->namespace, namespace));
}

ResourceHandle *runtime_find(Runtime *runtime, const Controller *controller, const char *namespace,
                             const char *name) {
    _cleanup_free_ char *key = kube_key(namespace, strempty(name));

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, namespace))
            return hashmap_get((*scope)->handles, key);
    return NULL;
}

Json *runtime_list(Runtime *runtime, const Controller *controller, const char *namespace) {
    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, namespace))
            return kube_informer_select((*scope)->resources, namespace);
    return json_new_array();
}

char **runtime_keys(Runtime *runtime, const Controller *controller) {
    char **keys = NULL;

    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, NULL))
            HASHMAP_FOREACH (entry, (*scope)->handles)
                strv_append(&keys, entry.key);
    return keys;
}

bool runtime_synced(const Runtime *runtime, const Controller *controller, const char *namespace) {
    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if (scope_covers(*scope, controller, namespace) && kube_informer_synced((*scope)->resources))
            return true;
    return false;
}

static void trim_node(Json *node, void *userdata) {
    kind_trim(&kind_node, node);
}

static void notify_of_nodes(Runtime *runtime) {
    ARRAY_FOREACH (scope, runtime->scopes, runtime->n_scopes)
        if ((*scope)->controller->watches_nodes)
            scope_notify(*scope, &kind_node);
}

static void on_node(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    if (kube_informer_synced(informer))
        notify_of_nodes(userdata);
}

static void on_nodes_state(KubeInformer *informer, void *userdata) {
    const char *message = NULL;

    if (kube_informer_error(informer, &message) == -EPERM)
        log_notice("Cannot see nodes, so a primary moves only when it is evicted: %s", message);
    notify_of_nodes(userdata);
}

void runtime_watch_nodes(Runtime *runtime) {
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
