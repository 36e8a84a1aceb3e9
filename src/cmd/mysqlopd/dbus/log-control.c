/* SPDX-License-Identifier: Apache-2.0 */
/* org.freedesktop.LogControl1(5), which `systemctl service-log-level` uses. */

#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define LOG_PATH "/org/freedesktop/LogControl1"
#define LOG_INTERFACE "org.freedesktop.LogControl1"

static int get_property(sd_bus *bus, const char *path, const char *interface, const char *property,
                        sd_bus_message *reply, void *userdata, sd_bus_error *bus_error) {
    const char *value = program_invocation_short_name;

    if (streq(property, "LogLevel"))
        value = log_level_to_string(log_get_level());
    else if (streq(property, "LogTarget"))
        value = log_target_to_string(log_get_target());
    return sd_bus_message_append(reply, "s", value);
}

static void on_consent(BusCall *call) {
    const char *level = json_get_string(call->data, "LogLevel"),
               *target = json_get_string(call->data, "LogTarget");

    log_about(LOG_NOTICE, &(LogFields){.caller = call->caller}, "Log %s %s asked for by %s.",
              level ? "level" : "target", level ?: target, call->caller);
    if (level)
        log_set_level(log_level_from_string(level));
    else
        log_set_target((LogTarget) log_target_from_string(target));
    bus_call_answer(call, NULL);
}

/* sd-bus replies as soon as a setter returns, which leaves no time for polkit. So this takes Set before it.
 */
static int intercept_set(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    const char *interface, *property, *value;
    BusCall *call;

    if (sd_bus_message_is_method_call(message, "org.freedesktop.DBus.Properties", "Set") <= 0 ||
        sd_bus_message_read(message, "ss", &interface, &property) <= 0 || !streq(interface, LOG_INTERFACE) ||
        !strv_contains(STRV("LogLevel", "LogTarget"), property))
        return 0;

    bool level = streq(property, "LogLevel");
    if (sd_bus_message_read(message, "v", "s", &value) <= 0 ||
        (level ? log_level_from_string(value) : log_target_from_string(value)) < 0)
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "%s must be %s", property,
                          level ? "a level of syslog, such as info" : "auto, journal, console or json");

    int r = bus_call_new(userdata, message, BUS_STAGE_IDENTIFYING, NULL, &call, bus_error);
    if (r < 0)
        return r;

    call->data = JSON_OBJECT({property, json_string(value)});
    return bus_call_ask_consent(call, BUS_ACTION_MANAGE_DAEMON, on_consent);
}

static int refuse_set(sd_bus *bus, const char *path, const char *interface, const char *property,
                      sd_bus_message *value, void *userdata, sd_bus_error *bus_error) {
    return -EPERM;
}

static const sd_bus_vtable vtable[] = {
    SD_BUS_VTABLE_START(0),
    SD_BUS_WRITABLE_PROPERTY("LogLevel", "s", get_property, refuse_set, 0, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_WRITABLE_PROPERTY("LogTarget", "s", get_property, refuse_set, 0, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_PROPERTY("SyslogIdentifier", "s", get_property, 0, SD_BUS_VTABLE_PROPERTY_CONST),
    SD_BUS_VTABLE_END,
};

int bus_log_export(BusService *service) {
    int r = sd_bus_add_object(service->bus, NULL, LOG_PATH, intercept_set, service);

    return r < 0 ? r : sd_bus_add_object_vtable(service->bus, NULL, LOG_PATH, LOG_INTERFACE, vtable, service);
}
