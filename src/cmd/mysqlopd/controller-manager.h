/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The controller manager is everything in the daemon that depends on one Kubernetes configuration: the API
 * client, the runtime with its controllers, the leader election, and the report to OLM. It corresponds to the
 * Manager of controller-runtime.
 *
 * The daemon has no manager while it lacks a kubeconfig. When a reload changes a setting that the manager was
 * made from, such as the namespaces, the daemon makes a new manager, stops the old one, and then starts the
 * new one. Making and starting are separate steps so that a bad setting is found while the old manager still
 * runs. */

#include "client/daemon.h"
#include "cmd/mysqlopd/options.h"
#include "cmd/mysqlopd/upgradeable.h"
#include "lib/kube/recorder.h"
#include "lib/runtime/runtime.h"

typedef struct ControllerManager ControllerManager;

typedef struct ControllerManagerHooks {
    /* As RuntimeOptions.on_resource. */
    void (*on_resource)(const Controller *controller, Json *old, Json *current, void *userdata);
    void (*on_state)(void *userdata);   /* the result of controller_manager_state() may have changed */
    void (*on_stopped)(void *userdata); /* may free the manager */
    void *userdata;
} ControllerManagerHooks;

/* Reads the kubeconfig, and sends no request yet. Returns -ENOENT if there is no kubeconfig. It copies what
 * it needs of the options. */
int controller_manager_new(sd_event *event, const Options *options, const ControllerManagerHooks *hooks,
                           ControllerManager **ret, Error *error);

/* Whoever has used the manager's client must have freed all their requests first. */
void controller_manager_free(ControllerManager *manager);
DEFINE_CLEANUP(ControllerManager *, controller_manager_free)

KubeClient *controller_manager_client(const ControllerManager *manager);
const char *controller_manager_node(const ControllerManager *manager);
const char *controller_manager_lease_namespace(const ControllerManager *manager);
bool controller_manager_watches(const ControllerManager *manager, const char *namespace);

/* Starts to fill the caches, and joins the leader election. The functions below need a started manager. */
int controller_manager_start(ControllerManager *manager, Error *error);

/* Stops writing and releases the Lease. on_stopped follows within 3 seconds, even if the API server does not
 * answer. */
void controller_manager_stop(ControllerManager *manager);

void controller_manager_set_agent_image(ControllerManager *manager, const char *image);

/* The strings are valid until the event loop next runs. */
DaemonState controller_manager_state(const ControllerManager *manager);

Runtime *controller_manager_runtime(const ControllerManager *manager);
KubeRecorder *controller_manager_recorder(const ControllerManager *manager);
Upgradeable *controller_manager_upgradeable(const ControllerManager *manager);

/* A new reference to a cached resource, or NULL. */
Json *controller_manager_get(ControllerManager *manager, const char *kind, const char *namespace,
                             const char *name);
