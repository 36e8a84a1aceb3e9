/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/query.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define ACCOUNTS_MAX 1000

enum {
    ANSWER_AUTH,
    ANSWER_OPTIONS,
    ANSWER_TOKEN,
    ANSWER_INFO,
    ANSWER_NODES,
    ANSWER_STATE,
    ANSWER_ACCOUNTS,
    ANSWER_STOCKED
};

/* About 15 ms, and a fraction of the traffic of asking for each slot. */
static const char count_script[] =
    "local stocked = {} "
    "for slot = 0, 16383 do "
    "if redis.call('CLUSTER', 'COUNTKEYSINSLOT', slot) > 0 then stocked[#stocked + 1] = slot end "
    "end "
    "return stocked";

/* AUTH has to come first: Redis sends no reply to one that fails behind another command. */
void redis_query_add(const RedisDecisionInput *s, RedisConnection *connection, bool with_password) {
    if (with_password)
        redis_connection_add_binary(connection, 2, (const char *[]){"AUTH", s->password},
                                    (size_t[]){strlen("AUTH"), s->password_size});
    else
        redis_connection_add(connection, STRV("AUTH", REDIS_ADMIN, s->token));

    redis_connection_add(connection, STRV("CONFIG", "GET", "masteruser", "tls-cluster", "tls-replication",
                                          "cluster-announce-tls-port"));
    redis_connection_add(connection, STRV("CONFIG", "GET", "masterauth"));
    redis_connection_add(connection, STRV("INFO", "server", "memory", "replication", "keyspace"));
    redis_connection_add(connection, STRV("CLUSTER", "NODES"));
    redis_connection_add(connection, STRV("CLUSTER", "INFO"));
    redis_connection_add(connection, STRV("ACL", "LIST"));
    if (s->keys_counted)
        redis_connection_add(connection, STRV("EVAL_RO", count_script, "0"));
}

static const char *reply_text(const redisReply *reply) {
    return reply->type == REDIS_REPLY_STRING ? reply->str : "";
}

static const char *option_text(const redisReply *reply, const char *name) {
    for (size_t i = 0; i + 1 < reply->elements; i += 2)
        if (streq(reply_text(reply->element[i]), name))
            return reply_text(reply->element[i + 1]);
    return "";
}

static bool is_member(const RedisMember *member, redisReply *const *replies) {
    return streq(option_text(replies[ANSWER_OPTIONS], "masteruser"), member->replication_account);
}

static void damage_read(RedisMember *member, const redisReply *accounts) {
    ARRAY_FOREACH (line, accounts->element, accounts->elements) {
        const char *rest = strempty(text_skip_prefix(reply_text(*line), "user "));
        _cleanup_free_ char *name = xstrndup(rest, strcspn(rest, " "));

        if (redis_damage_parse(name, &member->damage) >= 0) {
            member->damage_account = TAKE_PTR(name);
            return;
        }
    }
}

/* The stand-in server of a held member refuses the questions about the cluster, and answers the rest. */
static bool is_stand_in(const RedisMember *member, const RedisResponse *response) {
    if (response->error || !is_member(member, response->replies))
        return false;

    const redisReply *nodes = response->replies[ANSWER_NODES];
    return nodes->type == REDIS_REPLY_ERROR && text_skip_prefix(nodes->str, "NOPERM");
}

static int report_read(RedisMember *member, redisReply *const *replies, bool count, Error *error) {
    _cleanup_(redis_report_freep) RedisReport *report = new0(RedisReport, 1);

    /* The address in a pod's status outlasts the pod, and two clusters may have the same password. */
    if (!is_member(member, replies))
        return error_set(error, -ESTALE, "another server answers there");

    int r = redis_report_parse_nodes(report, reply_text(replies[ANSWER_NODES]), error);
    if (r < 0)
        return r;

    redis_report_parse_info(report, reply_text(replies[ANSWER_INFO]));
    redis_report_parse_info(report, reply_text(replies[ANSWER_STATE]));
    report->token = xstrdup(option_text(replies[ANSWER_TOKEN], "masterauth"));
    report->tls_bus = streq(option_text(replies[ANSWER_OPTIONS], "tls-cluster"), "yes") &&
                      streq(option_text(replies[ANSWER_OPTIONS], "tls-replication"), "yes");
    report->hides_tls_port =
        streq(option_text(replies[ANSWER_OPTIONS], "cluster-announce-tls-port"), REDIS_PORT_TEXT);

    if (replies[ANSWER_ACCOUNTS]->elements > ACCOUNTS_MAX)
        return error_set(error, -E2BIG, "it has more than %d accounts", ACCOUNTS_MAX);
    ARRAY_FOREACH (line, replies[ANSWER_ACCOUNTS]->element, replies[ANSWER_ACCOUNTS]->elements)
        strv_append(&report->accounts, reply_text(*line));

    if (count)
        ARRAY_FOREACH (slot, replies[ANSWER_STOCKED]->element, replies[ANSWER_STOCKED]->elements)
            slots_add(&report->with_keys, (unsigned) (*slot)->integer % SLOTS_TOTAL);

    damage_read(member, replies[ANSWER_ACCOUNTS]);
    member->report = TAKE_PTR(report);
    return 0;
}

bool redis_query_auth_failed(const RedisResponse *response) {
    return !response->error && response->replies[ANSWER_AUTH]->type == REDIS_REPLY_ERROR;
}

void redis_query_parse(const RedisDecisionInput *s, RedisMember *member, const RedisResponse *response) {
    _cleanup_free_ char *refusal = redis_response_error(response);
    _cleanup_error_ Error error = {};

    member->auth_failed = redis_query_auth_failed(response);
    if (is_stand_in(member, response))
        damage_read(member, response->replies[ANSWER_ACCOUNTS]);

    if (member->damage)
        member->why_unreachable = xasprintf("it is held back, since %s", member->damage->message);
    else if (member->auth_failed)
        member->why_unreachable =
            xasprintf("the server at %s refuses the cluster's credentials", member->address);
    else if (text_skip_prefix(strempty(refusal), "LOADING"))
        member->why_unreachable = xstrdup("it is loading its data");
    else if (refusal || report_read(member, response->replies, s->keys_counted, &error) < 0)
        member->why_unreachable =
            xasprintf("mysqlopd cannot ask it at %s: %s", member->address, refusal ?: error.message);
}
