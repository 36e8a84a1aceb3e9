/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the runtime knows about each of Kubernetes' own kinds: which fields to cache, and how to mend what an
 * apply cannot. */

#include "lib/kube/resource.h"
#include "lib/runtime/names.h"

/* Paths are JSON pointers without escapes, and their lists end in NULL. */
typedef struct Kind {
    const KubeResource *resource;
    bool cluster_scoped;

    /* What is cached besides the identity in metadata. */
    const char *const *kept;
    void (*trim)(Json *object);

    /* An apply leaves what others have added, such as a port or a container. These parts are then replaced
     * whole, or removed. Nobody else may own a field in the exclusive ones. */
    const char *const *whole;
    const char *const *exclusive;

    /* Whether they differ in a way that only a new object can mend. */
    bool (*needs_replacing)(Json *live, Json *wanted);
    bool leaves_pods; /* when it is replaced, for the new object to take up */

    bool write_once; /* created if it is missing, and never changed */
} Kind;

extern const Kind kind_autoscaler;
extern const Kind kind_claim;
extern const Kind kind_config_map;
extern const Kind kind_cron_job;
extern const Kind kind_deployment;
extern const Kind kind_disruption_budget;
extern const Kind kind_ingress;
extern const Kind kind_job;
extern const Kind kind_node;
extern const Kind kind_pod;
extern const Kind kind_secret;
extern const Kind kind_service;
extern const Kind kind_stateful_set;
extern const Kind kind_storage_class;

/* Reduces an object, as the server sent it, to what is cached. */
void kind_trim(const Kind *kind, Json *object);

/* Whether somebody else owned a field in an exclusive part of a trimmed object. */
bool object_has_foreign_fields(Json *object);

Json *object_get_pointer(Json *object, const char *pointer);
Json *object_get_condition(Json *object, const char *type);
bool object_is_deleted(Json *object);
bool object_has_finalizer(Json *object, const char *finalizer);

/* One step of a JSON patch, which takes over the value. */
Json *patch_step(const char *op, const char *pointer, Json *value);

/* The step that makes the patch fail with -ESTALE unless the object is still at this version. */
Json *patch_step_unchanged(Json *object);
