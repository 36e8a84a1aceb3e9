/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What to do next to a cluster, as a pure function of what its members report. Nothing is remembered between
 * two steps, so any daemon can go on where another was killed. */

#include "controllers/redis/decide/layout.h"

typedef enum RedisAction {
    REDIS_ACTION_NONE,
    REDIS_ACTION_WAIT,
    REDIS_ACTION_BLOCKED,    /* on something that a person has to mend */
    REDIS_ACTION_COUNT_KEYS, /* ask again, and for the slots that have keys */
    REDIS_ACTION_COMMANDS,   /* send the orders */
    REDIS_ACTION_FAILOVER,   /* the same, to make the member a master */
    REDIS_ACTION_MIGRATE,    /* the slots, from the member to the target */
    REDIS_ACTION_RESTART,    /* the member */
    REDIS_ACTION_SCALE_DOWN, /* the members that are to leave, with their volumes */
} RedisAction;

typedef struct RedisCommand {
    int member;
    char **argv; /* may hold the token */
} RedisCommand;

/* It owns all that it points to but the reason. */
typedef struct RedisDecision {
    RedisAction action;
    const char *reason;
    char *message;
    bool emits_event; /* worth an Event once the orders are carried out */
    bool event_is_warning;

    RedisCommand *commands;
    size_t n_commands;

    int member;
    int target;
    Slots slots;
    bool resumed; /* an earlier move has begun on these */
} RedisDecision;

void redis_decide(const RedisLayout *layout, RedisDecision *decision);
void redis_decision_done(RedisDecision *decision);
