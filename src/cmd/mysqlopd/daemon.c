/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/daemon.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "cmd/mysqlopd/dbus/bus.h"
#include "cmd/mysqlopd/http-endpoints.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define KUBECONFIG_RETRY (2 * USEC_PER_SEC)
#define TRIM_PERIOD (15 * USEC_PER_SEC)

static void daemon_done(Daemon *daemon) {
    http_endpoints_free(daemon->endpoints);
    bus_service_free(daemon->bus);
    controller_manager_free(daemon->successor);
    controller_manager_free(daemon->manager);
    cluster_metrics_done(&daemon->metrics);
    sd_event_source_disable_unref(daemon->retry);
    sd_event_source_disable_unref(daemon->trim);
    sd_event_unref(daemon->event);
    free(daemon->problem);
    free(daemon->reload_error);
    free(daemon->status);
}

DaemonState daemon_state(const Daemon *daemon) {
    if (daemon->manager)
        return controller_manager_state(daemon->manager);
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
        cluster_metrics_describe(&daemon->metrics, &text);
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

    if (daemon->manager)
        upgradeable_set_enabled(daemon->manager->upgradeable, state.leading && state.synced);
    daemon_notify_status(daemon);
    bus_service_state_changed(daemon->bus);
}

static void on_resource(const Controller *controller, Json *old, Json *current, void *userdata) {
    Daemon *daemon = userdata;

    bus_service_resource_changed(daemon->bus, controller->resource->kind, old, current);
    if (controller == &mysql_cluster_controller) {
        upgradeable_update(daemon->manager->upgradeable, old, current);
        cluster_metrics_update(&daemon->metrics, old, current, clock_monotonic());
        daemon_notify_status(daemon);
    }
}

static int daemon_start_manager(Daemon *daemon, ControllerManager *manager) {
    daemon->manager = manager;
    http_endpoints_use_manager(daemon->endpoints);
    text_replace(&daemon->problem, NULL);

    int r = controller_manager_start(manager, daemon->options, daemon->failure);
    if (r < 0)
        sd_event_exit(daemon->event, r);
    return r;
}

static void on_manager_stopped(void *userdata) {
    Daemon *daemon = userdata;

    if (daemon->stopping) {
        sd_event_exit(daemon->event, 0);
        return;
    }

    bus_service_drop_manager(daemon->bus);
    http_endpoints_drop_manager(daemon->endpoints);
    cluster_metrics_forget_clusters(&daemon->metrics);
    controller_manager_free(daemon->manager);
    if (daemon_start_manager(daemon, TAKE_PTR(daemon->successor)) >= 0)
        on_state(daemon);
}

static int daemon_make_manager(Daemon *daemon, const Options *options, ControllerManager **ret,
                               Error *error) {
    const ControllerManagerHooks hooks = {on_resource, on_state, on_manager_stopped, daemon};

    return controller_manager_new(daemon->event, options, &hooks, ret, error);
}

static const char *kubeconfig_advice(int r) {
    if (r == -ENOENT)
        return "Run `mysqlopctl install` as the cluster's admin, or set kubeconfig in mysqlopd.conf(5)";
    return r == -EACCES ? "Let the daemon's user read it" : "Mend it, and the daemon will go on";
}

static int on_retry(sd_event_source *source, usec_t now, void *userdata);

/* A wrong kubeconfig ends a daemon that is starting. One that waits may be seeing half of a file. */
static int daemon_try_kubeconfig(Daemon *daemon) {
    _cleanup_error_ Error error = {};
    ControllerManager *manager = NULL;

    int r = daemon_make_manager(daemon, daemon->options, &manager, &error);
    if (r >= 0)
        return daemon_start_manager(daemon, manager);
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
    int r = daemon_try_kubeconfig(userdata);

    if (r >= 0)
        on_state(userdata);
    return r;
}

static void apply_log_options(const Options *options) {
    log_set_level(log_level_from_string(options->log_level));
    log_set_target((LogTarget) log_target_from_string(options->log_target));
}

static int daemon_reload_options(Daemon *daemon, Error *error) {
    _cleanup_(options_done) Options options = {};
    ControllerManager *successor = NULL;

    int r = options_load(daemon->options->argc, daemon->options->argv, &options, error);
    if (r < 0)
        return r;

    if (daemon->manager &&
        (daemon->successor || options_differ(daemon->options, &options, EFFECT_NEW_MANAGER))) {
        r = daemon_make_manager(daemon, &options, &successor, error);
        if (r < 0)
            return r;
    }

    _cleanup_free_ char *deferred = options_apply_reload(daemon->options, &options);
    apply_log_options(daemon->options);
    if (deferred)
        log_warning("Only a restart will change %s.", deferred);

    if (successor) {
        controller_manager_free(daemon->successor);
        daemon->successor = successor;
        controller_manager_stop(daemon->manager);
    } else if (daemon->manager)
        controller_manager_set_agent_image(daemon->manager, daemon->options->agent_image);
    return 0;
}

int daemon_reload(Daemon *daemon, Error *error) {
    if (daemon->stopping)
        return error_set(error, -ESHUTDOWN, "the daemon is stopping");

    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, clock_monotonic());
    int r = daemon_reload_options(daemon, error);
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
    if (!daemon->manager)
        return sd_event_exit(daemon->event, 0);

    controller_manager_stop(daemon->manager);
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
    cluster_metrics_init(&daemon.metrics);

    int r = daemon_open_loop(&daemon);
    if (r < 0)
        return error_wrap(error, r, "cannot set up the event loop");

    r = http_endpoints_new(&daemon, &daemon.endpoints, error);
    if (r >= 0)
        r = daemon_try_kubeconfig(&daemon);
    if (r < 0)
        return r;

    daemon.bus = bus_service_new(&daemon, bus_kind_from_string(options->bus));
    sd_notify(0, "READY=1");
    daemon_notify_status(&daemon);
    return sd_event_loop(daemon.event);
}
