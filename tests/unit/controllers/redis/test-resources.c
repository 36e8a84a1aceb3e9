/* SPDX-License-Identifier: Apache-2.0 */

/* What the controller of RedisCluster reads from members, and what it asks of Kubernetes. */

#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <signal.h>

#include "controllers/redis/members/connection.h"
#include "controllers/redis/reconcile.h"
#include "controllers/redis/resources/certificates.h"
#include "controllers/redis/resources/inventory.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "unit/sketch.h"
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

/* What a server answers to two commands, and what is made of it. */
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

START_TEST(a_link_survives_any_answer) {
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

/* The server has a certificate from the link's CA, and then from another with the same name. */
START_TEST(a_link_sends_nothing_to_a_server_that_it_has_not_verified) {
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

/* Returns the Secret as it is after one pass. */
static Json *plan_certificates(Json *secret, const char *pods, bool all_certified, usec_t now) {
    _cleanup_json_ Json *object = sketch("{metadata: {name: c, namespace: ns}}");
    _cleanup_json_ Json *related = sketch("{pods: [%s], secrets: []}", pods);
    _cleanup_json_ Json *lookups = JSON_OBJECT({"secrets/c-internal-tls", json_new_object()});
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_(plan_done) Plan plan = {};

    if (secret)
        json_append(json_get(related, "secrets"), json_ref(secret));
    ck_assert(redis_certificates_plan(&(Observation){object, related, lookups, .now = now}, all_certified,
                                      &plan, &trouble));

    const Wanted *wanted = &plan.children[plan.n_children - 1];
    if (wanted->generate)
        ck_assert_int_eq(wanted->generate(object, wanted->object, NULL), 0);
    json_set(json_get(wanted->object, "metadata"), "annotations", sketch("{" REDIS_LABEL_CLUSTER ": c}"));
    return json_ref(wanted->object);
}

static char *secret_value(Json *secret, const char *key) {
    char *text = NULL;

    ck_assert_int_eq(base64_decode(json_get_string(secret, "data", key), &text, NULL), 0);
    return text;
}

static bool requires_tls(Json *secret) {
    _cleanup_free_ char *config = secret_value(secret, SECRET_KEY_TLS_CONFIG);

    return strstr(config, "tls-cluster yes");
}

START_TEST(tls_is_required_once_every_member_can_and_stays_so) {
    const char *plain = "{metadata: {name: c-0, annotations: {" REDIS_ANNOTATION_SPEC_HASH ": x}}}";
    usec_t now = clock_realtime();
    _cleanup_json_ Json *fresh = plan_certificates(NULL, "", false, now);
    _cleanup_json_ Json *begun = plan_certificates(NULL, plain, false, now);
    _cleanup_json_ Json *waiting = plan_certificates(begun, "", false, now);
    _cleanup_json_ Json *done = plan_certificates(waiting, "", true, now);
    _cleanup_json_ Json *later = plan_certificates(done, plain, false, now);

    ck_assert(requires_tls(fresh) && !requires_tls(begun) && !requires_tls(waiting));
    ck_assert(requires_tls(done) && json_equal(done, later));
}
END_TEST

START_TEST(renewed_certificates_and_old_ones_verify_each_other) {
    usec_t now = clock_realtime();
    _cleanup_json_ Json *old = plan_certificates(NULL, "", false, now);
    _cleanup_json_ Json *renewed = plan_certificates(old, "", true, now + USEC_PER_DAY * 365 * 14);
    _cleanup_free_ char *old_ca = secret_value(old, "ca.crt"), *old_member = secret_value(old, "tls.crt");
    _cleanup_free_ char *ca = secret_value(renewed, "ca.crt"), *member = secret_value(renewed, "tls.crt");

    ck_assert(!streq(ca, old_ca) && !streq(member, old_member));
    ck_assert(certificate_check(member, NULL, old_ca, NULL) == 0 &&
              certificate_check(old_member, NULL, ca, NULL) == 0);
}
END_TEST

/* Eight members, of which six are wanted. Returns how many pods the plan asks for. */
static int64_t plan_shrinking(const char *outlook_text, const char *last_claim, size_t *ret_removals) {
    _cleanup_json_ Json *summary = sketch("%s", outlook_text);
    _cleanup_json_ Json *object =
        sketch("{metadata: {name: c, namespace: ns, generation: 2}, spec: {replicas: 6}}");
    _cleanup_json_ Json *related =
        sketch("{statefulsets: [{metadata: {name: c}, spec: {replicas: 8}}],"
               " persistentvolumeclaims: [{metadata: {name: data-c-5}}, {metadata: {name: data-c-6}}, %s],"
               " secrets: [{metadata: {name: c-secret}, data: {password: cHc=}},"
               "           {metadata: {name: c-internal, annotations: {" REDIS_LABEL_CLUSTER
               ": c}}, data: {token: %s%s}}]}",
               last_claim, "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh", "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh");
    _cleanup_(plan_done) Plan plan = {};

    redis_reconcile(&(Observation){.object = object, .related = related}, summary, &plan);
    *ret_removals = plan.n_removals;
    ARRAY_FOREACH (child, plan.children, plan.n_children)
        if (child->kind == &kind_stateful_set)
            return json_get_int(child->object, "spec", "replicas");
    return -1;
}

static const struct {
    const char *summary, *last_claim;
    int pods;
    size_t removals;
} shrinkings[] = {
    {"{generation: 2}", "{metadata: {name: data-c-7}}", 8, 0},
    {"{generation: 1, release: true}", "{metadata: {name: data-c-7}}", 8, 0},
    {"{generation: 2, release: true}", "{metadata: {name: data-c-7}}", 8, 2},
    {"{generation: 2}", "{metadata: {name: data-c-7, deletionTimestamp: x}}", 8, 0},
    {"{generation: 2, release: true}", "{metadata: {name: data-c-7, deletionTimestamp: x}}", 7, 1},
    {"{generation: 2}", "{metadata: {name: data-c-7}, status: {phase: Pending}}", 7, 1},
    {"{generation: 2}", "{}", 8, 0},
    {"{generation: 2, release: true}", "{}", 7, 1},
};

START_TEST(pods_go_only_after_their_release) {
    size_t removals;

    ck_assert_int_eq(plan_shrinking(shrinkings[_i].summary, shrinkings[_i].last_claim, &removals),
                     shrinkings[_i].pods);
    ck_assert_uint_eq(removals, shrinkings[_i].removals);
}
END_TEST

START_TEST(the_address_of_a_pod_that_has_ended_is_not_dialled) {
    _cleanup_json_ Json *object = sketch("{metadata: {name: c, namespace: ns}, spec: {replicas: 6}}");
    _cleanup_json_ Json *related =
        sketch("{pods: [{metadata: {name: c-0}, status: {podIP: 10.0.0.1, phase: Running}},"
               "        {metadata: {name: c-1}, status: {podIP: 10.0.0.2, phase: Failed}}],"
               " secrets: [{metadata: {name: c-internal, annotations: {" REDIS_LABEL_CLUSTER
               ": c}}, data: {password: cHc=, token: %s%s}}]}",
               "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh", "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh");
    RedisDecisionInput input = redis_observe(&(Observation){.object = object, .related = related});

    ck_assert_ptr_null(input.members[0].why_unreachable);
    ck_assert_pstr_eq(input.members[1].why_unreachable, "its pod has ended");
    redis_decision_input_done(&input);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, sets_of_slots_have_exact_edges);
    tcase_add_test(tests, cluster_nodes_is_read);
    tcase_add_loop_test(tests, cluster_nodes_that_makes_no_sense_is_refused, 0, ELEMENTSOF(bad_nodes));
    tcase_add_test(tests, info_is_read);
    tcase_add_test(tests, the_address_of_a_pod_that_has_ended_is_not_dialled);
    tcase_add_loop_test(tests, a_link_survives_any_answer, 0, ELEMENTSOF(exchanges));
    tcase_add_loop_test(tests, a_link_sends_nothing_to_a_server_that_it_has_not_verified, 0, 2);
    tcase_add_test(tests, tls_is_required_once_every_member_can_and_stays_so);
    tcase_add_test(tests, renewed_certificates_and_old_ones_verify_each_other);
    tcase_add_loop_test(tests, pods_go_only_after_their_release, 0, ELEMENTSOF(shrinkings));
}
