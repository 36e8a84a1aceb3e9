/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How the agent of a Redis member and the daemon tell each other about damaged data files.
 *
 * In a Redis pod the agent only checks the files and is then replaced by the server, so the daemon cannot
 * connect to it. The agent therefore leaves its report in the server, encoded in the name of a disabled ACL
 * user. The daemon reads every member's accounts anyway, and deletes this one once it has reported the
 * damage.
 *
 * A member that must not start yet awaits recovery: it runs an empty placeholder server, which has the same
 * account and is not part of the cluster. The daemon lets the member start by pushing an answer onto a list
 * in that server. */

#include "lib/base/error.h"

#define REDIS_DAMAGE_ACCOUNT_PREFIX "mysqlop-damage:"

#define REDIS_RECOVERY_KEY "mysqlop-release"
#define REDIS_RECOVERY_KEEP "keep"       /* start with what can be read */
#define REDIS_RECOVERY_DISCARD "discard" /* start empty, as a new node */
/* Any other answer is the member's own line of nodes.conf, with which it starts as for "keep". */

/* A RedisDamage owns its strings. */
typedef struct RedisDamage {
    char *message;    /* for people: which files, and what is wrong with them */
    char *node_id;    /* NULL if it cannot be read from nodes.conf */
    uint64_t dropped; /* bytes of the append-only files that cannot be read */
    bool unreadable;  /* no part of the data can be loaded */
} RedisDamage;

void redis_damage_free(RedisDamage *damage);
DEFINE_CLEANUP(RedisDamage *, redis_damage_free)

/* Returns the name of the account that carries this report. */
char *redis_damage_format(const RedisDamage *damage);

/* The reverse. -EINVAL for the name of any other account. Unprintable characters in the message are
 * replaced. */
int redis_damage_parse(const char *account, RedisDamage **ret);
