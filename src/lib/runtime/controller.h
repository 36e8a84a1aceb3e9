/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a controller gives the runtime. runtime.h explains the whole, and plan.h the arguments of decide().
 *
 * The simplest controller is a constant Controller with a resource, the label and kinds of its
 * children, and decide(). src/controllers/application is an example. The other hooks are for controllers that
 * also deal with something outside Kubernetes, such as connections to database servers. */

#include "lib/runtime/plan.h"

typedef struct ResourceHandle ResourceHandle;

typedef struct Controller {
    const KubeResource *resource; /* the custom resource that it reconciles */

    /* Objects of these kinds are cached if they carry this label. The label's value is the name of the
     * resource that they belong to, and a change in such an object causes a pass over that resource. */
    const char *label;
    const Kind *const *kinds; /* ends in NULL */

    /* Nodes are cached too, for runtime_node(), and a change in any node causes a pass. */
    bool watches_nodes;

    /* Optional. The runtime adds this finalizer before the first decision, and removes it from a deleted
     * resource once a plan says `finalized`. After 45 s of trying it removes the finalizer anyway, with a
     * warning Event. */
    const char *finalizer;

    /* Turns that time limit off. The status is then written for as long as the deletion waits. */
    bool finalizer_waits_forever;

    /* Optional. A key of the status that the controller writes by itself. The runtime does not remove it,
     * although plans lack it. */
    const char *foreign_status;

    /* Fills in the plan, which starts out zeroed. It must be a pure function: the runtime calls it more than
     * once in a pass, and may discard a plan. If the controller has a finalizer, it is also called for a
     * deleted resource. The state is what attach() returned, or NULL if there is no attach(). */
    void (*decide)(const Observation *seen, const void *state, Plan *plan);

    /* Optional. attach() makes the controller's own state for a resource that has entered the cache, and
     * detach() frees that state when the resource leaves it. The handle is valid from one to the other. Both
     * are called on every daemon, whether or not it is the leader. */
    void *(*attach)(ResourceHandle *handle);
    void (*detach)(void *state);

    /* Optional, for work that cannot wait for a pass. It reports that objects of this kind may have changed.
     * The kind is NULL for a change in the resource itself, in whether the caches are filled, or in the
     * Lease. It may be called from inside resource_handle_update_cache(), so it should only schedule its
     * work. */
    void (*notify)(void *state, const Kind *kind);

    /* Optional, for the rare effect that must precede a decision. It is called just before each call of
     * decide(), which can be more than once in a pass. */
    void (*before_pass)(void *state);
} Controller;
