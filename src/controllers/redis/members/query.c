/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/members/query.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/redis.h"

#define ACCOUNTS_MAX 1000

/* The replies, in the order of the commands in redis_query_add(). */
enum {
    REPLY_AUTH,
    REPLY_OPTIONS,
    REPLY_TOKEN,
    REPLY_INFO,
    REPLY_CLUSTER_NODES,
    REPLY_CLUSTER_INFO,
    REPLY_ACL_LIST,
    REPLY_SLOTS_WITH_KEYS
};

/* Returns the slots that have keys on this server. It takes about 15 ms, and needs a fraction of the traffic
 * of one command for each slot. */
static const char count_script[] =
    "local slots = {} "
    "for slot = 0, 16383 do "
    "if redis.call('CLUSTER', 'COUNTKEYSINSLOT', slot) > 0 then slots[#slots + 1] = slot end "
    "end "
    "return slots";

/* AUTH has to come first: Redis sends no reply to an AUTH that fails behind another command. */
void redis_query_add(const RedisDecisionInput *input, RedisConnection *connection, bool with_password) {
    if (with_password)
        redis_connection_add_binary(connection, 2, (const char *[]){"AUTH", input->password},
                                    (size_t[]){strlen("AUTH"), input->password_size});
    else
        redis_connection_add(connection, STRV("AUTH", REDIS_ADMIN, input->token));

    redis_connection_add(connection, STRV("CONFIG", "GET", "masteruser", "tls-cluster", "tls-replication",
                                          "cluster-announce-tls-port"));
    redis_connection_add(connection, STRV("CONFIG", "GET", "masterauth"));
    redis_connection_add(connection, STRV("INFO", "server", "memory", "replication", "keyspace"));
    redis_connection_add(connection, STRV("CLUSTER", "NODES"));
    redis_connection_add(connection, STRV("CLUSTER", "INFO"));
    redis_connection_add(connection, STRV("ACL", "LIST"));
    if (input->keys_counted)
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

/* A pod's status keeps its address after another pod has taken that address over, and two clusters may have
 * the same password. The replication account tells the servers apart. */
static bool is_expected_server(const RedisMember *member, redisReply *const *replies) {
    return streq(option_text(replies[REPLY_OPTIONS], "masteruser"), member->replication_account);
}

/* mysqlop-agent leaves its damage report in the name of an ACL user. */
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

/* The placeholder server of a member that awaits recovery refuses the CLUSTER commands, and answers the
 * others. */
static bool is_placeholder(const RedisMember *member, const RedisResponse *response) {
    if (response->error || !is_expected_server(member, response->replies))
        return false;

    const redisReply *nodes = response->replies[REPLY_CLUSTER_NODES];
    return nodes->type == REDIS_REPLY_ERROR && text_skip_prefix(nodes->str, "NOPERM");
}

static int report_read(RedisMember *member, redisReply *const *replies, bool keys_counted, Error *error) {
    _cleanup_(redis_report_freep) RedisReport *report = new0(RedisReport, 1);

    if (!is_expected_server(member, replies))
        return error_set(error, -ESTALE, "another server answers there");

    int r = redis_report_parse_nodes(report, reply_text(replies[REPLY_CLUSTER_NODES]), error);
    if (r < 0)
        return r;

    redis_report_parse_info(report, reply_text(replies[REPLY_INFO]));
    redis_report_parse_info(report, reply_text(replies[REPLY_CLUSTER_INFO]));
    report->token = xstrdup(option_text(replies[REPLY_TOKEN], "masterauth"));
    report->tls_bus = streq(option_text(replies[REPLY_OPTIONS], "tls-cluster"), "yes") &&
                      streq(option_text(replies[REPLY_OPTIONS], "tls-replication"), "yes");
    report->hides_tls_port =
        streq(option_text(replies[REPLY_OPTIONS], "cluster-announce-tls-port"), REDIS_PORT_TEXT);

    if (replies[REPLY_ACL_LIST]->elements > ACCOUNTS_MAX)
        return error_set(error, -E2BIG, "it has more than %d accounts", ACCOUNTS_MAX);
    ARRAY_FOREACH (line, replies[REPLY_ACL_LIST]->element, replies[REPLY_ACL_LIST]->elements)
        strv_append(&report->accounts, reply_text(*line));

    if (keys_counted)
        ARRAY_FOREACH (slot, replies[REPLY_SLOTS_WITH_KEYS]->element,
                       replies[REPLY_SLOTS_WITH_KEYS]->elements)
            slots_add(&report->with_keys, (unsigned) (*slot)->integer % SLOTS_TOTAL);

    damage_read(member, replies[REPLY_ACL_LIST]);
    member->report = TAKE_PTR(report);
    return 0;
}

bool redis_query_auth_failed(const RedisResponse *response) {
    return !response->error && response->replies[REPLY_AUTH]->type == REDIS_REPLY_ERROR;
}

void redis_query_parse(const RedisDecisionInput *input, RedisMember *member, const RedisResponse *response) {
    _cleanup_free_ char *failure = redis_response_error(response);
    _cleanup_error_ Error error = {};

    member->auth_failed = redis_query_auth_failed(response);
    if (is_placeholder(member, response))
        damage_read(member, response->replies[REPLY_ACL_LIST]);

    if (member->damage)
        member->why_unreachable =
            xasprintf("its server is not started yet, since %s", member->damage->message);
    else if (member->auth_failed)
        member->why_unreachable =
            xasprintf("the server at %s refuses the cluster's credentials", member->address);
    else if (text_skip_prefix(strempty(failure), "LOADING"))
        member->why_unreachable = xstrdup("it is loading its data");
    else if (failure || report_read(member, response->replies, input->keys_counted, &error) < 0)
        member->why_unreachable =
            xasprintf("mysqlopd cannot query it at %s: %s", member->address, failure ?: error.message);
}
