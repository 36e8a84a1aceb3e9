/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about a rollout: which member gets a new pod or new settings next, or what that waits
 * for.
 *
 * The StatefulSet's update strategy is OnDelete, so a pod is replaced only when this decision says so. The
 * decision needs no memory, since each pod shows which spec it was made from. Replicas go first, one at a
 * time and only while the others are healthy. Then the primary is switched over, and is replaced as a
 * replica. */

#include "api/mysql/cluster.h"
#include "controllers/mysql/cluster/pods.h"
#include "topology/election/decide.h"

/* What the spec asks of the members, beyond the pods' spec hash. */
typedef struct RolloutGoal {
    char settings_digest[sizeof("0123456789abcdef")];
    Version version;
    bool version_given; /* by spec.version. Otherwise it is the default, which a custom image need not have */
    bool spec_refused;  /* the other fields do not count then, and only a Restart replaces pods */
} RolloutGoal;

typedef struct RolloutInput {
    const DecisionInput *topology;
    const RolloutGoal *goal;
    const PodFacts *pods;        /* MEMBERS_MAX of them */
    MemberSet orphaned;          /* see FailoverState; their pods count as being deleted */
    MemberSet restart_requested; /* a Restart operation names their pods */
} RolloutInput;

typedef enum RolloutStep {
    ROLLOUT_DONE,
    ROLLOUT_REPLACE_POD,       /* the member's pod is to be deleted now */
    ROLLOUT_SWITCH_OVER,       /* only the primary is left */
    ROLLOUT_APPLYING_SETTINGS, /* the member's agent is doing that, without a restart */
    ROLLOUT_WAITING,           /* for the member, or with MEMBER_NONE for the topology to settle */

    /* From here on, the rollout continues only after the user has done something. */
    ROLLOUT_PAUSED,
    ROLLOUT_NODE_CORDONED, /* a new pod of the member might find no node */

    /* From here on, it has also failed. */
    ROLLOUT_SETTINGS_REFUSED, /* by the member's mysqld */
    ROLLOUT_WRONG_VERSION,    /* the member's image has another version than the spec */
    ROLLOUT_NO_DONOR,         /* the member needs a clone, and no other member runs its version yet */
} RolloutStep;

static inline bool rollout_needs_user(RolloutStep step) {
    return step >= ROLLOUT_PAUSED;
}

static inline bool rollout_has_failed(RolloutStep step) {
    return step >= ROLLOUT_SETTINGS_REFUSED;
}

typedef struct Rollout {
    RolloutStep step;
    int member;
    MemberSet outdated;      /* need a new pod */
    MemberSet gets_settings; /* may be sent the spec's settings */
    usec_t recheck;          /* decide again after this long, if not 0 */
} Rollout;

Rollout rollout_decide(const RolloutInput *input);
