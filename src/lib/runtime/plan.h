/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The input and the output of a controller's decide(): an Observation of what exists, and a Plan of what
 * should. Nothing here does I/O, so a unit test can build an observation, call decide() and read the plan.
 *
 * A plan is declarative. decide() lists every child that the resource should have, whether or not it exists,
 * and the whole status. The runtime compares these with the cache, and writes only what differs. So decide()
 * does not need to know what has changed, or what an earlier pass did:
 *
 *     void widget_decide(const Observation *seen, const void *state, Plan *plan) {
 *         Json *live = observation_get(seen, &kind_deployment, kube_object_name(seen->object));
 *
 *         plan_child(plan, (DesiredChild){&kind_deployment, widget_deployment_new(seen->object)});
 *         plan->complete = true;
 *         plan_status(plan, "readyReplicas", json_int(json_get_int(live, "status", "readyReplicas")));
 *     }
 *
 * Compared with the Reconcile() of controller-runtime:
 *
 *     Get() and List() from the cache             observation_get(), observation_list(), plan_lookup()
 *     SetControllerReference(), CreateOrUpdate()  plan_child()
 *     Delete(), Patch()                           plan_remove(), plan_patch()
 *     Status().Update(), SetStatusCondition()     plan_status(), plan_condition()
 *     Result.RequeueAfter                         plan_requeue()
 *     RemoveFinalizer()                           Plan.finalized
 *     a returned error                            none: the runtime retries a write that failed, and shows a
 *                                                 refusal to the next decision as Observation.trouble
 *
 * The writes of one plan are sent concurrently, in no order. If one step has to follow another, plan the
 * second only once the observation shows the first. */

#include "lib/base/clock.h"
#include "lib/runtime/kind.h"
#include "lib/runtime/site.h"

/* Facts about the running operator, which are the same for every resource. */
typedef struct OperatorInfo {
    const char *agent_image;
    Site site;
} OperatorInfo;

/* Something that is wrong, as the reason and message of a condition. It owns the message, and borrows the
 * reason. A zeroed Trouble means that nothing is wrong. */
typedef struct Trouble {
    const char *reason;
    char *message;
} Trouble;

/* Does nothing if the trouble is already set, so callers check for the most serious one first. */
void trouble_set(Trouble *trouble, const char *reason, const char *format, ...) _printf_(3, 4);
void trouble_done(Trouble *trouble);
#define _cleanup_trouble_ _cleanup_(trouble_done)

/* A snapshot of the cache for one resource. It owns its JSON and its trouble. Objects other than the resource
 * have only the fields that their Kind keeps. */
typedef struct Observation {
    Json *object; /* the resource */

    /* From the plural of each of the controller's kinds to an array of the objects whose label names this
     * resource. Anybody can set a label, so use child_is_ours() before trusting such an object. */
    Json *related;

    /* The answers to plan_lookup(), by lookup_key(): {"object"}, {"error"}, or {} if there is no
     * such object. */
    Json *lookups;

    /* Set if the runtime may not watch one of the controller's kinds, or if a write of this pass was refused.
     * decide() should report it in a condition. Of a plan that is made while it is set, no child, removal or
     * patch is carried out. */
    Trouble trouble;

    const OperatorInfo *operator_info;
    usec_t now; /* on the real-time clock */
} Observation;

/* Both free what the observation holds. observation_drop_objects() keeps the trouble, which lasts for a whole
 * pass. */
void observation_drop_objects(Observation *seen);
void observation_done(Observation *seen);

/* The related objects of a kind, and the one with this name or NULL. Both are borrowed from
 * the observation. */
Json *observation_list(const Observation *seen, const Kind *kind);
Json *observation_get(const Observation *seen, const Kind *kind, const char *name);

/* The first object in the array that has this name, or NULL. */
Json *objects_find(Json *objects, const char *name);

/* A child that should exist. The object needs metadata.name. The runtime adds the type, the namespace, the
 * controller's label and the owner reference (child.h). */
typedef struct DesiredChild {
    const Kind *kind;
    Json *object;

    /* The child gets no owner reference. Neither the garbage collector nor a complete plan deletes it, only
     * plan_remove(). */
    bool outlives;

    /* Optional, for random contents such as a password, which a pure decide() cannot make. It fills them into
     * the object just before the child is created. Such a child is only ever created, never updated. */
    int (*generate)(Json *owner, Json *object, Error *error);
} DesiredChild;

typedef struct Removal {
    const Kind *kind;
    Json *object;
    bool force; /* without a grace period */
} Removal;

/* A change to an object that is not a child, such as a PersistentVolumeClaim that a StatefulSet has made. */
typedef struct Patch {
    const Kind *kind;
    Json *object;
    Json *fields; /* a JSON merge patch */
} Patch;

typedef struct Lookup {
    const Kind *kind;
    char *name;
} Lookup;

/* A plan owns everything in it. A zeroed plan changes nothing. decide() sets `complete` and `finalized`
 * directly, and the rest through the functions below. */
typedef struct Plan {
    DesiredChild *children;
    size_t n_children;
    bool complete; /* these are all the children: others that the resource owns are deleted */

    Removal *removals;
    size_t n_removals;

    Patch *patches;
    size_t n_patches;

    Lookup *lookups;
    size_t n_lookups;

    /* The whole status, so stored keys that it lacks are removed. The runtime adds observedGeneration. NULL
     * leaves the stored status alone. */
    Json *status;

    /* Emitted only after a changed status has been stored, so that a repeated pass does not repeat them. */
    Json *events;

    bool finalized; /* the cleanup for a deleted resource is done, and its finalizer can be removed */
    usec_t requeue; /* if not 0, the next pass comes after this long at the latest */
} Plan;

void plan_done(Plan *plan);

/* Takes ownership of the child's object. */
void plan_child(Plan *plan, DesiredChild wanted);

/* Deletes an object from the observation, but no later object of the same name. Does nothing for NULL, nor,
 * unless forced, for an object whose deletion has already begun. */
void plan_remove(Plan *plan, const Kind *kind, Json *object, bool force);

/* Patches an object from the observation. If the object has changed since, the pass fails and is retried.
 * Takes ownership of the fields. */
void plan_patch(Plan *plan, const Kind *kind, Json *object, Json *fields);

/* Takes back the children, removals and patches, and `complete`. The status and the Events stay. */
void plan_drop_changes(Plan *plan);

/* For a decision that depends on the time. Of several delays, the shortest counts. */
void plan_requeue(Plan *plan, usec_t delay);

/* Sets one key of the status. Takes ownership of the value, which may be NULL. */
void plan_status(Plan *plan, const char *key, Json *value);

/* Does nothing if the plan already has an Event with this reason. */
void plan_event(Plan *plan, bool warning, const char *reason, const char *message);

/* Reads an object that need not carry the controller's label, such as a user's Secret. The runtime watches
 * the object by name for as long as each decision asks for it. Returns:
 *
 *     0        *ret is the object, borrowed from the observation, or NULL if it does not exist.
 *     -EIO     The API server refuses to show the object.
 *     -EAGAIN  The answer is not known yet. The runtime discards this plan, and decides again when it is. */
int plan_lookup(Plan *plan, const Observation *seen, const Kind *kind, const char *name, Json **ret,
                Error *error);

/* "plural/name", which the caller frees. */
char *lookup_key(const Kind *kind, const char *name);

/* The type of Event to emit when a condition's status or reason changes. */
typedef enum ConditionEvent {
    CONDITION_EVENT_NONE,
    CONDITION_EVENT_NORMAL,
    CONDITION_EVENT_WARNING,
} ConditionEvent;

typedef struct Condition {
    const char *type;
    bool status;
    const char *reason;
    const char *message;
    ConditionEvent event;
} Condition;

/* Appends to status.conditions. lastTransitionTime changes only when the condition's status does. */
void plan_condition(Plan *plan, const Observation *seen, Condition condition);
