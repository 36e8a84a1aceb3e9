/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Everything that redis_decide() may know about a RedisCluster at one moment.
 *
 * The input is filled in by three parties. redis_observe() adds what Kubernetes shows: the spec, the pods and
 * the Secrets. The controller adds the little that it remembers from the previous poll. The poll then adds
 * each member's own report. The input owns all that it points to.
 *
 * A member is one pod of the StatefulSet with its Redis server and its volume, and is identified by the pod's
 * ordinal. A member is reachable if it has a report. Redis and Kubernetes both have nodes, so the names here
 * say k8s_node for the latter. */

#include "controllers/redis/members/report.h"
#include "lib/net/certificate.h"
#include "protocol/redis-damage.h"

/* In place of a member's ordinal. */
#define NO_MEMBER (-1)

typedef struct RedisMember {
    char *name;
    char *replication_account; /* its masteruser, which no member of any other cluster has */

    /* From Kubernetes. The strings are NULL while the pod or that field of the pod does not exist. */
    char *pod_uid;
    char *k8s_node;
    char *address;
    bool ready;
    bool terminating;
    bool outdated;         /* the pod is due for a restart */
    bool claim_deleted;    /* the claim is being deleted, so the volume will be lost together with the pod */
    bool older_than_token; /* the server may not know the current token, and accept only the password */
    bool has_certificate;  /* the daemon connects to such a member over TLS, and never in clear */
    bool older_than_ca;    /* the pod's certificate may be from a CA that has since been replaced */

    /* From the poll. Once that has ended, exactly one of the first two is set. */
    RedisReport *report;
    char *why_unreachable;     /* for status; if it is set before the poll, the member is not queried */
    bool auth_failed;          /* the server refused the daemon's credentials */
    bool certificate_rejected; /* the server showed no certificate from the cluster's CA */
    bool certificate_outdated; /* the server has yet to load the renewed certificate */

    /* What mysqlop-agent found on the volume when the container started, or NULL. A member with damage and
     * without a report is awaiting recovery: its real server does not start until the daemon says how. */
    RedisDamage *damage;
    char *damage_account; /* the ACL user whose name carries the damage report */
} RedisMember;

typedef struct RedisDecisionInput {
    RedisMember *members; /* by ordinal */
    int n_members;
    int n_wanted_members;  /* spec.replicas; the members from this ordinal on are to leave */
    int wanted_shard_size; /* with the master; 0 if the spec is invalid, which allows only repairs */

    char *token; /* the password of the daemon's account, and of the replication accounts */
    char *password;
    size_t password_size;
    char *token_hash; /* both hashes are in the form that ACL LIST prints */
    char *password_hash;

    char *ca;
    KeyPair identity;  /* the certificate that the members and the daemon show each other */
    bool tls_required; /* for the cluster bus and replication */

    /* This poll counts the keys in each slot, and so fills in RedisReport.with_keys. */
    bool keys_counted;

    /* An earlier count found every key on the master that owns its slot, and no slot migration has been
     * interrupted since. The next migration then needs no new count. */
    bool keys_in_place;

    /* The replica whose CLUSTER FAILOVER may still be under way, or NO_MEMBER. Sending the command again
     * would start that failover afresh. */
    int failover_replica;
} RedisDecisionInput;

void redis_decision_input_done(RedisDecisionInput *input);
