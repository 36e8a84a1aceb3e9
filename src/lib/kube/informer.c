/* SPDX-License-Identifier: Apache-2.0 */
/* A watch that the server ends in good order is resumed from the last version seen. After anything else the
 * informer lists again: a server whose etcd was restored accepts a watch from a version that it has not
 * reached, and then says nothing.
 *
 * Without rights, a kind that does not exist gives 403 like any other. Discovery tells the two apart, and is
 * all that is asked while a CRD is missing. */

#include "lib/kube/informer.h"

#include "lib/base/alloc.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/kube/cache.h"

#define WATCH_PERIOD_MIN (45 * USEC_PER_SEC)
#define WATCH_PERIOD_SPREAD (10 * USEC_PER_SEC)
#define WATCH_HEALTHY USEC_PER_SEC /* one that ends sooner is no sign that the server is well */
#define BACKOFF_FIRST (100 * USEC_PER_MSEC)
#define BACKOFF_MAX (5 * USEC_PER_SEC)
#define BACKOFF_MAX_UNREACHABLE USEC_PER_SEC /* trying costs an absent server nothing */

struct KubeInformer {
    KubeClient *client;
    KubeInformerOptions options; /* its strings are the three below */
    char *namespace, *label_selector, *field_selector;
    KubeCache cache;

    KubeRequest *request;
    sd_event_source *timer;
    usec_t backoff;
    usec_t watch_opened; /* 0 unless the server has accepted the current watch */

    char *version; /* the cache holds everything up to this one */
    bool must_list;
    bool synced;
    bool discovered; /* the kind exists, or the server will not say */
    int result;
    char *message;
};

/* False too if they cannot be compared. Every server gives decimal numbers, of any length. */
static bool version_newer(const char *a, const char *b) {
    static const char digits[] = "0123456789";

    if (isempty(a) || isempty(b) || a[strspn(a, digits)] || b[strspn(b, digits)])
        return false;
    return strlen(a) != strlen(b) ? strlen(a) > strlen(b) : strcmp(a, b) > 0;
}

static bool entry_ahead_of(const KubeCacheEntry *entry, const char *version) {
    return entry && entry->written && version_newer(entry->version, version);
}

static char *object_key(Json *object) {
    if (!kube_object_name(object) || !kube_object_version(object))
        return NULL;
    return kube_key(kube_object_namespace(object), kube_object_name(object));
}

static bool resource_may_be_custom(const KubeResource *resource) {
    return strchr(resource->api_version, '.');
}

static void informer_notify(KubeInformer *informer) {
    if (informer->options.on_state)
        informer->options.on_state(informer, informer->options.userdata);
}

static void informer_apply(KubeInformer *informer, Json *object, bool deleted) {
    _cleanup_free_ char *key = object_key(object);

    if (!key || entry_ahead_of(hashmap_get(informer->cache.entries, key), kube_object_version(object)))
        return;

    if (deleted)
        kube_cache_remove(&informer->cache, key);
    else
        kube_cache_put(&informer->cache, key, object, false);
}

static int on_timer(sd_event_source *source, uint64_t now, void *userdata);

static void informer_schedule(KubeInformer *informer, usec_t delay) {
    kube_request_free(TAKE_PTR(informer->request));
    timer_arm(kube_client_event(informer->client), &informer->timer, delay, on_timer, informer);
}

static void informer_back_off(KubeInformer *informer, int result) {
    informer->backoff = MIN(MAX(informer->backoff * 2, BACKOFF_FIRST),
                            result == -EHOSTUNREACH ? BACKOFF_MAX_UNREACHABLE : BACKOFF_MAX);
    informer_schedule(informer, informer->backoff / 2 + random_below(informer->backoff / 2));
}

static void informer_fail(KubeInformer *informer, const char *verb, const KubeResponse *response) {
    const KubeResource *resource = informer->options.resource;
    int result = response->result;

    informer->must_list = true;
    if (result == -ENOENT)
        informer->discovered = false;
    informer_back_off(informer, result);

    /* A version that has expired is routine. The text of a network error differs from try to try. */
    if (result == -EIDRM || (result == informer->result && response->code == 0))
        return;

    _cleanup_free_ char *message =
        result == -ENOENT && resource_may_be_custom(resource)
            ? xasprintf(
                  "the API server does not serve %s in %s: its CustomResourceDefinition is not installed",
                  resource->plural, resource->api_version)
            : xasprintf("cannot %s %s: %s", verb, resource->plural, response->message);
    informer->result = result;
    if (text_replace(&informer->message, message))
        informer_notify(informer);
}

static void on_discovered(KubeRequest *request, const KubeResponse *response, void *userdata) {
    KubeInformer *informer = userdata;

    if (response->result < 0 && response->result != -EPERM)
        return informer_fail(informer, "discover", response);
    if (response->result >= 0 &&
        !json_find(json_get(response->object, "resources"), "name", informer->options.resource->plural))
        return informer_fail(informer, "discover", &(KubeResponse){-ENOENT, 404, "NotFound", "not served"});

    informer->discovered = true;
    informer_schedule(informer, 0);
}

/* False if there is nothing to find out. */
static bool informer_discover(KubeInformer *informer) {
    const KubeCall call = {.verb = KUBE_DISCOVER, .resource = informer->options.resource};

    if (informer->discovered || !resource_may_be_custom(call.resource))
        return false;

    kube_request_free(informer->request);
    informer->request = kube_request_new(informer->client, &call, on_discovered, informer);
    return true;
}

static void on_list_item(KubeRequest *request, Json *item, void *userdata) {
    informer_apply(userdata, item, false);
}

static bool informer_missed_deletion(const KubeInformer *informer, const KubeCacheEntry *entry) {
    return entry && !entry->listed && !entry_ahead_of(entry, informer->version);
}

static void on_list_done(KubeRequest *request, const KubeResponse *response, void *userdata) {
    _cleanup_strv_ char **keys = NULL;
    KubeInformer *informer = userdata;

    if (response->result == -EPERM && informer_discover(informer))
        return;
    if (response->result < 0) {
        informer_fail(informer, "list", response);
        return;
    }

    text_replace(&informer->version, kube_object_version(response->object));
    informer->must_list = false;
    informer_schedule(informer, 0);

    /* By key, because on_change may feed the cache. */
    keys = kube_informer_keys(informer);
    STRV_FOREACH (key, keys)
        if (informer_missed_deletion(informer, hashmap_get(informer->cache.entries, *key)))
            kube_cache_remove(&informer->cache, *key);

    if (!informer->synced) {
        informer->synced = true;
        informer->result = 0;
        text_replace(&informer->message, NULL);
        informer_notify(informer);
    }
}

static void on_watch_open(KubeRequest *request, void *userdata) {
    KubeInformer *informer = userdata;

    informer->watch_opened = clock_monotonic();
    informer->result = 0;
    if (text_replace(&informer->message, NULL))
        informer_notify(informer);
}

static void on_watch_event(KubeRequest *request, Json *event, void *userdata) {
    const char *type = json_get_string(event, "type");
    Json *object = json_get(event, "object");
    KubeInformer *informer = userdata;

    if (kube_object_version(object))
        text_replace(&informer->version, kube_object_version(object));
    if (!streq(type, "BOOKMARK"))
        informer_apply(informer, object, streq(type, "DELETED"));
}

static void on_watch_done(KubeRequest *request, const KubeResponse *response, void *userdata) {
    KubeInformer *informer = userdata;
    bool healthy = informer->watch_opened > 0 && clock_monotonic() - informer->watch_opened >= WATCH_HEALTHY;

    if (healthy)
        informer->backoff = 0;

    if (response->result < 0)
        informer_fail(informer, "watch", response);
    else if (healthy)
        informer_schedule(informer, 0);
    else
        informer_back_off(informer, 0);
}

static void informer_list(KubeInformer *informer, KubeCall *call) {
    /* A list that starts now includes every write that has returned. */
    HASHMAP_FOREACH (item, informer->cache.entries) {
        KubeCacheEntry *entry = item.value;

        entry->listed = entry->written = false;
    }

    call->verb = KUBE_LIST;
    call->page_size = informer->options.page_size;
    call->on_item = on_list_item;
    informer->request = kube_request_new(informer->client, call, on_list_done, informer);
}

static void informer_watch(KubeInformer *informer, KubeCall *call) {
    usec_t period = informer->options.watch_period;

    call->verb = KUBE_WATCH;
    call->resource_version = informer->version;
    call->timeout = period ? period : WATCH_PERIOD_MIN + random_below(WATCH_PERIOD_SPREAD);
    call->on_open = on_watch_open;
    call->on_item = on_watch_event;
    informer->watch_opened = 0;
    informer->request = kube_request_new(informer->client, call, on_watch_done, informer);
}

static int on_timer(sd_event_source *source, uint64_t now, void *userdata) {
    KubeInformer *informer = userdata;
    KubeCall call = {
        .resource = informer->options.resource,
        .namespace = informer->namespace,
        .label_selector = informer->label_selector,
        .field_selector = informer->field_selector,
    };

    if (informer->result == -ENOENT && informer_discover(informer))
        return 0;

    if (informer->must_list)
        informer_list(informer, &call);
    else if (!informer->options.hesitant)
        informer_watch(informer, &call);
    return 0;
}

KubeInformer *kube_informer_new(KubeClient *client, const KubeInformerOptions *options) {
    KubeInformer *informer = new0(KubeInformer, 1);

    *informer = (KubeInformer){.client = client, .options = *options, .must_list = true};
    informer->options.namespace = informer->namespace = xstrdup(options->namespace);
    informer->options.label_selector = informer->label_selector = xstrdup(options->label_selector);
    informer->options.field_selector = informer->field_selector = xstrdup(options->field_selector);
    kube_cache_init(&informer->cache, informer, &informer->options);
    informer_schedule(informer, 0);
    return informer;
}

void kube_informer_free(KubeInformer *informer) {
    if (!informer)
        return;

    kube_request_free(informer->request);
    sd_event_source_disable_unref(informer->timer);
    kube_cache_done(&informer->cache);
    free(informer->namespace);
    free(informer->label_selector);
    free(informer->field_selector);
    free(informer->version);
    free(informer->message);
    free(informer);
}

void kube_informer_follow(KubeInformer *informer) {
    if (informer->options.hesitant && !informer->must_list)
        informer_schedule(informer, 0);
    informer->options.hesitant = false;
}

bool kube_informer_synced(const KubeInformer *informer) {
    return informer->synced;
}

int kube_informer_error(const KubeInformer *informer, const char **ret_message) {
    if (ret_message)
        *ret_message = informer->message;
    return informer->result;
}

size_t kube_informer_size(const KubeInformer *informer) {
    return hashmap_size(informer->cache.entries);
}

Json *kube_informer_get(KubeInformer *informer, const char *namespace, const char *name) {
    _cleanup_free_ char *key = kube_key(namespace, name);

    return kube_cache_parse(&informer->cache, hashmap_get(informer->cache.entries, key));
}

Json *kube_informer_select(KubeInformer *informer, const char *index_key) {
    return kube_cache_select(&informer->cache, index_key);
}

Json *kube_informer_list(KubeInformer *informer) {
    Json *objects = json_new_array();

    HASHMAP_FOREACH (item, informer->cache.entries)
        json_append(objects, kube_cache_parse(&informer->cache, item.value));
    return objects;
}

char **kube_informer_keys(KubeInformer *informer) {
    char **keys = new0(char *, kube_informer_size(informer) + 1), **next = keys;

    HASHMAP_FOREACH (item, informer->cache.entries)
        *next++ = xstrdup(item.key);
    return keys;
}

void kube_informer_feed(KubeInformer *informer, Json *object) {
    _cleanup_free_ char *key = object_key(object);

    if (!key || !streq(json_get_string(object, "kind"), informer->options.resource->kind) ||
        (!isempty(informer->namespace) && !streq(kube_object_namespace(object), informer->namespace)))
        return;

    /* If the watch is past an object that the cache lacks, that object has been deleted since. */
    const KubeCacheEntry *entry = hashmap_get(informer->cache.entries, key);
    const char *known = entry ? entry->version : informer->version;
    if (known && !version_newer(kube_object_version(object), known))
        return;

    _cleanup_json_ Json *copy = json_copy(object);
    kube_cache_put(&informer->cache, key, copy, true);
}
