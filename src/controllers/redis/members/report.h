/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What one Redis server says about itself and about the other nodes of its cluster, and the parsers for the
 * replies that it says this in. A report is only that server's view, which may be behind. */

#include <netinet/in.h>

#include "controllers/redis/members/slots.h"
#include "lib/base/error.h"

#define NODE_ID_LENGTH 40

/* A line of CLUSTER NODES. */
typedef struct RedisNode {
    char id[NODE_ID_LENGTH + 1];
    char master[NODE_ID_LENGTH + 1]; /* the master's ID; empty for a master, or if it is unknown */
    char address[INET6_ADDRSTRLEN];  /* empty once another node has answered at the address */
    uint64_t port;                   /* the TLS port if the daemon has asked over TLS */
    bool replica;
    bool suspected; /* "fail?": this server cannot reach the node */
    bool failed;    /* "fail": most masters agree, and Redis fails the node over by itself */
    uint64_t epoch; /* the config epoch */
    unsigned n_slots;
    uint64_t slots_digest; /* to compare two servers' views of the node's slots */
} RedisNode;

typedef struct RedisReport {
    RedisNode self;
    RedisNode *peers; /* the other nodes, except for those that are still in the handshake */
    size_t n_peers;

    Slots owned;        /* by this server */
    Slots master_slots; /* owned by the master of this replica */
    Slots assigned;     /* owned by any node */
    Slots importing;
    Slots migrating;
    Slots with_keys; /* that have keys on this server; empty unless the poll has counted keys */

    bool cluster_ok; /* cluster_state:ok */
    char *version;
    uint64_t keys;
    uint64_t used_memory;
    uint64_t memory_cap; /* maxmemory; 0 if that is unset, or if the server evicts keys to stay below it */

    char *master_host; /* the address that a replica replicates from */
    uint64_t master_port;
    bool master_link_up;
    uint64_t master_idle_seconds; /* since the master was last heard; 0 if it never was since the start */
    uint64_t offset;              /* a replica's replication offset */

    char **accounts; /* the lines of ACL LIST */
    char *token;     /* masterauth */

    bool tls_bus;        /* both tls-cluster, which also covers MIGRATE, and tls-replication are on */
    bool hides_tls_port; /* it announces the plain port as its TLS port; see redis_step_enable_tls() */
} RedisReport;

void redis_report_free(RedisReport *report);
DEFINE_CLEANUP(RedisReport *, redis_report_free)

/* Parses the reply to CLUSTER NODES. */
int redis_report_parse_nodes(RedisReport *report, const char *text, Error *error);

/* Parses the reply to INFO or to CLUSTER INFO, and skips the fields that it does not know. */
void redis_report_parse_info(RedisReport *report, const char *text);

/* The other node with this ID, or NULL. */
const RedisNode *redis_report_peer(const RedisReport *report, const char *id);

/* The port to name in a CLUSTER MEET or MIGRATE that is sent to this server. */
const char *redis_report_peer_port(const RedisReport *report);

/* The account's line of ACL LIST, or NULL. */
const char *redis_report_account(const RedisReport *report, const char *name);
