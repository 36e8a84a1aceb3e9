/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/bus.h"

#include "cmd/mysqlopd/dbus/cluster.h"
#include "cmd/mysqlopd/dbus/job.h"
#include "cmd/mysqlopd/dbus/log-control.h"
#include "cmd/mysqlopd/dbus/manager.h"
#include "cmd/mysqlopd/dbus/resource.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define RETRY_MIN_USEC (250 * USEC_PER_MSEC)
#define RETRY_MAX_USEC (30 * USEC_PER_SEC)

/* A bus daemon that leaves this many of our messages unread is taken to hang. The connection is then closed,
 * so that further signals do not pile up in memory. */
#define QUEUED_MAX 4096

static const BusClass *const classes[] = {&bus_cluster_class, &bus_resource_class, &bus_job_class};

struct BusService {
    sd_event *event;
    BusKind kind;
    BusContext context;
    BusTree *trees[ELEMENTSOF(classes)];
    Json *signalled_view; /* the Manager's properties, as of the last PropertiesChanged */

    sd_bus *bus;
    bool connected; /* the bus daemon has given us the name, or a place in the queue for it */
    sd_event_source *retry;
    usec_t retry_delay;
    bool warned; /* the current outage has been logged */
};

static const char *const kind_names[] = {
    [BUS_KIND_SYSTEM] = "system",
    [BUS_KIND_USER] = "user",
    [BUS_KIND_NONE] = "none",
};

int bus_kind_from_string(const char *name) {
    return text_lookup(kind_names, ELEMENTSOF(kind_names), name);
}

static void service_disconnect(BusService *service) {
    bus_call_list_clear(service->context.calls);
    service->bus = sd_bus_close_unref(service->bus);
    service->connected = false;
}

static int on_retry(sd_event_source *source, uint64_t now, void *userdata);

static void service_fail(BusService *service, const char *cause) {
    log_full(service->warned ? LOG_DEBUG : LOG_NOTICE, "Running without the %s bus for now: %s",
             kind_names[service->kind], cause);
    service->warned = true;
    service_disconnect(service);

    service->retry_delay = MIN(MAX(2 * service->retry_delay, RETRY_MIN_USEC), RETRY_MAX_USEC);
    int r = timer_arm(service->event, &service->retry, service->retry_delay, on_retry, service);
    if (r < 0)
        log_warning("Giving up on D-Bus: %s", strerror(-r));
}

static int on_disconnected(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    service_fail(userdata, "it has closed the connection");
    return 1;
}

static int on_name(sd_bus_message *reply, void *userdata, sd_bus_error *bus_error) {
    BusService *service = userdata;
    const sd_bus_error *refusal = sd_bus_message_get_error(reply);

    if (refusal) {
        bool denied = sd_bus_error_has_name(refusal, SD_BUS_ERROR_ACCESS_DENIED);
        service_fail(service,
                     denied ? "its policy does not let this user own " BUS_NAME : strempty(refusal->message));
        return 1;
    }

    log_info("Connected to the %s bus", kind_names[service->kind]);
    service->connected = true;
    service->warned = false;
    service->retry_delay = 0;
    bus_service_state_changed(service);
    return 1;
}

static int service_export(BusService *service) {
    int r = bus_manager_export(&service->context, service->bus);
    if (r < 0)
        return r;

    ARRAY_FOREACH (tree, service->trees, ELEMENTSOF(service->trees)) {
        r = bus_tree_export(*tree, service->bus);
        if (r < 0)
            return r;
    }

    return bus_log_control_export(&service->context, service->bus);
}

static int service_connect(BusService *service) {
    int r =
        service->kind == BUS_KIND_USER ? sd_bus_open_user(&service->bus) : sd_bus_open_system(&service->bus);
    if (r < 0)
        return r;

    /* By default, leaving the event loop would block until the bus daemon has read all queued messages. */
    r = sd_bus_set_close_on_exit(service->bus, false);
    if (r < 0)
        return r;

    r = sd_bus_attach_event(service->bus, service->event, SD_EVENT_PRIORITY_NORMAL);
    if (r < 0)
        return r;

    r = sd_bus_match_signal_async(service->bus, NULL, "org.freedesktop.DBus.Local", NULL,
                                  "org.freedesktop.DBus.Local", "Disconnected", on_disconnected, NULL,
                                  service);
    if (r < 0)
        return r;

    r = service_export(service);
    if (r < 0)
        return r;

    /* A second daemon on the same host waits in line for the name. */
    return sd_bus_request_name_async(service->bus, NULL, BUS_NAME, SD_BUS_NAME_QUEUE, on_name, service);
}

static int on_retry(sd_event_source *source, uint64_t now, void *userdata) {
    BusService *service = userdata;

    /* The connection is still open only if service_can_signal() has given up on it. */
    if (service->bus) {
        service_fail(service, "it has stopped reading");
        return 0;
    }

    int r = service_connect(service);
    if (r < 0)
        service_fail(service, r == -ENOMEDIUM ? "its address is not set" : strerror(-r));
    return 0;
}

BusService *bus_service_new(sd_event *event, BusKind kind, const DaemonStatus *status,
                            BusReloadHandler reload, void *reload_userdata) {
    if (kind == BUS_KIND_NONE)
        return NULL;

    BusService *service = new0(BusService, 1);
    *service = (BusService){
        .event = event,
        .kind = kind,
        .context = {status, bus_call_list_new(kind == BUS_KIND_USER), reload, reload_userdata},
    };
    for (size_t i = 0; i < ELEMENTSOF(classes); i++)
        service->trees[i] = bus_tree_new(&service->context, classes[i]);

    int r = timer_arm(event, &service->retry, 0, on_retry, service);
    if (r < 0)
        log_warning("Running without D-Bus: %s", strerror(-r));
    return service;
}

void bus_service_free(BusService *service) {
    if (!service)
        return;

    service_disconnect(service);
    sd_event_source_disable_unref(service->retry);
    json_unref(service->signalled_view);
    ARRAY_FOREACH (tree, service->trees, ELEMENTSOF(service->trees))
        bus_tree_free(*tree);
    bus_call_list_free(service->context.calls);
    free(service);
}

static bool service_can_signal(BusService *service) {
    uint64_t queued;

    if (!service || !service->connected)
        return false;

    if (sd_bus_get_n_queued_write(service->bus, &queued) < 0 || queued <= QUEUED_MAX)
        return true;

    /* Close the connection. Listeners then see the name disappear, and so know that they have missed signals.
     * That is left to a timer, since this signal may be caused by a method call that is being handled. */
    service->connected = false;
    timer_arm(service->event, &service->retry, 0, on_retry, service);
    return false;
}

static int service_emit_change(BusService *service, const char *kind, Json *old, Json *current) {
    ARRAY_FOREACH (tree, service->trees, ELEMENTSOF(service->trees)) {
        int r = bus_tree_emit_change(*tree, service->bus, kind, old, current);
        if (r < 0)
            return r;
    }

    return bus_job_emit_change(service->bus, old, current);
}

void bus_service_resource_changed(BusService *service, const char *kind, Json *old, Json *current) {
    if (!service_can_signal(service))
        return;

    int r = service_emit_change(service, kind, old, current);
    if (r < 0)
        log_warning("Cannot signal a change of %s %s: %s", kind, kube_object_name(current ?: old),
                    strerror(-r));
}

void bus_service_drop_manager(BusService *service) {
    if (!service)
        return;

    bus_call_list_refuse_all(service->context.calls, BUS_ERROR_NOT_SYNCED,
                             "the daemon is reloading its settings, and the outcome of this call is unknown");
    if (service_can_signal(service))
        ARRAY_FOREACH (tree, service->trees, ELEMENTSOF(service->trees))
            bus_tree_emit_all_removed(*tree, service->bus);
}

void bus_service_state_changed(BusService *service) {
    if (!service_can_signal(service))
        return;

    _cleanup_json_ Json *old = service->signalled_view;
    service->signalled_view = bus_manager_view_new(&service->context);
    if (!old)
        return;

    int r = bus_emit_differences(service->bus, BUS_PATH, BUS_INTERFACE_MANAGER, old, service->signalled_view);
    if (r < 0)
        log_debug("Cannot signal a change of the daemon's state: %s", strerror(-r));
}
