/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/daemon.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "cmd/mysqlopd/dbus/bus.h"
#include "cmd/mysqlopd/endpoints.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define KUBECONFIG_RETRY (2 * USEC_PER_SEC)
#define TRIM_PERIOD (15 * USEC_PER_SEC)

static void daemon_done(Daemon *daemon) {
    endpoints_free(daemon->endpoints);
    bus_service_free(daemon->bus);
    engine_free(daemon->successor);
    engine_free(daemon->engine);
    tally_done(&daemon->tally);
    sd_event_source_disable_unref(daemon->retry);
    sd_event_source_disable_unref(daemon->trim);
    sd_event_unref(daemon->event);
    free(daemon->problem);
    free(daemon->reload_error);
    free(daemon->status);
}

DaemonState daemon_state(const Daemon *daemon) {
    if (daemon->engine)
        return engine_state(daemon->engine);
    return (DaemonState){.namespace = daemon->options->namespaces, .problem = daemon->problem};
}

static char *daemon_describe(const Daemon *daemon) {
    _cleanup_buffer_ Buffer text = {};
    DaemonState state = daemon_state(daemon);

    if (daemon->stopping)
        buffer_puts(&text, "Stopping");
    else if (state.problem)
        buffer_puts(&text, state.problem);
    else if (state.leading)
        buffer_puts(&text, "Leading");
    else if (isempty(state.leader) || streq(state.leader, state.identity))
        buffer_puts(&text, "Standing by");
    else
        buffer_printf(&text, "Standing by while %s leads", state.leader);

    if (state.synced && !state.problem)
        tally_describe(&daemon->tally, &text);
    if (daemon->reload_error)
        buffer_printf(&text, " (not reloaded: %s)", daemon->reload_error);
    return text_printable(text.data);
}

static void daemon_notify_status(Daemon *daemon) {
    _cleanup_free_ char *status = daemon_describe(daemon);

    if (text_replace(&daemon->status, status))
        sd_notifyf(0, "STATUS=%s", status);
}

static void on_state(void *userdata) {
    Daemon *daemon = userdata;
    DaemonState state = daemon_state(daemon);

    if (daemon->engine)
        upgradeable_allow(daemon->engine->upgradeable, state.leading && state.synced);
    daemon_notify_status(daemon);
    bus_service_state_changed(daemon->bus);
}

static void on_resource(const Controller *controller, Json *old, Json *current, void *userdata) {
    Daemon *daemon = userdata;

    bus_service_resource_changed(daemon->bus, controller->resource->kind, old, current);
    if (controller == &mysql_cluster_controller) {
        upgradeable_take(daemon->engine->upgradeable, old, current);
        tally_take(&daemon->tally, old, current, clock_monotonic());
        daemon_notify_status(daemon);
    }
}

static int daemon_start_engine(Daemon *daemon, Engine *engine) {
    daemon->engine = engine;
    endpoints_take_engine(daemon->endpoints);
    text_replace(&daemon->problem, NULL);

    int r = engine_start(engine, daemon->options, daemon->failure);
    if (r < 0)
        sd_event_exit(daemon->event, r);
    return r;
}

static void on_engine_stopped(void *userdata) {
    Daemon *daemon = userdata;

    if (daemon->stopping) {
        sd_event_exit(daemon->event, 0);
        return;
    }

    bus_service_drop_engine(daemon->bus);
    endpoints_drop_engine(daemon->endpoints);
    tally_forget_clusters(&daemon->tally);
    engine_free(daemon->engine);
    if (daemon_start_engine(daemon, TAKE_PTR(daemon->successor)) >= 0)
        on_state(daemon);
}

static int daemon_make_engine(Daemon *daemon, const Options *options, Engine **ret, Error *error) {
    const EngineHooks hooks = {on_resource, on_state, on_engine_stopped, daemon};

    return engine_new(daemon->event, options, &hooks, ret, error);
}

static const char *kubeconfig_advice(int r) {
    if (r == -ENOENT)
        return "Run `mysqlopctl install` as the cluster's admin, or set kubeconfig in mysqlopd.conf(5)";
    return r == -EACCES ? "Let the daemon's user read it" : "Mend it, and the daemon will go on";
}

static int on_retry(sd_event_source *source, usec_t now, void *userdata);

/* A wrong kubeconfig ends a daemon that is starting. One that waits may be seeing half of a file. */
static int daemon_seek_kubeconfig(Daemon *daemon) {
    _cleanup_error_ Error error = {};
    Engine *engine = NULL;

    int r = daemon_make_engine(daemon, daemon->options, &engine, &error);
    if (r >= 0)
        return daemon_start_engine(daemon, engine);
    if (r != -ENOENT && r != -EACCES && !daemon->problem)
        return error_set(daemon->failure, r, "cannot load the Kubernetes configuration: %s",
                         error_message(&error, r));

    _cleanup_free_ char *problem =
        xasprintf("Waiting for a kubeconfig: %s. %s", error_message(&error, r), kubeconfig_advice(r));
    if (text_replace(&daemon->problem, problem))
        log_warning("%s", problem);
    return timer_arm(daemon->event, &daemon->retry, KUBECONFIG_RETRY, on_retry, daemon);
}

static int on_retry(sd_event_source *source, usec_t now, void *userdata) {
    int r = daemon_seek_kubeconfig(userdata);

    if (r >= 0)
        on_state(userdata);
    return r;
}

static void apply_log_options(const Options *options) {
    log_set_level(log_level_from_string(options->log_level));
    log_set_target((LogTarget) log_target_from_string(options->log_target));
}

static int daemon_take_options(Daemon *daemon, Error *error) {
    _cleanup_(options_done) Options options = {};
    Engine *successor = NULL;

    int r = options_load(daemon->options->argc, daemon->options->argv, &options, error);
    if (r < 0)
        return r;

    if (daemon->engine &&
        (daemon->successor || options_differ(daemon->options, &options, EFFECT_NEW_ENGINE))) {
        r = daemon_make_engine(daemon, &options, &successor, error);
        if (r < 0)
            return r;
    }

    _cleanup_free_ char *deferred = options_adopt(daemon->options, &options);
    apply_log_options(daemon->options);
    if (deferred)
        log_warning("Only a restart will change %s.", deferred);

    if (successor) {
        engine_free(daemon->successor);
        daemon->successor = successor;
        engine_stop(daemon->engine);
    } else if (daemon->engine)
        engine_set_agent_image(daemon->engine, daemon->options->agent_image);
    return 0;
}

int daemon_reload(Daemon *daemon, Error *error) {
    if (daemon->stopping)
        return error_set(error, -ESHUTDOWN, "the daemon is stopping");

    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, clock_monotonic());
    int r = daemon_take_options(daemon, error);
    text_replace(&daemon->reload_error, r < 0 ? error_message(error, r) : NULL);
    if (r < 0)
        log_error("Keeping the old settings: %s", daemon->reload_error);
    else
        log_notice("Reloaded the settings.");

    sd_notify(0, "READY=1");
    on_state(daemon);
    return r;
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
    _cleanup_error_ Error error = {};

    (void) daemon_reload(userdata, &error);
    return 0;
}

static int on_terminate(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
    Daemon *daemon = userdata;

    if (daemon->stopping)
        return sd_event_exit(daemon->event, 0);

    log_notice("Stopping.");
    sd_notify(0, "STOPPING=1");
    daemon->stopping = true;
    if (!daemon->engine)
        return sd_event_exit(daemon->event, 0);

    engine_stop(daemon->engine);
    on_state(daemon);
    return 0;
}

/* By itself glibc gives back only the top of the heap, and so would keep what a list or a burst has taken. */
static int on_trim(sd_event_source *source, usec_t now, void *userdata) {
    Daemon *daemon = userdata;

    malloc_trim(0);
    return timer_arm(daemon->event, &daemon->trim, TRIM_PERIOD, on_trim, daemon);
}

static int daemon_open_loop(Daemon *daemon) {
    static const struct {
        int number;
        sd_event_signal_handler_t handler;
    } handlers[] = {{SIGHUP, on_hangup}, {SIGINT, on_terminate}, {SIGTERM, on_terminate}};
    sigset_t signals;

    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&signals);
    ARRAY_FOREACH (row, handlers, ELEMENTSOF(handlers))
        sigaddset(&signals, row->number);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    int r = sd_event_default(&daemon->event);
    ARRAY_FOREACH (row, handlers, ELEMENTSOF(handlers))
        if (r >= 0)
            r = sd_event_add_signal(daemon->event, NULL, row->number, row->handler, daemon);
    if (r >= 0)
        r = timer_arm(daemon->event, &daemon->trim, TRIM_PERIOD, on_trim, daemon);
    return r < 0 ? r : sd_event_set_watchdog(daemon->event, true);
}

int daemon_run(Options *options, Error *error) {
    _cleanup_(daemon_done) Daemon daemon = {.options = options, .failure = error};

    apply_log_options(options);
    tally_init(&daemon.tally);

    int r = daemon_open_loop(&daemon);
    if (r < 0)
        return error_wrap(error, r, "cannot set up the event loop");

    r = endpoints_new(&daemon, &daemon.endpoints, error);
    if (r >= 0)
        r = daemon_seek_kubeconfig(&daemon);
    if (r < 0)
        return r;

    daemon.bus = bus_service_new(&daemon, bus_kind_from_string(options->bus));
    sd_notify(0, "READY=1");
    daemon_notify_status(&daemon);
    return sd_event_loop(daemon.event);
}
