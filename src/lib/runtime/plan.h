/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The two sides of a controller's decision: what it sees, and what it wants done. Nothing here does I/O. */

#include "lib/base/clock.h"
#include "lib/runtime/kind.h"

/* What is the same for every resource. */
typedef struct Site {
    const char *agent_image;
    const char *node;         /* where this daemon runs: a node's name, or any other host's */
    const char *standby_node; /* the same for a daemon that is ready to take over; NULL if none is */
} Site;

/* Something that is wrong, in the words of a condition. It owns the message. Zeroed, it means nothing is. */
typedef struct Trouble {
    const char *reason;
    char *message;
} Trouble;

/* The first trouble stays, so callers go from the gravest to the mildest. */
void trouble_set(Trouble *trouble, const char *reason, const char *format, ...) _printf_(3, 4);
void trouble_done(Trouble *trouble);
#define _cleanup_trouble_ _cleanup_(trouble_done)

typedef struct Observation {
    Json *object;  /* the resource */
    Json *related; /* from a plural to the array of objects that carry its label */
    Json *lookups; /* from "plural/name" to {"object"}, {"error"}, or {} for what does not exist */

    /* What went wrong when the runtime read the cache or followed this decision's plan. It then asks again,
     * for the status alone. */
    Trouble trouble;

    const Site *site;
    const void *state; /* what decide() receives as its state */
    usec_t now;        /* on the real-time clock */
} Observation;

/* Both return what the observation still owns. */
Json *observation_list(const Observation *seen, const Kind *kind);
Json *observation_get(const Observation *seen, const Kind *kind, const char *name);

/* The first object in the array that has this name. */
Json *objects_find(Json *objects, const char *name);

/* A child, with metadata.name. The runtime adds its type, namespace, label and owner. */
typedef struct Wanted {
    const Kind *kind;
    Json *object;
    bool outlives; /* gets no owner reference, and so goes only by plan_remove() */

    /* For a child with random contents, which is only ever created: fills them in just before. */
    int (*generate)(Json *owner, Json *object, Error *error);
} Wanted;

typedef struct Removal {
    const Kind *kind;
    Json *object;
    bool force; /* without a grace period */
} Removal;

/* A change of an object that is not a child, such as a StatefulSet's claim. */
typedef struct Patch {
    const Kind *kind;
    Json *object;
    Json *fields; /* a merge patch */
} Patch;

typedef struct Lookup {
    const Kind *kind;
    char *name;
} Lookup;

/* Owns all that is in it. A zeroed plan changes nothing. */
typedef struct Plan {
    Wanted *children;
    size_t n_children;
    bool complete; /* children that are not in the plan are to go */

    Removal *removals;
    size_t n_removals;

    Patch *patches;
    size_t n_patches;

    Lookup *lookups;
    size_t n_lookups;

    Json *status; /* all of it, but for observedGeneration */
    Json *events; /* sent once that status is stored */

    bool finalized; /* a deleted resource may go */
    usec_t requeue; /* decide again after this long, if not 0 */
} Plan;

void plan_done(Plan *plan);

void plan_child(Plan *plan, Wanted wanted); /* takes over the object */
void plan_remove(Plan *plan, const Kind *kind, Json *object, bool force);
void plan_patch(Plan *plan, const Kind *kind, Json *object, Json *fields); /* takes over the fields */
void plan_drop_changes(Plan *plan);                                        /* leaves status and Events */
void plan_requeue(Plan *plan, usec_t delay);
void plan_status(Plan *plan, const char *key, Json *value); /* takes over the value */
void plan_event(Plan *plan, bool warning, const char *reason, const char *message);

/* An object that need not carry the label. It is watched by name for as long as decisions ask for it. Returns
 * 0, with NULL where there is no such object, or -EIO where it cannot be read. After -EAGAIN the runtime
 * drops the plan, and asks again once it knows. */
int plan_lookup(Plan *plan, const Observation *seen, const Kind *kind, const char *name, Json **ret,
                Error *error);
char *lookup_key(const Kind *kind, const char *name);

typedef enum Announce {
    ANNOUNCE_NOTHING,
    ANNOUNCE_NORMAL,
    ANNOUNCE_WARNING,
} Announce;

typedef struct Condition {
    const char *type;
    bool status;
    const char *reason;
    const char *message;
    Announce announce; /* as an Event, when the status or the reason is new */
} Condition;

/* lastTransitionTime moves only with the status. */
void plan_condition(Plan *plan, const Observation *seen, Condition condition);
