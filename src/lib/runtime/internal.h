/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* For the runtime's own files. The runtime owns scopes, a scope subjects, a subject its pass, a pass tasks.
 */

#include "lib/base/hashmap.h"
#include "lib/kube/informer.h"
#include "lib/kube/recorder.h"
#include "lib/runtime/queue.h"
#include "lib/runtime/runtime.h"

#define PASSES_MAX 16

typedef struct Scope Scope;
typedef struct Pass Pass;

struct Runtime {
    RuntimeOptions options;
    const KubeLease *lease;
    KubeRecorder *recorder;
    Queue *queue;
    KubeInformer *nodes;
    Scope **scopes;
    size_t n_scopes;
};

/* An informer for a Kind. */
typedef struct Source {
    const Kind *kind;
    KubeInformer *informer;
    void *owner; /* a Scope, or for an object that is watched by name, a Subject */
} Source;

/* One controller in one namespace, or in all. Each fails alone. */
struct Scope {
    Runtime *runtime;
    const Controller *controller;
    const char *namespace;
    KubeInformer *resources;
    int reported_error;
    Source *sources; /* none until the resources have been listed */
    size_t n_sources;
    Hashmap *handles;
};

struct ResourceHandle {
    Scope *scope;
    char *key;
    char *namespace;
    char *name;
    char *uid;
    void *state;

    QueueItem item;
    Pass *pass;
    Hashmap *lookups;      /* Sources, by lookup_key() */
    Hashmap *tolerated;    /* by lookup_key(), the fingerprint of a difference that no write removes */
    usec_t finalize_until; /* 0 until the first pass after its deletion */
};

Scope *scope_new(Runtime *runtime, const Controller *controller, const char *namespace);
void scope_free(Scope *scope);
KubeInformer *scope_informer(Scope *scope, const Kind *kind);

/* The namespace may be NULL, for any. */
bool scope_covers(const Scope *scope, const Controller *controller, const char *namespace);

/* Tells every subject that objects of this kind may have changed. */
void scope_notify(Scope *scope, const Kind *kind);

/* False while the caches are filling. Sets the trouble if one of them never will. */
bool scope_is_ready(Scope *scope, Trouble *trouble);

void runtime_watch_nodes(Runtime *runtime);
void source_trim(Json *object, void *source);

/* Whether the API server itself has refused, so that trying again at once is of no use. */
bool result_is_refusal(int result);

ResourceHandle *resource_handle_new(Scope *scope, Json *object);
void resource_handle_free(ResourceHandle *handle);
void resource_handle_notify(ResourceHandle *handle, const Kind *kind);

/* Asks for a pass without waiting for more changes. */
void resource_handle_hurry(ResourceHandle *handle);

/* Fills in all but the trouble, which it leaves alone. */
void resource_handle_observe(ResourceHandle *handle, Observation *seen);
void observation_done(Observation *seen);

/* Watches what the plan has looked up, and nothing else. Returns whether the plan knew all of it. */
bool resource_handle_watch(ResourceHandle *handle, const Observation *seen, const Plan *plan);

/* At the end of a pass. Most look-ups have been dropped by then, since the pass has created the object. */
void resource_handle_follow_lookups(ResourceHandle *handle);

void pass_start(void *handle);
void pass_free(Pass *pass);
