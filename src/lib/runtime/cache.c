/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/runtime/cache.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

typedef struct RelatedWatch {
    ControllerCache *cache;
    const Kind *kind;
    KubeInformer *informer;
    bool logged_forbidden;
} RelatedWatch;

struct ControllerCache {
    KubeClient *client;
    const Controller *controller;
    const char *namespace;
    ControllerCacheHooks hooks;

    KubeInformer *resources;
    int logged_error; /* that informer's state, as it was last logged */

    RelatedWatch *related; /* NULL until controller_cache_watch_related() */
    size_t n_related;
};

static void trim_related(Json *object, void *userdata) {
    const RelatedWatch *watch = userdata;

    kind_trim(watch->kind, object);
}

/* The key of the resource that the object's label names. */
static char *related_key(Json *object, void *userdata) {
    const RelatedWatch *watch = userdata;
    const char *name = json_get_string(object, "metadata", "labels", watch->cache->controller->label);

    return name ? kube_key(kube_object_namespace(object), name) : NULL;
}

static void report_related(RelatedWatch *watch, Json *object) {
    const ControllerCacheHooks *hooks = &watch->cache->hooks;
    _cleanup_free_ char *key = related_key(object, watch);

    if (key)
        hooks->on_related(key, watch->kind, hooks->userdata);
}

/* Both versions are reported, since the label may have changed to name another resource. */
static void on_related(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    report_related(userdata, old);
    report_related(userdata, current);
}

static void on_related_state(KubeInformer *informer, void *userdata) {
    RelatedWatch *watch = userdata;
    const char *message = NULL;

    if (watch->kind->if_forbidden && !watch->logged_forbidden &&
        kube_informer_error(informer, &message) == -EPERM) {
        log_notice("Cannot see %s, so %s: %s", watch->kind->resource->plural, watch->kind->if_forbidden,
                   message);
        watch->logged_forbidden = true;
    }

    watch->cache->hooks.on_related_state(watch->cache->hooks.userdata);
}

bool controller_cache_watch_related(ControllerCache *cache) {
    const Controller *controller = cache->controller;
    size_t count = 0;

    if (cache->related)
        return false;

    while (controller->kinds && controller->kinds[count])
        count++;
    cache->related = new0(RelatedWatch, count + 1); /* not NULL, even without any kinds */
    cache->n_related = count;

    for (size_t i = 0; i < count; i++) {
        const Kind *kind = controller->kinds[i];
        const KubeInformerOptions options = {
            .resource = kind->resource,
            .namespace = cache->namespace,
            .label_selector = controller->label,
            .keep_managed_fields = kind->exclusive,
            .trim = trim_related,
            .index = related_key,
            .on_change = on_related,
            .on_state = on_related_state,
            .userdata = &cache->related[i],
        };

        cache->related[i] = (RelatedWatch){cache, kind, kube_informer_new(cache->client, &options)};
    }
    return true;
}

static void on_resource(KubeInformer *informer, Json *old, Json *current, void *userdata) {
    const ControllerCache *cache = userdata;

    cache->hooks.on_resource(old, current, cache->hooks.userdata);
}

static void log_watch_state(const ControllerCache *cache, int r, const char *message) {
    const char *plural = cache->controller->resource->plural;
    const char *in = cache->namespace ? " in " : "", *namespace = strempty(cache->namespace);

    if (r == 0)
        log_info("Watching %s%s%s.", plural, in, namespace);
    else if (r == -ENOENT)
        log_info("Waiting for the CRD of %s to be installed.", plural);
    else
        log_warning("Cannot watch %s%s%s, and will keep trying: %s", plural, in, namespace, message);
}

static void on_resources_state(KubeInformer *informer, void *userdata) {
    ControllerCache *cache = userdata;
    const char *message = NULL;

    int r = kube_informer_error(informer, &message);
    if (r != cache->logged_error)
        log_watch_state(cache, r, message);
    cache->logged_error = r;

    cache->hooks.on_resources_state(cache->hooks.userdata);
}

static char *resource_namespace(Json *object, void *userdata) {
    return xstrdup(kube_object_namespace(object));
}

ControllerCache *controller_cache_new(KubeClient *client, const Controller *controller, const char *namespace,
                                      const ControllerCacheHooks *hooks) {
    ControllerCache *cache = new0(ControllerCache, 1);
    const KubeInformerOptions options = {
        .resource = controller->resource,
        .namespace = namespace,
        .index = resource_namespace,
        .on_change = on_resource,
        .on_state = on_resources_state,
        .userdata = cache,
    };

    *cache = (ControllerCache){
        .client = client,
        .controller = controller,
        .namespace = namespace,
        .hooks = *hooks,
        .resources = kube_informer_new(client, &options),
        .logged_error = -EINPROGRESS,
    };
    return cache;
}

void controller_cache_free(ControllerCache *cache) {
    if (!cache)
        return;

    ARRAY_FOREACH (watch, cache->related, cache->n_related)
        kube_informer_free(watch->informer);
    kube_informer_free(cache->resources);
    free(cache->related);
    free(cache);
}

const Controller *controller_cache_controller(const ControllerCache *cache) {
    return cache->controller;
}

KubeInformer *controller_cache_resources(const ControllerCache *cache) {
    return cache->resources;
}

KubeInformer *controller_cache_related(const ControllerCache *cache, const Kind *kind) {
    ARRAY_FOREACH (watch, cache->related, cache->n_related)
        if (watch->kind == kind)
            return watch->informer;
    return NULL;
}

bool controller_cache_is_ready(const ControllerCache *cache, Trouble *trouble) {
    bool ready = cache->related;

    ARRAY_FOREACH (watch, cache->related, cache->n_related) {
        const char *message = NULL;

        if (kube_informer_error(watch->informer, &message) != -EPERM)
            ready = ready && kube_informer_synced(watch->informer);
        else if (!watch->kind->if_forbidden)
            trouble_set(trouble, "Forbidden", "mysqlopd may not watch %s: %s", watch->kind->resource->plural,
                        message);
    }
    return ready;
}
