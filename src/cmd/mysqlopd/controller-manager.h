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

typedef struct ControllerManagerHooks {
    void (*on_resource)(const Controller *controller, Json *old, Json *current, void *userdata);
    void (*on_state)(void *userdata);   /* controller_manager_state() may give something else */
    void (*on_stopped)(void *userdata); /* may free the manager */
    void *userdata;
} ControllerManagerHooks;

/* Others use the first four, and must have no request left when the manager is freed. */
typedef struct ControllerManager {
    KubeClient *client;
    Runtime *runtime;
    KubeRecorder *recorder;
    Upgradeable *upgradeable;

    ControllerManagerHooks hooks;
    Leadership *leadership;
    sd_event_source *stop_timer;
    const Controller **controllers;
    char *namespace_list, **namespaces, *lease_namespace, *identity, *node, *agent_image;
    Site site;
} ControllerManager;

/* Reads the kubeconfig, and sends nothing yet. -ENOENT if there is none. It keeps no pointer to the options.
 */
int controller_manager_new(sd_event *event, const Options *options, const ControllerManagerHooks *hooks,
                           ControllerManager **ret, Error *error);
void controller_manager_free(ControllerManager *manager);
DEFINE_CLEANUP(ControllerManager *, controller_manager_free)

/* All that follows is for an manager that has been started. */
int controller_manager_start(ControllerManager *manager, const Options *options, Error *error);

/* Stops writing and releases the Lease. on_stopped follows within 3 seconds, whatever the API server does. */
void controller_manager_stop(ControllerManager *manager);

void controller_manager_set_agent_image(ControllerManager *manager, const char *image);
DaemonState controller_manager_state(const ControllerManager *manager);

/* From the cache: a new reference, or absent. */
Json *controller_manager_get(ControllerManager *manager, const char *kind, const char *namespace,
                             const char *name);
