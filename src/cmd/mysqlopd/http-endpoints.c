/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/http-endpoints.h"

#include "cmd/mysqlopd/cert-dir.h"
#include "cmd/mysqlopd/metrics/health.h"
#include "cmd/mysqlopd/metrics/token-auth.h"
#include "cmd/mysqlopd/webhook/server.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

#define TEXT_PLAIN "text/plain; charset=utf-8"
#define PATH_METRICS "/metrics"

/* Each may hold a copy of the metrics. */
#define METRICS_CONNECTIONS_MAX 16

struct HttpEndpoints {
    Daemon *daemon;
    HttpServer *health;
    HttpServer *metrics;
    CertDir *certificate;
    TokenAuth *auth;
    Webhook *webhook;
};

static void reply_check(HttpCall *call, const char *problem) {
    _cleanup_free_ char *text = xasprintf("%s\n", problem ?: "ok");

    http_call_reply(call, problem ? 503 : 200, TEXT_PLAIN, text);
}

static void on_health(HttpCall *call, void *userdata) {
    reply_check(call, health_fault(((HttpEndpoints *) userdata)->daemon));
}

static void on_ready(HttpCall *call, void *userdata) {
    reply_check(call, health_obstacle(((HttpEndpoints *) userdata)->daemon));
}

static bool authorize_scrape(HttpEndpoints *endpoints, HttpCall *call) {
    const Daemon *daemon = endpoints->daemon;

    if (streq(daemon->options->metrics_auth, "none"))
        return true;
    if (!daemon->manager) {
        reply_check(call, "the daemon cannot review tokens until it has a kubeconfig");
        return false;
    }

    if (!endpoints->auth)
        endpoints->auth = token_auth_new(daemon->manager->client, PATH_METRICS);
    return token_auth_check(endpoints->auth, call);
}

static void on_metrics(HttpCall *call, void *userdata) {
    HttpEndpoints *endpoints = userdata;

    if (!authorize_scrape(endpoints, call))
        return;

    _cleanup_free_ char *text = health_metrics(endpoints->daemon);
    http_call_reply(call, 200, METRICS_CONTENT_TYPE, text);
}

/* The port for health checks leaves out the first. */
static const HttpRoute routes[] = {
    {"GET", PATH_METRICS, on_metrics},
    {"GET", "/healthz", on_health},
    {"GET", "/readyz", on_ready},
    {},
};

void http_endpoints_use_manager(HttpEndpoints *endpoints) {
    const ControllerManager *manager = endpoints->daemon->manager;

    webhook_set_client(endpoints->webhook, manager->client, manager->lease_namespace);
}

void http_endpoints_drop_manager(HttpEndpoints *endpoints) {
    webhook_set_client(endpoints->webhook, NULL, NULL);
    token_auth_free(TAKE_PTR(endpoints->auth));
}

void http_endpoints_free(HttpEndpoints *endpoints) {
    if (!endpoints)
        return;

    http_endpoints_drop_manager(endpoints);
    cert_dir_free(endpoints->certificate);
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

static int listen_for_metrics(HttpEndpoints *endpoints, Error *error) {
    const Options *options = endpoints->daemon->options;
    sd_event *event = endpoints->daemon->event;
    const HttpServerOptions server = {
        .routes = routes,
        .userdata = endpoints,
        .body_max = 1,
        .connections_max = METRICS_CONNECTIONS_MAX,
    };

    /* No token is asked for in the clear. */
    if (!options->metrics_cert_dir && streq(options->metrics_auth, "none"))
        return plain_server_new(event, options->metrics_address, server, &endpoints->metrics, error);

    int r = https_server_new(event, options->metrics_address, server, &endpoints->metrics, error);
    if (r >= 0 && options->metrics_cert_dir)
        endpoints->certificate =
            cert_dir_new(event, endpoints->metrics, options->metrics_cert_dir, "metrics");
    return r;
}

int http_endpoints_new(Daemon *daemon, HttpEndpoints **ret, Error *error) {
    _cleanup_(http_endpoints_freep) HttpEndpoints *endpoints = new0(HttpEndpoints, 1);
    const Options *options = daemon->options;

    endpoints->daemon = daemon;
    int r = options->metrics_address ? listen_for_metrics(endpoints, error) : 0;
    if (r < 0)
        return error_wrap(error, r, "cannot serve metrics on %s", options->metrics_address);

    if (options->health_address && !streq(options->health_address, options->metrics_address)) {
        const HttpServerOptions server = {.routes = routes + 1, .userdata = endpoints, .body_max = 1};

        r = plain_server_new(daemon->event, options->health_address, server, &endpoints->health, error);
        if (r < 0)
            return error_wrap(error, r, "cannot serve health checks on %s", options->health_address);
    }

    r = options->webhook_address ? webhook_new(daemon->event, options, &endpoints->webhook, error) : 0;
    if (r < 0)
        return error_wrap(error, r, "cannot serve webhooks on %s", options->webhook_address);

    *ret = TAKE_PTR(endpoints);
    return 0;
}
