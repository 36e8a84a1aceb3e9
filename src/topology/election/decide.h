/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The daemon's decision: from the record, the reports and the spec to the next record. It is a pure
 * function, so any daemon can continue what another began. */

#include "topology/report.h"

/* A recovered record has to outrank every lost one. A member that was not waited for may still have one. */
#define RECOVERY_LEAP 1000000

typedef enum RequestType {
    REQUEST_NONE,
    REQUEST_SWITCHOVER,
    REQUEST_PROMOTE, /* with the loss of data accepted */
    REQUEST_REBUILD,
} RequestType;

/* The MySQLOperation whose turn it is. */
typedef struct Request {
    RequestType type;
    int member;     /* MEMBER_NONE lets a switchover choose */
    const char *id; /* its UID */
    usec_t age;     /* since its turn began */
} Request;

typedef struct MemberObservation {
    const Report *report; /* the latest on a live link, else NULL */
    const char *address;  /* the pod IP which that link goes to */
    bool claimed;         /* its volume claim exists */
    bool leaving;         /* its pod is being deleted, or its node is cordoned */
    bool keeps_address;   /* its pod was replaced for a new address, and has got the same again */
} MemberObservation;

/* Why the cluster takes no writes, or why a request cannot go ahead. */
typedef enum Cause {
    CAUSE_NONE,
    CAUSE_BOOTSTRAPPING,
    CAUSE_RECOVERING,
    CAUSE_PAUSED,
    CAUSE_FAILOVER_DISABLED,
    CAUSE_ELECTING,
    CAUSE_NO_QUORUM,
    CAUSE_NO_CANDIDATE,
    CAUSE_APPLYING,
    CAUSE_NO_VOTERS,
    CAUSE_OPENING,
    CAUSE_NOT_SERVING,
    CAUSE_NOT_A_MEMBER,
    CAUSE_IS_PRIMARY,
    CAUSE_NOT_CAUGHT_UP,
    CAUSE_UNREACHABLE,
    CAUSE_GAVE_UP,
    CAUSE_UNPROVEN,
    CAUSE_NO_REPLICAS,
    CAUSE_TAKES_WRITES,
    CAUSE_EMPTY,
    CAUSE_RESTORING,
    CAUSE_CHECKING_STORE,
} Cause;

typedef struct DecisionInput {
    const char *name;     /* the cluster's, for messages */
    const Record *record; /* as stored in the API server; never NULL */
    usec_t record_age;    /* since this daemon first saw that epoch */
    MemberObservation members[MEMBERS_MAX];

    uint64_t generation; /* of the spec, as the orders give it */
    unsigned size;
    Durability durability;
    bool failover_enabled;
    usec_t failover_timeout;
    bool paused;
    bool resuming; /* all members were stopped on purpose, and the primary may merely be the last to start */
    usec_t routing_busy; /* for how much longer a move of the Service would have to wait its turn */
    Request request;
    Cause bootstrap_blocker; /* why a cluster without a record may not be founded yet */
} DecisionInput;

typedef struct Blocker {
    Cause cause;
    MemberSet members; /* whom it concerns, usually who is awaited */
} Blocker;

typedef enum Outcome {
    OUTCOME_PENDING, /* has not begun; Decision.refusal says what it waits for */
    OUTCOME_RUNNING,
    OUTCOME_SUCCEEDED, /* for a rebuild: the member's claim and pod may be deleted now */
    OUTCOME_FAILED,    /* Decision.refusal says why */
} Outcome;

typedef struct Decision {
    Record record;      /* to be stored by compare-and-swap; epoch 0 if the stored one stands */
    const char *change; /* a static phrase that says why, for the log and an Event */
    usec_t recheck;     /* decide again after this long, even if nothing changes; may be USEC_INFINITY */

    unsigned pods;  /* how many the StatefulSet needs, which lags behind a smaller size */
    Blocker closed; /* CAUSE_NONE while the cluster takes writes, as far as can be seen */

    MemberSet awaited;  /* by a switchover: they are to end the readers that block their appliers */
    MemberSet new_pods; /* replicas whose pods are to be replaced, for a new address */

    Outcome outcome; /* of the request */
    Blocker refusal;
} Decision;

void decision_done(Decision *decision);
#define _cleanup_decision_ _cleanup_(decision_done)

void topology_decide(const DecisionInput *input, Decision *ret);

/* Whether a failover would succeed if the primary were lost now together with these members: CAUSE_NONE, or
 * what would stop it. */
Blocker topology_survives(const DecisionInput *input, MemberSet lost);
