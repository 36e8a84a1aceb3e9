/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/server/listener.h"

#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "protocol/accounts.h"
#include "protocol/agent.h"

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"

struct Listener {
    ListenerOptions options;
    HttpServer *control, *probes;
    bool ready;

    bool has_arrived;
    DesiredState arrived;
};

/* Returns false after sending the error response itself. */
static bool require_daemon(HttpCall *call) {
    bool allowed = streq(http_call_peer(call), AGENT_CN_DAEMON);

    if (!allowed)
        http_call_reply(call, 403, TEXT_TYPE, "Only the daemon may do that.\n");
    return allowed;
}

static int parse_desired_state(const HttpCall *call, DesiredState *ret, Error *error) {
    _cleanup_json_ Json *json = NULL;
    size_t size;

    const char *body = http_call_body(call, &size);
    int r = json_parse_within(body, size, JSON_COST_OF_MESSAGE, &json, error);
    if (r < 0)
        return r;
    return desired_state_from_json(json, ret, error);
}

/* Returns false after sending the error response itself. */
static bool receive_desired_state(Listener *listener, HttpCall *call) {
    _cleanup_error_ Error error = {};

    if (!require_daemon(call))
        return false;

    int r = parse_desired_state(call, &listener->arrived, &error);
    if (r < 0) {
        http_call_reply(call, 400, TEXT_TYPE, error_message(&error, r));
        return false;
    }

    listener->has_arrived = true;
    notifier_call(&listener->options.notifier);
    return true;
}

static void put_desired_state(HttpCall *call, void *userdata) {
    if (receive_desired_state(userdata, call))
        http_call_reply(call, 204, NULL, NULL);
}

/* What the upstream had committed by a time, from which a standby's archiver tells how far the archive
 * reaches. A read-only server may be a replica, and get earlier transactions yet. */
static Json *describe_upstream(const UpstreamView *upstream) {
    if (!upstream->answered || upstream->read_only)
        return NULL;

    _cleanup_free_ char *executed = gtid_set_format(&upstream->executed);
    return JSON_OBJECT({"timeUSec", json_int((int64_t) upstream->time)}, {"executed", json_string(executed)});
}

static void get_desired_state(HttpCall *call, void *userdata) {
    const Listener *listener = userdata;
    const Member *member = listener->options.member;
    DesiredState desired = *listener->options.instructions; /* a shallow copy, which is not freed */

    desired.record = *member_newest_record(member);
    _cleanup_json_ Json *json = desired_state_to_json(&desired);

    /* A backup pod needs this to choose a donor, and to derive the donor's password. */
    json_set(json, "self",
             JSON_OBJECT({"member", json_int(member->ordinal)},
                         {"uuid", json_string(member->stored.uuid)},
                         {"ready", json_boolean(listener->ready)},
                         {"upstream", describe_upstream(&member->upstream)}));
    _cleanup_free_ char *text = json_format(json);
    http_call_reply(call, 200, JSON_TYPE, text);
}

static void get_reports(HttpCall *call, void *userdata) {
    Listener *listener = userdata;

    if (require_daemon(call))
        daemon_links_accept(listener->options.links, call);
}

/* The same as a GET, with a desired state in the body, which saves the daemon a connection. */
static void put_reports(HttpCall *call, void *userdata) {
    Listener *listener = userdata;

    if (receive_desired_state(listener, call))
        daemon_links_accept(listener->options.links, call);
}

static void put_accounts(HttpCall *call, void *userdata) {
    Listener *listener = userdata;

    if (require_daemon(call))
        account_reconciler_accept(listener->options.accounts, call,
                                  member_is_primary(listener->options.member));
}

static void put_logins(HttpCall *call, void *userdata) {
    Listener *listener = userdata;

    if (require_daemon(call))
        login_cache_accept(listener->options.logins, call);
}

static void get_health(HttpCall *call, void *userdata) {
    http_call_reply(call, 200, TEXT_TYPE, "ok\n");
}

static void get_ready(HttpCall *call, void *userdata) {
    const Listener *listener = userdata;

    if (listener->ready)
        http_call_reply(call, 200, TEXT_TYPE, "ok\n");
    else
        http_call_reply(call, 503, TEXT_TYPE, "not ready\n");
}

static const HttpRoute control_routes[] = {
    {"GET", AGENT_PATH_REPORTS, get_reports},
    {"PUT", AGENT_PATH_REPORTS, put_reports},
    {"PUT", AGENT_PATH_DESIRED_STATE, put_desired_state},
    {"GET", AGENT_PATH_DESIRED_STATE, get_desired_state},
    {"PUT", ACCOUNTS_PATH, put_accounts},
    {"PUT", LOGINS_PATH, put_logins},
    {},
};

static const HttpRoute probe_routes[] = {
    {"GET", AGENT_PATH_HEALTH, get_health},
    {"GET", AGENT_PATH_READY, get_ready},
    {},
};

void listener_free(Listener *listener) {
    if (!listener)
        return;

    http_server_free(listener->control);
    http_server_free(listener->probes);
    desired_state_done(&listener->arrived);
    free(listener);
}
DEFINE_CLEANUP(Listener *, listener_free)

int listener_new(sd_event *event, const ListenerOptions *options, const TlsFiles *tls, Listener **ret,
                 Error *error) {
    _cleanup_(listener_freep) Listener *listener = new0(Listener, 1);
    const HttpServerOptions control = {
        .port = AGENT_PORT,
        .routes = control_routes,
        .userdata = listener,
        .certificate = tls->certificate,
        .key = tls->key,
        .client_ca = tls->ca,
        .body_max = AGENT_MESSAGE_MAX,
        .unacknowledged_timeout = AGENT_SILENCE_USEC - AGENT_HEARTBEAT_USEC,
    };
    const HttpServerOptions probes = {
        .port = AGENT_PROBE_PORT,
        .routes = probe_routes,
        .userdata = listener,
        .body_max = 1,
    };

    listener->options = *options;
    int r = http_server_new(event, &control, &listener->control, error);
    if (r < 0)
        return r;

    r = http_server_new(event, &probes, &listener->probes, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(listener);
    return 0;
}

int listener_set_certificates(Listener *listener, const TlsFiles *tls, Error *error) {
    return http_server_set_identity(listener->control, tls->certificate, tls->key, tls->ca, error);
}

void listener_set_ready(Listener *listener, bool ready) {
    listener->ready = ready;
}

bool listener_collect(Listener *listener, DesiredState *ret) {
    if (!listener->has_arrived)
        return false;

    listener->has_arrived = false;
    *ret = TAKE_STRUCT(listener->arrived);
    return true;
}
