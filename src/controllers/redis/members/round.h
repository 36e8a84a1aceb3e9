/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One turn of looking after a cluster: connect, ask every member, decide, act. Nothing is connected between
 * two rounds. */

#include "controllers/redis/decide/decide.h"
#include "lib/base/clock.h"

typedef struct RedisRound RedisRound;

typedef struct RedisRoundOptions {
    sd_event *event;

    /* Returns whether to act on the verdict. */
    bool (*on_decided)(const RedisLayout *layout, const RedisVerdict *verdict, void *userdata);

    /* A move may end unfinished without an error. It is to free the round, and the arguments go with that. */
    void (*on_done)(const RedisVerdict *verdict, bool finished, const char *error, void *userdata);
    void *userdata;
} RedisRoundOptions;

/* Takes over the situation, which has no reports yet. No callback runs before this returns. */
RedisRound *redis_round_new(const RedisRoundOptions *options, RedisSituation situation);
void redis_round_free(RedisRound *round);
