/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/server/metrics.h"

#include "cmd/mysqlop-agent/agent.h"
#include "cmd/mysqlop-agent/server/metrics-sample.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

#define CONNECTIONS_MAX 8

/* However often it is scraped, mysqld is asked once in this time at most. */
#define FRESH_USEC USEC_PER_SEC

/* After this a scrape gets what the agent knows by itself. Prometheus waits 10 s by default. */
#define PATIENCE_USEC (4 * USEC_PER_SEC)

struct AgentMetrics {
    Agent *agent;
    HttpServer *server;
    Worker *worker;
    sd_event_source *deadline;
    usec_t sampled_at; /* when the last sample came, or was given up */

    HttpCall *waiting[CONNECTIONS_MAX];
    size_t n_waiting;
};

static void metrics_release(AgentMetrics *metrics) {
    metrics->sampled_at = clock_monotonic();
    metrics->deadline = sd_event_source_disable_unref(metrics->deadline);
    while (metrics->n_waiting > 0)
        http_call_resume(metrics->waiting[--metrics->n_waiting]);
}

static void on_sampled(void *job, void *userdata) {
    metrics_release(userdata);
}

static int on_deadline(sd_event_source *source, usec_t now, void *userdata) {
    metrics_release(userdata);
    return 0;
}

static const WorkerType sample_type = {sample_take, on_sampled, sample_free};

/* Returns whether a sample is on its way that is worth waiting for. */
static bool metrics_refresh(AgentMetrics *metrics) {
    const Agent *agent = metrics->agent;

    if (!metrics->worker &&
        worker_new(agent->event, &sample_type, new0(Sample, 1), metrics, &metrics->worker) < 0)
        return false;

    Sample *sample = worker_job(metrics->worker);
    if (!sample)
        return metrics->deadline;
    if (metrics->sampled_at > 0 && clock_monotonic() - metrics->sampled_at < FRESH_USEC)
        return false;

    sample->running = agent->member.server.state == SERVER_RUNNING;
    memcpy(sample->password, agent->supervisor.password, sizeof(sample->password));
    worker_start(metrics->worker);
    return timer_arm(agent->event, &metrics->deadline, PATIENCE_USEC, on_deadline, metrics) >= 0;
}

static void write_member(const Agent *agent, Buffer *out) {
    const Report *report = &agent->listener.sent;
    bool primary = member_leads(&agent->member);

    metric_write_header(out, "mysqlop_member_info", "The versions of the agent and of mysqld.");
    metric_write_sample(out, "mysqlop_member_info",
                        STRV("agent_version", PACKAGE_VERSION, "mysql_version", strempty(report->version)),
                        1);
    metric_write(out, "mysqlop_member_primary", "Its role: 1 for the primary, and 0 for any other.", primary);
    metric_write(out, "mysqlop_member_ready", "Whether it is fit for clients.", reporter_is_ready(agent));
    metric_write(out, "mysqlop_member_writable", "Whether it takes writes.", report->writable);
    metric_write(out, "mysqlop_member_starved", "Whether its commits lack acknowledgements.",
                 report->starved);

    if (!primary)
        metric_write(out, "mysqlop_member_replicating", "Whether a replica receives and applies.",
                     report->following && !report->broken);
    if (!primary && report->following)
        metric_write(out, "mysqlop_member_lag_seconds", "How far a replica that receives is behind.",
                     metric_seconds(agent->monitor.lag));
}

static void on_scrape(HttpCall *call, void *userdata) {
    _cleanup_buffer_ Buffer text = {};
    AgentMetrics *metrics = userdata;

    if (metrics_refresh(metrics) && metrics->n_waiting < CONNECTIONS_MAX) {
        metrics->waiting[metrics->n_waiting++] = call;
        return http_call_suspend(call);
    }

    write_member(metrics->agent, &text);
    sample_write(worker_job(metrics->worker), &text);
    http_call_reply(call, 200, METRICS_CONTENT_TYPE, text.data);
}

AgentMetrics *agent_metrics_new(Agent *agent) {
    static const HttpRoute routes[] = {{"GET", "/metrics", on_scrape}, {}};
    _cleanup_free_ AgentMetrics *metrics = new0(AgentMetrics, 1);
    _cleanup_error_ Error error = {};
    const HttpServerOptions options = {
        .port = AGENT_METRICS_PORT,
        .routes = routes,
        .userdata = metrics,
        .body_max = 1,
        .connections_max = CONNECTIONS_MAX,
    };

    metrics->agent = agent;
    int r = http_server_new(agent->event, &options, &metrics->server, &error);
    if (r < 0) {
        log_warning("Serving no metrics: %s", error_message(&error, r));
        return NULL;
    }
    return TAKE_PTR(metrics);
}

void agent_metrics_free(AgentMetrics *metrics) {
    if (!metrics)
        return;

    metrics_release(metrics);
    http_server_free(metrics->server);
    worker_free(metrics->worker);
    free(metrics);
}
