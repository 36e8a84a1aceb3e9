/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The result of redis_decide(): the one thing to do next to a RedisCluster, and the words for it.
 *
 * The steps of redis_decide() fill in a zeroed decision with the functions below. A step returns true once it
 * has decided, so those functions that complete a decision always return true, and a step can end with
 * "return redis_decision_set(...)". */

#include "controllers/redis/decide/layout.h"

/* The most slots in one migration. That is enough to keep the members from rewriting nodes.conf for every
 * slot, and is less than 1% of the keys. */
#define MIGRATION_SLOTS_MAX 128

typedef enum RedisAction {
    REDIS_ACTION_NONE,       /* the cluster is as specified */
    REDIS_ACTION_WAIT,       /* for Redis or Kubernetes, and poll again */
    REDIS_ACTION_BLOCKED,    /* by something that a person has to mend */
    REDIS_ACTION_COUNT_KEYS, /* poll again, and this time find out which slots have keys */
    REDIS_ACTION_COMMANDS,   /* send the commands */
    REDIS_ACTION_FAILOVER,   /* send the commands, which make .member a master */
    REDIS_ACTION_MIGRATE,    /* migrate .slots from .member to .target */
    REDIS_ACTION_RESTART,    /* delete the pod of .member */
    REDIS_ACTION_SCALE_DOWN, /* remove the members beyond spec.replicas, with their volumes */
} RedisAction;

typedef struct RedisCommand {
    int member;
    char **argv; /* may contain the token, so it must not be logged */
} RedisCommand;

/* Owns all that it points to, except for the reason, which is a literal. */
typedef struct RedisDecision {
    RedisAction action;
    const char *reason; /* for the condition Healthy, and for the Event */
    char *message;
    bool emits_event; /* once the commands have succeeded */
    bool event_is_warning;

    RedisCommand *commands;
    size_t n_commands;

    int member;
    int target;
    Slots slots;
    bool resumed; /* an earlier migration of these slots was interrupted */
} RedisDecision;

void redis_decision_done(RedisDecision *decision);

/* Copies argv. The decision still has to be completed with redis_decision_set(). */
void redis_decision_add_command(RedisDecision *decision, int member, const char *const *argv);

bool redis_decision_set(RedisDecision *decision, RedisAction action, const char *reason, const char *format,
                        ...) _printf_(4, 5);

/* The decisions that several steps make. */
bool redis_decision_count_keys(RedisDecision *decision);
bool redis_decision_wait_for_member(const RedisLayout *layout,
                                    RedisDecision *decision); /* first_unreachable */
bool redis_decision_wait_for_gossip(const RedisLayout *layout, RedisDecision *decision, int member);
bool redis_decision_wait_for_failover(RedisDecision *decision);
bool redis_decision_restart(const RedisLayout *layout, RedisDecision *decision, int member);
bool redis_decision_replicate(const RedisLayout *layout, RedisDecision *decision, int member, int master);

/* Promotes a replica without its master's help. The mode is the argument of CLUSTER FAILOVER, and "why" ends
 * the sentence "... takes over from a master". Only waits if that replica's failover is under way already. */
bool redis_decision_force_failover(const RedisLayout *layout, RedisDecision *decision, int replica,
                                   const char *mode, const char *why);
