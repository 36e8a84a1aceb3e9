/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A cache of one kind of object that follows the API server: a list, then a watch, and both again for as
 * long as it takes. Objects are kept as text, so each look-up parses one and returns a new reference. */

#include "lib/kube/client.h"

typedef struct KubeInformer KubeInformer;

/* Everything is copied, but for the resource, which must outlive the informer. Callbacks may read and feed
 * any informer, and must not free this one. All of them may be NULL. */
typedef struct KubeInformerOptions {
    const KubeResource *resource;
    const char *namespace; /* NULL for all of them */
    const char *label_selector;
    const char *field_selector;
    unsigned page_size;  /* 0 is the client's default */
    usec_t watch_period; /* a watch is renewed this often, which finds one that hangs; 0 is 45 to 55 s */

    /* Removes, in place, what nobody reads. metadata.managedFields is dropped unless keep_managed_fields is
     * set. apiVersion, kind, and the name, namespace, UID and version are kept whatever this does. */
    void (*trim)(Json *object, void *userdata);
    bool keep_managed_fields;

    /* It stops after the first list, until kube_informer_follow(). A watch takes a connection of its own. */
    bool hesitant;

    /* The key under which kube_informer_select() finds the trimmed object: a new string, or NULL. */
    char *(*index)(Json *object, void *userdata);

    /* The cache has changed. old is absent for a new object, and current for a deleted one. An object that
     * was replaced under its name is a deletion and then an addition. A new version that differs only in
     * what was trimmed away is stored without a call. */
    void (*on_change)(KubeInformer *informer, Json *old, Json *current, void *userdata);

    /* kube_informer_synced() or kube_informer_error() has changed. */
    void (*on_state)(KubeInformer *informer, void *userdata);
    void *userdata;
} KubeInformerOptions;

KubeInformer *kube_informer_new(KubeClient *client, const KubeInformerOptions *options) _returns_nonnull_;
void kube_informer_free(KubeInformer *informer);
DEFINE_CLEANUP(KubeInformer *, kube_informer_free)

/* Lets a hesitant informer watch, from where its list has ended. */
void kube_informer_follow(KubeInformer *informer);

/* Whether a whole list has ever arrived. Until then, an object that the cache lacks may well exist. */
bool kube_informer_synced(const KubeInformer *informer);

/* 0 while the cache follows the server, else the result of the last failure: -EPERM for missing RBAC and
 * -ENOENT for a missing CRD. The message is valid until the loop next runs. ret_message may be NULL. */
int kube_informer_error(const KubeInformer *informer, const char **ret_message);

size_t kube_informer_size(const KubeInformer *informer);
Json *kube_informer_get(KubeInformer *informer, const char *namespace, const char *name);

/* An array of the objects with this index key. */
Json *kube_informer_select(KubeInformer *informer, const char *index_key) _returns_nonnull_;

/* Every object, and every object's kube_key(). The second is much cheaper; free it with strv_free(). */
Json *kube_informer_list(KubeInformer *informer) _returns_nonnull_;
char **kube_informer_keys(KubeInformer *informer);

/* Stores a copy of what a write has returned, unless the cache is already past it, so that the writer never
 * reads an older version than it wrote. The object must match the selectors. Calls on_change before it
 * returns. Anything of another kind or namespace, such as a Status, is ignored. */
void kube_informer_feed(KubeInformer *informer, Json *object);
