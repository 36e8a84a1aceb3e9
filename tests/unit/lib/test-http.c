/* SPDX-License-Identifier: Apache-2.0 */
/* Tests our HTTP client against our HTTP server, over loopback and on one event loop. */

#include <arpa/inet.h>
#include <dlfcn.h>
#include <netdb.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "lib/net/http-client.h"
#include "lib/net/http-server.h"
#include "lib/net/url.h"
#include "unit/unit.h"

#define RUN_UNTIL(condition) \
    while (!(condition))     \
    ck_assert_int_ge(sd_event_run(event, 10 * USEC_PER_MSEC), 0)

typedef struct Exchange {
    HttpRequest *request;
    bool done;
    int result, status;
    char *body;
    char **lines;
    bool free_on_line;
} Exchange;

static sd_event *event;
static HttpServer *server;
static HttpClient *client;
static HttpStream *stream;
static Exchange exchange;
static unsigned handled, gone;
static sem_t name_server;
static atomic_uint lookups, answers;

/* Replaces the resolver. A lookup of slow.test blocks until the test posts the name_server semaphore. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req, struct addrinfo **pai) {
    __typeof__(&getaddrinfo) real = dlsym(RTLD_NEXT, "getaddrinfo");

    if (streq(name, "slow.test")) {
        lookups++;
        sem_wait(&name_server);
        answers++;
        name = "127.0.0.1";
    }
    return real(name, service, req, pai);
}

static void serve_echo(HttpCall *call, void *userdata) {
    handled++;
    http_call_reply(call, 200, "text/plain", http_call_body(call, NULL));
}

static void serve_peer(HttpCall *call, void *userdata) {
    handled++;
    http_call_reply(call, 200, "text/plain", http_call_peer(call));
}

static void on_gone(HttpStream *which, void *userdata) {
    gone++;
    http_stream_free(TAKE_PTR(stream));
}

static void serve_stream(HttpCall *call, void *userdata) {
    stream = http_call_stream(call, "text/plain", on_gone, NULL);
    http_stream_send(stream, "first");
}

static const HttpRoute routes[] = {
    {"PUT", "/echo", serve_echo},
    {"GET", "/peer", serve_peer},
    {"GET", "/stream", serve_stream},
    {},
};

static void exchange_reset(void) {
    http_request_free(exchange.request);
    free(exchange.body);
    strv_free(exchange.lines);
    exchange = (Exchange){};
}

static void use_client(HttpClientOptions options) {
    http_client_unref(TAKE_PTR(client));
    ck_assert_int_eq(http_client_new(event, &options, &client, NULL), 0);
}

static void use_server(HttpServerOptions options) {
    options.address = "127.0.0.1";
    options.routes = routes;
    http_server_free(TAKE_PTR(server));
    ck_assert_int_eq(http_server_new(event, &options, &server, NULL), 0);
}

static void setup(void) {
    handled = gone = 0;
    ck_assert_int_ge(sd_event_new(&event), 0);
    use_server((HttpServerOptions){.body_max = 100000, .queue_max = 100000});
    use_client((HttpClientOptions){});
}

static void teardown(void) {
    exchange_reset();
    http_client_unref(TAKE_PTR(client));
    http_server_free(TAKE_PTR(server));
    http_stream_free(TAKE_PTR(stream));
    event = sd_event_unref(event);
}

static void on_done(HttpRequest *request, const HttpResponse *response, void *userdata) {
    ck_assert(!exchange.done && !response->message == !response->result);
    exchange.done = true;
    exchange.result = response->result;
    exchange.status = response->status;
    exchange.body = xstrdup(response->body);
    http_request_free(TAKE_PTR(exchange.request));
}

static void on_line(HttpRequest *request, const char *line, size_t size, void *userdata) {
    ck_assert_uint_eq(strlen(line), size);
    strv_append(&exchange.lines, line);
    if (exchange.free_on_line)
        http_request_free(TAKE_PTR(exchange.request));
}

/* Connects to the test's server, whichever host the URL names. */
static void start(HttpRequestOptions options) {
    _cleanup_free_ char *address =
        url_authority(options.connect_to ? options.connect_to : "127.0.0.1", http_server_port(server));

    exchange_reset();
    options.connect_to = address;
    options.on_done = on_done;
    exchange.request = http_request_new(client, &options);
}

/* Waits for the response, and returns its HTTP status or the negative errno. */
static int finish(void) {
    RUN_UNTIL(exchange.done);
    return exchange.result < 0 ? exchange.result : exchange.status;
}

static int fetch(HttpRequestOptions options) {
    start(options);
    return finish();
}

#define START(...) start((HttpRequestOptions){__VA_ARGS__})
#define FETCH(...) fetch((HttpRequestOptions){__VA_ARGS__})

START_TEST(routes_and_bodies) {
    _cleanup_free_ char *largest = xasprintf("%0100000d", 1), *larger = xasprintf("%0100001d", 1);

    ck_assert_int_eq(FETCH("PUT", "http://a/echo?x=1", .body = largest), 200);
    ck_assert(streq(exchange.body, largest));
    ck_assert_int_eq(FETCH("PUT", "http://a/echo", .body = largest, .size_max = 99999), -EMSGSIZE);
    ck_assert_int_eq(FETCH("PUT", "http://a/echo", .body = larger, .headers = STRV("Expect: 100-continue")),
                     413);
    ck_assert_int_eq(
        FETCH("PUT", "http://a/echo", .body = larger, .headers = STRV("Transfer-Encoding: chunked")), 413);
    ck_assert_int_eq(FETCH("GET", "http://a/echo"), 405);
    ck_assert_int_eq(FETCH("GET", "http://a/nothing", .on_line = on_line), 404);
    ck_assert_str_eq(exchange.body, "Not Found\n");
    ck_assert_uint_eq(handled, 2);
}
END_TEST

START_TEST(bad_requests_fail_in_the_callback) {
    ck_assert_int_eq(FETCH("GET", "ftp://a/"), -EINVAL);
    ck_assert_int_eq(FETCH("GET", "http://a/peer", .headers = STRV("A: b\r\nC: d")), -EINVAL);

    START("GET", "http://a/peer");
    http_server_free(TAKE_PTR(server));
    ck_assert_int_eq(finish(), -EHOSTUNREACH);
}
END_TEST

START_TEST(proxy_variables_are_ignored) {
    STRV_FOREACH (name, STRV("http_proxy", "all_proxy"))
        setenv(*name, "unusable://127.0.0.1", 1);
    ck_assert_int_eq(FETCH("GET", "http://a/peer"), 200);
}
END_TEST

START_TEST(a_stream_gives_lines_and_then_its_end) {
    _cleanup_free_ char *long_line = xasprintf("%050000d", 1);

    START("GET", "http://a/stream", .on_line = on_line, .size_max = 50000);
    RUN_UNTIL(exchange.lines);
    http_stream_send(stream, "");
    http_stream_send(stream, long_line);
    RUN_UNTIL(strv_length(exchange.lines) == 3);
    http_stream_send(stream, "last");
    http_stream_free(TAKE_PTR(stream));

    ck_assert_int_eq(finish(), 200);
    ck_assert(streq(exchange.lines[0], "first") && streq(exchange.lines[1], "") &&
              streq(exchange.lines[2], long_line));
    ck_assert_pstr_eq(exchange.lines[3], "last");
    ck_assert_uint_eq(gone, 0);
}
END_TEST

START_TEST(the_server_notices_a_cancelled_stream) {
    START("GET", "http://a/stream", .on_line = on_line);
    exchange.free_on_line = true;
    RUN_UNTIL(gone == 1);
    ck_assert(!exchange.done && strv_length(exchange.lines) == 1);
}
END_TEST

START_TEST(streams_are_capped_at_both_ends) {
    START("GET", "http://a/stream", .on_line = on_line, .size_max = 5);
    RUN_UNTIL(exchange.lines);
    http_stream_send(stream, "longer");
    ck_assert_int_eq(finish(), -EMSGSIZE);
    RUN_UNTIL(gone == 1);

    START("GET", "http://a/stream", .on_line = on_line);
    RUN_UNTIL(exchange.lines);
    for (int i = 0; i < 20000; i++)
        http_stream_send(stream, "more than fits");
    ck_assert_int_eq(finish(), -ECONNRESET);
    RUN_UNTIL(gone == 2);
}
END_TEST

START_TEST(a_stream_outlives_its_server) {
    START("GET", "http://a/stream", .on_line = on_line);
    RUN_UNTIL(exchange.lines);
    http_stream_send(stream, "goodbye");
    http_server_free(TAKE_PTR(server));
    http_stream_send(stream, "too late");

    finish();
    ck_assert_pstr_eq(exchange.lines[1], "goodbye");
    ck_assert(!exchange.lines[2] && gone == 0);
}
END_TEST

START_TEST(silence_and_slowness_time_out) {
    ck_assert_int_eq(
        FETCH("GET", "http://a/stream", .on_line = on_line, .silence_timeout = 500 * USEC_PER_MSEC),
        -ETIMEDOUT);
    RUN_UNTIL(gone == 1);
    ck_assert_int_eq(FETCH("GET", "http://a/stream", .timeout = 500 * USEC_PER_MSEC), -ETIMEDOUT);
}
END_TEST

START_TEST(a_quiet_stream_is_not_idle) {
    use_server((HttpServerOptions){.idle_timeout = USEC_PER_SEC});
    START("GET", "http://a/stream", .on_line = on_line, .connect_timeout = 2 * USEC_PER_SEC);
    RUN_UNTIL(exchange.lines);

    usec_t later = clock_monotonic() + 2500 * USEC_PER_MSEC;
    RUN_UNTIL(clock_monotonic() > later);
    ck_assert(!exchange.done && gone == 0);
    http_stream_send(stream, "still here");
    RUN_UNTIL(exchange.lines[1]);
}
END_TEST

START_TEST(an_idle_connection_is_closed_for_a_new_one) {
    use_server((HttpServerOptions){.connections_max = 1, .idle_timeout = USEC_PER_SEC});
    ck_assert_int_eq(FETCH("GET", "http://a/peer"), 200);

    HttpClient *idle = TAKE_PTR(client);
    use_client((HttpClientOptions){});
    ck_assert_int_eq(FETCH("GET", "http://a/peer"), 200);
    http_client_unref(idle);
}
END_TEST

static int dial_from(const char *address) {
    struct sockaddr_in from = {AF_INET, 0, {inet_addr(address)}};
    struct sockaddr_in to = {AF_INET, htons(http_server_port(server)), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    ck_assert_int_eq(bind(fd, (struct sockaddr *) &from, sizeof(from)), 0);
    ck_assert_int_eq(connect(fd, (struct sockaddr *) &to, sizeof(to)), 0);
    return fd;
}

static bool is_closed(int fd) {
    return recv(fd, &(char){0}, 1, MSG_DONTWAIT) == 0;
}

START_TEST(one_address_cannot_take_every_connection) {
    int held[4];

    use_server((HttpServerOptions){.connections_max = ELEMENTSOF(held), .idle_timeout = USEC_PER_HOUR});
    ARRAY_FOREACH (fd, held, ELEMENTSOF(held))
        *fd = dial_from("127.0.0.2");

    ck_assert_int_eq(FETCH("GET", "http://a/peer"), 200);
    RUN_UNTIL(is_closed(held[3]));
    ck_assert(!is_closed(held[2]));
    ARRAY_FOREACH (fd, held, ELEMENTSOF(held))
        close(*fd);
}
END_TEST

/* This test would hang if cancelling or timing out waited for the name lookup. */
START_TEST(a_lookup_blocks_neither_cancelling_nor_timing_out) {
    sem_init(&name_server, 0, 0);

    START("GET", "http://a/peer", .connect_to = "slow.test");
    RUN_UNTIL(lookups == 1);
    exchange_reset();
    ck_assert_int_eq(
        FETCH("GET", "http://a/peer", .connect_to = "slow.test", .connect_timeout = 200 * USEC_PER_MSEC),
        -EHOSTUNREACH);

    for (int i = 0; i < 3; i++)
        sem_post(&name_server);
    RUN_UNTIL(answers == 2);
    ck_assert_int_eq(FETCH("GET", "http://a/peer", .connect_to = "slow.test"), 200);
    ck_assert_uint_eq(handled, 1);
}
END_TEST

static KeyPair issue(const KeyPair *ca, CertificateProfile profile) {
    KeyPair pair = {};

    ck_assert_int_eq(certificate_issue(ca->certificate, ca->key, &profile, &pair, NULL), 0);
    return pair;
}

static int fetch_peer_as(const KeyPair *trusted, const KeyPair *issuer, CertificateProfile profile) {
    _cleanup_key_pair_ KeyPair pair = issuer ? issue(issuer, profile) : (KeyPair){};

    use_client((HttpClientOptions){trusted->certificate, pair.certificate, pair.key});
    return FETCH("GET", "https://agent/peer");
}

START_TEST(mutual_tls_admits_only_clients_of_the_same_ca) {
    CertificateProfile alice = {"alice", .client = true, .lifetime = USEC_PER_HOUR};
    CertificateProfile bob = {"bob", .client = true, .lifetime = USEC_PER_HOUR};
    CertificateProfile agent = {"agent", STRV("agent"), .server = true, .lifetime = USEC_PER_HOUR};
    _cleanup_key_pair_ KeyPair ca = {}, other = {}, own = {}, expired = {};

    ck_assert_int_eq(certificate_make_ca("ca", USEC_PER_HOUR, &ca, NULL), 0);
    ck_assert_int_eq(certificate_make_ca("ca", USEC_PER_HOUR, &other, NULL), 0);
    own = issue(&ca, agent);
    use_server(
        (HttpServerOptions){.certificate = own.certificate, .key = own.key, .client_ca = ca.certificate});

    ck_assert_int_eq(fetch_peer_as(&ca, &ca, alice), 200);
    ck_assert_str_eq(exchange.body, "alice");
    ck_assert_int_eq(fetch_peer_as(&ca, &ca, bob), 200);
    ck_assert_str_eq(exchange.body, "bob");

    ck_assert_int_eq(FETCH("GET", "https://another-name/peer"), -EKEYREJECTED);
    ck_assert_int_lt(FETCH("GET", "http://agent/peer"), 0);
    ck_assert_int_eq(fetch_peer_as(&other, &ca, alice), -EKEYREJECTED);
    ck_assert_int_lt(fetch_peer_as(&ca, NULL, alice), 0);
    ck_assert_int_lt(fetch_peer_as(&ca, &other, alice), 0);
    ck_assert_int_lt(fetch_peer_as(&ca, &ca, agent), 0);

    expired = issue(&ca, (CertificateProfile){"late", .client = true});
    usec_t later = clock_monotonic() + USEC_PER_SEC;
    RUN_UNTIL(clock_monotonic() > later);
    use_client((HttpClientOptions){ca.certificate, expired.certificate, expired.key});
    ck_assert_int_lt(FETCH("GET", "https://agent/peer"), 0);
    ck_assert_uint_eq(handled, 2);

    ck_assert_int_eq(fetch_peer_as(&ca, &ca, alice), 200);
    START("GET", "https://agent/stream", .on_line = on_line);
    RUN_UNTIL(exchange.lines);
    http_stream_send(stream, "second");
    exchange.free_on_line = true;
    RUN_UNTIL(gone == 1);
    ck_assert_pstr_eq(exchange.lines[1], "second");
}
END_TEST

START_TEST(the_default_address_includes_ipv4) {
    http_server_free(TAKE_PTR(server));
    ck_assert_int_eq(http_server_new(event, &(HttpServerOptions){.routes = routes}, &server, NULL), 0);
    ck_assert_int_eq(FETCH("GET", "http://a/peer"), 200);
}
END_TEST

START_TEST(a_server_says_why_it_cannot_start) {
    HttpServerOptions options = {"127.0.0.1", http_server_port(server), routes};
    HttpServer *second = NULL;

    ck_assert_int_eq(http_server_new(event, &options, &second, NULL), -EADDRINUSE);
    options.client_ca = "x";
    ck_assert_int_eq(http_server_new(event, &options, &second, NULL), -EINVAL);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_test(tests, routes_and_bodies);
    tcase_add_test(tests, bad_requests_fail_in_the_callback);
    tcase_add_test(tests, proxy_variables_are_ignored);
    tcase_add_test(tests, a_stream_gives_lines_and_then_its_end);
    tcase_add_test(tests, the_server_notices_a_cancelled_stream);
    tcase_add_test(tests, streams_are_capped_at_both_ends);
    tcase_add_test(tests, a_stream_outlives_its_server);
    tcase_add_test(tests, silence_and_slowness_time_out);
    tcase_add_test(tests, a_quiet_stream_is_not_idle);
    tcase_add_test(tests, an_idle_connection_is_closed_for_a_new_one);
    tcase_add_test(tests, one_address_cannot_take_every_connection);
    tcase_add_test(tests, a_lookup_blocks_neither_cancelling_nor_timing_out);
    tcase_add_test(tests, mutual_tls_admits_only_clients_of_the_same_ca);
    tcase_add_test(tests, the_default_address_includes_ipv4);
    tcase_add_test(tests, a_server_says_why_it_cannot_start);
}
