/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What to do next to a cluster, as a pure function of what its members report. Nothing is remembered between
 * two steps, so any daemon can go on where another was killed. */

#include "controllers/redis/decide/layout.h"

typedef enum RedisStep {
    REDIS_SETTLED,
    REDIS_WAIT,
    REDIS_STUCK,   /* on something that a person has to mend */
    REDIS_COUNT,   /* ask again, and for the slots that have keys */
    REDIS_ORDER,   /* send the orders */
    REDIS_PROMOTE, /* the same, to make the member a master */
    REDIS_MOVE,    /* the slots, from the member to the target */
    REDIS_RESTART, /* the member */
    REDIS_RELEASE, /* the members that are to leave, with their volumes */
} RedisStep;

typedef struct RedisOrder {
    int member;
    char **command; /* may hold the token */
} RedisOrder;

/* It owns all that it points to but the reason. */
typedef struct RedisVerdict {
    RedisStep step;
    const char *reason;
    char *message;
    bool notable; /* worth an Event once the orders are carried out */
    bool alarming;

    RedisOrder *orders;
    size_t n_orders;

    int member;
    int target;
    Slots slots;
    bool resumed; /* an earlier move has begun on these */
} RedisVerdict;

void redis_decide(const RedisLayout *layout, RedisVerdict *verdict);
void redis_verdict_done(RedisVerdict *verdict);
