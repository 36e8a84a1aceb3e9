/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Moves slots between two masters that clients are using: opens them, migrates their keys, and closes them.
 * It may end at any point, and the next decision finds what is left. */

#include "controllers/redis/decide/decide.h"
#include "controllers/redis/members/connection.h"

typedef struct RedisMigration RedisMigration;

/* All of this outlives the move. */
typedef struct RedisMigrationOptions {
    const RedisDecisionInput *input;
    const RedisDecision *decision;
    RedisConnection *source;
    RedisConnection *target;

    /* Until when the reports can be trusted. Closing a slot whose source has been failed over would make the
     * successor drop its keys, so after this the move ends with its slots open. */
    usec_t deadline;

    /* It may free the move. */
    void (*on_done)(bool closed, const char *error, void *userdata);
    void *userdata;
} RedisMigrationOptions;

RedisMigration *redis_migration_new(const RedisMigrationOptions *options);
void redis_migration_free(RedisMigration *move);
