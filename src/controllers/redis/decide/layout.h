/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One look at a cluster, and the shards that follow from it. Members go by their ordinals, and a shard by its
 * master's. A member's word counts for its own role and slots, and nobody else's does. */

#include "api/redis/cluster.h"
#include "controllers/redis/members/report.h"
#include "lib/net/certificate.h"
#include "protocol/redis-damage.h"

#define NO_MEMBER (-1)

typedef struct RedisMember {
    char *name;
    char *replication_account; /* with which it replicates; no member of any other cluster has the same */
    char *pod_uid;             /* of its pod, as are the rest */
    char *k8s_node;
    char *address;
    bool ready;
    bool terminating;
    bool outdated;
    bool claim_deleted;    /* its claim is being deleted, so its volume goes with the pod */
    bool older_than_token; /* so it may let the daemon in only with the password */
    bool has_certificate;  /* its pod has a certificate, so it is asked over TLS and in no other way */
    bool older_than_ca;    /* so its certificate may be from another */

    RedisReport *report;       /* NULL if it is silent, and then */
    char *why_unreachable;     /* says why */
    bool auth_failed;          /* the daemon's credentials */
    bool certificate_rejected; /* it has no certificate from the cluster's CA */
    bool certificate_outdated; /* it has yet to load the renewed one */

    RedisDamage *damage;  /* found when it started, or NULL; a member with this and no report is held */
    char *damage_account; /* in whose name it says so */
} RedisMember;

typedef struct RedisDecisionInput {
    RedisMember *members;
    int n_members;
    int n_wanted_members;  /* the members from this one on are to leave */
    int wanted_shard_size; /* for each shard; 0 if the spec is invalid, which allows only repairs */

    char *token;
    char *password;
    size_t password_size;
    char *token_hash; /* both as ACL LIST writes them */
    char *password_hash;

    char *ca;
    KeyPair identity;  /* of the members, and of the daemon towards them */
    bool tls_required; /* between the members */

    bool keys_counted;  /* the reports say which slots have keys */
    bool keys_in_place; /* an earlier count found all keys with their owners, and no move has broken off since
                         */
    int failover_replica; /* whose CLUSTER FAILOVER may still be under way, which another would start afresh
                           */
} RedisDecisionInput;

void redis_decision_input_done(RedisDecisionInput *input);

typedef struct RedisLayout {
    const RedisDecisionInput *input;
    const RedisMember *members;
    int n_members;

    int master_of[REDIS_MEMBERS_MAX]; /* a replica's master, if that is heard */
    int shard_of[REDIS_MEMBERS_MAX];  /* the master at the end of that chain, or the member itself */

    Slots unowned;             /* by the masters that are heard */
    bool failover_in_progress; /* two claim a slot or follow each other, as in the middle of a failover */
    int first_unreachable;     /* the first member that has to be heard and is not */

    /* The shards that the cluster is to end up with. */
    bool kept[REDIS_MEMBERS_MAX];
    int n_kept_shards;
    int n_wanted_shards;
} RedisLayout;

void redis_layout_init(RedisLayout *layout, const RedisDecisionInput *input);

#define REACHABLE_FOREACH(m, layout)              \
    for (int m = 0; m < (layout)->n_members; m++) \
        if ((layout)->members[m].report)

#define MASTER_FOREACH(m, layout)                 \
    for (int m = 0; m < (layout)->n_members; m++) \
        if ((layout)->shard_of[m] == m)

/* The member that is heard with this ID, or NOBODY. */
int redis_layout_find(const RedisLayout *layout, const char *id);

unsigned redis_layout_slots(const RedisLayout *layout, int member);
bool redis_layout_stays(const RedisLayout *layout, int member);
bool redis_layout_in_sync(const RedisLayout *layout, int replica);

/* What the viewer knows of the member, or NULL. Both are heard. */
const RedisNode *redis_layout_view(const RedisLayout *layout, int viewer, int member);

/* How many of a shard's members stay, and how many of those, but for the member itself, are on its node. */
int redis_layout_shard_size(const RedisLayout *layout, int shard);
int redis_layout_colocated(const RedisLayout *layout, int shard, int member);

/* A member whose view is behind or has a failure in it, or NOBODY. */
int redis_layout_find_stale_view(const RedisLayout *layout);
