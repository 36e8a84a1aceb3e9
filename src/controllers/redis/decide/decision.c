/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/decide/decision.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

void redis_decision_done(RedisDecision *d) {
    ARRAY_FOREACH (command, d->commands, d->n_commands)
        strv_free(command->argv);
    free(d->commands);
    free(d->message);
    *d = (RedisDecision){};
}

void redis_decision_add_command(RedisDecision *d, int member, const char *const *argv) {
    RedisCommand command = {member};

    STRV_FOREACH (word, argv)
        strv_append(&command.argv, *word);
    d->commands = xreallocarray(d->commands, d->n_commands + 1, sizeof(RedisCommand));
    d->commands[d->n_commands++] = command;
}

bool redis_decision_set(RedisDecision *d, RedisAction action, const char *reason, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    d->action = action;
    d->reason = reason;
    d->message = xvasprintf(format, arguments);
    va_end(arguments);
    return true;
}

bool redis_decision_count_keys(RedisDecision *d) {
    return redis_decision_set(d, REDIS_ACTION_COUNT_KEYS, "Counting", "Counting the keys in each slot.");
}

bool redis_decision_wait_for_member(const RedisLayout *l, RedisDecision *d) {
    const RedisMember *member = &l->members[l->first_unreachable];

    return redis_decision_set(d, REDIS_ACTION_WAIT, "MemberNotReady", "%s is not ready: %s", member->name,
                              member->why_unreachable);
}

bool redis_decision_wait_for_gossip(const RedisLayout *l, RedisDecision *d, int member) {
    return redis_decision_set(d, REDIS_ACTION_WAIT, "Converging",
                              "Waiting for %s to agree with the other members on roles and slots.",
                              l->members[member].name);
}

bool redis_decision_wait_for_failover(RedisDecision *d) {
    return redis_decision_set(d, REDIS_ACTION_WAIT, "Converging", "A shard is failing over.");
}

bool redis_decision_restart(const RedisLayout *l, RedisDecision *d, int member) {
    d->member = member;
    return redis_decision_set(d, REDIS_ACTION_RESTART, "Updating", "Restarting %s.", l->members[member].name);
}

bool redis_decision_replicate(const RedisLayout *l, RedisDecision *d, int member, int master) {
    redis_decision_add_command(d, member, STRV("CLUSTER", "REPLICATE", l->members[master].report->self.id));
    return redis_decision_set(d, REDIS_ACTION_COMMANDS, "Attaching", "Making %s a replica of %s.",
                              l->members[member].name, l->members[master].name);
}

bool redis_decision_force_failover(const RedisLayout *l, RedisDecision *d, int replica, const char *mode,
                                   const char *why) {
    if (l->input->failover_replica == replica)
        return redis_decision_wait_for_failover(d);

    redis_decision_add_command(d, replica, STRV("CLUSTER", "FAILOVER", mode));
    d->member = replica;
    d->emits_event = d->event_is_warning = true;
    return redis_decision_set(d, REDIS_ACTION_FAILOVER, "Promoting", "%s takes over from a master %s.",
                              l->members[replica].name, why);
}
