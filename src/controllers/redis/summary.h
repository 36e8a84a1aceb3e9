/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the controller keeps of a poll once the connections and the reports are gone: what the status is to
 * say, and what is to be done in Kubernetes.
 *
 * The summary is the only thing that passes from the Redis side of the controller to redis_reconcile(). It
 * leaves out whatever changes in a healthy cluster, such as offsets and numbers of keys, so that two polls of
 * such a cluster give equal summaries and cause no reconcile. A summary owns all that it points to, except
 * for the reasons, which are literals. */

#include "controllers/redis/decide/decision.h"
#include "lib/runtime/plan.h"

typedef enum RedisRole {
    REDIS_ROLE_UNKNOWN, /* the member is unreachable */
    REDIS_ROLE_MASTER,
    REDIS_ROLE_REPLICA,
    REDIS_ROLE_SPARE, /* a master without slots */
} RedisRole;

typedef struct RedisMemberSummary {
    RedisRole role;
    unsigned n_slots; /* of a master */
    int master;       /* of a replica, if that master is reachable and serves slots; otherwise NO_MEMBER */
    char *version;
    char *why_not_ready; /* NULL if the member is ready */
} RedisMemberSummary;

typedef struct RedisSummary {
    int64_t generation; /* of the spec that the poll was based on */

    RedisMemberSummary *members; /* by ordinal */
    int n_members;

    /* Why the conditions Ready, Healthy and FailoverReady are false. Each is zeroed if its condition is true.
     */
    Trouble not_serving;
    Trouble pending;
    Trouble not_failover_ready;
    bool blocked; /* what is pending needs a person */

    bool scaling;     /* members or shards are yet to be added or removed */
    bool updating;    /* a pod is outdated */
    bool all_use_tls; /* every member has answered over TLS */

    /* What redis_reconcile() is asked to do. */
    char *restart_pod_uid; /* delete this pod; NULL for none */
    bool scale_down;       /* remove the members beyond spec.replicas, with their claims */
} RedisSummary;

RedisSummary *redis_summary_new(const RedisLayout *layout, const RedisDecision *decision, int64_t generation);
void redis_summary_free(RedisSummary *summary);
DEFINE_CLEANUP(RedisSummary *, redis_summary_free)

/* Either may be NULL. */
bool redis_summary_equal(const RedisSummary *a, const RedisSummary *b);

/* Whether redis_reconcile() is asked to delete a pod or claims. */
bool redis_summary_asks_for_deletion(const RedisSummary *summary);
