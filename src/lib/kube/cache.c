/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/cache.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define COMPRESS_FROM 32 /* objects */

typedef TAILQ_HEAD(, KubeCacheEntry) Siblings;

static void entry_free(void *p) {
    KubeCacheEntry *entry = p;

    free(entry->index_key);
    free(entry->uid);
    free(entry->version);
    free(entry->text);
    free(entry);
}

void kube_cache_init(KubeCache *cache, KubeInformer *informer, const KubeInformerOptions *options) {
    *cache = (KubeCache){informer, options, hashmap_new(entry_free), hashmap_new(free)};
}

void kube_cache_done(KubeCache *cache) {
    hashmap_free(cache->index);
    hashmap_free(cache->entries);
    free(cache->dictionary);
}

static void cache_index(KubeCache *cache, KubeCacheEntry *entry, const char *index_key) {
    if (streq(entry->index_key, index_key))
        return;

    Siblings *siblings = hashmap_get(cache->index, entry->index_key);
    if (siblings) {
        TAILQ_REMOVE(siblings, entry, siblings);
        if (TAILQ_EMPTY(siblings))
            hashmap_remove(cache->index, entry->index_key);
    }

    text_replace(&entry->index_key, index_key);
    if (!index_key)
        return;

    siblings = hashmap_get(cache->index, index_key);
    if (!siblings) {
        siblings = new0(Siblings, 1);
        TAILQ_INIT(siblings);
        hashmap_put(cache->index, index_key, siblings);
    }
    TAILQ_INSERT_TAIL(siblings, entry, siblings);
}

/* Sets the fields that are kept outside the text, or removes them if there is no entry. */
static void set_envelope(const KubeCache *cache, Json *object, const KubeCacheEntry *entry) {
    const KubeResource *resource = cache->options->resource;
    Json *metadata = json_get(object, "metadata");

    json_set(object, "apiVersion", entry ? json_string(resource->api_version) : NULL);
    json_set(object, "kind", entry ? json_string(resource->kind) : NULL);
    json_set(metadata, "uid", entry ? json_string(entry->uid) : NULL);
    json_set(metadata, "resourceVersion", entry ? json_string(entry->version) : NULL);
}

static void cache_trim(const KubeCache *cache, Json *object) {
    const KubeInformerOptions *options = cache->options;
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

Json *kube_cache_parse(const KubeCache *cache, const KubeCacheEntry *entry) {
    _cleanup_free_ char *text = entry ? compressed_text_expand(entry->text) : NULL;
    Json *object = NULL;

    if (!text || json_parse(text, strlen(text), &object, NULL) < 0)
        return NULL;
    set_envelope(cache, object, entry);
    return object;
}

static void cache_store(KubeCache *cache, KubeCacheEntry *entry, const char *text) {
    if (!cache->dictionary && hashmap_size(cache->entries) >= COMPRESS_FROM)
        cache->dictionary = xstrdup(text);

    free(entry->text);
    entry->text = compressed_text_new(text, cache->dictionary);
}

void kube_cache_put(KubeCache *cache, const char *key, Json *object, bool written) {
    const KubeInformerOptions *options = cache->options;
    KubeCacheEntry *entry = hashmap_get(cache->entries, key);

    if (entry && !streq(entry->uid, kube_object_uid(object))) {
        kube_cache_remove(cache, key);
        entry = hashmap_get(cache->entries, key);
    }
    if (!entry) {
        entry = new0(KubeCacheEntry, 1);
        hashmap_put(cache->entries, key, entry);
    }

    cache_trim(cache, object);
    _cleanup_free_ char *uid = xstrdup(kube_object_uid(object)),
                        *version = xstrdup(kube_object_version(object));
    set_envelope(cache, object, NULL);
    _cleanup_free_ char *text = json_format(object), *old_text = compressed_text_expand(entry->text);

    bool changed = !streq(old_text, text), notify = options->on_change && changed;
    _cleanup_json_ Json *old = notify ? kube_cache_parse(cache, entry) : NULL;

    text_replace(&entry->uid, uid);
    text_replace(&entry->version, version);
    if (changed)
        cache_store(cache, entry, text);
    entry->written = written;
    entry->listed |= !written;
    set_envelope(cache, object, entry);

    _cleanup_free_ char *index_key = options->index ? options->index(object, options->userdata) : NULL;
    cache_index(cache, entry, index_key);

    if (notify)
        options->on_change(cache->informer, old, object, options->userdata);
}

void kube_cache_remove(KubeCache *cache, const char *key) {
    const KubeInformerOptions *options = cache->options;
    KubeCacheEntry *entry = hashmap_get(cache->entries, key);

    if (!entry)
        return;

    _cleanup_json_ Json *old = options->on_change ? kube_cache_parse(cache, entry) : NULL;
    cache_index(cache, entry, NULL);
    hashmap_remove(cache->entries, key);

    if (old)
        options->on_change(cache->informer, old, NULL, options->userdata);
}

Json *kube_cache_select(const KubeCache *cache, const char *index_key) {
    const Siblings *siblings = hashmap_get(cache->index, index_key);
    Json *objects = json_new_array();

    if (!siblings)
        return objects;
    for (const KubeCacheEntry *entry = TAILQ_FIRST(siblings); entry; entry = TAILQ_NEXT(entry, siblings))
        json_append(objects, kube_cache_parse(cache, entry));
    return objects;
}
