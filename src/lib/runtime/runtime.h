/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The runtime runs controllers. It has the place that controller-runtime has in an operator written in Go: a
 * controller says what should exist, and the runtime watches, caches, queues, writes and retries for it.
 *
 *     API server --watch--> cache --change--> work queue --> pass:  Observation -> decide() -> Plan
 *         ^                                                                                     |
 *         +----------------------- children, deletions, status, Events -------------------------+
 *
 * Reconciling. A pass is one reconciliation of one resource. Unlike Reconcile(), a controller's decide() gets
 * no client and does no I/O. It receives a snapshot of the cache, and returns a plan that the runtime carries
 * out. Passes are level-triggered: decide() is told the current state, and never what has changed.
 *
 * The cache. A controller's resources are cached whole. Other objects are cached only if they are of one of
 * the controller's kinds and carry its label, or if a decision asks for them by name. The response to each
 * apply and patch goes into the cache at once, so a decision does not see a child older than the runtime's
 * last update of it.
 *
 * Owners. Each child gets an owner reference to its resource, so that the garbage collector deletes it with
 * the resource. A changed object is mapped to its resource by the label and not by that reference, which also
 * covers objects that others create, such as a StatefulSet's pods.
 *
 * Requeueing. A pass follows each change in the resource or in a cached object that belongs to it, the delay
 * that the last plan asked for, and resource_handle_enqueue(). A failed pass is retried with a back-off. One
 * resource never has two passes at once.
 *
 * Leadership. Every daemon fills the caches and calls the controllers' attach() and notify(), so that a
 * standby can take over at once. Only the daemon that holds the Lease runs passes. A controller that writes
 * outside a plan has to check runtime_leads() itself.
 *
 * To write a controller, read controller.h and plan.h, and for state outside Kubernetes resource-handle.h.
 * Inside the runtime, each module owns those that are indented below it, and all run on one event loop:
 *
 *     runtime.c                  a scope for each controller and watched namespace
 *         queue.c                the one work queue
 *         cache.c                a scope's informers
 *         pass.c                 a PassRunner for each cached resource, and its pass
 *             resource-handle.c  the controller's state, and the objects that it looks up by name
 *             task.c             the requests for one item of a plan */

#include "lib/base/buffer.h"
#include "lib/runtime/resource-handle.h"

/* Everything that this points to must outlive the runtime. */
typedef struct RuntimeOptions {
    KubeClient *client;
    const char *identity; /* names this daemon in Events */
    const OperatorInfo *operator_info;
    const Controller *const *controllers; /* ends in NULL */
    char *const *namespaces;              /* NULL for all */

    /* Optional. As an informer's on_change, for the resources of every controller. */
    void (*on_resource)(const Controller *controller, Json *old, Json *current, void *userdata);

    /* Optional. The result of runtime_error() or runtime_synced() may have changed. */
    void (*on_state)(void *userdata);

    /* Optional. The result of runtime_nodes() may have changed. */
    void (*on_nodes)(void *userdata);
    void *userdata;
} RuntimeOptions;

/* Starts to fill the caches. No pass runs before runtime_set_lease(). */
Runtime *runtime_new(const RuntimeOptions *options);
void runtime_free(Runtime *runtime);

/* Call it whenever the state of the Lease or the contents of the OperatorInfo have changed. Every controller
 * is notified. If the Lease is NULL or not held, passes under way are abandoned and no new ones start. */
void runtime_set_lease(Runtime *runtime, const KubeLease *lease);

/* For controllers. */

bool runtime_leads(const Runtime *runtime);
KubeClient *runtime_client(const Runtime *runtime);
const OperatorInfo *runtime_operator_info(const Runtime *runtime);

/* The handle of a cached resource, or NULL. This is how one controller reaches the state of another. */
ResourceHandle *runtime_find(Runtime *runtime, const Controller *controller, const char *namespace,
                             const char *name);

/* A new array of the controller's cached resources in one namespace. */
Json *runtime_list(Runtime *runtime, const Controller *controller, const char *namespace);

/* The kube_key() of each of the controller's cached resources, in all namespaces. Free it
 * with strv_free(). */
char **runtime_keys(Runtime *runtime, const Controller *controller);

/* How many resources of this one's kind are cached, in all namespaces and including itself. */
size_t runtime_count_same_kind(const ResourceHandle *handle);

/* Whether the controller's resources have been listed, so that one that the cache lacks does not exist. With
 * a NULL namespace, whether that is so in at least one of the watched namespaces. */
bool runtime_synced(const Runtime *runtime, const Controller *controller, const char *namespace);

/* A new reference to a cached node, for a controller that sets watches_nodes. Returns -ENOENT if there is no
 * such node, and -ENODATA if the name is NULL, or nodes have not been listed or may not be. */
int runtime_node(Runtime *runtime, const char *name, Json **ret);

/* A new array of all cached nodes. Returns -EAGAIN until the first attempt to list them has ended, and
 * -ENODATA if they cannot be listed. */
int runtime_nodes(Runtime *runtime, Json **ret);

/* For health checks, metrics and D-Bus. */

/* The running controllers, ending in NULL, and the one for a kind such as "MySQLCluster", or NULL. */
const Controller *const *runtime_controllers(const Runtime *runtime);
const Controller *runtime_controller(const Runtime *runtime, const char *kind);

/* NULL if at least one controller can watch its resources, and otherwise the reason why none can. The text is
 * valid until the event loop next runs. */
const char *runtime_error(const Runtime *runtime);

/* As kube_informer_error(), for the controller's resources. With a NULL namespace, the first error in any. */
int runtime_controller_error(const Runtime *runtime, const Controller *controller, const char *namespace,
                             const char **ret_message);

/* For how long passes have been due or running without any of them ending; 0 if the queue is idle. */
usec_t runtime_stalled_for(const Runtime *runtime);

void runtime_write_metrics(const Runtime *runtime, Buffer *out);
