/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about a rolling change: which member is next, or what it waits for. It keeps no memory,
 * since each pod shows which spec it was made with. Replicas go first, one at a time and only while the
 * others are in order. The primary then hands over, and goes as a replica. */

#include "api/mysql/cluster.h"
#include "topology/election/decide.h"

/* What a member's pod shows. */
typedef struct PodFacts {
    bool exists;
    bool ready;
    bool deleted;
    bool cordoned;
    bool stuck;          /* cannot be scheduled, or its containers do not start */
    bool other_spec;     /* was made with other fields than the spec has, settings aside */
    bool other_settings; /* was made with those, which matters if its agent cannot change them */
    bool asked;          /* a Restart names it */
} PodFacts;

/* All but cordoned and asked. The pod may be NULL. Without a spec, no pod counts as outdated. */
PodFacts pod_facts(Json *pod, const ClusterSpec *spec);

typedef struct RolloutGoal {
    char settings[sizeof("0123456789abcdef")]; /* their digest */
    Version version;
    bool version_given; /* and not merely the default, which another image need not have */
    bool frozen; /* the spec is refused: the other fields do not count, and only a Restart replaces pods */
} RolloutGoal;

typedef enum RolloutStep {
    ROLLOUT_DONE,
    ROLLOUT_REPLACE_POD,       /* delete the member's pod */
    ROLLOUT_SWITCH_OVER,       /* only the primary is left */
    ROLLOUT_APPLYING_SETTINGS, /* the member is taking on settings */
    ROLLOUT_WAITING,           /* the member, or with MEMBER_NONE the topology */

    ROLLOUT_PAUSED,           /* by a pause */
    ROLLOUT_NODE_CORDONED,    /* the member's pod might find no node again */
    ROLLOUT_SETTINGS_REFUSED, /* the member's mysqld does not take the settings */
    ROLLOUT_WRONG_VERSION,    /* the member's image is not of the version */
    ROLLOUT_NO_DONOR,         /* the member needs a clone, and nobody runs its version yet */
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
    MemberSet gets_settings; /* may be sent the settings */
    usec_t recheck;          /* decide again after this long, if not 0 */
} Rollout;

Rollout rollout_decide(const DecisionInput *input, const RolloutGoal *goal,
                       const PodFacts pods[static MEMBERS_MAX]);

/* A condition's reason, and its message, which belongs to the caller. */
const char *rollout_reason(RolloutStep step);
char *rollout_describe(const DecisionInput *input, const Rollout *rollout);
