/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Counts the situations that the schedules have reached. A long run fails if a count stays at 0, since it has
 * then shown nothing about that situation. */

#include "topology/member/role.h"

typedef enum Seen {
    SEEN_ACKNOWLEDGED,
    SEEN_FAILOVER,
    SEEN_SWITCHOVER,
    SEEN_REELECTION,
    SEEN_CANDIDATE_DROPPED,
    SEEN_FORCED,
    SEEN_CLOSED_FOR_GOOD,
    SEEN_RECOVERY,
    SEEN_REWIND,
    SEEN_REWIND_DECLINED,
    SEEN_TAIL_COMMITTED,
    SEEN_DRAIN_KILLED,
    SEEN_CLONE,
    SEEN_REPLICA_DONOR,
    SEEN_REBUILD,
    SEEN_RELAY_LOST,
    SEEN_RECONNECT_BARRIER,
    SEEN_DEATH_IN_STEP,
    SEEN_PEER_RECORD,
    SEEN_LATE_DESIRED_STATE,
    SEEN_CONFLICT,
    SEEN_VOTER_ADDED,
    SEEN_VOTER_REMOVED,
    SEEN_ACKS_LOWERED,
    SEEN_VOLUME_REUSED,
    SEEN_FAILOVER_DRILL,
    SEEN_REPLICAS_DRILL,
    SEEN_DAEMON_DRILL,
    SEEN_STANDBY_FAILOVER,
    SEEN_STANDBY_AHEAD,
    SEEN_STANDBY_FORKED,
    SEEN_SEED_WITHOUT_GTIDS,
    SEEN_SEED_LOST,
    SEEN_UPSTREAM_RECEIVED,
    SEEN_UPSTREAM_CHANNEL_CLONED,
    SEEN_UPSTREAM_DIVERGED,
    SEEN_UPSTREAM_PURGED,
    SEEN_HARMLESS,
    SEEN_CUTOVER,
    SEEN_CUTOVER_WITH_LOSS,
    SEEN_CUTOVER_RACED,
    SEEN_CUTOVER_FAILED,
    SEEN_CUTOVER_DELETED,
    SEEN_DEMOTION,
    SEEN_DEMOTION_AHEAD,
    SEEN_CUTOVER_DRILL,
    SEEN_DEMOTION_DRILL,
    _SEEN_MAX,
} Seen;

extern uint64_t seen[_SEEN_MAX];
extern uint64_t steps_seen[_STEP_MAX];

/* Returns whether every situation, and every Step, has occurred. */
bool coverage_print(void);
