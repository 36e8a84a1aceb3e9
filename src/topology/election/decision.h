/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The input and the output of topology_decide(). decide.h describes the decision itself. */

#include "topology/report.h"

typedef enum RequestType {
    REQUEST_NONE,
    REQUEST_SWITCHOVER,
    REQUEST_PROMOTE, /* make this member the primary, even if acknowledged writes are lost */
    REQUEST_REBUILD, /* erase this member, so that it is cloned afresh */
    REQUEST_CUTOVER, /* open a standby to writers */
    REQUEST_DEMOTE,  /* close the cluster to writers, and make it a standby */
} RequestType;

/* The cluster's active MySQLOperation, if it is of a type that concerns the topology. */
typedef struct Request {
    RequestType type;
    int member;        /* MEMBER_NONE lets a switchover choose the next primary */
    const char *id;    /* the operation's UID */
    usec_t age;        /* since it became the active operation */
    bool accepts_loss; /* a cutover may go ahead without the upstream's last transactions */
} Request;

/* How long a request may be postponed before it fails, besides the time that it waits for long writes. */
#define REQUEST_DEADLINE_USEC (30 * USEC_PER_SEC)

/* What the daemon knows about one member, from its agent and from Kubernetes. */
typedef struct MemberObservation {
    const Report *report; /* the agent's latest, or NULL while there is no connection to the agent */
    const char *address;  /* the pod IP to which that connection goes */
    bool claimed;         /* its PersistentVolumeClaim exists */
    bool leaving;         /* its pod is being deleted, or its node is cordoned */
    bool keeps_address;   /* its pod was replaced to get a new IP address, and got the same one again */
    bool sidecar_unready; /* so its pod gets no clients from the read-only Service, whatever its label */
} MemberObservation;

/* Why the cluster accepts no writes, or why a request cannot go ahead. describe.c has each one in words. */
typedef enum Cause {
    CAUSE_NONE,
    CAUSE_BOOTSTRAPPING,
    CAUSE_RECOVERING,
    CAUSE_VOLUMES_LOST,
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
    CAUSE_MYSQLD_DOWN,
    CAUSE_GAVE_UP,
    CAUSE_UNPROVEN,
    CAUSE_NO_REPLICAS,
    CAUSE_TAKES_WRITES,
    CAUSE_EMPTY,
    CAUSE_RESTORING,
    CAUSE_CHECKING_STORE,
    CAUSE_LONG_WRITE,
    CAUSE_BACKLOG,
    CAUSE_SEEDING,
    CAUSE_NO_UPSTREAM,
    CAUSE_UPSTREAM_UNUSABLE,
    CAUSE_OLD_AGENTS,
    CAUSE_UPSTREAM_UNCHECKED,
    CAUSE_UPSTREAM_UNREACHABLE,
    CAUSE_UPSTREAM_WRITABLE,
    CAUSE_UPSTREAM_REPLICATES,
    CAUSE_UPSTREAM_PREPARED,
    CAUSE_UPSTREAM_AHEAD,
    CAUSE_NOT_FOLLOWING,
    CAUSE_WITHDRAWN,
    CAUSE_CUTOVER_UNKNOWN,
    CAUSE_SEED_LOST,
} Cause;

/* Whether the cause is that the stored record is lost, and has not been recovered yet. */
static inline bool cause_is_recovery(Cause cause) {
    return cause == CAUSE_RECOVERING || cause == CAUSE_VOLUMES_LOST;
}

/* A cause, and the members that it concerns: usually those that the cluster waits for. */
typedef struct Blocker {
    Cause cause;
    MemberSet members;
} Blocker;

typedef struct DecisionInput {
    const char *name;     /* the cluster's, for messages */
    const Record *record; /* as stored in the API server; never NULL */
    usec_t record_age;    /* since this daemon first saw the record's epoch */
    MemberObservation members[MEMBERS_MAX];

    /* From the MySQLCluster. */
    uint64_t generation; /* metadata.generation, as it is sent to the agents */
    unsigned size;       /* spec.replicas */
    Durability durability;
    bool failover_enabled;
    usec_t failover_timeout;
    usec_t switchover_wait; /* how long a switchover may be put off for long writes */
    bool paused;
    bool has_upstream; /* spec.source is set. That makes a standby only of a cluster that has no record yet */
    bool upstream_unusable; /* spec.source is wrong, or its Secrets cannot be read, so the agents cannot be
                               told */

    /* All members are starting at once, after a stop or over kept volumes. A primary that is missing may
     * merely be the last to start, so it is not failed over. */
    bool resuming;

    /* kube-proxy takes in a change at most once a second. For this much longer, a move of the Service would
     * be held back by an earlier change. */
    usec_t routing_busy;

    /* The members on a node whose loss would take failover with it, such as the only API server's, and for
     * how long that set has been the same. The primary is kept off them where another member will do. */
    MemberSet ill_placed;
    usec_t ill_placed_for;

    usec_t waited_for_writes; /* how long the switchover that is due has been in SWITCHOVER_AWAITS_WRITE */

    MemberSet to_restart; /* a rollout replaces their pods next, so a primary among them is switched over */
    Request request;
    Cause bootstrap_blocker; /* why a cluster without a record may not be bootstrapped yet */
} DecisionInput;

/* How far the request has come. */
typedef enum Outcome {
    OUTCOME_PENDING, /* has not begun; Decision.refusal says what it waits for */
    OUTCOME_RUNNING,
    OUTCOME_SUCCEEDED, /* for a rebuild: the member's claim and pod may be deleted now */
    OUTCOME_FAILED,    /* Decision.refusal says why */
} Outcome;

/* Whether a switchover is due and has not begun. */
typedef enum SwitchoverState {
    SWITCHOVER_NONE,
    SWITCHOVER_DUE,
    SWITCHOVER_AWAITS_WRITE, /* it is put off for the long write that the primary reports */
} SwitchoverState;

typedef struct Decision {
    Record record;      /* the next record, to be stored by compare-and-swap; epoch 0 if nothing changes */
    const char *change; /* why the record changes: a static phrase for the log and an Event */
    usec_t recheck;     /* decide again after this long, even with the same input; may be USEC_INFINITY */

    unsigned pods;  /* the StatefulSet's size. When scaling down, it drops only as members leave the record */
    Blocker closed; /* why no primary serves clients; CAUSE_NONE if one does, as far as can be seen */

    SwitchoverState switchover;

    /* Replicas that a switchover waits for. Their agents end the sessions that block the applier. */
    MemberSet awaited;

    /* Replicas whose pods are to be replaced, so that they get a new IP address. */
    MemberSet new_pods;

    Outcome outcome;
    Blocker refusal;
} Decision;

void decision_done(Decision *decision);
#define _cleanup_decision_ _cleanup_(decision_done)

/* Makes the decision's record a copy of this one with the next epoch, and returns it to be changed. */
Record *decision_amend(Decision *decision, const Record *record, const char *change);

static inline bool decision_changes(const Decision *decision) {
    return decision->record.epoch > 0;
}
