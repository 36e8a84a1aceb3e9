/* SPDX-License-Identifier: Apache-2.0 */
#include "coverage.h"

#include <inttypes.h>
#include <stdio.h>

uint64_t seen[_SEEN_MAX];
uint64_t steps_seen[_STEP_MAX];

static const char *const seen_names[_SEEN_MAX] = {
    [SEEN_ACKNOWLEDGED] = "acknowledged writes",
    [SEEN_FAILOVER] = "failovers",
    [SEEN_SWITCHOVER] = "switchovers",
    [SEEN_REELECTION] = "primaries elected again",
    [SEEN_CANDIDATE_DROPPED] = "candidates given up",
    [SEEN_FORCED] = "forced promotions",
    [SEEN_CLOSED_FOR_GOOD] = "clusters rightly closed until a forced promotion",
    [SEEN_RECOVERY] = "records recovered",
    [SEEN_REWIND] = "rewinds that cut something",
    [SEEN_REWIND_DECLINED] = "rewinds declined",
    [SEEN_TAIL_COMMITTED] = "binlog tails committed by crash recovery",
    [SEEN_DRAIN_KILLED] = "drains that ended in SIGKILL",
    [SEEN_CLONE] = "clones adopted",
    [SEEN_REPLICA_DONOR] = "clones begun from a replica",
    [SEEN_REBUILD] = "members rebuilt on request",
    [SEEN_RELAY_LOST] = "relay logs lost in a power cut",
    [SEEN_RECONNECT_BARRIER] = "barriers for a replica that reconnected",
    [SEEN_DEATH_IN_STEP] = "agents killed within a step",
    [SEEN_PEER_RECORD] = "records taken from a peer",
    [SEEN_LATE_DESIRED_STATE] = "outdated desired states delivered",
    [SEEN_CONFLICT] = "compare-and-swaps refused",
    [SEEN_VOTER_ADDED] = "times that voters were added",
    [SEEN_VOTER_REMOVED] = "times that voters were removed",
    [SEEN_ACKS_LOWERED] = "times that acks came down",
    [SEEN_VOLUME_REUSED] = "retained volumes used again",
    [SEEN_FAILOVER_DRILL] = "writes with the primary gone for good",
    [SEEN_REPLICAS_DRILL] = "writes with every replica gone for good",
    [SEEN_DAEMON_DRILL] = "writes after restarts with no daemon",
    [SEEN_STANDBY_FAILOVER] = "failovers of a standby",
    [SEEN_STANDBY_AHEAD] = "standby failovers that left a member ahead of the new primary",
    [SEEN_STANDBY_FORKED] = "clones for a standby's member that had forked",
    [SEEN_SEED_WITHOUT_GTIDS] = "seeds without GTIDs",
    [SEEN_SEED_LOST] = "standbys that lost every copy of their seed",
    [SEEN_UPSTREAM_RECEIVED] = "writes received from the upstream",
    [SEEN_UPSTREAM_CHANNEL_CLONED] = "clones that came with the upstream's channel",
    [SEEN_UPSTREAM_DIVERGED] = "standbys that rightly waited for an upstream that lacked writes",
    [SEEN_UPSTREAM_PURGED] = "standbys that rightly waited for an upstream that had purged",
    [SEEN_HARMLESS] = "harmless GTIDs",
    [SEEN_CUTOVER] = "cutovers",
    [SEEN_CUTOVER_WITH_LOSS] = "cutovers that lost writes, as was accepted",
    [SEEN_CUTOVER_RACED] = "cutovers that a failover set back",
    [SEEN_CUTOVER_FAILED] = "cutovers that failed",
    [SEEN_CUTOVER_DELETED] = "cutovers that were deleted under way",
    [SEEN_DEMOTION] = "demotions",
    [SEEN_DEMOTION_AHEAD] = "demotions with writes that the upstream lacked",
    [SEEN_CUTOVER_DRILL] = "planned cutovers",
    [SEEN_DEMOTION_DRILL] = "planned swaps of sites",
};

bool coverage_print(void) {
    bool complete = true;

    for (Seen kind = 0; kind < _SEEN_MAX; kind++) {
        printf("%10" PRIu64 "  %s\n", seen[kind], seen_names[kind]);
        complete &= seen[kind] > 0;
    }
    for (Step step = STEP_IDLE + 1; step < _STEP_MAX; step++)
        if (steps_seen[step] == 0) {
            printf("%10d  agents %s\n", 0, step_to_string(step));
            complete = false;
        }
    return complete;
}
