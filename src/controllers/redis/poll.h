/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One turn of looking after a cluster: connect, ask every member, decide, act. Nothing is connected between
 * two rounds. */

#include "controllers/redis/decide/decide.h"
#include "lib/base/clock.h"

typedef struct RedisPoll RedisPoll;

typedef struct RedisPollOptions {
    sd_event *event;

    /* Returns whether to act on the verdict. */
    bool (*on_decided)(const RedisLayout *layout, const RedisDecision *decision, void *userdata);

    /* A move may end unfinished without an error. It is to free the round, and the arguments go with that. */
    void (*on_done)(const RedisDecision *decision, bool finished, const char *error, void *userdata);
    void *userdata;
} RedisPollOptions;

/* Takes over the situation, which has no reports yet. No callback runs before this returns. */
RedisPoll *redis_poll_new(const RedisPollOptions *options, RedisDecisionInput input);
void redis_poll_free(RedisPoll *poll);
