/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/migration.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define EXCHANGE_TIMEOUT (10 * USEC_PER_SEC)

/* The source serves nobody during a MIGRATE, and must not seem dead to the others because the target is. */
#define MIGRATE_TIMEOUT_MSEC "3000"
#define KEYS_AT_ONCE 100

struct RedisMigration {
    RedisMigrationOptions options;
    const RedisMember *source;
    const RedisMember *target;
    const Slots *slots;

    Slots with_keys; /* at the last count */
    unsigned slot;   /* the one of those that is being emptied */
};

static void move_end(RedisMigration *move, bool closed, const char *error) {
    move->options.on_done(closed, error, move->options.userdata);
}

static bool move_failed(RedisMigration *move, const RedisMember *member, const RedisResponse *response) {
    _cleanup_free_ char *refusal = redis_response_error(response);
    _cleanup_free_ char *error = refusal ? xasprintf("%s: %s", member->name, refusal) : NULL;

    if (error)
        move_end(move, false, error);
    return error;
}

static bool move_expired(RedisMigration *move) {
    if (clock_monotonic() < move->options.deadline)
        return false;

    move_end(move, false, NULL);
    return true;
}

static void add_for_each_slot(RedisMigration *move, RedisConnection *connection, const char *verb,
                              const char *how, const RedisMember *peer) {
    SLOT_FOREACH (slot, move->slots) {
        _cleanup_free_ char *number = xasprintf("%u", slot);

        redis_connection_add(connection,
                             STRV("CLUSTER", verb, number, how, peer ? peer->report->self.id : NULL));
    }
}

static void on_source_closed(const RedisResponse *response, void *userdata) {
    RedisMigration *move = userdata;

    if (!move_failed(move, move->source, response))
        move_end(move, true, NULL);
}

/* The target is first, so that at no time does each send clients to the other. */
static void on_target_closed(const RedisResponse *response, void *userdata) {
    RedisMigration *move = userdata;

    if (move_failed(move, move->target, response))
        return;

    add_for_each_slot(move, move->options.source, "SETSLOT", "NODE", move->target);
    redis_connection_send(move->options.source, EXCHANGE_TIMEOUT, on_source_closed, move);
}

static void on_listed(const RedisResponse *response, void *userdata);
static void on_counted(const RedisResponse *response, void *userdata);

static void move_count(RedisMigration *move) {
    add_for_each_slot(move, move->options.source, "COUNTKEYSINSLOT", NULL, NULL);
    redis_connection_send(move->options.source, EXCHANGE_TIMEOUT, on_counted, move);
}

static void move_list(RedisMigration *move) {
    _cleanup_free_ char *slot = xasprintf("%u", move->slot), *count = xasprintf("%d", KEYS_AT_ONCE);

    redis_connection_add(move->options.source, STRV("CLUSTER", "GETKEYSINSLOT", slot, count));
    redis_connection_send(move->options.source, EXCHANGE_TIMEOUT, on_listed, move);
}

static void add_migrate(RedisMigration *move, const redisReply *keys) {
    const char *const *head =
        STRV("MIGRATE", move->target->address, redis_report_peer_port(move->source->report), "", "0",
             MIGRATE_TIMEOUT_MSEC, "REPLACE", "AUTH2", REDIS_ADMIN, move->options.input->token, "KEYS");
    size_t most = strv_length((char *const *) head) + keys->elements, count = 0;
    _cleanup_free_ const char **words = new0(const char *, most);
    _cleanup_free_ size_t *lengths = new0(size_t, most);

    STRV_FOREACH (word, head) {
        words[count] = *word;
        lengths[count++] = strlen(*word);
    }
    ARRAY_FOREACH (key, keys->element, keys->elements) {
        words[count] = strempty((*key)->str);
        lengths[count++] = (*key)->len;
    }
    redis_connection_add_binary(move->options.source, count, words, lengths);
}

/* Each exchange migrates the keys that the last one listed, and lists more. */
static void on_listed(const RedisResponse *response, void *userdata) {
    RedisMigration *move = userdata;

    if (move_failed(move, move->source, response) || (response->count > 1 && move_expired(move)))
        return;

    const redisReply *keys = response->replies[response->count - 1];
    if (keys->elements > 0)
        add_migrate(move, keys);
    if (keys->elements < KEYS_AT_ONCE)
        move->slot = slots_next(&move->with_keys, move->slot + 1);

    if (move->slot < SLOTS_TOTAL)
        move_list(move);
    else
        move_count(move);
}

/* A slot that is open gets no new keys on the source, so one that is empty stays so. */
static void on_counted(const RedisResponse *response, void *userdata) {
    RedisMigration *move = userdata;

    if (move_failed(move, move->source, response))
        return;

    redisReply **count = response->replies + response->count - slots_count(move->slots);
    move->with_keys = (Slots){};
    SLOT_FOREACH (slot, move->slots) {
        if ((*count)->type != REDIS_REPLY_INTEGER || (*count)->integer != 0)
            slots_add(&move->with_keys, slot);
        count++;
    }

    /* Even a move that is late migrates some keys, or a slow cluster would get nowhere. */
    bool begun = move->slot == SLOTS_TOTAL;
    move->slot = slots_next(&move->with_keys, 0);
    if ((begun || move->slot == SLOTS_TOTAL) && move_expired(move))
        return;
    if (move->slot < SLOTS_TOTAL)
        return move_list(move);

    add_for_each_slot(move, move->options.target, "SETSLOT", "NODE", move->target);
    redis_connection_send(move->options.target, EXCHANGE_TIMEOUT, on_target_closed, move);
}

static void on_target_opened(const RedisResponse *response, void *userdata) {
    RedisMigration *move = userdata;

    if (move_failed(move, move->target, response))
        return;

    add_for_each_slot(move, move->options.source, "SETSLOT", "MIGRATING", move->target);
    move_count(move);
}

RedisMigration *redis_migration_new(const RedisMigrationOptions *options) {
    RedisMigration *move = new0(RedisMigration, 1);

    *move = (RedisMigration){
        .options = *options,
        .source = &options->input->members[options->decision->member],
        .target = &options->input->members[options->decision->target],
        .slots = &options->decision->slots,
    };

    add_for_each_slot(move, options->target, "SETSLOT", "IMPORTING", move->source);
    redis_connection_send(options->target, EXCHANGE_TIMEOUT, on_target_opened, move);
    return move;
}

void redis_migration_free(RedisMigration *move) {
    free(move);
}
