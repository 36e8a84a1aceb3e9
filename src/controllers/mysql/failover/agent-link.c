/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/failover/agent-link.h"

#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

#define CONNECT_TIMEOUT (2 * USEC_PER_SEC)
#define SEND_TIMEOUT (3 * USEC_PER_SEC)

/* A desired state without a new record waits this long, so that the children of an edited spec are written
 * first. */
#define ROUTINE_DELAY (50 * USEC_PER_MSEC)

/* A link reconnects quickly for a while after it was lost or its pod has changed, and slowly from then on. */
#define RETRY_QUICK (200 * USEC_PER_MSEC)
#define RETRY_SLOW (2 * USEC_PER_SEC)
#define RETRY_QUICK_SPAN (60 * USEC_PER_SEC)

/* With more clusters than this, the daemon asks for fewer heartbeats, and delays telling agents that it has
 * lost the Lease. Otherwise a short lapse of the Lease would cost a new connection for each of thousands of
 * links. */
#define MANY_CLUSTERS 50
#define WITHDRAWAL_DELAY (20 * USEC_PER_SEC)

struct AgentLink {
    AgentLinkOptions options;
    Contact contact;
    char *endpoint;
    usec_t retry_quickly_until;

    HttpRequest *stream; /* of reports */
    sd_event_source *stream_timer;

    char *desired;
    uint64_t desired_epoch;
    bool desired_sent; /* or on its way */
    bool desired_refused;
    sd_event_source *withdrawal; /* while this timer exists, the desired state is kept but not sent */
    HttpRequest *put;
    sd_event_source *put_timer;
};

static void link_connect(AgentLink *link, const char *desired);
static void link_send(AgentLink *link);

static HttpRequest *link_request(AgentLink *link, const char *path, HttpRequestOptions request) {
    _cleanup_free_ char *url = xasprintf("https://" AGENT_TLS_NAME ":%d%s", AGENT_PORT, path);

    request.url = url;
    request.connect_to = link->endpoint;
    request.connect_timeout = CONNECT_TIMEOUT;
    request.size_max = AGENT_MESSAGE_MAX;
    request.userdata = link;
    return http_request_new(link->options.client, &request);
}

static bool daemon_has_many_clusters(const AgentLink *link) {
    return runtime_count_same_kind(link->options.handle) > MANY_CLUSTERS;
}

static bool link_has_newer_record(const AgentLink *link) {
    return link->desired_epoch > link->contact.report.record.epoch;
}

static int on_put_timer(sd_event_source *source, usec_t now, void *userdata) {
    link_send(userdata);
    return 0;
}

static void on_put_done(HttpRequest *request, const HttpResponse *response, void *userdata) {
    AgentLink *link = userdata;
    bool refused = response->result >= 0 && response->status / 100 != 2;
    bool failed = response->result < 0 || refused;

    if (refused && !link->desired_refused)
        resource_handle_log(link->options.handle, LOG_WARNING,
                            "%s-%d: The agent refuses the desired state with HTTP status %d: %.200s",
                            resource_handle_name(link->options.handle), link->options.member,
                            response->status, response->body);
    link->desired_refused = refused;
    http_request_free(TAKE_PTR(link->put));

    if (!failed)
        return link_send(link); /* in case the desired state has changed meanwhile */

    link->desired_sent = false;
    timer_arm(link->options.event, &link->put_timer, refused ? USEC_PER_SEC : RETRY_QUICK / 2, on_put_timer,
              link);
}

/* Desired states are sent one at a time, so that they arrive in order, and only after a report has shown that
 * the right member is at this address. */
static void link_send(AgentLink *link) {
    if (!link->desired || link->withdrawal || link->desired_sent || link->put || !link->contact.connected)
        return;

    /* A newer record may be part of an election. It goes first, and its connection stays open for the next
     * record. */
    bool newer = link_has_newer_record(link);

    link->desired_sent = true;
    link->put = link_request(link, AGENT_PATH_DESIRED_STATE,
                             (HttpRequestOptions){.method = "PUT",
                                                  .content_type = "application/json",
                                                  .body = link->desired,
                                                  .own_connection = !newer,
                                                  .urgent = newer,
                                                  .timeout = SEND_TIMEOUT,
                                                  .on_done = on_put_done});
}

static void link_replace_desired(AgentLink *link, const char *desired, uint64_t epoch) {
    bool had_one = link->desired;

    if (!text_replace(&link->desired, desired))
        return;

    if (http_request_is_queued(link->put))
        http_request_free(TAKE_PTR(link->put));
    link->desired_epoch = epoch;
    link->desired_sent = false;

    /* An agent that has been sent a desired state takes the link for that of a leading daemon until the link
     * ends, and would wait for this daemon to begin a failover. So a withdrawal needs a new connection. */
    bool withdraws = !desired && link->stream;

    /* A stream that still waits for its TLS handshake takes the desired state along, which saves a second
     * handshake. */
    bool takes_along = desired && http_request_is_queued(link->stream);

    if (withdraws || takes_along) {
        http_request_free(TAKE_PTR(link->stream));
        link_connect(link, desired);
        link->desired_sent = takes_along;
    } else if (had_one && !link_has_newer_record(link))
        timer_arm(link->options.event, &link->put_timer, ROUTINE_DELAY, on_put_timer, link);
    else
        link_send(link);
}

static int on_withdrawal(sd_event_source *source, usec_t now, void *userdata) {
    AgentLink *link = userdata;

    link->withdrawal = sd_event_source_disable_unref(link->withdrawal);
    link_replace_desired(link, NULL, 0);
    return 0;
}

void agent_link_set_desired_state(AgentLink *link, const char *desired, uint64_t epoch) {
    bool was_withdrawing = link->withdrawal;

    if (!desired && link->desired && daemon_has_many_clusters(link)) {
        if (!link->withdrawal)
            timer_arm(link->options.event, &link->withdrawal, WITHDRAWAL_DELAY, on_withdrawal, link);
        return;
    }

    link->withdrawal = sd_event_source_disable_unref(link->withdrawal);
    link_replace_desired(link, desired, epoch);
    if (was_withdrawing)
        link_send(link);
}

static int on_stream_timer(sd_event_source *source, usec_t now, void *userdata) {
    link_connect(userdata, NULL);
    return 0;
}

static void link_fail(AgentLink *link, const char *why) {
    Contact *contact = &link->contact;
    bool first_failure = !contact->error;

    if (contact->connected) {
        resource_handle_log(link->options.handle, LOG_INFO, "%s-%d: Lost the agent: %s",
                            resource_handle_name(link->options.handle), link->options.member, why);
        link->retry_quickly_until = clock_monotonic() + RETRY_QUICK_SPAN;
    }

    contact->connected = false;
    text_replace(&contact->error, why);
    http_request_free(TAKE_PTR(link->stream));
    http_request_free(TAKE_PTR(link->put));
    link->desired_sent = false;

    timer_arm(link->options.event, &link->stream_timer,
              clock_monotonic() < link->retry_quickly_until ? RETRY_QUICK : RETRY_SLOW, on_stream_timer,
              link);
    if (first_failure)
        link->options.on_change(true, link->options.userdata);
}

/* These words go into the status, so unlike libcurl's they stay the same from one attempt to the next. */
static const char *failure_to_string(const HttpResponse *response) {
    switch (response->result) {
    case 0:
        return response->status == 200 ? "the agent closed the connection" : "the agent refuses the request";
    case -EHOSTUNREACH:
    case -ETIMEDOUT:
        return "no answer";
    case -EKEYREJECTED:
        return "the agent's certificate is not this cluster's, or the agent refuses the daemon's";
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
    if (r < 0)
        return error_wrap(error, r, "its report cannot be read");

    r = report_from_json(json, ret, error);
    if (r < 0)
        return error_wrap(error, r, "its report cannot be read");

    /* TLS cannot catch this: all members share one certificate, and pod addresses get reused. */
    if (ret->member != member)
        return error_set(error, -ENXIO, "member %d answers at that address", ret->member);
    return 0;
}

static void on_line(HttpRequest *request, const char *line, size_t size, void *userdata) {
    AgentLink *link = userdata;
    Contact *contact = &link->contact;
    _cleanup_report_ Report report = {};
    _cleanup_error_ Error error = {};

    if (size == 0) /* a heartbeat */
        return;

    int r = report_parse(line, size, link->options.member, &report, &error);
    if (r < 0)
        return link_fail(link, error_message(&error, r));

    bool first = !contact->connected;
    bool affects_status = first || report_differs(&contact->report, &report);

    /* An agent that no longer knows which daemon leads learns that from a desired state. */
    if (report.leader_unknown && !contact->report.leader_unknown)
        link->desired_sent = false;

    report_done(&contact->report);
    contact->report = TAKE_STRUCT(report);
    contact->connected = true;

    if (first) {
        resource_handle_log(link->options.handle, LOG_INFO, "%s-%d: Connected to the agent at %s.",
                            resource_handle_name(link->options.handle), link->options.member,
                            contact->address);
        text_replace(&contact->error, NULL);
    }
    if (first || (affects_status && contact->report.leader_unknown))
        link_send(link);
    link->options.on_change(affects_status, link->options.userdata);
}

/* Opens the stream of reports unless it is open. The request takes the desired state along, if that is not
 * NULL. */
static void link_connect(AgentLink *link, const char *desired) {
    if (link->stream)
        return;

    bool fewer_heartbeats = daemon_has_many_clusters(link);
    const HttpRequestOptions options = {
        .method = desired ? "PUT" : "GET",
        .content_type = desired ? "application/json" : NULL,
        .body = desired,
        .own_connection = true,
        .silence_timeout = fewer_heartbeats ? AGENT_SLOW_SILENCE_USEC : AGENT_SILENCE_USEC,
        .dead_peer_timeout = AGENT_SILENCE_USEC,
        .on_line = on_line,
        .on_done = on_stream_end,
    };
    const char *path =
        fewer_heartbeats ? AGENT_PATH_REPORTS "?" AGENT_QUERY_SLOW_HEARTBEAT "=1" : AGENT_PATH_REPORTS;

    link->stream = link_request(link, path, options);
}

const Contact *agent_link_contact(const AgentLink *link) {
    return &link->contact;
}

void agent_link_set_client(AgentLink *link, HttpClient *client) {
    link->options.client = client;
}

void agent_link_retry_now(AgentLink *link) {
    link->retry_quickly_until = clock_monotonic() + RETRY_QUICK_SPAN;
    link_connect(link, NULL);
}

AgentLink *agent_link_new(const AgentLinkOptions *options) {
    AgentLink *link = new0(AgentLink, 1);
    Contact *contact = &link->contact;

    snprintf(contact->address, sizeof(contact->address), "%s", options->address);
    link->options = *options;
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

    http_request_free(link->stream);
    http_request_free(link->put);
    sd_event_source_disable_unref(link->stream_timer);
    sd_event_source_disable_unref(link->put_timer);
    sd_event_source_disable_unref(link->withdrawal);
    free(link->endpoint);
    free(link->desired);
    free(link);
}
