/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/router.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>

#include "cmd/mysqlop-router/forwarder.h"
#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/signals.h"
#include "lib/base/text.h"
#include "lib/net/http-server.h"
#include "protocol/router.h"

/* There are fewer local ports than that for the connections to one member. */
#define DESCRIPTORS_MAX 65536

/* For the links to the members, the HTTP server and files, so that clients cannot crowd those out. */
#define DESCRIPTORS_RESERVED 128

typedef enum Phase {
    PHASE_RUNNING,
    PHASE_STOPPING,
    PHASE_ENDED,
} Phase;

typedef struct Router {
    sd_event *event;
    Members *members;
    Forwarder *forwarder;
    HttpServer *http;

    Phase phase;
    Routes routes;
    usec_t heard_until; /* when the last member fell silent; 0 if none has been heard yet */
} Router;

static void router_done(Router *router) {
    http_server_free(router->http);
    members_free(router->members);
    forwarder_free(router->forwarder);
    sd_event_unref(router->event);
}

static void log_routes(const Routes *routes) {
    _cleanup_buffer_ Buffer text = {};

    buffer_puts(&text, routes->writer ? "writers go to member" : "writers are held");
    MEMBER_FOREACH (m, routes->writer)
        buffer_printf(&text, " %d", m);

    buffer_puts(&text, routes->readers ? "; the current replicas are" : "; no replica is current");
    MEMBER_FOREACH (m, routes->readers)
        buffer_printf(&text, " %d", m);

    log_info("Epoch %" PRIu64 ", %s: %s.", routes->record.epoch, record_state_to_string(routes->record.state),
             text.data);
}

static void on_routes(void *userdata) {
    Router *router = userdata;
    const Routes *routes = members_routes(router->members);

    forwarder_set_routes(router->forwarder, routes);

    if (routes->writer != router->routes.writer || routes->readers != router->routes.readers)
        log_routes(routes);
    if (router->routes.heard)
        router->heard_until = clock_monotonic();
    router->routes = *routes;
}

/* A router stays ready without a primary, since it must hold connections then. But one that has heard no
 * member for as long as it can hold them may be cut off, and should leave its clients to the others. */
static const char *router_why_unready(const Router *router) {
    if (!forwarder_is_listening(router->forwarder))
        return "stopping\n";
    if (router->routes.heard)
        return NULL;
    if (router->heard_until > 0 && time_since(clock_monotonic(), router->heard_until) < HOLD_USEC)
        return NULL;
    return "no member of the cluster is heard\n";
}

static void on_health(HttpCall *call, void *userdata) {
    http_call_reply(call, 200, "text/plain", "ok\n");
}

static void on_ready(HttpCall *call, void *userdata) {
    const char *why = router_why_unready(userdata);

    http_call_reply(call, why ? 503 : 200, "text/plain", why ?: "ok\n");
}

static void on_metrics(HttpCall *call, void *userdata) {
    const Router *router = userdata;
    const Routes *routes = &router->routes;
    _cleanup_buffer_ Buffer out = {};

    metric_write(&out, "mysqlop_router_epoch", "The epoch of the topology record that the router obeys.",
                 (double) routes->record.epoch);
    metric_write(&out, "mysqlop_router_members", "Members whose announcements the router hears.",
                 member_count(routes->heard));
    metric_write(&out, "mysqlop_router_has_primary", "Whether a primary takes new connections.",
                 member_count(routes->writer));
    metric_write(&out, "mysqlop_router_replicas", "Replicas that take new readers.",
                 member_count(routes->readers));
    forwarder_write_metrics(router->forwarder, &out);
    http_call_reply(call, 200, METRICS_CONTENT_TYPE, out.data);
}

static const HttpRoute http_routes[] = {
    {"GET", AGENT_PATH_HEALTH, on_health},
    {"GET", AGENT_PATH_READY, on_ready},
    {"GET", "/metrics", on_metrics},
    {},
};

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
    Router *router = userdata;

    if (info->ssi_signo == SIGINT) {
        router->phase = PHASE_ENDED;
    } else if (router->phase == PHASE_RUNNING) {
        log_info("Stopping, once the clients have been let go.");
        router->phase = PHASE_STOPPING;
        forwarder_stop(router->forwarder);
    }
    return 0;
}

static int router_watch_signals(Router *router) {
    signal(SIGPIPE, SIG_IGN);

    int r = signal_watch(router->event, SIGTERM, on_signal, router);
    return r < 0 ? r : signal_watch(router->event, SIGINT, on_signal, router);
}

static int raise_descriptor_limit(size_t *ret_sockets, Error *error) {
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return error_wrap(error, errno_negative(), "cannot read the limit on open files");

    limit.rlim_cur = MIN(limit.rlim_max, DESCRIPTORS_MAX);
    if (limit.rlim_cur < (rlim_t) 2 * DESCRIPTORS_RESERVED)
        return error_set(error, -EMFILE, "the limit on open files must be at least %d",
                         2 * DESCRIPTORS_RESERVED);
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        return error_wrap(error, errno_negative(), "cannot raise the limit on open files");

    *ret_sockets = limit.rlim_cur - DESCRIPTORS_RESERVED;
    return 0;
}

static int router_start(Router *router, const MembersOptions *options, Error *error) {
    size_t sockets;

    int r = sd_event_new(&router->event);
    if (r < 0)
        return error_wrap(error, r, "cannot create the event loop");
    r = router_watch_signals(router);
    if (r < 0)
        return error_wrap(error, r, "cannot watch for signals");
    r = log_start_queue();
    if (r < 0)
        return error_wrap(error, r, "cannot start the log");

    r = raise_descriptor_limit(&sockets, error);
    if (r < 0)
        return r;
    r = forwarder_new(sd_event_get_fd(router->event), sockets, &router->forwarder, error);
    if (r < 0)
        return r;
    r = members_new(router->event, options, (Notifier){on_routes, router}, &router->members);
    if (r < 0)
        return error_wrap(error, r, "cannot start looking for the members");

    HttpServerOptions http = {
        .port = ROUTER_HTTP_PORT, .routes = http_routes, .userdata = router, .body_max = 1};
    r = http_server_new(router->event, &http, &router->http, error);
    if (r < 0)
        return r;

    log_info("mysqlop-router " PACKAGE_VERSION " serves %s, with room for %zu connections.", options->name,
             sockets / 2);
    return 0;
}

int router_run(const MembersOptions *options, Error *error) {
    _cleanup_(router_done) Router router = {};

    int r = router_start(&router, options, error);
    if (r < 0)
        return r;

    /* The forwarder may sleep only after sd-event has found nothing to do, since only then are its timers
     * armed. */
    while (router.phase != PHASE_ENDED && !forwarder_has_stopped(router.forwarder)) {
        r = sd_event_run(router.event, 0);
        if (r < 0)
            return error_wrap(error, r, "the event loop has failed");

        r = forwarder_run(router.forwarder, r == 0);
        if (r < 0)
            return error_wrap(error, r, "cannot wait for the connections");
    }
    return 0;
}
