/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the failover part (failover.h) knows, as plain data. The other parts and the pure decisions
 * read it. */

#include "topology/election/decide.h"

/* The state of the link to one agent. */
typedef struct Contact {
    char address[ADDRESS_SIZE]; /* empty without a link */
    bool connected;             /* the link is up, and the report is current */
    Report report;
    char *error; /* why the latest attempt failed; NULL while connected, and during the first attempt */
} Contact;

typedef struct FailoverState {
    const Record *record;     /* as stored; never NULL */
    const char *record_error; /* why status.topology cannot be parsed, or NULL */

    const Contact *contacts[MEMBERS_MAX]; /* NULL without a link; see failover_contact() */
    MemberSet orphaned; /* their link goes to the agent of a pod that has been removed from the API */
    MemberSet leaving;  /* orphaned, being deleted, or on a cordoned node */

    /* Every link has connected or failed at least once. Until then, a daemon that has just started would take
     * members for lost that it merely has not heard yet. It never becomes false again. */
    bool links_tried;

    bool decided; /* the next two are filled in */
    DecisionInput input;
    Decision decision;
} FailoverState;

static inline const Contact *failover_contact(const FailoverState *state, int member) {
    static const Contact none;

    return state->contacts[member] ?: &none;
}

/* NULL unless the member's agent is connected. */
static inline const Report *failover_report(const FailoverState *state, int member) {
    const Contact *contact = failover_contact(state, member);

    return contact->connected ? &contact->report : NULL;
}
