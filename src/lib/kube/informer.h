/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A local cache of the objects of one kind, like client-go's informer. It lists them, then watches for
 * changes, and recovers from any failure by itself.
 *
 * A json-c tree takes many times the memory of its text, so the cache stores each object as text, trimmed to
 * the fields that are needed. Every lookup therefore parses the object again, and returns a new reference
 * that the caller may modify. */

#include "lib/kube/client.h"

typedef struct KubeInformer KubeInformer;

/* Everything is copied except the resource, which must outlive the informer. Any callback may be NULL.
 * Callbacks may read any informer and call kube_informer_store_written() on it, but must not free this
 * informer. */
typedef struct KubeInformerOptions {
    const KubeResource *resource;
    const char *namespace; /* NULL for all namespaces */
    const char *label_selector;
    const char *field_selector;
    unsigned page_size; /* 0 is the client's default */

    /* The watch is restarted this often, which detects a watch that hangs. 0 is 45 to 55 s. */
    usec_t watch_period;

    /* Removes the fields that nobody reads from an object, in place. apiVersion, kind, and the name,
     * namespace, UID and resourceVersion are kept regardless. metadata.managedFields is removed beforehand,
     * unless keep_managed_fields is set. */
    void (*trim)(Json *object, void *userdata);
    bool keep_managed_fields;

    /* Lists the objects, but starts no watch until kube_informer_start_watch() is called. This is for objects
     * that may be needed only once, since each watch takes a connection of its own. */
    bool defer_watch;

    /* Returns the key under which kube_informer_select() is to find the trimmed object: a newly allocated
     * string, or NULL for none. */
    char *(*index)(Json *object, void *userdata);

    /* Called after the cache has changed. `old` is NULL for a new object, and `current` is NULL for a deleted
     * one. Both are valid only during the call. An object that was replaced by another of the same name is
     * reported as a deletion and then an addition. A new version that differs only in trimmed fields is
     * stored without a call. */
    void (*on_change)(KubeInformer *informer, Json *old, Json *current, void *userdata);

    /* kube_informer_synced() or kube_informer_error() has changed. */
    void (*on_state)(KubeInformer *informer, void *userdata);
    void *userdata;
} KubeInformerOptions;

KubeInformer *kube_informer_new(KubeClient *client, const KubeInformerOptions *options) _returns_nonnull_;
void kube_informer_free(KubeInformer *informer);
DEFINE_CLEANUP(KubeInformer *, kube_informer_free)

/* Makes an informer with the `defer_watch` option start its watch, from the version at which its list ended.
 */
void kube_informer_start_watch(KubeInformer *informer);

/* Whether a complete list has ever arrived. Until then, an object may exist although the cache lacks it. */
bool kube_informer_synced(const KubeInformer *informer);

/* Returns 0 while the cache follows the server, and otherwise the result of the last failure, such as -EPERM
 * for missing RBAC rights or -ENOENT for a missing CRD. The message is valid until the event loop next runs.
 * ret_message may be NULL. */
int kube_informer_error(const KubeInformer *informer, const char **ret_message);

size_t kube_informer_size(const KubeInformer *informer);

/* Returns a new reference, or NULL if the cache has no such object. */
Json *kube_informer_get(KubeInformer *informer, const char *namespace, const char *name);

/* Returns a new array of the objects with this index key. */
Json *kube_informer_select(KubeInformer *informer, const char *index_key) _returns_nonnull_;

/* The first returns a new array of all objects. The second returns only their kube_key()s, which is much
 * cheaper. Free those with strv_free(). */
Json *kube_informer_list(KubeInformer *informer) _returns_nonnull_;
char **kube_informer_keys(KubeInformer *informer);

/* Stores a copy of an object that a write has returned, without waiting for the watch to deliver it, so that
 * the writer never reads an older version than it wrote. Does nothing if the cache already has a later state.
 *
 * The object must match the informer's selectors. An object of another kind or namespace, such as a Status,
 * is ignored. on_change is called before this function returns. */
void kube_informer_store_written(KubeInformer *informer, Json *object);
