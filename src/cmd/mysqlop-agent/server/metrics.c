/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/server/metrics.h"

#include "cmd/mysqlop-agent/server/metrics-sample.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/net/http-server.h"
#include "protocol/agent.h"

#define CONNECTIONS_MAX 8

/* However often the agent is scraped, it asks mysqld at most once in this time. */
#define FRESH_USEC USEC_PER_SEC

/* After this long, a scrape gets only what the agent knows by itself. Prometheus waits 10 s by default. */
#define SAMPLE_TIMEOUT_USEC (4 * USEC_PER_SEC)

struct AgentMetrics {
    WorkerGroup *workers;
    MemberMetrics member;
    HttpServer *server; /* NULL if it cannot listen */
    Worker *worker;
    sd_event_source *deadline;
    usec_t sampled_at; /* when the last sample came, or was given up */

    HttpCall *waiting[CONNECTIONS_MAX]; /* scrapes that are suspended until the sample comes */
    size_t n_waiting;
};

static void resume_scrapes(AgentMetrics *metrics) {
    metrics->sampled_at = clock_monotonic();
    metrics->deadline = sd_event_source_disable_unref(metrics->deadline);
    while (metrics->n_waiting > 0)
        http_call_resume(metrics->waiting[--metrics->n_waiting]);
}

static void on_sampled(void *job, void *userdata) {
    resume_scrapes(userdata);
}

static int on_deadline(sd_event_source *source, usec_t now, void *userdata) {
    resume_scrapes(userdata);
    return 0;
}

static const WorkerType sample_type = {sizeof(MetricsSample), metrics_sample_take, on_sampled,
                                       metrics_sample_free};

/* Returns whether a sample is on its way that is worth waiting for. */
static bool metrics_refresh(AgentMetrics *metrics) {
    const MysqldProcess *process = metrics->member.process;

    if (!metrics->worker && worker_new(metrics->workers, &sample_type, metrics, &metrics->worker) < 0)
        return false;

    MetricsSample *sample = worker_job(metrics->worker);
    if (!sample)
        return metrics->deadline;
    if (metrics->sampled_at > 0 && clock_monotonic() - metrics->sampled_at < FRESH_USEC)
        return false;

    sample->running = process->state == MYSQLD_RUNNING;
    memcpy(sample->password, process->password, sizeof(sample->password));
    worker_start(metrics->worker);
    return timer_arm(metrics->workers->event, &metrics->deadline, SAMPLE_TIMEOUT_USEC, on_deadline,
                     metrics) >= 0;
}

static void write_member(const MemberMetrics *member, Buffer *out) {
    const Report *report = member->report;
    bool primary = member->primary;

    metric_write_header(out, "mysqlop_member_info", "The versions of the agent and of mysqld.");
    metric_write_sample(out, "mysqlop_member_info",
                        STRV("agent_version", PACKAGE_VERSION, "mysql_version", strempty(report->version)),
                        1);
    metric_write(out, "mysqlop_member_primary", "Its role: 1 for the primary, and 0 for any other.", primary);
    metric_write(out, "mysqlop_member_ready", "Whether it is fit for clients.", member->ready);
    metric_write(out, "mysqlop_member_writable", "Whether it takes writes.", report->writable);
    metric_write(out, "mysqlop_member_starved", "Whether its commits lack acknowledgements.",
                 report->starved);

    if (!primary)
        metric_write(out, "mysqlop_member_replicating", "Whether a replica receives and applies.",
                     report->following && !report->applier_failed);
    if (!primary && report->following)
        metric_write(out, "mysqlop_member_lag_seconds", "How far a replica that receives is behind.",
                     metric_seconds(member->lag));
    if (!primary)
        metric_write(out, "mysqlop_member_backlog_seconds",
                     "An estimate of how long a replica needs to apply all that it has received.",
                     metric_seconds(report->backlog));
}

static void on_scrape(HttpCall *call, void *userdata) {
    _cleanup_buffer_ Buffer text = {};
    AgentMetrics *metrics = userdata;

    if (metrics_refresh(metrics) && metrics->n_waiting < CONNECTIONS_MAX) {
        metrics->waiting[metrics->n_waiting++] = call;
        return http_call_suspend(call);
    }

    write_member(&metrics->member, &text);
    metrics_sample_write(worker_job(metrics->worker), &text);
    http_call_reply(call, 200, METRICS_CONTENT_TYPE, text.data);
}

AgentMetrics *agent_metrics_new(WorkerGroup *workers) {
    static const HttpRoute routes[] = {{"GET", "/metrics", on_scrape}, {}};
    AgentMetrics *metrics = new0(AgentMetrics, 1);
    _cleanup_error_ Error error = {};
    const HttpServerOptions options = {
        .port = AGENT_METRICS_PORT,
        .routes = routes,
        .userdata = metrics,
        .body_max = 1,
        .connections_max = CONNECTIONS_MAX,
    };

    metrics->workers = workers;
    int r = http_server_new(workers->event, &options, &metrics->server, &error);
    if (r < 0)
        log_warning("Serving no metrics: %s", error_message(&error, r));
    return metrics;
}

void agent_metrics_update(AgentMetrics *metrics, const MemberMetrics *member) {
    metrics->member = *member;
}

void agent_metrics_free(AgentMetrics *metrics) {
    if (!metrics)
        return;

    resume_scrapes(metrics);
    http_server_free(metrics->server);
    worker_free(metrics->worker);
    free(metrics);
}
