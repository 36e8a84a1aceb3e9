/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The built-in kinds of Kubernetes object that we use, and accessors for the metadata that all objects have.
 * The accessors return a string that the object still owns, or NULL. */

#include "lib/base/json.h"

typedef struct KubeResource {
    const char *api_version; /* "v1", "apps/v1" */
    const char *kind;
    const char *plural;
} KubeResource;

extern const KubeResource kube_config_maps;
extern const KubeResource kube_core_events; /* the same objects as kube_events, in the older API */
extern const KubeResource kube_cron_jobs;
extern const KubeResource kube_daemon_sets;
extern const KubeResource kube_deployments;
extern const KubeResource kube_endpoint_slices;
extern const KubeResource kube_events;
extern const KubeResource kube_horizontal_pod_autoscalers;
extern const KubeResource kube_ingresses;
extern const KubeResource kube_jobs;
extern const KubeResource kube_leases;
extern const KubeResource kube_nodes;
extern const KubeResource kube_persistent_volume_claims;
extern const KubeResource kube_pod_disruption_budgets;
extern const KubeResource kube_pods;
extern const KubeResource kube_secrets;
extern const KubeResource kube_services;
extern const KubeResource kube_stateful_sets;
extern const KubeResource kube_storage_classes;

static inline const char *kube_object_name(Json *object) {
    return json_get_string(object, "metadata", "name");
}

static inline const char *kube_object_namespace(Json *object) {
    return json_get_string(object, "metadata", "namespace");
}

static inline const char *kube_object_uid(Json *object) {
    return json_get_string(object, "metadata", "uid");
}

static inline const char *kube_object_version(Json *object) {
    return json_get_string(object, "metadata", "resourceVersion");
}

/* Returns "namespace/name", or only the name if the namespace is NULL or empty. The caller frees the
 * result. */
char *kube_key(const char *namespace, const char *name) _returns_nonnull_;
