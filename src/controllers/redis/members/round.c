/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/round.h"

#include <openssl/ssl.h>

#include "controllers/redis/members/move.h"
#include "controllers/redis/members/poll.h"
#include "lib/base/alloc.h"

#define SURVEY_TIMEOUT (2 * USEC_PER_SEC)
#define ORDER_TIMEOUT (10 * USEC_PER_SEC)

/* Less than Redis takes to find a master failed, with the default cluster-node-timeout. */
#define REPORT_LIFETIME (4 * USEC_PER_SEC)

typedef struct Contact {
    RedisRound *round;
    RedisMember *member;
    RedisLink *link;
    bool retried;
    bool ordered;
} Contact;

struct RedisRound {
    RedisRoundOptions options;
    RedisSituation situation;
    RedisVerdict verdict;
    usec_t began;

    SSL_CTX *tls; /* NULL if the cluster has no certificates that can be used */
    Contact *contacts;
    unsigned n_awaited;
    sd_event_source *start;
    RedisMove *move;
    char *error;
};

void redis_round_free(RedisRound *round) {
    if (!round)
        return;

    ARRAY_FOREACH (contact, round->contacts, round->situation.n_members)
        redis_link_free(contact->link);
    SSL_CTX_free(round->tls);
    sd_event_source_disable_unref(round->start);
    redis_move_free(round->move);
    redis_verdict_done(&round->verdict);
    redis_situation_done(&round->situation);
    free(round->contacts);
    free(round->error);
    free(round);
}

static void round_end(bool finished, const char *error, void *userdata) {
    RedisRound *round = userdata;

    round->options.on_done(&round->verdict, finished, error, round->options.userdata);
}

static void on_obeyed(const RedisAnswers *answers, void *userdata) {
    const Contact *contact = userdata;
    RedisRound *round = contact->round;
    _cleanup_free_ char *refusal = redis_answers_refusal(answers);

    if (refusal && !round->error)
        round->error = xasprintf("%s: %s", contact->member->name, refusal);
    if (--round->n_awaited == 0)
        round_end(!round->error, round->error, round);
}

static void round_order(RedisRound *round) {
    ARRAY_FOREACH (order, round->verdict.orders, round->verdict.n_orders) {
        redis_link_add(round->contacts[order->member].link, (const char *const *) order->command);
        round->contacts[order->member].ordered = true;
    }

    ARRAY_FOREACH (contact, round->contacts, round->situation.n_members)
        if (contact->ordered) {
            redis_link_send(contact->link, ORDER_TIMEOUT, on_obeyed, contact);
            round->n_awaited++;
        }
}

static void round_decide(RedisRound *round) {
    const RedisVerdict *verdict = &round->verdict;
    RedisLayout layout;

    /* A daemon that was frozen has old reports. */
    if (clock_monotonic() > round->began + REPORT_LIFETIME)
        return round_end(false, NULL, round);

    layout_init(&layout, &round->situation);
    redis_decide(&layout, &round->verdict);

    if (!round->options.on_decided(&layout, verdict, round->options.userdata))
        round_end(false, NULL, round);
    else if (verdict->n_orders > 0)
        round_order(round);
    else if (verdict->step == REDIS_MOVE)
        round->move = redis_move_new(&(RedisMoveOptions){
            .situation = &round->situation,
            .verdict = verdict,
            .source = round->contacts[verdict->member].link,
            .target = round->contacts[verdict->target].link,
            .deadline = round->began + REPORT_LIFETIME,
            .on_done = round_end,
            .userdata = round,
        });
    else
        round_end(true, NULL, round);
}

static void on_reported(const RedisAnswers *answers, void *userdata) {
    Contact *contact = userdata;

    if (redis_survey_is_unauthorised(answers) && contact->member->predates_token && !contact->retried) {
        contact->retried = true;
        redis_survey_ask(&contact->round->situation, contact->link, true);
        return redis_link_send(contact->link, SURVEY_TIMEOUT, on_reported, contact);
    }

    contact->member->unverified = redis_link_is_unverified(contact->link);
    contact->member->old_certificate = redis_link_certificates_differ(contact->link);
    redis_survey_take(&contact->round->situation, contact->member, answers);
    if (--contact->round->n_awaited == 0)
        round_decide(contact->round);
}

static int on_start(sd_event_source *source, usec_t time, void *userdata) {
    RedisRound *round = userdata;

    round->began = clock_monotonic();
    (void) certificate_client_context(round->situation.ca, &round->situation.identity, &round->tls, NULL);

    for (int m = 0; m < round->situation.n_members; m++) {
        Contact *contact = &round->contacts[m];

        *contact = (Contact){round, &round->situation.members[m]};
        RedisMember *member = contact->member;
        if (!member->silence && member->certified && !round->tls)
            member->silence = xstrdup("mysqlopd has no certificate for it");
        if (member->silence)
            continue;

        contact->link = redis_link_new(round->options.event, member->address,
                                       member->certified ? REDIS_TLS_PORT : REDIS_PORT);
        if (member->certified)
            redis_link_use_tls(contact->link, round->tls);
        redis_survey_ask(&round->situation, contact->link, false);
        redis_link_send(contact->link, SURVEY_TIMEOUT, on_reported, contact);
        round->n_awaited++;
    }

    if (round->n_awaited == 0)
        round_decide(round);
    return 0;
}

RedisRound *redis_round_new(const RedisRoundOptions *options, RedisSituation situation) {
    RedisRound *round = new0(RedisRound, 1);

    round->options = *options;
    round->situation = situation;
    round->contacts = new0(Contact, situation.n_members + 1);
    timer_arm(options->event, &round->start, 0, on_start, round);
    return round;
}
