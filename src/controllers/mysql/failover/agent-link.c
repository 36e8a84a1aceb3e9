/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/failover/agent-link.h"

#include <stdio.h>

#include "controllers/mysql/resources/credentials.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "protocol/agent.h"

#define CONNECT_TIMEOUT (2 * USEC_PER_SEC)
#define ORDERS_TIMEOUT (3 * USEC_PER_SEC)
#define ROUTINE_DELAY (50 * USEC_PER_MSEC)
#define RETRY_QUICK (200 * USEC_PER_MSEC)
#define RETRY_SLOW (2 * USEC_PER_SEC)
#define HURRY_SPAN (60 * USEC_PER_SEC)
#define WITHDRAWAL_DELAY (20 * USEC_PER_SEC)
#define CALM_FROM 50 /* clusters */

struct AgentLink {
    AgentLinkOptions options;
    Contact contact;
    char *endpoint;
    usec_t hurry_until;

    HttpRequest *stream;
    sd_event_source *stream_timer;

    char *desired;
    uint64_t epoch;   /* of their record */
    bool orders_sent; /* or on their way */
    bool orders_refused;
    sd_event_source *withdrawal; /* exists while they are kept, but not to be sent */
    HttpRequest *delivery;
    sd_event_source *delivery_timer;
};

int agent_client_new(sd_event *event, Json *credentials, HttpClient **ret, Error *error) {
    _cleanup_free_ char *ca = credential_text(credentials, SECRET_KEY_CA);
    _cleanup_free_ char *ca_key = credential_text(credentials, SECRET_KEY_CA_KEY);
    _cleanup_key_pair_ KeyPair own = {};
    const CertificateProfile profile = {AGENT_CN_DAEMON, .client = true, .lifetime = CERTIFICATE_LIFETIME};

    int r = certificate_issue(strempty(ca), strempty(ca_key), &profile, &own, error);
    if (r < 0)
        return r;

    const HttpClientOptions options = {ca, own.certificate, own.key, .frugal = true};
    return http_client_new(event, &options, ret, error);
}

static HttpRequest *link_request(AgentLink *link, const char *path, HttpRequestOptions request) {
    _cleanup_free_ char *url = xasprintf("https://" AGENT_TLS_NAME ":%d%s", AGENT_PORT, path);

    request.url = url;
    request.connect_to = link->endpoint;
    request.connect_timeout = CONNECT_TIMEOUT;
    request.size_max = AGENT_MESSAGE_MAX;
    request.userdata = link;
    return http_request_new(link->options.client, &request);
}

static void link_connect(AgentLink *link, const char *desired);
static void link_deliver(AgentLink *link);

static int on_delivery_timer(sd_event_source *source, usec_t now, void *userdata) {
    link_deliver(userdata);
    return 0;
}

static void on_delivered(HttpRequest *request, const HttpResponse *response, void *userdata) {
    AgentLink *link = userdata;
    bool refused = response->result >= 0 && response->status / 100 != 2;

    if (refused && !link->orders_refused)
        resource_handle_log(link->options.handle, LOG_WARNING,
                            "%s-%d: The agent refuses its orders with status %d: %.200s",
                            resource_handle_name(link->options.handle), link->options.member,
                            response->status, response->body);
    link->orders_refused = refused;

    if (response->result < 0 || refused) {
        link->orders_sent = false;
        timer_arm(link->options.event, &link->delivery_timer, refused ? USEC_PER_SEC : RETRY_QUICK / 2,
                  on_delivery_timer, link);
    }

    bool next = response->result >= 0 && !refused;
    http_request_free(TAKE_PTR(link->delivery));
    if (next)
        link_deliver(link);
}

static bool link_is_calm(const AgentLink *link) {
    return resource_handle_count_peers(link->options.handle) > CALM_FROM;
}

/* A newer record may be part of an election, whose next one can use the same connection. */
static bool link_has_news(const AgentLink *link) {
    return link->epoch > link->contact.report.record.epoch;
}

/* One at a time, so that they arrive in order, and only to an agent that has said who it is. */
static void link_deliver(AgentLink *link) {
    if (!link->desired || link->withdrawal || link->orders_sent || link->delivery || !link->contact.connected)
        return;

    link->orders_sent = true;
    link->delivery = link_request(link, AGENT_PATH_DESIRED_STATE,
                                  (HttpRequestOptions){.method = "PUT",
                                                       .content_type = "application/json",
                                                       .body = link->desired,
                                                       .solitary = !link_has_news(link),
                                                       .urgent = link_has_news(link),
                                                       .timeout = ORDERS_TIMEOUT,
                                                       .on_done = on_delivered});
}

static void link_replace_orders(AgentLink *link, const char *desired, uint64_t epoch) {
    bool routine = link->desired;

    if (!text_replace(&link->desired, desired))
        return;

    if (http_request_waits(link->delivery))
        http_request_free(TAKE_PTR(link->delivery));
    link->epoch = epoch;
    link->orders_sent = false;

    /* Without orders: the agent takes this link for a leader's until it ends, and would wait for a failover
     * from here. With them: a link that is queueing takes them along, which halves the queue. */
    if (desired ? http_request_waits(link->stream) : link->stream != NULL) {
        http_request_free(TAKE_PTR(link->stream));
        link_connect(link, desired);
        link->orders_sent = desired;
    } else if (routine && !link_has_news(link)) /* an edit's children go first */
        timer_arm(link->options.event, &link->delivery_timer, ROUTINE_DELAY, on_delivery_timer, link);
    else
        link_deliver(link);
}

static int on_withdrawal(sd_event_source *source, usec_t now, void *userdata) {
    AgentLink *link = userdata;

    link->withdrawal = sd_event_source_disable_unref(link->withdrawal);
    link_replace_orders(link, NULL, 0);
    return 0;
}

/* With thousands of links, a lapse of the Lease must not cost a new connection for each. */
void agent_link_set_desired_state(AgentLink *link, const char *desired, uint64_t epoch) {
    bool resumes = link->withdrawal;

    if (!desired && link->desired && link_is_calm(link)) {
        if (!link->withdrawal)
            timer_arm(link->options.event, &link->withdrawal, WITHDRAWAL_DELAY, on_withdrawal, link);
        return;
    }

    link->withdrawal = sd_event_source_disable_unref(link->withdrawal);
    link_replace_orders(link, desired, epoch);
    if (resumes)
        link_deliver(link);
}

static int on_stream_timer(sd_event_source *source, usec_t now, void *userdata) {
    link_connect(userdata, NULL);
    return 0;
}

static void link_fail(AgentLink *link, const char *why) {
    Contact *contact = &link->contact;
    bool was_heard = contact->connected, notable = !contact->error;

    if (was_heard) {
        resource_handle_log(link->options.handle, LOG_INFO, "%s-%d: Lost the agent: %s",
                            resource_handle_name(link->options.handle), link->options.member, why);
        link->hurry_until = clock_monotonic() + HURRY_SPAN;
    }

    contact->connected = false;
    text_replace(&contact->error, why);
    http_request_free(TAKE_PTR(link->stream));
    http_request_free(TAKE_PTR(link->delivery));
    link->orders_sent = false;

    timer_arm(link->options.event, &link->stream_timer,
              clock_monotonic() < link->hurry_until ? RETRY_QUICK : RETRY_SLOW, on_stream_timer, link);
    if (notable)
        link->options.on_change(true, link->options.userdata);
}

/* In words that stay the same from one attempt to the next, since they go into status. */
static const char *failure_to_string(const HttpResponse *response) {
    switch (response->result) {
    case 0:
        return response->status == 200 ? "it closed the connection" : "it refuses the request";
    case -EHOSTUNREACH:
    case -ETIMEDOUT:
        return "no answer";
    case -EKEYREJECTED:
        return "its certificate is not this cluster's, or it refuses ours";
    default:
        return "the connection broke";
    }
}

static void on_stream_end(HttpRequest *request, const HttpResponse *response, void *userdata) {
    AgentLink *link = userdata;

    resource_handle_log(link->options.handle, LOG_DEBUG, "%s-%d: %s: status %d, %s",
                        resource_handle_name(link->options.handle), link->options.member, link->endpoint,
                        response->status, response->result < 0 ? response->message : "end of stream");
    link_fail(link, failure_to_string(response));
}

static int report_parse(const char *line, size_t size, int member, Report *ret, Error *error) {
    _cleanup_json_ Json *json = NULL;

    int r = json_parse(line, size, &json, error);
    if (r >= 0)
        r = report_from_json(json, ret, error);
    if (r < 0)
        return error_wrap(error, r, "its report cannot be read");

    /* Members share a certificate, and pod addresses get reused. */
    return ret->member == member ? 0 : error_set(error, -ENXIO, "member %d answers there", ret->member);
}

static void on_line(HttpRequest *request, const char *line, size_t size, void *userdata) {
    AgentLink *link = userdata;
    Contact *contact = &link->contact;
    _cleanup_report_ Report report = {};
    _cleanup_error_ Error error = {};

    if (size == 0)
        return;

    int r = report_parse(line, size, link->options.member, &report, &error);
    if (r < 0)
        return link_fail(link, error_message(&error, r));

    bool first = !contact->connected, notable = first || report_differs(&contact->report, &report);
    if (report.leader_unknown && !contact->report.leader_unknown)
        link->orders_sent = false;
    report_done(&contact->report);
    contact->report = TAKE_STRUCT(report);
    contact->connected = true;

    if (first) {
        resource_handle_log(link->options.handle, LOG_INFO, "%s-%d: Connected to the agent at %s.",
                            resource_handle_name(link->options.handle), link->options.member,
                            contact->address);
        text_replace(&contact->error, NULL);
    }
    if (first || (notable && contact->report.leader_unknown))
        link_deliver(link);
    link->options.on_change(notable, link->options.userdata);
}

/* The orders may be NULL. */
static void link_connect(AgentLink *link, const char *desired) {
    bool calm = link_is_calm(link);
    const HttpRequestOptions options = {
        .method = desired ? "PUT" : "GET",
        .content_type = desired ? "application/json" : NULL,
        .body = desired,
        .solitary = true,
        .silence_timeout = calm ? AGENT_CALM_SILENCE_USEC : AGENT_SILENCE_USEC,
        .vanish_timeout = AGENT_SILENCE_USEC,
        .on_line = on_line,
        .on_done = on_stream_end,
    };

    if (!link->stream)
        link->stream = link_request(
            link, calm ? AGENT_PATH_REPORTS "?" AGENT_QUERY_CALM "=1" : AGENT_PATH_REPORTS, options);
}

void agent_link_set_client(AgentLink *link, HttpClient *client) {
    link->options.client = client;
}

void agent_link_retry_now(AgentLink *link) {
    link->hurry_until = clock_monotonic() + HURRY_SPAN;
    link_connect(link, NULL);
}

AgentLink *agent_link_new(const AgentLinkOptions *options) {
    AgentLink *link = new0(AgentLink, 1);
    Contact *contact = &link->contact;

    snprintf(contact->address, sizeof(contact->address), "%s", options->address);
    link->options = *options;
    *options->shown = contact;
    link->options.address = contact->address;
    link->endpoint =
        xasprintf(strchr(contact->address, ':') ? "[%s]:%d" : "%s:%d", contact->address, AGENT_PORT);
    agent_link_retry_now(link);
    return link;
}

void agent_link_free(AgentLink *link) {
    if (!link)
        return;

    report_done(&link->contact.report);
    free(link->contact.error);
    *link->options.shown = NULL;

    http_request_free(link->stream);
    http_request_free(link->delivery);
    sd_event_source_disable_unref(link->stream_timer);
    sd_event_source_disable_unref(link->delivery_timer);
    sd_event_source_disable_unref(link->withdrawal);
    free(link->endpoint);
    free(link->desired);
    free(link);
}
