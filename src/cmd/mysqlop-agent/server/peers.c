/* SPDX-License-Identifier: Apache-2.0 */
/* While no daemon is linked, asks the other agents for their record. A record is the same whoever passes it
 * on, so this is how a member learns of an election that it has missed. */

#include "cmd/mysqlop-agent/agent.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

#define PERIOD_USEC (2 * USEC_PER_SEC)
#define WAITING_PERIOD_USEC (500 * USEC_PER_MSEC)
#define TIMEOUT_USEC (3 * USEC_PER_SEC)

static void on_answer(HttpRequest *request, const HttpResponse *response, void *userdata) {
    Peer *peer = userdata;
    Agent *agent = peer->agent;
    _cleanup_json_ Json *json = NULL;
    _cleanup_desired_state_ DesiredState desired = {};

    bool valid = response->result >= 0 && response->status == 200 &&
                 json_parse_within(response->body, response->size, JSON_COST_OF_MESSAGE, &json, NULL) >= 0 &&
                 desired_state_from_json(json, &desired, NULL) >= 0;
    http_request_free(TAKE_PTR(peer->request));
    if (!valid)
        return;

    const Record *own = &agent->member.stored.record;
    if (desired.record.epoch <= own->epoch && streq(desired.record.cluster, own->cluster))
        peer->agreed_at = peer->asked_at;
    agent_take_orders(agent, &desired, false);
}

static void ask(Agent *agent, int member) {
    Peer *peer = &agent->peers[member];
    _cleanup_free_ char *name = agent_peer_name(agent, member);
    _cleanup_free_ char *endpoint = xasprintf("%s:%d", name, AGENT_PORT);
    _cleanup_free_ char *url =
        xasprintf("https://" AGENT_TLS_NAME ":%d" AGENT_PATH_DESIRED_STATE, AGENT_PORT);

    peer->agent = agent;
    peer->asked_at = agent->now;
    peer->request = http_request_new(agent->peer_client, &(HttpRequestOptions){
                                                             .url = url,
                                                             .connect_to = endpoint,
                                                             .timeout = TIMEOUT_USEC,
                                                             .size_max = AGENT_MESSAGE_MAX,
                                                             .on_done = on_answer,
                                                             .userdata = peer,
                                                         });
}

void peers_update(Agent *agent) {
    const Member *member = &agent->member;
    usec_t period = member->server.state == SERVER_STOPPED ? WAITING_PERIOD_USEC : PERIOD_USEC;

    if (listener_has_daemon(&agent->listener))
        return;

    MEMBER_FOREACH (m, record_members(&member->stored.record) & ~MEMBER_BIT(member->ordinal))
        if (!agent->peers[m].request && agent_since(agent, agent->peers[m].asked_at) >= period)
            ask(agent, m);
}

unsigned peers_agreeing(const Agent *agent, usec_t since) {
    unsigned count = 0;

    MEMBER_FOREACH (m, record_voters(&agent->member.stored.record))
        count += agent->peers[m].agreed_at >= since;
    return count;
}

void peers_done(Agent *agent) {
    MEMBER_FOREACH (m, MEMBERS_ALL)
        http_request_free(agent->peers[m].request);
    http_client_unref(agent->peer_client);
}
