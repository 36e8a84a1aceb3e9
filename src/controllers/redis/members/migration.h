/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Migrates a batch of slots between two masters while clients keep using them, as redis-cli does:
 *
 *   1. On the target, CLUSTER SETSLOT IMPORTING.
 *   2. On the source, CLUSTER SETSLOT MIGRATING. The slots are now open.
 *   3. On the source, count the keys of each slot, and MIGRATE them, until a count finds none.
 *   4. On the target and then on the source, CLUSTER SETSLOT NODE. That closes the slots.
 *
 * A migration may stop at any point, and cleans nothing up. A later poll finds what is left, and
 * redis_step_finish_migration() starts another migration for it. */

#include "controllers/redis/members/connection.h"
#include "controllers/redis/members/decision-input.h"

typedef struct RedisMigration RedisMigration;

/* All that this points to has to outlive the migration. Both members have reports, and both connections are
 * logged in. */
typedef struct RedisMigrationOptions {
    const RedisMember *source;
    const RedisMember *target;
    RedisConnection *source_connection;
    RedisConnection *target_connection;
    const Slots *slots;
    const char *token; /* with which the source logs in to the target */

    /* Until when the members' reports can be trusted, on the monotonic clock. Closing a slot whose source has
     * been failed over would make the new master drop its keys in that slot. So after the deadline the
     * migration ends without an error, and leaves its slots open. */
    usec_t deadline;

    /* Called once, with finished set if the slots are closed. It may free the migration. */
    void (*on_done)(bool finished, const char *error, void *userdata);
    void *userdata;
} RedisMigrationOptions;

RedisMigration *redis_migration_new(const RedisMigrationOptions *options);

/* To cancel a migration that has not ended, the caller has to free both connections too. */
void redis_migration_free(RedisMigration *migration);
