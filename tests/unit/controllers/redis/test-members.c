/* SPDX-License-Identifier: Apache-2.0 */

/* How the controller of RedisCluster talks to a Redis server, and what it reads from the replies. */

#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <signal.h>

#include "controllers/redis/members/connection.h"
#include "controllers/redis/members/report.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "protocol/redis.h"
#include "unit/unit.h"

#define A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
#define C "cccccccccccccccccccccccccccccccccccccccc"
#define _cleanup_report_ _cleanup_(redis_report_freep)

START_TEST(sets_of_slots_have_exact_edges) {
    Slots range = slots_range(63, 128), all = slots_range(0, SLOTS_TOTAL - 1), top = slots_highest(&range, 2);

    ck_assert_uint_eq(slots_count(&range), 66);
    ck_assert_uint_eq(slots_count(&all), SLOTS_TOTAL);
    ck_assert_uint_eq(slots_next(&range, 0), 63);
    ck_assert_uint_eq(slots_next(&range, 129), SLOTS_TOTAL);
    ck_assert(slots_count(&top) == 2 && slots_has(&top, 127) && slots_has(&top, 128));
}
END_TEST

START_TEST(cluster_nodes_is_read) {
    _cleanup_report_ RedisReport *report = new0(RedisReport, 1);
    const char *text = B " fd00::2:6379@16379,host master,fail? - 1 2 7 connected 0-9 16383\n" A
                         " 10.0.0.1:6379@16379 myself,slave " B " 0 0 7 connected [5->-" C "] [6-<-" C "]\n" C
                         " :0@0 master,fail,noaddr - 1 2 3 disconnected 10\n"
                         "x 10.0.0.9:6379@16379 handshake - 0 0 0 connected\n";

    ck_assert_int_eq(redis_report_parse_nodes(report, text, NULL), 0);
    ck_assert(report->self.replica && streq(report->self.master, B) && report->n_peers == 2);
    ck_assert(slots_count(&report->master_slots) == 11 && slots_count(&report->assigned) == 12 &&
              !slots_any(&report->owned));
    ck_assert(slots_has(&report->migrating, 5) && slots_has(&report->importing, 6) &&
              !slots_has(&report->importing, 5));

    const RedisNode *b = redis_report_peer(report, B), *c = redis_report_peer(report, C);
    ck_assert(streq(b->address, "fd00::2") && b->suspected && !b->failed && b->epoch == 7 &&
              b->n_slots == 11);
    ck_assert(streq(c->address, "") && c->failed && c->slots_digest != b->slots_digest);
}
END_TEST

static const char *const bad_nodes[] = {
    "",
    A " 10.0.0.1:6379@16379 master - 0 0 1 connected",
    A " 10.0.0.1:6379@16379 myself,master -",
    A "a 10.0.0.1:6379@16379 myself,master - 0 0 1 connected",
    A " " A A ":1 myself,master - 0 0 1 connected",
    A " 10.0.0.1:6379@16379 myself,master - 0 0 1 connected 0-16384",
    A " 10.0.0.1:6379@16379 myself,master - 0 0 1 connected 9-8",
    A " 10.0.0.1:6379@16379 myself,master - 0 0 1 connected [",
};

START_TEST(cluster_nodes_that_makes_no_sense_is_refused) {
    _cleanup_report_ RedisReport *report = new0(RedisReport, 1);

    ck_assert_int_eq(redis_report_parse_nodes(report, bad_nodes[_i], NULL), -EBADMSG);
}
END_TEST

START_TEST(info_is_read) {
    _cleanup_report_ RedisReport *report = new0(RedisReport, 1);

    redis_report_parse_info(
        report, "# Server\r\nredis_version:7.2.4\r\nvalkey_version:9.1.0\r\nmaxmemory:99\r\n"
                "maxmemory_policy:noeviction\r\nmaster_host:fd00::2\r\nmaster_link_status:down\r\n"
                "master_link_down_since_seconds:-1\r\ndb0:keys=12,expires=0\r\n");
    ck_assert_str_eq(report->version, "Valkey 9.1.0");
    ck_assert_str_eq(report->master_host, "fd00::2");
    ck_assert(!report->master_link_up && report->master_idle_seconds == 0 && report->keys == 12 &&
              report->memory_cap == 99);

    redis_report_parse_info(report, "maxmemory_policy:allkeys-lru\r\n");
    ck_assert_uint_eq(report->memory_cap, 0);
}
END_TEST

/* What a server replies to two commands, and the error that results. */
static const char *const exchanges[][2] = {
    {"+OK\r\n*1\r\n:1\r\n", "fine"},
    {"+OK\r\n-ERR unknown command 'X', with args beginning with: 'secret'\r\n", "ERR unknown command 'X'"},
    {"+OK\r\n", "it does not answer in time"},
    {"+OK\r\n*2000000000\r\n", "its answer cannot be read"},
    {"HTTP/1.1 400\r\n", "its answer cannot be read"},
};

static void on_response(const RedisResponse *response, void *userdata) {
    *(char **) userdata = redis_response_error(response) ?: xstrdup("fine");
}

START_TEST(a_connection_survives_any_reply) {
    _cleanup_(sd_event_unrefp) sd_event *event = NULL;
    _cleanup_close_ int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    _cleanup_free_ char *result = NULL;
    const char *answer = exchanges[_i][0];

    ck_assert(sd_event_new(&event) >= 0 && bind(listener, (struct sockaddr *) &address, size) == 0 &&
              listen(listener, 1) == 0 && getsockname(listener, (struct sockaddr *) &address, &size) == 0);

    RedisConnection *connection = redis_connection_new(event, "127.0.0.1", ntohs(address.sin_port));
    _cleanup_close_ int server = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    ck_assert_int_eq(write(server, answer, strlen(answer)), strlen(answer));

    redis_connection_add(connection, STRV("PING"));
    redis_connection_add(connection, STRV("X", "secret"));
    redis_connection_send(connection, streq(answer, "+OK\r\n") ? USEC_PER_MSEC : USEC_PER_MINUTE, on_response,
                          &result);
    while (!result)
        ck_assert_int_ge(sd_event_run(event, UINT64_MAX), 0);
    ck_assert_str_eq(result, exchanges[_i][1]);
    redis_connection_free(connection);
}
END_TEST

static KeyPair issue_member(const KeyPair *ca) {
    const CertificateProfile profile = {
        .common_name = "m", .server = true, .client = true, .lifetime = USEC_PER_DAY};
    KeyPair pair = {};

    ck_assert_int_eq(certificate_issue(ca->certificate, ca->key, &profile, &pair, NULL), 0);
    return pair;
}

/* The server's certificate is from the connection's CA in the first run, and from another CA with the same
 * name in the second. */
START_TEST(a_connection_sends_nothing_to_a_server_that_it_has_not_verified) {
    _cleanup_(sd_event_unrefp) sd_event *event = NULL;
    _cleanup_close_ int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    _cleanup_key_pair_ KeyPair ca = {}, other_ca = {};
    _cleanup_free_ char *result = NULL;
    SSL_CTX *client_context = NULL, *server_context = NULL;
    char received[100] = "";
    bool foreign = _i == 1;

    signal(SIGPIPE, SIG_IGN);
    ck_assert(certificate_make_ca("ca", USEC_PER_DAY, &ca, NULL) == 0 &&
              certificate_make_ca("ca", USEC_PER_DAY, &other_ca, NULL) == 0);
    _cleanup_key_pair_ KeyPair ours = issue_member(&ca), theirs = issue_member(foreign ? &other_ca : &ca);
    ck_assert(certificate_client_context(ca.certificate, &ours, &client_context, NULL) == 0 &&
              certificate_client_context(ca.certificate, &theirs, &server_context, NULL) == 0);
    ck_assert(sd_event_new(&event) >= 0 && bind(listener, (struct sockaddr *) &address, size) == 0 &&
              listen(listener, 1) == 0 && getsockname(listener, (struct sockaddr *) &address, &size) == 0);

    RedisConnection *connection = redis_connection_new(event, "127.0.0.1", ntohs(address.sin_port));
    redis_connection_use_tls(connection, client_context);
    redis_connection_add(connection, STRV("AUTH", "secret"));
    redis_connection_send(connection, USEC_PER_MINUTE, on_response, &result);

    _cleanup_close_ int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    SSL *server = SSL_new(server_context);
    ck_assert(SSL_set_ssl_method(server, TLS_server_method()) && SSL_set_fd(server, fd));
    SSL_set_accept_state(server);
    while (!result) {
        ck_assert_int_ge(sd_event_run(event, USEC_PER_MSEC), 0);
        if (SSL_read(server, received, sizeof(received) - 1) > 0)
            ck_assert_int_eq(SSL_write(server, "+OK\r\n", 5), 5);
    }

    ck_assert(redis_connection_certificate_rejected(connection) == foreign);
    if (foreign)
        ck_assert(strstr(result, "another server answers there") && !*received);
    else
        ck_assert(streq(result, "fine") && strstr(received, "secret") && SSL_get0_peer_certificate(server) &&
                  redis_connection_certificates_differ(connection));

    redis_connection_free(connection);
    SSL_free(server);
    SSL_CTX_free(server_context);
    SSL_CTX_free(client_context);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, sets_of_slots_have_exact_edges);
    tcase_add_test(tests, cluster_nodes_is_read);
    tcase_add_loop_test(tests, cluster_nodes_that_makes_no_sense_is_refused, 0, ELEMENTSOF(bad_nodes));
    tcase_add_test(tests, info_is_read);
    tcase_add_loop_test(tests, a_connection_survives_any_reply, 0, ELEMENTSOF(exchanges));
    tcase_add_loop_test(tests, a_connection_sends_nothing_to_a_server_that_it_has_not_verified, 0, 2);
}
