/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/bus.h"

#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define RETRY_MIN_USEC (250 * USEC_PER_MSEC)
#define RETRY_MAX_USEC (30 * USEC_PER_SEC)

/* A bus daemon that leaves this many messages unread has stopped, and they would pile up in our memory. */
#define QUEUED_MAX 4096

static const char *const kind_names[] = {
    [BUS_KIND_SYSTEM] = "system",
    [BUS_KIND_USER] = "user",
    [BUS_KIND_NONE] = "none",
};

int bus_kind_from_string(const char *name) {
    return text_lookup(kind_names, ELEMENTSOF(kind_names), name);
}

static void service_disconnect(BusService *service) {
    while (!LIST_EMPTY(&service->calls))
        bus_call_free(LIST_FIRST(&service->calls));
    service->bus = sd_bus_close_unref(service->bus);
    service->connected = false;
}

static int on_retry(sd_event_source *source, uint64_t now, void *userdata);

static void service_fail(BusService *service, const char *cause) {
    log_full(service->complained ? LOG_DEBUG : LOG_NOTICE, "Running without the %s bus for now: %s",
             kind_names[service->kind], cause);
    service->complained = true;
    service_disconnect(service);

    service->retry_delay = MIN(MAX(2 * service->retry_delay, RETRY_MIN_USEC), RETRY_MAX_USEC);
    int r = timer_arm(service->daemon->event, &service->retry, service->retry_delay, on_retry, service);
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
    service->complained = false;
    service->retry_delay = 0;
    bus_service_state_changed(service);
    return 1;
}

static int service_connect(BusService *service) {
    int r =
        service->kind == BUS_KIND_USER ? sd_bus_open_user(&service->bus) : sd_bus_open_system(&service->bus);
    if (r < 0)
        return r;

    /* Otherwise the loop's exit would wait for the bus daemon to read all that is queued. */
    r = sd_bus_set_close_on_exit(service->bus, false);
    if (r >= 0)
        r = sd_bus_attach_event(service->bus, service->daemon->event, SD_EVENT_PRIORITY_NORMAL);
    if (r >= 0)
        r = sd_bus_match_signal_async(service->bus, NULL, "org.freedesktop.DBus.Local", NULL,
                                      "org.freedesktop.DBus.Local", "Disconnected", on_disconnected, NULL,
                                      service);
    if (r >= 0)
        r = bus_manager_export(service);
    if (r >= 0)
        r = bus_objects_export(service);
    if (r >= 0)
        r = bus_log_export(service);
    if (r < 0)
        return r;

    /* A second daemon on the same host waits in line for the name. */
    return sd_bus_request_name_async(service->bus, NULL, BUS_NAME, SD_BUS_NAME_QUEUE, on_name, service);
}

static int on_retry(sd_event_source *source, uint64_t now, void *userdata) {
    BusService *service = userdata;

    if (service->bus) {
        service_fail(service, "it has stopped reading");
        return 0;
    }

    int r = service_connect(service);
    if (r < 0)
        service_fail(service, r == -ENOMEDIUM ? "its address is not set" : strerror(-r));
    return 0;
}

BusService *bus_service_new(Daemon *daemon, BusKind kind) {
    if (kind == BUS_KIND_NONE)
        return NULL;

    BusService *service = new0(BusService, 1);
    *service = (BusService){.daemon = daemon, .kind = kind};

    int r = timer_arm(daemon->event, &service->retry, 0, on_retry, service);
    if (r < 0)
        log_warning("Running without D-Bus: %s", strerror(-r));
    return service;
}

void bus_service_free(BusService *service) {
    if (!service)
        return;

    service_disconnect(service);
    sd_event_source_disable_unref(service->retry);
    json_unref(service->announced);
    json_unref(service->found);
    free(service);
}

static bool service_can_signal(BusService *service) {
    uint64_t queued;

    if (!service || !service->connected)
        return false;

    if (sd_bus_get_n_queued_write(service->bus, &queued) < 0 || queued <= QUEUED_MAX)
        return true;

    /* Listeners see the name go, and so know that they have missed signals. Not at once, since a call may be
     * the cause of this signal. */
    service->connected = false;
    timer_arm(service->daemon->event, &service->retry, 0, on_retry, service);
    return false;
}

int bus_emit_differences(BusService *service, const char *path, const char *interface, Json *old,
                         Json *current) {
    _cleanup_strv_ char **names = NULL;

    JSON_OBJECT_FOREACH (field, current)
        if (!json_equal(field.value, json_get(old, field.key)))
            strv_take(&names, bus_name_from_key(field.key));

    return names ? sd_bus_emit_properties_changed_strv(service->bus, path, interface, names) : 0;
}

void bus_service_resource_changed(BusService *service, const char *kind, Json *old, Json *current) {
    if (!service_can_signal(service))
        return;

    int r = bus_objects_signal(service, kind, old, current);
    if (r >= 0)
        r = bus_jobs_signal(service, old, current);
    if (r < 0)
        log_warning("Cannot signal a change of %s %s: %s", kind, kube_object_name(current ?: old),
                    strerror(-r));
}

void bus_service_drop_manager(BusService *service) {
    if (!service)
        return;

    while (!LIST_EMPTY(&service->calls))
        bus_call_refuse(LIST_FIRST(&service->calls), BUS_ERROR_NOT_SYNCED,
                        "the daemon is taking up new settings, and cannot say what has become of this call");
    if (service_can_signal(service))
        bus_objects_withdraw(service);
}

void bus_service_state_changed(BusService *service) {
    if (!service_can_signal(service))
        return;

    _cleanup_json_ Json *old = service->announced;
    service->announced = bus_daemon_view(service);
    if (!old)
        return;

    int r = bus_emit_differences(service, BUS_PATH, BUS_INTERFACE_MANAGER, old, service->announced);
    if (r < 0)
        log_debug("Cannot signal a change of the daemon's state: %s", strerror(-r));
}

int bus_append_property(sd_bus_message *reply, Json *view, const char *property) {
    _cleanup_free_ char *key = bus_name_to_key(property);

    return bus_append_view(reply, key, json_get(view, key));
}

int bus_refuse(sd_bus_error *bus_error, const char *name, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *text = xvasprintf(format, arguments), *printable = text_printable(text);
    va_end(arguments);

    int r = sd_bus_error_set(bus_error, name, printable);
    return r < 0 ? r : -EIO;
}
