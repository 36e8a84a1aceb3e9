/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A Kind tells the runtime how to handle objects that a controller creates or reads, such as Services and
 * pods: which of their fields to cache, and how to correct a difference that a server-side apply cannot.
 *
 * The kinds that Kubernetes has built in are defined here, and a controller may define further ones. A field
 * that a controller reads or sets must be listed in `kept`. Otherwise the cached object lacks the field, and
 * a child that sets it always seems to have drifted. */

#include "lib/kube/resource.h"
#include "lib/runtime/names.h"
#include "lib/runtime/object.h"

/* Labels of Kubernetes' own that are cached, on nodes and on EndpointSlices. */
#define LABEL_ZONE "topology.kubernetes.io/zone"
#define LABEL_SLICE_SERVICE "kubernetes.io/service-name"
#define LABEL_SLICE_MANAGER "endpointslice.kubernetes.io/managed-by"

/* Paths are JSON pointers without escapes, and each list of them ends in NULL. */
typedef struct Kind {
    const KubeResource *resource;
    bool cluster_scoped;

    /* Optional. The controller can do without the right to watch this kind, and this says at what cost, as in
     * "no router can run". The runtime then logs that once, and runs passes as if there were no such objects.
     */
    const char *if_forbidden;

    /* The paths that are cached, besides the object's type, name, UID, versions and timestamps. */
    const char *const *kept;

    /* Optional. Reduces the cached object further, where paths cannot say how, as inside arrays. */
    void (*trim)(Json *object);

    /* A server-side apply leaves in place what other field managers have added, such as a port or a
     * container. If a child still differs after an apply, each of these paths is replaced as a whole by a
     * JSON patch, or removed if the desired child lacks it. */
    const char *const *whole;

    /* A child counts as drifted if another field manager owns a field below one of these paths. */
    const char *const *exclusive;

    /* Optional. Whether the two differ in an immutable field, so that the live object has to be deleted and
     * created again. */
    bool (*needs_replacing)(Json *live, Json *wanted);
    bool leaves_pods; /* that deletion orphans the pods, and the new object adopts them */

    bool write_once; /* a child is created if it is missing, and never updated */
} Kind;

extern const Kind kind_autoscaler;
extern const Kind kind_claim;
extern const Kind kind_config_map;
extern const Kind kind_cron_job;
extern const Kind kind_daemon_set;
extern const Kind kind_deployment;
extern const Kind kind_disruption_budget;
extern const Kind kind_endpoint_slice;
extern const Kind kind_ingress;
extern const Kind kind_job;
extern const Kind kind_node;
extern const Kind kind_pod;
extern const Kind kind_secret;
extern const Kind kind_service;
extern const Kind kind_stateful_set;
extern const Kind kind_storage_class;

/* Reduces an object from the API server, in place, to what is cached. */
void kind_trim(const Kind *kind, Json *object);

/* For an object that kind_trim() has reduced: whether another field manager owned a field below one of the
 * kind's exclusive paths. */
bool object_has_foreign_fields(Json *object);
