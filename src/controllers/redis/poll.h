/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One poll of a RedisCluster: connect to every member, query them all at once, call redis_decide() on their
 * reports, and carry out the commands or the slot migration that it asks for.
 *
 * The commands go over the same connections as the queries, and so reach the very servers that the decision
 * is about. The connections close with the poll, so the daemon holds none to a cluster that needs no work.
 * Actions in Kubernetes, such as a restart, are left to the owner of the poll. */

#include "controllers/redis/decide/decision.h"
#include "lib/base/clock.h"

typedef struct RedisPoll RedisPoll;

typedef struct RedisPollOptions {
    sd_event *event;

    /* Returns whether to carry out the decision. It is not called if the reports are too old to decide on. */
    bool (*on_decided)(const RedisLayout *layout, const RedisDecision *decision, void *userdata);

    /* Called last, and has to free the poll, which also frees the decision and the error. A poll can end
     * unfinished without an error: if its reports have expired, or if on_decided() has returned false. */
    void (*on_done)(const RedisDecision *decision, bool finished, const char *error, void *userdata);
    void *userdata;
} RedisPollOptions;

/* Takes over the input, which has no reports yet. No callback runs before this returns. */
RedisPoll *redis_poll_new(const RedisPollOptions *options, RedisDecisionInput input);
void redis_poll_free(RedisPoll *poll);
