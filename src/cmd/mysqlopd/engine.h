/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* All of the daemon that rests on one Kubernetes configuration: the client, the controllers and the Lease.
 * The daemon has none while it lacks a kubeconfig, and replaces it when a reload changes what it rests on. */

#include "client/daemon.h"
#include "cmd/mysqlopd/leadership.h"
#include "cmd/mysqlopd/options.h"
#include "cmd/mysqlopd/upgradeable.h"
#include "lib/kube/recorder.h"
#include "lib/runtime/runtime.h"

typedef struct EngineHooks {
    void (*on_resource)(const Controller *controller, Json *old, Json *current, void *userdata);
    void (*on_state)(void *userdata);   /* engine_state() may give something else */
    void (*on_stopped)(void *userdata); /* may free the engine */
    void *userdata;
} EngineHooks;

/* Others use the first four, and must have no request left when the engine is freed. */
typedef struct Engine {
    KubeClient *client;
    Runtime *runtime;
    KubeRecorder *recorder;
    Upgradeable *upgradeable;

    EngineHooks hooks;
    Leadership *leadership;
    sd_event_source *stop_timer;
    const Controller **controllers;
    char *namespace_list, **namespaces, *lease_namespace, *identity, *node, *agent_image;
    Site site;
} Engine;

/* Reads the kubeconfig, and sends nothing yet. -ENOENT if there is none. It keeps no pointer to the options.
 */
int engine_new(sd_event *event, const Options *options, const EngineHooks *hooks, Engine **ret, Error *error);
void engine_free(Engine *engine);
DEFINE_CLEANUP(Engine *, engine_free)

/* All that follows is for an engine that has been started. */
int engine_start(Engine *engine, const Options *options, Error *error);

/* Stops writing and releases the Lease. on_stopped follows within 3 seconds, whatever the API server does. */
void engine_stop(Engine *engine);

void engine_set_agent_image(Engine *engine, const char *image);
DaemonState engine_state(const Engine *engine);

/* From the cache: a new reference, or absent. */
Json *engine_get(Engine *engine, const char *kind, const char *namespace, const char *name);
