/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A ResourceHandle stands for one resource in the cache, such as one MySQLCluster. Through it a controller
 * reads the resource and its related objects outside decide(), asks for a pass, logs, and emits Events.
 *
 * The runtime makes a handle when a resource enters the cache, and frees it when the resource leaves. A
 * resource that is deleted and created again under the same name gets a new handle. A controller receives the
 * handle in attach(), and may keep the pointer until detach(). It must not keep the handle of another
 * resource, which runtime_find() returns, beyond the current turn of the event loop. */

#include "lib/runtime/cache.h"
#include "lib/runtime/context.h"

Runtime *resource_handle_runtime(const ResourceHandle *handle);
const Controller *resource_handle_controller(const ResourceHandle *handle);
const char *resource_handle_key(const ResourceHandle *handle); /* the resource's kube_key() */
const char *resource_handle_namespace(const ResourceHandle *handle);
const char *resource_handle_name(const ResourceHandle *handle);

/* What the controller's attach() returned. NULL for a NULL handle. */
void *resource_handle_state(const ResourceHandle *handle);

/* The cached resource, as a new reference. */
Json *resource_handle_object(ResourceHandle *handle);

/* A cached object in the resource's namespace, as a new reference, or NULL. It is one that carries the
 * controller's label with any value, or one that the last decision asked for with plan_lookup(). */
Json *resource_handle_get(ResourceHandle *handle, const Kind *kind, const char *name);

/* A new array of the cached objects whose label names this resource. */
Json *resource_handle_list(ResourceHandle *handle, const Kind *kind);

/* Whether the cache of this kind has been filled. Until then, an object that it lacks may well exist. */
bool resource_handle_synced(ResourceHandle *handle, const Kind *kind);

/* Whether RBAC forbids to watch this kind. What the cache has of it is then not kept up to date. */
bool resource_handle_forbidden(ResourceHandle *handle, const Kind *kind);

/* Stores an object that a request has returned in the cache, so that the next decision sees it without
 * waiting for the watch. The kind is NULL for the resource itself. The controller's notify() may be called
 * before this returns. */
void resource_handle_update_cache(ResourceHandle *handle, const Kind *kind, Json *object);

/* Asks for a pass soon. Does nothing for a NULL handle, or on a daemon that is not the leader. */
void resource_handle_enqueue(ResourceHandle *handle);

/* Delays new requests for a pass over this resource, and the Events of all resources, until `span` has
 * passed. The daemon and the API server are then free for urgent work, such as an election. */
void resource_handle_give_way(ResourceHandle *handle, usec_t span);

/* Logs a line that starts with the resource's namespace and name, and has them and its kind as fields. */
void resource_handle_log(const ResourceHandle *handle, int level, const char *format, ...) _printf_(3, 4);

/* Emits a Kubernetes Event about the resource, and logs it too. */
void resource_handle_emit_event(ResourceHandle *handle, bool warning, const char *reason,
                                const char *message);

/* The rest is for the runtime's own modules. */

/* Calls the controller's attach(). The context, the cache and the queue item must outlive the handle. */
ResourceHandle *resource_handle_new(const RuntimeContext *context, ControllerCache *cache, QueueItem *item,
                                    Json *object);

/* Calls the controller's detach(). */
void resource_handle_free(ResourceHandle *handle);

KubeClient *resource_handle_client(const ResourceHandle *handle);

/* Calls the controller's notify(), and asks for a pass. */
void resource_handle_notify(ResourceHandle *handle, const Kind *kind);

/* Calls the controller's before_pass(), and fills the observation afresh from the caches. The observation's
 * trouble is left as it is. */
void resource_handle_observe(ResourceHandle *handle, Observation *seen);

/* Starts to read each object that the plan has asked for with plan_lookup(), and forgets those that it no
 * longer asks for. Returns whether the observation already had an answer for all of them. */
bool resource_handle_update_lookups(ResourceHandle *handle, const Observation *seen, const Plan *plan);

/* Starts to watch the looked-up objects, which so far have only been read. This is left to the end of a pass
 * since a watch takes a connection, and most look-ups have been dropped by then: the pass has created the
 * object with the controller's label. */
void resource_handle_watch_lookups(ResourceHandle *handle);
