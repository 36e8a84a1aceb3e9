/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/poll.h"

#include <openssl/ssl.h>

#include "controllers/redis/decide/decide.h"
#include "controllers/redis/members/migration.h"
#include "controllers/redis/members/query.h"
#include "lib/base/alloc.h"
#include "protocol/redis.h"

#define QUERY_TIMEOUT (2 * USEC_PER_SEC)
#define COMMAND_TIMEOUT (10 * USEC_PER_SEC)

/* How long the reports are trusted. With the default cluster-node-timeout, Redis takes longer than this to
 * mark a master as failed, so no automatic failover can have happened in between. */
#define REPORT_LIFETIME (4 * USEC_PER_SEC)

typedef struct PolledMember {
    RedisPoll *poll;
    RedisMember *member;
    RedisConnection *connection; /* NULL if the member is not queried */
    bool tried_password;
    bool has_commands;
} PolledMember;

struct RedisPoll {
    RedisPollOptions options;
    RedisDecisionInput input;
    RedisDecision decision;
    usec_t started_at;

    SSL_CTX *tls;          /* NULL if the cluster has no certificates that can be used */
    PolledMember *members; /* by ordinal */
    unsigned n_pending;    /* members that have yet to respond, first to the query and then to the commands */
    sd_event_source *start_timer;
    RedisMigration *migration;
    char *error; /* of the first command that has failed */
};

void redis_poll_free(RedisPoll *poll) {
    if (!poll)
        return;

    ARRAY_FOREACH (polled, poll->members, poll->input.n_members)
        redis_connection_free(polled->connection);
    SSL_CTX_free(poll->tls);
    sd_event_source_disable_unref(poll->start_timer);
    redis_migration_free(poll->migration);
    redis_decision_done(&poll->decision);
    redis_decision_input_done(&poll->input);
    free(poll->members);
    free(poll->error);
    free(poll);
}

/* The poll is freed when this returns. */
static void poll_end(RedisPoll *poll, bool finished, const char *error) {
    poll->options.on_done(&poll->decision, finished, error, poll->options.userdata);
}

static void on_command_response(const RedisResponse *response, void *userdata) {
    const PolledMember *polled = userdata;
    RedisPoll *poll = polled->poll;
    _cleanup_free_ char *error = redis_response_error(response);

    if (error && !poll->error)
        poll->error = xasprintf("%s: %s", polled->member->name, error);
    if (--poll->n_pending == 0)
        poll_end(poll, !poll->error, poll->error);
}

static void poll_send_commands(RedisPoll *poll) {
    ARRAY_FOREACH (command, poll->decision.commands, poll->decision.n_commands) {
        PolledMember *polled = &poll->members[command->member];

        redis_connection_add(polled->connection, (const char *const *) command->argv);
        polled->has_commands = true;
    }

    ARRAY_FOREACH (polled, poll->members, poll->input.n_members)
        if (polled->has_commands) {
            redis_connection_send(polled->connection, COMMAND_TIMEOUT, on_command_response, polled);
            poll->n_pending++;
        }
}

static void on_migration_done(bool finished, const char *error, void *userdata) {
    poll_end(userdata, finished, error);
}

static void poll_start_migration(RedisPoll *poll) {
    const PolledMember *source = &poll->members[poll->decision.member];
    const PolledMember *target = &poll->members[poll->decision.target];

    poll->migration = redis_migration_new(&(RedisMigrationOptions){
        .source = source->member,
        .target = target->member,
        .source_connection = source->connection,
        .target_connection = target->connection,
        .slots = &poll->decision.slots,
        .token = poll->input.token,
        .deadline = poll->started_at + REPORT_LIFETIME,
        .on_done = on_migration_done,
        .userdata = poll,
    });
}

static void poll_decide(RedisPoll *poll) {
    RedisLayout layout;

    /* The reports are this old if the daemon was frozen during the poll. */
    if (clock_monotonic() > poll->started_at + REPORT_LIFETIME)
        return poll_end(poll, false, NULL);

    redis_layout_init(&layout, &poll->input);
    redis_decide(&layout, &poll->decision);

    if (!poll->options.on_decided(&layout, &poll->decision, poll->options.userdata))
        return poll_end(poll, false, NULL);
    if (poll->decision.n_commands > 0)
        return poll_send_commands(poll);
    if (poll->decision.action == REDIS_ACTION_MIGRATE)
        return poll_start_migration(poll);
    poll_end(poll, true, NULL);
}

static void on_query_response(const RedisResponse *response, void *userdata) {
    PolledMember *polled = userdata;
    RedisMember *member = polled->member;
    RedisPoll *poll = polled->poll;

    /* A server that started before the token was replaced still knows the user's password. */
    if (redis_query_auth_failed(response) && member->older_than_token && !polled->tried_password) {
        polled->tried_password = true;
        redis_query_add(&poll->input, polled->connection, true);
        return redis_connection_send(polled->connection, QUERY_TIMEOUT, on_query_response, polled);
    }

    member->certificate_rejected = redis_connection_certificate_rejected(polled->connection);
    member->certificate_outdated = redis_connection_certificates_differ(polled->connection);
    redis_query_parse(&poll->input, member, response);
    if (--poll->n_pending == 0)
        poll_decide(poll);
}

static void poll_query_member(RedisPoll *poll, PolledMember *polled) {
    RedisMember *member = polled->member;

    if (member->why_unreachable)
        return;
    if (member->has_certificate && !poll->tls) {
        member->why_unreachable = xstrdup("mysqlopd has no client certificate for the cluster");
        return;
    }

    polled->connection = redis_connection_new(poll->options.event, member->address,
                                              member->has_certificate ? REDIS_TLS_PORT : REDIS_PORT);
    if (member->has_certificate)
        redis_connection_use_tls(polled->connection, poll->tls);
    redis_query_add(&poll->input, polled->connection, false);
    redis_connection_send(polled->connection, QUERY_TIMEOUT, on_query_response, polled);
    poll->n_pending++;
}

static int on_start(sd_event_source *source, usec_t time, void *userdata) {
    RedisPoll *poll = userdata;

    poll->started_at = clock_monotonic();
    (void) certificate_client_context(poll->input.ca, &poll->input.identity, &poll->tls, NULL);

    for (int m = 0; m < poll->input.n_members; m++) {
        poll->members[m] = (PolledMember){poll, &poll->input.members[m]};
        poll_query_member(poll, &poll->members[m]);
    }

    if (poll->n_pending == 0)
        poll_decide(poll);
    return 0;
}

RedisPoll *redis_poll_new(const RedisPollOptions *options, RedisDecisionInput input) {
    RedisPoll *poll = new0(RedisPoll, 1);

    poll->options = *options;
    poll->input = input;
    poll->members = new0(PolledMember, input.n_members + 1);
    timer_arm(options->event, &poll->start_timer, 0, on_start, poll);
    return poll;
}
