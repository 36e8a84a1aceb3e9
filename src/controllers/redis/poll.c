/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/poll.h"

#include <openssl/ssl.h>

#include "controllers/redis/members/migration.h"
#include "controllers/redis/members/query.h"
#include "lib/base/alloc.h"

#define SURVEY_TIMEOUT (2 * USEC_PER_SEC)
#define ORDER_TIMEOUT (10 * USEC_PER_SEC)

/* Less than Redis takes to find a master failed, with the default cluster-node-timeout. */
#define REPORT_LIFETIME (4 * USEC_PER_SEC)

typedef struct Contact {
    RedisPoll *poll;
    RedisMember *member;
    RedisConnection *connection;
    bool retried;
    bool ordered;
} Contact;

struct RedisPoll {
    RedisPollOptions options;
    RedisDecisionInput input;
    RedisDecision decision;
    usec_t began;

    SSL_CTX *tls; /* NULL if the cluster has no certificates that can be used */
    Contact *contacts;
    unsigned n_awaited;
    sd_event_source *start;
    RedisMigration *move;
    char *error;
};

void redis_poll_free(RedisPoll *poll) {
    if (!poll)
        return;

    ARRAY_FOREACH (contact, poll->contacts, poll->input.n_members)
        redis_connection_free(contact->connection);
    SSL_CTX_free(poll->tls);
    sd_event_source_disable_unref(poll->start);
    redis_migration_free(poll->move);
    redis_decision_done(&poll->decision);
    redis_decision_input_done(&poll->input);
    free(poll->contacts);
    free(poll->error);
    free(poll);
}

static void round_end(bool finished, const char *error, void *userdata) {
    RedisPoll *poll = userdata;

    poll->options.on_done(&poll->decision, finished, error, poll->options.userdata);
}

static void on_obeyed(const RedisResponse *response, void *userdata) {
    const Contact *contact = userdata;
    RedisPoll *poll = contact->poll;
    _cleanup_free_ char *refusal = redis_response_error(response);

    if (refusal && !poll->error)
        poll->error = xasprintf("%s: %s", contact->member->name, refusal);
    if (--poll->n_awaited == 0)
        round_end(!poll->error, poll->error, poll);
}

static void round_order(RedisPoll *poll) {
    ARRAY_FOREACH (order, poll->decision.commands, poll->decision.n_commands) {
        redis_connection_add(poll->contacts[order->member].connection, (const char *const *) order->argv);
        poll->contacts[order->member].ordered = true;
    }

    ARRAY_FOREACH (contact, poll->contacts, poll->input.n_members)
        if (contact->ordered) {
            redis_connection_send(contact->connection, ORDER_TIMEOUT, on_obeyed, contact);
            poll->n_awaited++;
        }
}

static void round_decide(RedisPoll *poll) {
    const RedisDecision *decision = &poll->decision;
    RedisLayout layout;

    /* A daemon that was frozen has old reports. */
    if (clock_monotonic() > poll->began + REPORT_LIFETIME)
        return round_end(false, NULL, poll);

    redis_layout_init(&layout, &poll->input);
    redis_decide(&layout, &poll->decision);

    if (!poll->options.on_decided(&layout, decision, poll->options.userdata))
        round_end(false, NULL, poll);
    else if (decision->n_commands > 0)
        round_order(poll);
    else if (decision->action == REDIS_ACTION_MIGRATE)
        poll->move = redis_migration_new(&(RedisMigrationOptions){
            .input = &poll->input,
            .decision = decision,
            .source = poll->contacts[decision->member].connection,
            .target = poll->contacts[decision->target].connection,
            .deadline = poll->began + REPORT_LIFETIME,
            .on_done = round_end,
            .userdata = poll,
        });
    else
        round_end(true, NULL, poll);
}

static void on_reported(const RedisResponse *response, void *userdata) {
    Contact *contact = userdata;

    if (redis_query_auth_failed(response) && contact->member->older_than_token && !contact->retried) {
        contact->retried = true;
        redis_query_add(&contact->poll->input, contact->connection, true);
        return redis_connection_send(contact->connection, SURVEY_TIMEOUT, on_reported, contact);
    }

    contact->member->certificate_rejected = redis_connection_certificate_rejected(contact->connection);
    contact->member->certificate_outdated = redis_connection_certificates_differ(contact->connection);
    redis_query_parse(&contact->poll->input, contact->member, response);
    if (--contact->poll->n_awaited == 0)
        round_decide(contact->poll);
}

static int on_start(sd_event_source *source, usec_t time, void *userdata) {
    RedisPoll *poll = userdata;

    poll->began = clock_monotonic();
    (void) certificate_client_context(poll->input.ca, &poll->input.identity, &poll->tls, NULL);

    for (int m = 0; m < poll->input.n_members; m++) {
        Contact *contact = &poll->contacts[m];

        *contact = (Contact){poll, &poll->input.members[m]};
        RedisMember *member = contact->member;
        if (!member->why_unreachable && member->has_certificate && !poll->tls)
            member->why_unreachable = xstrdup("mysqlopd has no certificate for it");
        if (member->why_unreachable)
            continue;

        contact->connection = redis_connection_new(poll->options.event, member->address,
                                                   member->has_certificate ? REDIS_TLS_PORT : REDIS_PORT);
        if (member->has_certificate)
            redis_connection_use_tls(contact->connection, poll->tls);
        redis_query_add(&poll->input, contact->connection, false);
        redis_connection_send(contact->connection, SURVEY_TIMEOUT, on_reported, contact);
        poll->n_awaited++;
    }

    if (poll->n_awaited == 0)
        round_decide(poll);
    return 0;
}

RedisPoll *redis_poll_new(const RedisPollOptions *options, RedisDecisionInput input) {
    RedisPoll *poll = new0(RedisPoll, 1);

    poll->options = *options;
    poll->input = input;
    poll->contacts = new0(Contact, input.n_members + 1);
    timer_arm(options->event, &poll->start, 0, on_start, poll);
    return poll;
}
