/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The steps of redis_decide(), which tries them in order. Each returns whether it has given the verdict, and
 * relies on those before it having found nothing to do. */

#include "controllers/redis/decide/decide.h"

/* Enough to keep the members' nodes.conf from being rewritten for every slot, and under 1% of the keys. */
#define MOVE_BATCH 128

/* Returns true. */
bool verdict_give(RedisVerdict *v, RedisStep step, const char *reason, const char *format, ...)
    _printf_(4, 5);
bool verdict_count(RedisVerdict *v);
bool verdict_silence(const RedisLayout *l, RedisVerdict *v);
bool verdict_dissent(const RedisLayout *l, RedisVerdict *v, int member);
bool verdict_restart(const RedisLayout *l, RedisVerdict *v, int member);

/* how is the argument of CLUSTER FAILOVER, and why ends the sentence "... takes over from a master". */
bool verdict_promote(const RedisLayout *l, RedisVerdict *v, int heir, const char *how, const char *why);

void verdict_order(RedisVerdict *v, int member, const char *const *command);

/* repair.c */
bool step_secure(const RedisLayout *l, RedisVerdict *v);
bool step_meet(const RedisLayout *l, RedisVerdict *v);
bool step_succeed(const RedisLayout *l, RedisVerdict *v);
bool step_raise_epoch(const RedisLayout *l, RedisVerdict *v);
bool step_unchain(const RedisLayout *l, RedisVerdict *v);
bool step_forget(const RedisLayout *l, RedisVerdict *v);

/* damage.c */
bool step_recover(const RedisLayout *l, RedisVerdict *v);
bool check_held(const RedisLayout *l, RedisVerdict *v);
bool step_report_damage(const RedisLayout *l, RedisVerdict *v);

/* tls.c */
bool step_require_tls(const RedisLayout *l, RedisVerdict *v);
bool step_restart_plain_replicas(const RedisLayout *l, RedisVerdict *v);
bool step_reload_certificates(const RedisLayout *l, RedisVerdict *v);
bool await_tls(const RedisLayout *l, RedisVerdict *v);

/* balance.c */
bool step_settle(const RedisLayout *l, RedisVerdict *v);
bool step_assign(const RedisLayout *l, RedisVerdict *v);
bool step_balance(const RedisLayout *l, RedisVerdict *v);

/* place.c */
bool step_free(const RedisLayout *l, RedisVerdict *v);
bool step_fill(const RedisLayout *l, RedisVerdict *v);
bool step_spread(const RedisLayout *l, RedisVerdict *v);
