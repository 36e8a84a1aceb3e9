/* SPDX-License-Identifier: Apache-2.0 */
/* A watch that the server ends normally is resumed from the last resourceVersion seen. After any failure the
 * informer lists again instead, because a server whose etcd was restored from a backup accepts a watch from a
 * version that it has not reached yet, and then sends nothing.
 *
 * Without RBAC rights, a kind that does not exist gives 403 just like one that does. API discovery tells the
 * two cases apart, and while a CRD is missing the informer asks only discovery. */

#include "lib/kube/informer.h"

#include <sys/queue.h>

#include "lib/base/alloc.h"
#include "lib/base/compressed-text.h"
#include "lib/base/hashmap.h"
#include "lib/base/random.h"
#include "lib/base/text.h"

#define WATCH_PERIOD_MIN (45 * USEC_PER_SEC)
#define WATCH_PERIOD_SPREAD (10 * USEC_PER_SEC)

/* A watch that ends sooner than this is no sign of a healthy server, and does not reset the backoff. */
#define WATCH_HEALTHY USEC_PER_SEC
#define BACKOFF_FIRST (100 * USEC_PER_MSEC)
#define BACKOFF_MAX (5 * USEC_PER_SEC)
#define BACKOFF_MAX_UNREACHABLE USEC_PER_SEC /* retrying puts no load on a server that is down */

#define COMPRESS_FROM 32 /* objects; smaller caches are not worth compressing */

/* One cached object. The UID and the resourceVersion are kept outside the text, so that equal texts mean that
 * no field of interest has changed. */
typedef struct CacheEntry {
    TAILQ_ENTRY(CacheEntry) siblings; /* the entries with the same index key */
    char *index_key;
    char *uid;
    char *version;
    CompressedText *text;

    bool listed;  /* the server has reported the object since the last list began */
    bool written; /* this version came from kube_informer_store_written(); the watch may be behind it */
} CacheEntry;

typedef TAILQ_HEAD(, CacheEntry) Siblings;

struct KubeInformer {
    KubeClient *client;
    KubeInformerOptions options; /* its strings point to the three copies below */
    char *namespace, *label_selector, *field_selector;

    Hashmap *entries; /* by kube_key() */
    Hashmap *index;   /* Siblings, by index key */
    char *dictionary; /* the text of one object, with which later ones are compressed */

    KubeRequest *request;
    sd_event_source *timer;
    usec_t backoff;
    usec_t watch_opened; /* 0 unless the server has accepted the current watch */

    char *version; /* the cache has every change up to this resourceVersion */
    bool must_list;
    bool synced;
    bool discovered; /* discovery has found the kind, or is forbidden */
    int result;
    char *message;
};

/* The cache. */

static void entry_free(void *p) {
    CacheEntry *entry = p;

    free(entry->index_key);
    free(entry->uid);
    free(entry->version);
    free(entry->text);
    free(entry);
}

static void cache_index(KubeInformer *informer, CacheEntry *entry, const char *index_key) {
    if (streq(entry->index_key, index_key))
        return;

    Siblings *siblings = hashmap_get(informer->index, entry->index_key);
    if (siblings) {
        TAILQ_REMOVE(siblings, entry, siblings);
        if (TAILQ_EMPTY(siblings))
            hashmap_remove(informer->index, entry->index_key);
    }

    text_replace(&entry->index_key, index_key);
    if (!index_key)
        return;

    siblings = hashmap_get(informer->index, index_key);
    if (!siblings) {
        siblings = new0(Siblings, 1);
        TAILQ_INIT(siblings);
        hashmap_put(informer->index, index_key, siblings);
    }
    TAILQ_INSERT_TAIL(siblings, entry, siblings);
}

/* Puts back the fields that are not stored in the text, or removes them from the object if `entry` is
 * NULL. */
static void set_envelope(const KubeInformer *informer, Json *object, const CacheEntry *entry) {
    const KubeResource *resource = informer->options.resource;
    Json *metadata = json_get(object, "metadata");

    json_set(object, "apiVersion", entry ? json_string(resource->api_version) : NULL);
    json_set(object, "kind", entry ? json_string(resource->kind) : NULL);
    json_set(metadata, "uid", entry ? json_string(entry->uid) : NULL);
    json_set(metadata, "resourceVersion", entry ? json_string(entry->version) : NULL);
}

static void cache_trim(const KubeInformer *informer, Json *object) {
    const KubeInformerOptions *options = &informer->options;
    Json *metadata = json_get(object, "metadata");

    if (!options->keep_managed_fields)
        json_set(metadata, "managedFields", NULL);
    if (!options->trim)
        return;

    _cleanup_json_ Json *identity = json_new_object();
    STRV_FOREACH (key, STRV("name", "namespace", "uid", "resourceVersion"))
        json_set(identity, *key, json_ref(json_get(metadata, *key)));

    options->trim(object, options->userdata);

    if (!json_object_is_type(json_get(object, "metadata"), json_type_object))
        json_set(object, "metadata", json_new_object());
    JSON_OBJECT_FOREACH (field, identity)
        json_set(json_get(object, "metadata"), field.key, json_ref(field.value));
}

/* Returns a new reference, or NULL for a NULL entry. */
static Json *cache_parse(const KubeInformer *informer, const CacheEntry *entry) {
    _cleanup_free_ char *text = entry ? compressed_text_expand(entry->text) : NULL;
    Json *object = NULL;

    if (!text || json_parse(text, strlen(text), &object, NULL) < 0)
        return NULL;
    set_envelope(informer, object, entry);
    return object;
}

static void cache_store(KubeInformer *informer, CacheEntry *entry, const char *text) {
    if (!informer->dictionary && hashmap_size(informer->entries) >= COMPRESS_FROM)
        informer->dictionary = xstrdup(text);

    free(entry->text);
    entry->text = compressed_text_new(text, informer->dictionary);
}

/* Calls on_change, which may change the cache. No entry that the caller has looked up is valid afterwards. */
static void cache_remove(KubeInformer *informer, const char *key) {
    const KubeInformerOptions *options = &informer->options;
    CacheEntry *entry = hashmap_get(informer->entries, key);

    if (!entry)
        return;

    _cleanup_json_ Json *old = options->on_change ? cache_parse(informer, entry) : NULL;
    cache_index(informer, entry, NULL);
    hashmap_remove(informer->entries, key);

    if (old)
        options->on_change(informer, old, NULL, options->userdata);
}

/* Trims the object in place and stores it. It must have a resourceVersion. As with cache_remove(), no entry
 * that the caller has looked up is valid afterwards. */
static void cache_put(KubeInformer *informer, const char *key, Json *object, bool written) {
    const KubeInformerOptions *options = &informer->options;
    CacheEntry *entry = hashmap_get(informer->entries, key);

    if (entry && !streq(entry->uid, kube_object_uid(object))) {
        cache_remove(informer, key);
        entry = hashmap_get(informer->entries, key);
    }
    if (!entry) {
        entry = new0(CacheEntry, 1);
        hashmap_put(informer->entries, key, entry);
    }

    cache_trim(informer, object);
    _cleanup_free_ char *uid = xstrdup(kube_object_uid(object)),
                        *version = xstrdup(kube_object_version(object));
    set_envelope(informer, object, NULL);
    _cleanup_free_ char *text = json_format(object), *old_text = compressed_text_expand(entry->text);

    bool changed = !streq(old_text, text), notify = options->on_change && changed;
    _cleanup_json_ Json *old = notify ? cache_parse(informer, entry) : NULL;

    text_replace(&entry->uid, uid);
    text_replace(&entry->version, version);
    if (changed)
        cache_store(informer, entry, text);
    entry->written = written;
    entry->listed |= !written;
    set_envelope(informer, object, entry);

    _cleanup_free_ char *index_key = options->index ? options->index(object, options->userdata) : NULL;
    cache_index(informer, entry, index_key);

    if (notify)
        options->on_change(informer, old, object, options->userdata);
}

/* Listing and watching. */

/* Whether resourceVersion a is later than b. Returns false if they cannot be compared. Kubernetes calls them
 * opaque, but every server uses decimal numbers, of any length. */
static bool version_newer(const char *a, const char *b) {
    static const char digits[] = "0123456789";

    if (isempty(a) || isempty(b) || a[strspn(a, digits)] || b[strspn(b, digits)])
        return false;
    return strlen(a) != strlen(b) ? strlen(a) > strlen(b) : strcmp(a, b) > 0;
}

/* Whether the entry came from one of our own writes, and is newer than what the server is reporting. */
static bool entry_ahead_of(const CacheEntry *entry, const char *version) {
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

    if (!key || entry_ahead_of(hashmap_get(informer->entries, key), kube_object_version(object)))
        return;

    if (deleted)
        cache_remove(informer, key);
    else
        cache_put(informer, key, object, false);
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

    /* An expired resourceVersion (410) is routine, and is not reported. A repeated network error is reported
     * only once, although its text differs between attempts. */
    if (result == -EIDRM || (result == informer->result && response->code == 0))
        return;

    _cleanup_free_ char *message = NULL;
    if (result == -ENOENT && resource_may_be_custom(resource))
        message =
            xasprintf("the API server does not serve %s in %s: its CustomResourceDefinition is not installed",
                      resource->plural, resource->api_version);
    else
        message = xasprintf("cannot %s %s: %s", verb, resource->plural, response->message);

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

/* Asks API discovery whether the kind exists. Returns false, without asking, if the answer is already
 * known. */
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

static bool informer_missed_deletion(const KubeInformer *informer, const CacheEntry *entry) {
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

    /* Remove the objects that the list did not contain. Iterate over a copy of the keys, because on_change
     * may change the cache. */
    keys = kube_informer_keys(informer);
    STRV_FOREACH (key, keys)
        if (informer_missed_deletion(informer, hashmap_get(informer->entries, *key)))
            cache_remove(informer, *key);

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
    /* A list that starts now reflects every write that has already returned, so no entry is ahead of it. */
    HASHMAP_FOREACH (item, informer->entries) {
        CacheEntry *entry = item.value;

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
    else if (!informer->options.defer_watch)
        informer_watch(informer, &call);
    return 0;
}

KubeInformer *kube_informer_new(KubeClient *client, const KubeInformerOptions *options) {
    KubeInformer *informer = new0(KubeInformer, 1);

    *informer = (KubeInformer){.client = client, .options = *options, .must_list = true};
    informer->options.namespace = informer->namespace = xstrdup(options->namespace);
    informer->options.label_selector = informer->label_selector = xstrdup(options->label_selector);
    informer->options.field_selector = informer->field_selector = xstrdup(options->field_selector);
    informer->entries = hashmap_new(entry_free);
    informer->index = hashmap_new(free);
    informer_schedule(informer, 0);
    return informer;
}

void kube_informer_free(KubeInformer *informer) {
    if (!informer)
        return;

    kube_request_free(informer->request);
    sd_event_source_disable_unref(informer->timer);
    hashmap_free(informer->index);
    hashmap_free(informer->entries);
    free(informer->dictionary);
    free(informer->namespace);
    free(informer->label_selector);
    free(informer->field_selector);
    free(informer->version);
    free(informer->message);
    free(informer);
}

void kube_informer_start_watch(KubeInformer *informer) {
    if (informer->options.defer_watch && !informer->must_list)
        informer_schedule(informer, 0);
    informer->options.defer_watch = false;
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
    return hashmap_size(informer->entries);
}

Json *kube_informer_get(KubeInformer *informer, const char *namespace, const char *name) {
    _cleanup_free_ char *key = kube_key(namespace, name);

    return cache_parse(informer, hashmap_get(informer->entries, key));
}

Json *kube_informer_select(KubeInformer *informer, const char *index_key) {
    const Siblings *siblings = hashmap_get(informer->index, index_key);
    Json *objects = json_new_array();

    if (!siblings)
        return objects;
    for (const CacheEntry *entry = TAILQ_FIRST(siblings); entry; entry = TAILQ_NEXT(entry, siblings))
        json_append(objects, cache_parse(informer, entry));
    return objects;
}

Json *kube_informer_list(KubeInformer *informer) {
    Json *objects = json_new_array();

    HASHMAP_FOREACH (item, informer->entries)
        json_append(objects, cache_parse(informer, item.value));
    return objects;
}

char **kube_informer_keys(KubeInformer *informer) {
    char **keys = new0(char *, kube_informer_size(informer) + 1), **next = keys;

    HASHMAP_FOREACH (item, informer->entries)
        *next++ = xstrdup(item.key);
    return keys;
}

void kube_informer_store_written(KubeInformer *informer, Json *object) {
    _cleanup_free_ char *key = object_key(object);

    if (!key || !streq(json_get_string(object, "kind"), informer->options.resource->kind) ||
        (!isempty(informer->namespace) && !streq(kube_object_namespace(object), informer->namespace)))
        return;

    /* If the watch is past an object that the cache lacks, that object has been deleted since. */
    const CacheEntry *entry = hashmap_get(informer->entries, key);
    const char *known = entry ? entry->version : informer->version;
    if (known && !version_newer(kube_object_version(object), known))
        return;

    _cleanup_json_ Json *copy = json_copy(object);
    cache_put(informer, key, copy, true);
}
