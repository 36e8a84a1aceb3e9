/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/daemon.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "cmd/mysqlopd/dbus/bus.h"
#include "cmd/mysqlopd/http-endpoints.h"
#include "cmd/mysqlopd/status.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"
#include "lib/base/text.h"

#define KUBECONFIG_RETRY (2 * USEC_PER_SEC)
#define TRIM_PERIOD (15 * USEC_PER_SEC)

typedef struct Daemon {
    sd_event *event;
    Options *options;
    Error *failure; /* the caller's, for why the loop has been ended */
    DaemonStatus status;
    char *status_line; /* as systemd was last told */

    ControllerManager *next_manager; /* made by a reload, and started once status.manager has stopped */
    sd_event_source *kubeconfig_timer;
    sd_event_source *trim_timer;

    BusService *bus;
    HttpEndpoints *endpoints;
} Daemon;

/* The endpoints and the bus go first, since they may have requests on the manager's client. */
static void daemon_done(Daemon *daemon) {
    http_endpoints_free(daemon->endpoints);
    bus_service_free(daemon->bus);
    controller_manager_free(daemon->next_manager);
    controller_manager_free(daemon->status.manager);
    cluster_metrics_free(daemon->status.cluster_metrics);
    sd_event_source_disable_unref(daemon->kubeconfig_timer);
    sd_event_source_disable_unref(daemon->trim_timer);
    sd_event_unref(daemon->event);
    free(daemon->status.kubeconfig_problem);
    free(daemon->status.reload_error);
    free(daemon->status_line);
}

static void daemon_notify_status(Daemon *daemon) {
    _cleanup_free_ char *line = daemon_status_describe(&daemon->status);

    if (text_replace(&daemon->status_line, line))
        sd_notifyf(0, "STATUS=%s", line);
}

static void on_state(void *userdata) {
    Daemon *daemon = userdata;
    const ControllerManager *manager = daemon->status.manager;
    DaemonState state = daemon_status_state(&daemon->status);

    if (manager)
        upgradeable_set_enabled(controller_manager_upgradeable(manager), state.leading && state.synced);
    daemon_notify_status(daemon);
    bus_service_state_changed(daemon->bus);
}

static void on_resource(const Controller *controller, Json *old, Json *current, void *userdata) {
    Daemon *daemon = userdata;

    bus_service_resource_changed(daemon->bus, controller->resource->kind, old, current);
    if (controller == &mysql_cluster_controller) {
        upgradeable_update(controller_manager_upgradeable(daemon->status.manager), old, current);
        cluster_metrics_update(daemon->status.cluster_metrics, old, current, clock_monotonic());
        daemon_notify_status(daemon);
    }
}

/* Takes ownership of the manager. A failure ends the loop. */
static int daemon_start_manager(Daemon *daemon, ControllerManager *manager) {
    daemon->status.manager = manager;
    http_endpoints_use_manager(daemon->endpoints);
    text_replace(&daemon->status.kubeconfig_problem, NULL);

    int r = controller_manager_start(manager, daemon->failure);
    if (r < 0)
        sd_event_exit(daemon->event, r);
    return r;
}

/* The manager was stopped either to end the daemon, or to make way for the one that a reload has made. */
static void on_manager_stopped(void *userdata) {
    Daemon *daemon = userdata;

    if (daemon->status.stopping) {
        sd_event_exit(daemon->event, 0);
        return;
    }

    bus_service_drop_manager(daemon->bus);
    http_endpoints_drop_manager(daemon->endpoints);
    cluster_metrics_forget_clusters(daemon->status.cluster_metrics);
    controller_manager_free(daemon->status.manager);
    if (daemon_start_manager(daemon, TAKE_PTR(daemon->next_manager)) >= 0)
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
    if (r == -EACCES)
        return "Let the daemon's user read it";
    return "Correct the file, and the daemon will continue";
}

static int on_kubeconfig_timer(sd_event_source *source, usec_t now, void *userdata);

/* Starts a manager, or schedules another try if the kubeconfig is missing or unreadable. An invalid
 * kubeconfig is fatal only on the first try. A daemon that is already waiting may be reading a half-written
 * file. */
static int daemon_try_kubeconfig(Daemon *daemon) {
    _cleanup_error_ Error error = {};
    ControllerManager *manager = NULL;

    int r = daemon_make_manager(daemon, daemon->options, &manager, &error);
    if (r >= 0)
        return daemon_start_manager(daemon, manager);
    if (r != -ENOENT && r != -EACCES && !daemon->status.kubeconfig_problem)
        return error_set(daemon->failure, r, "cannot load the Kubernetes configuration: %s",
                         error_message(&error, r));

    _cleanup_free_ char *problem =
        xasprintf("Waiting for a kubeconfig: %s. %s", error_message(&error, r), kubeconfig_advice(r));
    if (text_replace(&daemon->status.kubeconfig_problem, problem))
        log_warning("%s", problem);
    return timer_arm(daemon->event, &daemon->kubeconfig_timer, KUBECONFIG_RETRY, on_kubeconfig_timer, daemon);
}

static int on_kubeconfig_timer(sd_event_source *source, usec_t now, void *userdata) {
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
    ControllerManager *next_manager = NULL;

    int r = options_load(daemon->options->argc, daemon->options->argv, &options, error);
    if (r < 0)
        return r;

    /* After an earlier reload the running manager may already be stopping. The manager that waits to replace
     * it is then made again, from the newest settings. */
    if (daemon->status.manager &&
        (daemon->next_manager || options_differ(daemon->options, &options, EFFECT_NEW_MANAGER))) {
        r = daemon_make_manager(daemon, &options, &next_manager, error);
        if (r < 0)
            return r;
    }

    _cleanup_free_ char *deferred = options_apply_reload(daemon->options, &options);
    apply_log_options(daemon->options);
    if (deferred)
        log_warning("Only a restart will change %s.", deferred);

    if (next_manager) {
        controller_manager_free(daemon->next_manager);
        daemon->next_manager = next_manager;
        controller_manager_stop(daemon->status.manager);
    } else if (daemon->status.manager)
        controller_manager_set_agent_image(daemon->status.manager, daemon->options->agent_image);
    return 0;
}

/* Reads the settings again. If that fails, the old ones stay in force. */
static int daemon_reload(void *userdata, Error *error) {
    Daemon *daemon = userdata;

    if (daemon->status.stopping)
        return error_set(error, -ESHUTDOWN, "the daemon is stopping");

    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, clock_monotonic());
    int r = daemon_reload_options(daemon, error);
    text_replace(&daemon->status.reload_error, r < 0 ? error_message(error, r) : NULL);
    if (r < 0)
        log_error("Keeping the old settings: %s", daemon->status.reload_error);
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

    if (daemon->status.stopping)
        return sd_event_exit(daemon->event, 0);

    log_notice("Stopping.");
    sd_notify(0, "STOPPING=1");
    daemon->status.stopping = true;
    if (!daemon->status.manager)
        return sd_event_exit(daemon->event, 0);

    controller_manager_stop(daemon->status.manager);
    on_state(daemon);
    return 0;
}

/* By itself glibc returns only the top of the heap to the kernel. The daemon would then keep the memory
 * that a large list or a burst of work once needed. */
static int on_trim(sd_event_source *source, usec_t now, void *userdata) {
    Daemon *daemon = userdata;

    malloc_trim(0);
    return timer_arm(daemon->event, &daemon->trim_timer, TRIM_PERIOD, on_trim, daemon);
}

static int daemon_open_loop(Daemon *daemon) {
    static const struct {
        int number;
        sd_event_signal_handler_t handler;
    } handlers[] = {{SIGHUP, on_hangup}, {SIGINT, on_terminate}, {SIGTERM, on_terminate}};

    signal(SIGPIPE, SIG_IGN);

    int r = sd_event_default(&daemon->event);
    if (r < 0)
        return r;

    ARRAY_FOREACH (row, handlers, ELEMENTSOF(handlers)) {
        r = signal_watch(daemon->event, row->number, row->handler, daemon);
        if (r < 0)
            return r;
    }

    r = timer_arm(daemon->event, &daemon->trim_timer, TRIM_PERIOD, on_trim, daemon);
    if (r < 0)
        return r;

    return sd_event_set_watchdog(daemon->event, true);
}

int daemon_run(Options *options, Error *error) {
    _cleanup_(daemon_done) Daemon daemon = {.options = options, .failure = error, .status.options = options};

    apply_log_options(options);
    daemon.status.cluster_metrics = cluster_metrics_new();

    int r = daemon_open_loop(&daemon);
    if (r < 0)
        return error_wrap(error, r, "cannot set up the event loop");

    r = http_endpoints_new(daemon.event, &daemon.status, &daemon.endpoints, error);
    if (r < 0)
        return r;

    r = daemon_try_kubeconfig(&daemon);
    if (r < 0)
        return r;

    daemon.bus = bus_service_new(daemon.event, bus_kind_from_string(options->bus), &daemon.status,
                                 daemon_reload, &daemon);
    sd_notify(0, "READY=1");
    daemon_notify_status(&daemon);
    return sd_event_loop(daemon.event);
}
