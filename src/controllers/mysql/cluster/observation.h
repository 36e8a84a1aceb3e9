/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon knows about a cluster beyond its objects in Kubernetes. It is plain data: the topology path
 * keeps it current, and the pure decisions about children, status and operations only read it. */

#include "controllers/mysql/rollout/decide.h"
#include "topology/election/describe.h"

typedef enum Credential {
    CREDENTIAL_ROOT,     /* <name>-secret */
    CREDENTIAL_INTERNAL, /* <name>-internal */
    CREDENTIAL_COUNT,
} Credential;

/* What has come of the link to one agent. */
typedef struct Contact {
    char address[ADDRESS_SIZE]; /* empty without a link */
    bool connected;             /* the link is up, and the report is current */
    Report report;
    char *error; /* why the latest attempt failed; NULL before the first has ended */
} Contact;

typedef struct ClusterObservation {
    Record record; /* as stored */
    char *record_error;
    const Contact *contacts[MEMBERS_MAX]; /* NULL without a link; see live_contact() */
    usec_t podless_since[MEMBERS_MAX];    /* on the real-time clock; 0 unless a pod is wanted and absent */

    PodFacts pods[MEMBERS_MAX];
    RolloutGoal goal;
    bool stopped;        /* as the spec says, unless a pause keeps the members running */
    bool renewing_agent; /* a Restart of all members is under way */
    usec_t stalled_for;  /* the same members have been away, or have held up a rolling change */

    bool decided;        /* the next three are filled in */
    DecisionInput input; /* points into this structure */
    Rollout rollout;
    Decision decision;

    /* Every link has had its first try. Before that, a daemon that has just started would mistake its own
     * ignorance for a fault. */
    bool warm;

    const struct Backups *backups; /* NULL for a cluster that has never had any */

    Json *credentials[CREDENTIAL_COUNT]; /* the data of each Secret, in case it is lost */
    char *authority_error;               /* why the internal one is of no use for links */
    char *domain;                        /* the DNS domain, once an agent has told it */
} ClusterObservation;

static inline const Contact *live_contact(const ClusterObservation *live, int member) {
    static const Contact none;

    return live->contacts[member] ?: &none;
}

static inline unsigned live_pods(const ClusterObservation *live) {
    return live->decided && !live->stopped ? live->decision.pods : 0;
}
