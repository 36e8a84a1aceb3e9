/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The shards of a RedisCluster, worked out from the members' reports.
 *
 * Each Redis server has its own view of the cluster, and the views differ while gossip is on its way. The
 * layout therefore takes a member's role and slots only from that member's own report. What the others think
 * of a member is available through redis_layout_view().
 *
 * A member is identified by its ordinal, and a shard by the ordinal of its master. The layout borrows the
 * input, and owns nothing. */

#include "api/redis/cluster.h"
#include "controllers/redis/members/decision-input.h"

typedef struct RedisLayout {
    const RedisDecisionInput *input;
    const RedisMember *members;
    int n_members;

    /* The member that a replica replicates from. NO_MEMBER for a master, and if either is unreachable. */
    int master_of[REDIS_MEMBERS_MAX];

    /* The master at the end of the master_of chain, which for a master is the member itself. NO_MEMBER if the
     * chain does not end in a reachable master. */
    int shard_of[REDIS_MEMBERS_MAX];

    Slots unowned;             /* the slots that no reachable master claims */
    bool failover_in_progress; /* two members claim the same slot, or replicate from each other */
    int first_unreachable;     /* of the members whose report is needed, or NO_MEMBER */

    /* The shards that the cluster is to end up with. Any other shard has to give up its slots. */
    bool kept[REDIS_MEMBERS_MAX];
    int n_kept_shards;
    int n_wanted_shards; /* more than n_kept_shards while there are too few masters to choose from */
} RedisLayout;

void redis_layout_init(RedisLayout *layout, const RedisDecisionInput *input);

#define REACHABLE_FOREACH(m, layout)              \
    for (int m = 0; m < (layout)->n_members; m++) \
        if ((layout)->members[m].report)

/* Visits the reachable masters, including those without slots. */
#define MASTER_FOREACH(m, layout)                 \
    for (int m = 0; m < (layout)->n_members; m++) \
        if ((layout)->shard_of[m] == m)

/* The reachable member with this node ID, or NO_MEMBER. */
int redis_layout_find(const RedisLayout *layout, const char *id);

/* How many slots the member serves. 0 unless it is a reachable master. */
unsigned redis_layout_slots(const RedisLayout *layout, int member);

/* False for a member whose ordinal is beyond spec.replicas. */
bool redis_layout_stays(const RedisLayout *layout, int member);

/* Whether the reachable replica has a working replication link straight to the master of its shard, at that
 * master's current address, and over TLS if the replica is configured for TLS. */
bool redis_layout_in_sync(const RedisLayout *layout, int replica);

/* The member's line in the viewer's CLUSTER NODES, or NULL. Both have to be reachable. */
const RedisNode *redis_layout_view(const RedisLayout *layout, int viewer, int member);

/* How many of the shard's members stay, including the master. */
int redis_layout_shard_size(const RedisLayout *layout, int shard);

/* How many of the shard's staying members share the member's Kubernetes node, not counting the member. */
int redis_layout_colocated(const RedisLayout *layout, int shard, int member);

/* A member whose CLUSTER NODES disagrees with what another member says about itself, or marks another as
 * failing, or a master that shares its config epoch with another. NO_MEMBER once gossip has converged. */
int redis_layout_find_stale_view(const RedisLayout *layout);
