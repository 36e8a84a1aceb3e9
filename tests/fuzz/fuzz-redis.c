/* SPDX-License-Identifier: Apache-2.0 */
/* Feeds the input to the daemon's query of a Redis member as that member's replies, over a pair of sockets. A
 * mutation rarely keeps the length of a reply right, so it also parses the input directly as the text of
 * CLUSTER NODES and of INFO. */

#include <sys/socket.h>

#include "controllers/redis/members/query.h"
#include "fuzz.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

__typeof__(redisConnectNonBlock) __wrap_redisConnectNonBlock;

static const RedisDecisionInput input = {.token = (char *) "token", .keys_counted = true};
static int sockets[2];

redisContext *__wrap_redisConnectNonBlock(const char *address, int port) {
    return redisConnectFd(sockets[0]);
}

static void check_report(const RedisReport *report) {
    Slots strays = slots_without(&report->owned, &report->assigned);

    assert(strlen(report->self.id) == NODE_ID_LENGTH && !slots_any(&strays));
    ARRAY_FOREACH (peer, report->peers, report->n_peers)
        assert(redis_report_peer(report, peer->id));
}

static void on_response(const RedisResponse *response, void *userdata) {
    RedisMember *member = userdata;

    redis_query_parse(&input, member, response);
    assert(!member->report != !member->why_unreachable);
}

static void query_member(sd_event *event, const uint8_t *data, size_t size) {
    RedisMember member = {.replication_account = (char *) "member", .address = (char *) "127.0.0.1"};

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, sockets) < 0 ||
        fd_write_all(sockets[1], data, size) < 0 || shutdown(sockets[1], SHUT_WR) < 0)
        abort();

    RedisConnection *connection = redis_connection_new(event, member.address, 1);
    redis_query_add(&input, connection, false);
    redis_connection_send(connection, USEC_PER_HOUR, on_response, &member);
    while (!member.report && !member.why_unreachable)
        if (sd_event_run(event, USEC_INFINITY) < 0)
            abort();

    if (member.report)
        check_report(member.report);
    else
        assert(!strpbrk(member.why_unreachable, "\n\033"));

    redis_connection_free(connection);
    close(sockets[1]);
    redis_report_free(member.report);
    free(member.why_unreachable);
    redis_damage_free(member.damage);
    free(member.damage_account);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(redis_report_freep) RedisReport *report = new0(RedisReport, 1);
    _cleanup_free_ char *text = fuzz_text(data, size);
    _cleanup_error_ Error error = {};
    static sd_event *event;

    if (!event && sd_event_new(&event) < 0)
        abort();
    query_member(event, data, size);

    redis_report_parse_info(report, text);
    if (fuzz_accepted(redis_report_parse_nodes(report, text, &error), &error))
        check_report(report);
    return 0;
}
