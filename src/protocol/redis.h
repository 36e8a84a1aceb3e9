/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the daemon, the agent and the server in a Redis member's pod agree on: ports, paths, the operator's
 * account, and the format in which Redis lists the nodes of a cluster. */

#define REDIS_PORT 6379
#define REDIS_PORT_TEXT "6379"
#define REDIS_TLS_PORT 6380
#define REDIS_TLS_PORT_TEXT "6380"
#define REDIS_BUS_PORT 16379
#define REDIS_BUS_PORT_TEXT "16379"

/* The number of hash slots that every Redis cluster divides its keys among. */
#define SLOTS_TOTAL 16384

/* The ACL user as which the daemon, the readiness probe and MIGRATE log in. */
#define REDIS_ADMIN "mysqlop"

/* Paths in a member's container. REDIS_TLS_KEY_* are the keys of the Secret mounted at REDIS_TLS_DIR. */
#define REDIS_DATA_DIR "/data"
#define REDIS_RUN_DIR "/run/mysqlop"
#define REDIS_TLS_DIR "/run/redis-tls"
#define REDIS_TLS_KEY_CA "ca.crt"
#define REDIS_TLS_KEY_CERTIFICATE "tls.crt"
#define REDIS_TLS_KEY_KEY "tls.key"
#define REDIS_TLS_CA_FILE (REDIS_TLS_DIR "/" REDIS_TLS_KEY_CA)
#define REDIS_TLS_CERTIFICATE_FILE (REDIS_TLS_DIR "/" REDIS_TLS_KEY_CERTIFICATE)
#define REDIS_TLS_KEY_FILE (REDIS_TLS_DIR "/" REDIS_TLS_KEY_KEY)

/* The positions of the words in a line of CLUSTER NODES or of nodes.conf. All words from REDIS_FIELD_SLOTS on
 * are slots or ranges of slots. */
enum {
    REDIS_FIELD_ID,
    REDIS_FIELD_ADDRESS,
    REDIS_FIELD_FLAGS,
    REDIS_FIELD_MASTER,
    REDIS_FIELD_PING,
    REDIS_FIELD_PONG,
    REDIS_FIELD_EPOCH,
    REDIS_FIELD_LINK,
    REDIS_FIELD_SLOTS,
};
