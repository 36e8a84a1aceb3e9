/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What one member says about itself and the others, read from the text of its replies. */

#include <netinet/in.h>

#include "controllers/redis/members/slots.h"
#include "lib/base/error.h"

#define NODE_ID_LENGTH 40

/* A line of CLUSTER NODES. */
typedef struct RedisNode {
    char id[NODE_ID_LENGTH + 1];
    char master[NODE_ID_LENGTH + 1]; /* empty for a master, and for a replica of an unknown one */
    char address[INET6_ADDRSTRLEN];  /* empty once another node has answered there */
    uint64_t port;                   /* for clients that connect as the daemon has */
    bool replica;
    bool suspected;
    bool failed; /* by a majority, after which Redis fails it over by itself */
    uint64_t epoch;
    unsigned n_slots;
    uint64_t slots_digest;
} RedisNode;

typedef struct RedisReport {
    RedisNode self;
    RedisNode *peers; /* without those that it is only shaking hands with */
    size_t n_peers;

    Slots owned;
    Slots master_slots; /* its master's */
    Slots assigned;     /* to anybody */
    Slots importing;
    Slots migrating;
    Slots with_keys; /* those with keys here; empty unless they were counted */

    bool cluster_ok; /* cluster_state:ok */
    char *version;
    uint64_t keys;
    uint64_t used_memory;
    uint64_t memory_cap; /* above which it refuses writes; 0 if it has none, or evicts */

    char *master_host; /* the address that a replica replicates from */
    uint64_t master_port;
    bool master_link_up;
    uint64_t master_idle_seconds; /* from its master; 0 if it has not been linked since it started */
    uint64_t offset;

    char **accounts; /* the lines of ACL LIST */
    char *token;     /* masterauth */

    bool tls_bus;        /* tls-cluster, which also goes for MIGRATE, and tls-replication */
    bool hides_tls_port; /* it announces another in its place */
} RedisReport;

void redis_report_free(RedisReport *report);
DEFINE_CLEANUP(RedisReport *, redis_report_free)

int redis_report_parse_nodes(RedisReport *report, const char *text, Error *error);

/* Takes INFO and CLUSTER INFO alike, and skips what it does not know. */
void redis_report_parse_info(RedisReport *report, const char *text);

const RedisNode *redis_report_peer(const RedisReport *report, const char *id);

/* The port that it expects in CLUSTER MEET and MIGRATE. */
const char *redis_report_peer_port(const RedisReport *report);

/* Its line of ACL LIST, or NULL. */
const char *redis_report_account(const RedisReport *report, const char *name);
