/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/server/peers.h"

#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "lib/net/http-client.h"
#include "protocol/agent.h"
#include "protocol/desired-state.h"

#define PERIOD_USEC (2 * USEC_PER_SEC)
#define TIMEOUT_USEC (3 * USEC_PER_SEC)

/* While mysqld is stopped, its start may be waiting for the answers. */
#define STOPPED_PERIOD_USEC (500 * USEC_PER_MSEC)

typedef struct Peer {
    Peers *peers;
    HttpRequest *request;
    usec_t asked_at;
    usec_t agreed_at; /* the asked_at of the last request that it answered with no newer record */
} Peer;

struct Peers {
    sd_event *event;
    Notifier notifier;
    const Identity *identity;
    HttpClient *client;
    Peer members[MEMBERS_MAX];

    /* The answer that has not been collected yet. */
    Peer *answered;
    Record answer;
};

Peers *peers_new(sd_event *event, Notifier notifier, const Identity *identity) {
    Peers *peers = new0(Peers, 1);

    *peers = (Peers){.event = event, .notifier = notifier, .identity = identity};
    ARRAY_FOREACH (peer, peers->members, MEMBERS_MAX)
        peer->peers = peers;
    return peers;
}

void peers_free(Peers *peers) {
    if (!peers)
        return;

    ARRAY_FOREACH (peer, peers->members, MEMBERS_MAX)
        http_request_free(peer->request);
    http_client_unref(peers->client);
    record_done(&peers->answer);
    free(peers);
}

int peers_set_certificates(Peers *peers, const TlsFiles *tls, Error *error) {
    const HttpClientOptions options = {.ca = tls->ca, .certificate = tls->certificate, .key = tls->key};
    HttpClient *client = NULL;

    int r = http_client_new(peers->event, &options, &client, error);
    if (r < 0)
        return r;

    http_client_unref(peers->client);
    peers->client = client;
    return 0;
}

static bool parse_answer(const HttpResponse *response, DesiredState *ret) {
    _cleanup_json_ Json *json = NULL;

    if (response->result < 0 || response->status != 200)
        return false;
    return json_parse_within(response->body, response->size, JSON_COST_OF_MESSAGE, &json, NULL) >= 0 &&
           desired_state_from_json(json, ret, NULL) >= 0;
}

static void on_answer(HttpRequest *request, const HttpResponse *response, void *userdata) {
    _cleanup_desired_state_ DesiredState desired = {};
    Peer *peer = userdata;
    Peers *peers = peer->peers;

    bool valid = parse_answer(response, &desired);
    http_request_free(TAKE_PTR(peer->request));
    if (!valid)
        return;

    /* Only the record is of use. The rest of a peer's desired state may be out of date. */
    record_assign(&peers->answer, &desired.record);
    peers->answered = peer;
    notifier_call(&peers->notifier);
}

static void ask(Peers *peers, usec_t now, int member) {
    Peer *peer = &peers->members[member];
    _cleanup_free_ char *name = identity_peer_name(peers->identity, member);
    _cleanup_free_ char *endpoint = xasprintf("%s:%d", name, AGENT_PORT);
    _cleanup_free_ char *url =
        xasprintf("https://" AGENT_TLS_NAME ":%d" AGENT_PATH_DESIRED_STATE, AGENT_PORT);
    HttpRequestOptions options = {
        .url = url,
        .connect_to = endpoint,
        .timeout = TIMEOUT_USEC,
        .size_max = AGENT_MESSAGE_MAX,
        .on_done = on_answer,
        .userdata = peer,
    };

    peer->asked_at = now;
    peer->request = http_request_new(peers->client, &options);
}

void peers_update(Peers *peers, usec_t now, const Member *member, bool has_leader) {
    usec_t period = member->server.state == MYSQLD_STOPPED ? STOPPED_PERIOD_USEC : PERIOD_USEC;

    if (has_leader)
        return;

    MEMBER_FOREACH (m, record_members(&member->stored.record) & ~MEMBER_BIT(member->ordinal))
        if (!peers->members[m].request && time_since(now, peers->members[m].asked_at) >= period)
            ask(peers, now, m);
}

bool peers_collect(Peers *peers, const Record *own, Record *ret) {
    Peer *peer = TAKE_PTR(peers->answered);
    if (!peer)
        return false;

    if (peers->answer.epoch <= own->epoch && streq(peers->answer.cluster, own->cluster))
        peer->agreed_at = peer->asked_at;
    *ret = TAKE_STRUCT(peers->answer);
    return true;
}

unsigned peers_count_agreeing(const Peers *peers, const Record *own, usec_t since) {
    unsigned count = 0;

    MEMBER_FOREACH (m, record_voters(own))
        count += peers->members[m].agreed_at >= since;
    return count;
}
