/* SPDX-License-Identifier: Apache-2.0 */
/* The agent's two ports: mutual TLS for the daemon and the peers, and plain HTTP for the kubelet. */

#include "cmd/mysqlop-agent/accounts/reconciler.h"
#include "cmd/mysqlop-agent/agent.h"
#include "lib/base/file.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"
#include "protocol/accounts.h"

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"
#define PEM_SIZE_MAX ((size_t) 64 * 1024)

static bool require_daemon(HttpCall *call) {
    bool allowed = streq(http_call_peer(call), AGENT_CN_DAEMON);

    if (!allowed)
        http_call_reply(call, 403, TEXT_TYPE, "Only the daemon may do that.\n");
    return allowed;
}

static bool has_link(const Listener *listener) {
    ARRAY_FOREACH (link, listener->links, LINKS_MAX)
        if (link->stream)
            return true;
    return false;
}

static void on_link_gone(HttpStream *stream, void *userdata) {
    Agent *agent = userdata;

    ARRAY_FOREACH (link, agent->listener.links, LINKS_MAX)
        if (link->stream == stream)
            http_stream_free(TAKE_PTR(link->stream));

    /* If the leader is still there, it reads this in the next report and sends its orders again. */
    agent->listener.ordered = false;
    agent_update(agent);
}

static void get_reports(HttpCall *call, void *userdata) {
    Agent *agent = userdata;
    DaemonLink *links = agent->listener.links;

    if (!require_daemon(call))
        return;

    /* With no link so far, it may be this member that was cut off. The source gets a new chance to be heard.
     */
    if (!has_link(&agent->listener))
        agent->probe.heard_at = clock_monotonic();

    /* The newest goes first, and if need be the oldest drops out. */
    size_t end = 0;
    while (end < LINKS_MAX - 1 && links[end].stream)
        end++;
    http_stream_free(links[end].stream);
    memmove(links + 1, links, end * sizeof(DaemonLink));
    links[0] = (DaemonLink){.calm = http_call_argument(call, AGENT_QUERY_CALM)};
    links[0].stream = http_call_stream(call, "application/x-ndjson", on_link_gone, agent);

    agent->listener.unheard = true;
    agent_update(agent);
}

/* If not, it has answered. */
static bool take_orders(Agent *agent, HttpCall *call) {
    _cleanup_error_ Error error = {};
    _cleanup_json_ Json *json = NULL;
    _cleanup_desired_state_ DesiredState desired = {};
    size_t size;

    if (!require_daemon(call))
        return false;

    const char *body = http_call_body(call, &size);
    int r = json_parse_within(body, size, JSON_COST_OF_MESSAGE, &json, &error);
    if (r >= 0)
        r = desired_state_from_json(json, &desired, &error);
    if (r < 0) {
        http_call_reply(call, 400, TEXT_TYPE, error_message(&error, r));
        return false;
    }

    agent->listener.ordered = !agent->volume_failure;
    agent_take_orders(agent, &desired, true);
    return true;
}

static void put_orders(HttpCall *call, void *userdata) {
    if (take_orders(userdata, call))
        http_call_reply(call, 204, NULL, NULL);
}

static void put_reports(HttpCall *call, void *userdata) {
    if (take_orders(userdata, call))
        get_reports(call, userdata);
}

static void get_orders(HttpCall *call, void *userdata) {
    const Agent *agent = userdata;
    const Member *member = &agent->member;
    DesiredState desired = agent->desired; /* borrows */

    desired.record =
        member->offered.epoch > member->stored.record.epoch ? member->offered : member->stored.record;
    _cleanup_json_ Json *json = desired_state_to_json(&desired);

    /* A backup needs this to choose a donor and to derive its password. */
    json_set(json, "self",
             JSON_OBJECT({"member", json_int(member->ordinal)},
                                       {"uuid", json_string(member->stored.uuid)},
                                       {"ready", json_boolean(reporter_is_ready(agent))}));
    _cleanup_free_ char *text = json_format(json);
    http_call_reply(call, 200, JSON_TYPE, text);
}

static void put_wishes(HttpCall *call, void *userdata) {
    if (require_daemon(call))
        steward_take_wishes(userdata, call);
}

static void get_health(HttpCall *call, void *userdata) {
    http_call_reply(call, 200, TEXT_TYPE, "ok\n");
}

static void get_ready(HttpCall *call, void *userdata) {
    bool ready = reporter_is_ready(userdata);

    http_call_reply(call, ready ? 200 : 503, TEXT_TYPE, ready ? "ok\n" : "not ready\n");
}

static const HttpRoute control_routes[] = {
    {"GET", AGENT_PATH_REPORTS, get_reports},
    {"PUT", AGENT_PATH_REPORTS, put_reports},
    {"PUT", AGENT_PATH_DESIRED_STATE, put_orders},
    {"GET", AGENT_PATH_DESIRED_STATE, get_orders},
    {"PUT", ACCOUNTS_PATH, put_wishes},
    {},
};

static const HttpRoute probe_routes[] = {
    {"GET", AGENT_PATH_HEALTH, get_health},
    {"GET", AGENT_PATH_READY, get_ready},
    {},
};

static int read_pem(const char *path, char **ret, Error *error) {
    int r = file_read(path, PEM_SIZE_MAX, ret, NULL);

    return r < 0 ? error_wrap(error, r, "cannot read %s", path) : 0;
}

int listener_init(Agent *agent, Error *error) {
    _cleanup_free_ char *ca = NULL, *certificate = NULL, *key = NULL;

    int r = read_pem(PATH_TLS_CA, &ca, error);
    if (r >= 0)
        r = read_pem(PATH_TLS_CERTIFICATE, &certificate, error);
    if (r >= 0)
        r = read_pem(PATH_TLS_KEY, &key, error);
    if (r < 0)
        return r;

    HttpClientOptions client = {.ca = ca, .certificate = certificate, .key = key};
    HttpServerOptions probes = {
        .port = AGENT_PROBE_PORT, .routes = probe_routes, .userdata = agent, .body_max = 1};
    HttpServerOptions control = {
        .port = AGENT_PORT,
        .routes = control_routes,
        .userdata = agent,
        .certificate = certificate,
        .key = key,
        .client_ca = ca,
        .body_max = AGENT_MESSAGE_MAX,
        .unacknowledged_timeout = AGENT_SILENCE_USEC - AGENT_HEARTBEAT_USEC,
    };

    r = http_client_new(agent->event, &client, &agent->peer_client, error);
    if (r >= 0)
        r = http_server_new(agent->event, &control, &agent->listener.control, error);
    if (r >= 0)
        r = http_server_new(agent->event, &probes, &agent->listener.probes, error);
    return r;
}

bool listener_has_daemon(const Listener *listener) {
    return listener->ordered && has_link(listener);
}

void listener_send(Listener *listener, const char *line) {
    usec_t now = clock_monotonic();

    ARRAY_FOREACH (link, listener->links, LINKS_MAX)
        if (link->stream && (*line || !link->calm || now - link->sent_at >= AGENT_CALM_HEARTBEAT_USEC)) {
            http_stream_send(link->stream, line);
            link->sent_at = now;
        }
}

void listener_done(Listener *listener) {
    ARRAY_FOREACH (link, listener->links, LINKS_MAX)
        http_stream_free(link->stream);
    http_server_free(listener->control);
    http_server_free(listener->probes);
    report_done(&listener->sent);
}
