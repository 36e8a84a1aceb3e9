/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One look at a cluster, and the shards that follow from it. Members go by their ordinals, and a shard by its
 * master's. A member's word counts for its own role and slots, and nobody else's does. */

#include "api/redis/cluster.h"
#include "controllers/redis/members/report.h"
#include "lib/net/certificate.h"
#include "protocol/redis-damage.h"

#define NOBODY (-1)

typedef struct RedisMember {
    char *name;
    char *account; /* with which it replicates; no member of any other cluster has the same */
    char *uid;     /* of its pod, as are the rest */
    char *node;
    char *address;
    bool ready;
    bool terminating;
    bool outdated;
    bool doomed;         /* its claim is being deleted, so its volume goes with the pod */
    bool predates_token; /* so it may let the daemon in only with the password */
    bool certified;      /* its pod has a certificate, so it is asked over TLS and in no other way */
    bool predates_ca;    /* so its certificate may be from another */

    RedisReport *report;  /* NULL if it is silent, and then */
    char *silence;        /* says why */
    bool refuses;         /* the daemon's credentials */
    bool unverified;      /* it has no certificate from the cluster's CA */
    bool old_certificate; /* it has yet to load the renewed one */

    RedisDamage *damage;  /* found when it started, or NULL; a member with this and no report is held */
    char *damage_account; /* in whose name it says so */
} RedisMember;

typedef struct RedisSituation {
    RedisMember *members;
    int n_members;
    int size;   /* the members from this one on are to leave */
    int copies; /* for each shard; 0 if the spec is invalid, which allows only repairs */

    char *token;
    char *password;
    size_t password_size;
    char *token_hash; /* both as ACL LIST writes them */
    char *password_hash;

    char *ca;
    KeyPair identity;  /* of the members, and of the daemon towards them */
    bool tls_required; /* between the members */

    bool counted;  /* the reports say which slots have keys */
    bool swept;    /* an earlier count found all keys with their owners, and no move has broken off since */
    int promoting; /* whose CLUSTER FAILOVER may still be under way, which another would start afresh */
} RedisSituation;

void redis_situation_done(RedisSituation *situation);

typedef struct RedisLayout {
    const RedisSituation *situation;
    const RedisMember *members;
    int n_members;

    int follows[REDIS_MEMBERS_MAX]; /* a replica's master, if that is heard */
    int shard[REDIS_MEMBERS_MAX];   /* the master at the end of that chain, or the member itself */

    Slots unclaimed; /* by the masters that are heard */
    bool contested;  /* two claim a slot or follow each other, as in the middle of a failover */
    int silent;      /* the first member that has to be heard and is not */

    /* The shards that the cluster is to end up with. */
    bool kept[REDIS_MEMBERS_MAX];
    int n_kept;
    int n_wanted;
} RedisLayout;

void layout_init(RedisLayout *layout, const RedisSituation *situation);

#define HEARD_FOREACH(m, layout)                  \
    for (int m = 0; m < (layout)->n_members; m++) \
        if ((layout)->members[m].report)

#define MASTER_FOREACH(m, layout)                 \
    for (int m = 0; m < (layout)->n_members; m++) \
        if ((layout)->shard[m] == m)

/* The member that is heard with this ID, or NOBODY. */
int layout_find(const RedisLayout *layout, const char *id);

unsigned layout_slots(const RedisLayout *layout, int member);
bool layout_stays(const RedisLayout *layout, int member);
bool layout_in_sync(const RedisLayout *layout, int replica);

/* What the viewer knows of the member, or NULL. Both are heard. */
const RedisNode *layout_view(const RedisLayout *layout, int viewer, int member);

/* How many of a shard's members stay, and how many of those, but for the member itself, are on its node. */
int layout_copies(const RedisLayout *layout, int shard);
int layout_neighbours(const RedisLayout *layout, int shard, int member);

/* A member whose view is behind or has a failure in it, or NOBODY. */
int layout_dissenter(const RedisLayout *layout);
