/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs controllers. A controller decides, and the runtime watches, queues, writes and retries for it.
 *
 * Each resource in the cache has a Subject, which the runtime owns. Every daemon keeps them, and only the one
 * that holds the Lease runs passes. */

#include "lib/kube/lease.h"
#include "lib/runtime/plan.h"

typedef struct Runtime Runtime;
typedef struct ResourceHandle ResourceHandle;

typedef struct Controller {
    const char *name; /* for --controllers; kinds that work together share one */
    const KubeResource *resource;

    /* Objects of these kinds are cached if they carry the label, whose value names their resource. */
    const char *label;
    const Kind *const *kinds; /* ends in NULL */
    bool watches_nodes;

    const char *finalizer;
    bool patient;               /* the finalizer never gives up, and status is written while it waits */
    const char *foreign_status; /* a key of status that plans leave alone */

    /* A pure function. It is also asked about a deleted resource, until the plan says finalized. The state
     * is what attach() returned, or NULL if the controller has no attach(). */
    void (*decide)(const Observation *seen, const void *state, Plan *plan);

    /* Optional, for what cannot wait in the queue or is not in Kubernetes. The state lasts as long as the
     * subject. notify() tells of a change in objects of that kind, or with NULL in the resource, the caches
     * or the Lease. It may run inside resource_handle_feed(), so it should only schedule its work. */
    void *(*attach)(ResourceHandle *handle);
    void (*detach)(void *state);
    void (*notify)(void *state, const Kind *kind);

    /* Optional, for the rare effect that must precede a decision. It is called just before each call of
     * decide(), which can be more than once in a pass. */
    void (*before_pass)(void *state);

    /* Optional. If it is set, decide() receives its result in place of what attach() returned. */
    const void *(*observe)(void *state);
} Controller;

/* All that this points to must outlive the runtime. */
typedef struct RuntimeOptions {
    KubeClient *client;
    const char *identity;
    const Site *site;
    const Controller *const *controllers; /* ends in NULL */
    char *const *namespaces;              /* NULL for all */

    /* A resource has changed, as for an informer. */
    void (*on_resource)(const Controller *controller, Json *old, Json *current, void *userdata);
    /* runtime_error() may have changed. */
    void (*on_state)(void *userdata);
    void *userdata;
} RuntimeOptions;

Runtime *runtime_new(const RuntimeOptions *options);
void runtime_free(Runtime *runtime);

/* Call it whenever the lease or the site has changed. NULL stops all writing. */
void runtime_set_lease(Runtime *runtime, const KubeLease *lease);
bool runtime_leads(const Runtime *runtime);

/* Why not even one controller can see its resources, or NULL. Valid until the loop next runs. */
const char *runtime_error(const Runtime *runtime);

KubeClient *runtime_client(const Runtime *runtime);
ResourceHandle *runtime_find(Runtime *runtime, const Controller *controller, const char *namespace,
                             const char *name);

/* The controller's cached resources: an array of those in one namespace, and the kube_key() of each of all.
 */
Json *runtime_list(Runtime *runtime, const Controller *controller, const char *namespace);
char **runtime_keys(Runtime *runtime, const Controller *controller);

/* Whether a resource that the cache lacks does not exist. The namespace may be NULL. */
bool runtime_synced(const Runtime *runtime, const Controller *controller, const char *namespace);

/* A new reference. -ENOENT if there is no such node, and -ENODATA if nodes cannot be seen. */
int runtime_node(Runtime *runtime, const char *name, Json **ret);

Runtime *resource_handle_runtime(const ResourceHandle *handle);
size_t resource_handle_count_peers(const ResourceHandle *handle); /* all of its kind, in every namespace */
const char *resource_handle_key(const ResourceHandle *handle);
const char *resource_handle_namespace(const ResourceHandle *handle);
const char *resource_handle_name(const ResourceHandle *handle);
void *resource_handle_state(const ResourceHandle *handle);

/* New references to what is cached: the resource, an object by name, and the array of those with its label.
 */
Json *resource_handle_object(ResourceHandle *handle);
Json *resource_handle_get(ResourceHandle *handle, const Kind *kind, const char *name);
Json *resource_handle_list(ResourceHandle *handle, const Kind *kind);
bool resource_handle_synced(ResourceHandle *handle, const Kind *kind);

/* Caches what a request has returned. The kind is NULL for the resource itself. */
void resource_handle_feed(ResourceHandle *handle, const Kind *kind, Json *object);

/* Asks for a pass soon. */
void resource_handle_wake(ResourceHandle *handle);

/* A line in the log that starts with the subject's key, and has it as fields. */
void resource_handle_log(const ResourceHandle *handle, int level, const char *format, ...) _printf_(3, 4);

/* An Event, and a line in the log. */
void resource_handle_announce(ResourceHandle *handle, bool warning, const char *reason, const char *message);
