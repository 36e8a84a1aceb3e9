/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The informers of one controller, in one namespace or in all: one for the controller's resources, and one
 * for each of its kinds, which selects the objects that carry the controller's label. Those are called
 * related objects. They include the resource's children, and others such as a StatefulSet's pods.
 *
 * The runtime owns the caches. Controllers read them through a ResourceHandle. */

#include "lib/kube/informer.h"
#include "lib/runtime/controller.h"

typedef struct ControllerCache ControllerCache;

/* All of the callbacks are required. */
typedef struct ControllerCacheHooks {
    /* As an informer's on_change and on_state, for the controller's resources. */
    void (*on_resource)(Json *old, Json *current, void *userdata);
    void (*on_resources_state)(void *userdata);

    /* An object that is or was related to the resource with this kube_key() has changed. That resource need
     * not exist. */
    void (*on_related)(const char *key, const Kind *kind, void *userdata);

    /* An informer of related objects has been filled, has failed or has recovered. */
    void (*on_related_state)(void *userdata);
    void *userdata;
} ControllerCacheHooks;

/* Starts to watch the resources. The namespace is NULL for all, and must outlive the cache. */
ControllerCache *controller_cache_new(KubeClient *client, const Controller *controller, const char *namespace,
                                      const ControllerCacheHooks *hooks);
void controller_cache_free(ControllerCache *cache);

/* Starts to watch the related objects. Returns false if it does so already. */
bool controller_cache_watch_related(ControllerCache *cache);

const Controller *controller_cache_controller(const ControllerCache *cache);

/* The informer of the resources, which are indexed by namespace. */
KubeInformer *controller_cache_resources(const ControllerCache *cache);

/* The informer of related objects, which are indexed by their resource's kube_key(). NULL if the kind is not
 * one of the controller's, or is not watched yet. */
KubeInformer *controller_cache_related(const ControllerCache *cache, const Kind *kind);

/* False while the informers of related objects are filling. One that RBAC forbids will never fill: it does
 * not count against the result, and sets the trouble instead, so that the status can report it. The
 * exception is a kind that has if_forbidden. */
bool controller_cache_is_ready(const ControllerCache *cache, Trouble *trouble);
