/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* An informer's objects. Each is kept as the text of its trimmed form, since a json-c tree costs many times
 * that. The version is kept beside the text, so that equal texts mean that nothing of interest has changed.
 */

#include <sys/queue.h>

#include "lib/base/compressed-text.h"
#include "lib/base/hashmap.h"
#include "lib/kube/informer.h"

typedef struct KubeCacheEntry {
    TAILQ_ENTRY(KubeCacheEntry) siblings; /* those with the same index key */
    char *index_key;
    char *uid;
    char *version;
    CompressedText *text;

    /* The informer's own. */
    bool listed;  /* the list that is under way has named it */
    bool written; /* it came from a write, and the watch may not have reached it yet */
} KubeCacheEntry;

typedef struct KubeCache {
    KubeInformer *informer;
    const KubeInformerOptions *options;
    Hashmap *entries; /* by kube_key() */
    Hashmap *index;
    char *dictionary; /* once there are many objects, the text of one, which the later ones are squeezed
                         against */
} KubeCache;

void kube_cache_init(KubeCache *cache, KubeInformer *informer, const KubeInformerOptions *options);
void kube_cache_done(KubeCache *cache);

/* Both call on_change, after which no entry that the caller has looked up is valid. Putting trims the object
 * in place. It must have a version. */
void kube_cache_put(KubeCache *cache, const char *key, Json *object, bool written);
void kube_cache_remove(KubeCache *cache, const char *key);

/* New references. */
Json *kube_cache_parse(const KubeCache *cache, const KubeCacheEntry *entry);
Json *kube_cache_select(const KubeCache *cache, const char *index_key);
