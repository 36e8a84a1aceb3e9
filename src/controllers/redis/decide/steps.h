/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The steps of redis_decide(), which tries them in order. Each returns whether it has given the verdict, and
 * relies on those before it having found nothing to do. */

#include "controllers/redis/decide/decide.h"

/* Enough to keep the members' nodes.conf from being rewritten for every slot, and under 1% of the keys. */
#define MIGRATION_SLOTS_MAX 128

/* Returns true. */
bool redis_decision_set(RedisDecision *d, RedisAction step, const char *reason, const char *format, ...)
    _printf_(4, 5);
bool redis_decision_count_keys(RedisDecision *d);
bool redis_decision_wait_for_member(const RedisLayout *l, RedisDecision *d);
bool redis_decision_wait_for_gossip(const RedisLayout *l, RedisDecision *d, int member);
bool redis_decision_restart(const RedisLayout *l, RedisDecision *d, int member);

/* how is the argument of CLUSTER FAILOVER, and why ends the sentence "... takes over from a master". */
bool redis_decision_force_failover(const RedisLayout *l, RedisDecision *d, int successor, const char *how,
                                   const char *why);

void redis_decision_add_command(RedisDecision *d, int member, const char *const *command);

/* repair.c */
bool redis_step_set_accounts(const RedisLayout *l, RedisDecision *d);
bool redis_step_meet(const RedisLayout *l, RedisDecision *d);
bool redis_step_replace_lost_master(const RedisLayout *l, RedisDecision *d);
bool redis_step_bump_epoch(const RedisLayout *l, RedisDecision *d);
bool redis_step_flatten_replica_chains(const RedisLayout *l, RedisDecision *d);
bool redis_step_forget_nodes(const RedisLayout *l, RedisDecision *d);

/* damage.c */
bool redis_step_recover_damaged(const RedisLayout *l, RedisDecision *d);
bool redis_step_check_unrecoverable(const RedisLayout *l, RedisDecision *d);
bool redis_step_report_damage(const RedisLayout *l, RedisDecision *d);

/* tls.c */
bool redis_step_enable_tls(const RedisLayout *l, RedisDecision *d);
bool redis_step_restart_plain_replicas(const RedisLayout *l, RedisDecision *d);
bool redis_step_reload_certificates(const RedisLayout *l, RedisDecision *d);
bool redis_step_wait_for_tls(const RedisLayout *l, RedisDecision *d);

/* balance.c */
bool redis_step_finish_migration(const RedisLayout *l, RedisDecision *d);
bool redis_step_assign_slots(const RedisLayout *l, RedisDecision *d);
bool redis_step_rebalance(const RedisLayout *l, RedisDecision *d);

/* place.c */
bool redis_step_start_new_shard(const RedisLayout *l, RedisDecision *d);
bool redis_step_add_replicas(const RedisLayout *l, RedisDecision *d);
bool redis_step_spread_replicas(const RedisLayout *l, RedisDecision *d);
