/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs controllers. A controller decides, and the runtime watches, queues, writes and retries for it.
 *
 * Each resource in the cache has a Subject, which the runtime owns. Every daemon keeps them, and only the one
 * that holds the Lease runs passes. */

#include "lib/kube/lease.h"
#include "lib/runtime/plan.h"

typedef struct Runtime Runtime;
typedef struct Subject Subject;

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

    /* A pure function. It is also asked about a deleted resource, until the plan says finalized. */
    void (*decide)(const Observation *seen, Plan *plan);

    /* Optional, for what cannot wait in the queue or is not in Kubernetes. The state lasts as long as the
     * subject. notify() tells of a change in objects of that kind, or with NULL in the resource, the caches
     * or the Lease. It may run inside subject_feed(), so it should only schedule its work. */
    void *(*attach)(Subject *subject);
    void (*detach)(void *state);
    void (*notify)(void *state, const Kind *kind);
    const void *(*observe)(void *state); /* just before decide(), for Observation.state */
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
void runtime_follow(Runtime *runtime, const KubeLease *lease);
bool runtime_leads(const Runtime *runtime);

/* Why not even one controller can see its resources, or NULL. Valid until the loop next runs. */
const char *runtime_error(const Runtime *runtime);

KubeClient *runtime_client(const Runtime *runtime);
Subject *runtime_find(Runtime *runtime, const Controller *controller, const char *namespace,
                      const char *name);

/* The controller's cached resources: an array of those in one namespace, and the kube_key() of each of all.
 */
Json *runtime_list(Runtime *runtime, const Controller *controller, const char *namespace);
char **runtime_keys(Runtime *runtime, const Controller *controller);

/* Whether a resource that the cache lacks does not exist. The namespace may be NULL. */
bool runtime_synced(const Runtime *runtime, const Controller *controller, const char *namespace);

/* A new reference. -ENOENT if there is no such node, and -ENODATA if nodes cannot be seen. */
int runtime_node(Runtime *runtime, const char *name, Json **ret);

Runtime *subject_runtime(const Subject *subject);
size_t subject_count_peers(const Subject *subject); /* all of its kind, in every namespace */
const char *subject_key(const Subject *subject);
const char *subject_namespace(const Subject *subject);
const char *subject_name(const Subject *subject);
void *subject_state(const Subject *subject);

/* New references to what is cached: the resource, an object by name, and the array of those with its label.
 */
Json *subject_object(Subject *subject);
Json *subject_get(Subject *subject, const Kind *kind, const char *name);
Json *subject_list(Subject *subject, const Kind *kind);
bool subject_synced(Subject *subject, const Kind *kind);

/* Caches what a request has returned. The kind is NULL for the resource itself. */
void subject_feed(Subject *subject, const Kind *kind, Json *object);

/* Asks for a pass soon. */
void subject_wake(Subject *subject);

/* A line in the log that starts with the subject's key, and has it as fields. */
void subject_log(const Subject *subject, int level, const char *format, ...) _printf_(3, 4);

/* An Event, and a line in the log. */
void subject_announce(Subject *subject, bool warning, const char *reason, const char *message);
