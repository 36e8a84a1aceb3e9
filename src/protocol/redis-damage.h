/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the agent of a Redis member and the daemon tell each other about damaged files.
 *
 * The agent is gone once the server runs, so it leaves its report in the server, as the name of a disabled
 * account. The daemon reads every member's accounts anyway, and deletes this one when it has told the user.
 *
 * A member that must not start yet is held: it runs an empty stand-in server, which has the same account and
 * is not part of the cluster. The daemon ends the hold by pushing an answer onto a list there. */

#include "lib/base/error.h"

#define REDIS_DAMAGE_ACCOUNT_PREFIX "mysqlop-damage:"

#define REDIS_RELEASE_KEY "mysqlop-release"
#define REDIS_RELEASE_KEEP "keep"       /* start with what can be read */
#define REDIS_RELEASE_DISCARD "discard" /* start empty, as a new node */
/* Any other answer is the member's own line of nodes.conf, with which it starts as for "keep". */

/* It owns the strings. */
typedef struct RedisDamage {
    char *message;    /* for people: which files, and what is wrong with them */
    char *node_id;    /* NULL if nodes.conf no longer says */
    uint64_t dropped; /* bytes of the append-only files that cannot be read */
    bool unreadable;  /* no part of the data can be loaded */
} RedisDamage;

void redis_damage_free(RedisDamage *damage);
DEFINE_CLEANUP(RedisDamage *, redis_damage_free)

/* The name of the account. */
char *redis_damage_format(const RedisDamage *damage);

/* -EINVAL for the name of any other account. The message comes out printable. */
int redis_damage_parse(const char *account, RedisDamage **ret);
