/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/http-endpoints.h"

#include "cmd/mysqlopd/cert-dir.h"
#include "cmd/mysqlopd/metrics/daemon-metrics.h"
#include "cmd/mysqlopd/metrics/token-auth.h"
#include "cmd/mysqlopd/webhook/server.h"
#include "lib/base/alloc.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

#define TEXT_PLAIN "text/plain; charset=utf-8"
#define PATH_METRICS "/metrics"

/* Low, since each connection may hold a copy of the whole metrics page in memory. */
#define METRICS_CONNECTIONS_MAX 16

struct HttpEndpoints {
    const DaemonStatus *status;
    HttpServer *health;
    HttpServer *metrics;
    CertDir *metrics_certificate;
    TokenAuth *auth; /* made at the first scrape that needs it */
    Webhook *webhook;
};

static void reply_check(HttpCall *call, const char *problem) {
    _cleanup_free_ char *text = xasprintf("%s\n", problem ?: "ok");

    http_call_reply(call, problem ? 503 : 200, TEXT_PLAIN, text);
}

static void on_health(HttpCall *call, void *userdata) {
    const HttpEndpoints *endpoints = userdata;

    reply_check(call, daemon_status_liveness_error(endpoints->status));
}

static void on_ready(HttpCall *call, void *userdata) {
    const HttpEndpoints *endpoints = userdata;

    reply_check(call, daemon_status_readiness_error(endpoints->status));
}

/* Returns false after answering the call itself, or after suspending it until its token has been reviewed. */
static bool authorize_scrape(HttpEndpoints *endpoints, HttpCall *call) {
    const DaemonStatus *status = endpoints->status;

    if (streq(status->options->metrics_auth, "none"))
        return true;
    if (!status->manager) {
        reply_check(call, "the daemon cannot review tokens until it has a kubeconfig");
        return false;
    }

    if (!endpoints->auth)
        endpoints->auth = token_auth_new(controller_manager_client(status->manager), PATH_METRICS);
    return token_auth_check(endpoints->auth, call);
}

static void on_metrics(HttpCall *call, void *userdata) {
    HttpEndpoints *endpoints = userdata;

    if (!authorize_scrape(endpoints, call))
        return;

    _cleanup_free_ char *text = daemon_metrics_format(endpoints->status);
    http_call_reply(call, 200, METRICS_CONTENT_TYPE, text);
}

static const HttpRoute metrics_routes[] = {
    {"GET", PATH_METRICS, on_metrics},
    {"GET", "/healthz", on_health},
    {"GET", "/readyz", on_ready},
    {},
};

static const HttpRoute health_routes[] = {
    {"GET", "/healthz", on_health},
    {"GET", "/readyz", on_ready},
    {},
};

void http_endpoints_use_manager(HttpEndpoints *endpoints) {
    const ControllerManager *manager = endpoints->status->manager;

    webhook_set_client(endpoints->webhook, controller_manager_client(manager),
                       controller_manager_lease_namespace(manager));
}

void http_endpoints_drop_manager(HttpEndpoints *endpoints) {
    webhook_set_client(endpoints->webhook, NULL, NULL);
    token_auth_free(TAKE_PTR(endpoints->auth));
}

void http_endpoints_free(HttpEndpoints *endpoints) {
    if (!endpoints)
        return;

    http_endpoints_drop_manager(endpoints);
    cert_dir_free(endpoints->metrics_certificate);
    http_server_free(endpoints->metrics);
    http_server_free(endpoints->health);
    webhook_free(endpoints->webhook);
    free(endpoints);
}

static int plain_server_new(sd_event *event, const char *address, HttpServerOptions options, HttpServer **ret,
                            Error *error) {
    _cleanup_free_ char *host = NULL;

    int r = listen_address_parse(address, &host, &options.port, error);
    if (r < 0)
        return r;

    options.address = host;
    return http_server_new(event, &options, ret, error);
}

static int listen_for_metrics(HttpEndpoints *endpoints, sd_event *event, Error *error) {
    const Options *options = endpoints->status->options;
    const HttpServerOptions server = {
        .routes = metrics_routes,
        .userdata = endpoints,
        .body_max = 1,
        .connections_max = METRICS_CONNECTIONS_MAX,
    };

    /* Tokens must not travel in the clear, so asking for them implies TLS, if need be self-signed. */
    if (!options->metrics_cert_dir && streq(options->metrics_auth, "none"))
        return plain_server_new(event, options->metrics_address, server, &endpoints->metrics, error);

    int r = https_server_new(event, options->metrics_address, server, &endpoints->metrics, error);
    if (r < 0)
        return r;

    if (options->metrics_cert_dir)
        endpoints->metrics_certificate =
            cert_dir_new(event, endpoints->metrics, options->metrics_cert_dir, "metrics");
    return 0;
}

int http_endpoints_new(sd_event *event, const DaemonStatus *status, HttpEndpoints **ret, Error *error) {
    _cleanup_(http_endpoints_freep) HttpEndpoints *endpoints = new0(HttpEndpoints, 1);
    const Options *options = status->options;
    int r;

    endpoints->status = status;

    if (options->metrics_address) {
        r = listen_for_metrics(endpoints, event, error);
        if (r < 0)
            return error_wrap(error, r, "cannot serve metrics on %s", options->metrics_address);
    }

    if (options->health_address && !streq(options->health_address, options->metrics_address)) {
        const HttpServerOptions server = {.routes = health_routes, .userdata = endpoints, .body_max = 1};

        r = plain_server_new(event, options->health_address, server, &endpoints->health, error);
        if (r < 0)
            return error_wrap(error, r, "cannot serve health checks on %s", options->health_address);
    }

    if (options->webhook_address) {
        r = webhook_new(event, options, &endpoints->webhook, error);
        if (r < 0)
            return error_wrap(error, r, "cannot serve webhooks on %s", options->webhook_address);
    }

    *ret = TAKE_PTR(endpoints);
    return 0;
}
