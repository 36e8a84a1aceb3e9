/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/migration.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/redis.h"

#define RESPONSE_TIMEOUT (10 * USEC_PER_SEC)

/* The source is blocked during a MIGRATE. If the target is dead, the source has to give up before the other
 * nodes take the source for dead too. */
#define MIGRATE_TIMEOUT_MSEC "3000"
#define KEYS_PER_MIGRATE 100

struct RedisMigration {
    RedisMigrationOptions options;
    Slots with_keys; /* on the source, at the last count */
    unsigned slot;   /* the one of those that is being emptied; SLOTS_TOTAL after the last */
};

static void migration_end(RedisMigration *migration, bool finished, const char *error) {
    migration->options.on_done(finished, error, migration->options.userdata);
}

/* If this or the next function returns true, the migration may have been freed. */
static bool end_if_failed(RedisMigration *migration, const RedisMember *member,
                          const RedisResponse *response) {
    _cleanup_free_ char *reason = redis_response_error(response);
    if (!reason)
        return false;

    _cleanup_free_ char *error = xasprintf("%s: %s", member->name, reason);
    migration_end(migration, false, error);
    return true;
}

static bool end_if_expired(RedisMigration *migration) {
    if (clock_monotonic() < migration->options.deadline)
        return false;

    migration_end(migration, false, NULL);
    return true;
}

static void add_setslot(RedisMigration *migration, RedisConnection *connection, const char *state,
                        const RedisMember *peer) {
    SLOT_FOREACH (slot, migration->options.slots) {
        _cleanup_free_ char *number = xasprintf("%u", slot);

        redis_connection_add(connection, STRV("CLUSTER", "SETSLOT", number, state, peer->report->self.id));
    }
}

static void on_source_closed(const RedisResponse *response, void *userdata) {
    RedisMigration *migration = userdata;

    if (end_if_failed(migration, migration->options.source, response))
        return;
    migration_end(migration, true, NULL);
}

/* The target closes its slots first, so that there is no time at which each redirects clients to the other.
 */
static void on_target_closed(const RedisResponse *response, void *userdata) {
    RedisMigration *migration = userdata;
    const RedisMigrationOptions *options = &migration->options;

    if (end_if_failed(migration, options->target, response))
        return;

    add_setslot(migration, options->source_connection, "NODE", options->target);
    redis_connection_send(options->source_connection, RESPONSE_TIMEOUT, on_source_closed, migration);
}

static void on_keys_listed(const RedisResponse *response, void *userdata);
static void on_keys_counted(const RedisResponse *response, void *userdata);

/* This and list_keys() also send whatever is already queued for the source. */
static void count_keys(RedisMigration *migration) {
    RedisConnection *source = migration->options.source_connection;

    SLOT_FOREACH (slot, migration->options.slots) {
        _cleanup_free_ char *number = xasprintf("%u", slot);

        redis_connection_add(source, STRV("CLUSTER", "COUNTKEYSINSLOT", number));
    }
    redis_connection_send(source, RESPONSE_TIMEOUT, on_keys_counted, migration);
}

static void list_keys(RedisMigration *migration) {
    RedisConnection *source = migration->options.source_connection;
    _cleanup_free_ char *slot = xasprintf("%u", migration->slot), *count = xasprintf("%d", KEYS_PER_MIGRATE);

    redis_connection_add(source, STRV("CLUSTER", "GETKEYSINSLOT", slot, count));
    redis_connection_send(source, RESPONSE_TIMEOUT, on_keys_listed, migration);
}

static void add_migrate(const RedisMigrationOptions *options, const redisReply *keys) {
    const char *const *head =
        STRV("MIGRATE", options->target->address, redis_report_peer_port(options->source->report), "", "0",
             MIGRATE_TIMEOUT_MSEC, "REPLACE", "AUTH2", REDIS_ADMIN, options->token, "KEYS");
    size_t n_words = strv_length((char *const *) head) + keys->elements, count = 0;
    _cleanup_free_ const char **words = new0(const char *, n_words);
    _cleanup_free_ size_t *lengths = new0(size_t, n_words);

    STRV_FOREACH (word, head) {
        words[count] = *word;
        lengths[count++] = strlen(*word);
    }
    ARRAY_FOREACH (key, keys->element, keys->elements) {
        words[count] = strempty((*key)->str);
        lengths[count++] = (*key)->len;
    }
    redis_connection_add_binary(options->source_connection, count, words, lengths);
}

/* Each round trip migrates the keys that the previous one listed, and lists more. */
static void on_keys_listed(const RedisResponse *response, void *userdata) {
    RedisMigration *migration = userdata;

    if (end_if_failed(migration, migration->options.source, response))
        return;

    /* Even a migration that is past its deadline moves some keys, or a slow cluster would get nowhere. */
    bool has_moved_keys = response->count > 1;
    if (has_moved_keys && end_if_expired(migration))
        return;

    const redisReply *keys = response->replies[response->count - 1];
    if (keys->elements > 0)
        add_migrate(&migration->options, keys);
    if (keys->elements < KEYS_PER_MIGRATE)
        migration->slot = slots_next(&migration->with_keys, migration->slot + 1);

    if (migration->slot < SLOTS_TOTAL)
        list_keys(migration);
    else
        count_keys(migration);
}

/* The source accepts no new keys in a migrating slot, so a slot that is counted empty stays empty. */
static void on_keys_counted(const RedisResponse *response, void *userdata) {
    RedisMigration *migration = userdata;
    const RedisMigrationOptions *options = &migration->options;

    if (end_if_failed(migration, options->source, response))
        return;

    redisReply **count = response->replies + response->count - slots_count(options->slots);
    migration->with_keys = (Slots){};
    SLOT_FOREACH (slot, options->slots) {
        if ((*count)->type != REDIS_REPLY_INTEGER || (*count)->integer != 0)
            slots_add(&migration->with_keys, slot);
        count++;
    }

    bool is_recount = migration->slot == SLOTS_TOTAL;
    migration->slot = slots_next(&migration->with_keys, 0);
    if (migration->slot < SLOTS_TOTAL) {
        /* As in on_keys_listed(), the deadline does not stop a migration that has moved no keys yet. */
        if (is_recount && end_if_expired(migration))
            return;
        return list_keys(migration);
    }

    if (end_if_expired(migration))
        return;
    add_setslot(migration, options->target_connection, "NODE", options->target);
    redis_connection_send(options->target_connection, RESPONSE_TIMEOUT, on_target_closed, migration);
}

static void on_target_opened(const RedisResponse *response, void *userdata) {
    RedisMigration *migration = userdata;
    const RedisMigrationOptions *options = &migration->options;

    if (end_if_failed(migration, options->target, response))
        return;

    add_setslot(migration, options->source_connection, "MIGRATING", options->target);
    count_keys(migration);
}

RedisMigration *redis_migration_new(const RedisMigrationOptions *options) {
    RedisMigration *migration = new0(RedisMigration, 1);

    migration->options = *options;
    add_setslot(migration, options->target_connection, "IMPORTING", options->source);
    redis_connection_send(options->target_connection, RESPONSE_TIMEOUT, on_target_opened, migration);
    return migration;
}

void redis_migration_free(RedisMigration *migration) {
    free(migration);
}
