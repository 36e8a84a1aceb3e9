/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/log-control.h"

#include "lib/base/alloc.h"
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

/* In both of these, the call's state is the new value. */
static void on_level_authorized(BusCall *call) {
    const char *level = bus_call_state(call), *caller = bus_call_caller(call);

    log_about(LOG_NOTICE, &(LogFields){.caller = caller}, "Log level %s asked for by %s.", level, caller);
    log_set_level(log_level_from_string(level));
    bus_call_answer(call, NULL);
}

static void on_target_authorized(BusCall *call) {
    const char *target = bus_call_state(call), *caller = bus_call_caller(call);

    log_about(LOG_NOTICE, &(LogFields){.caller = caller}, "Log target %s asked for by %s.", target, caller);
    log_set_target((LogTarget) log_target_from_string(target));
    bus_call_answer(call, NULL);
}

/* sd-bus replies to Properties.Set as soon as a vtable's setter returns, which leaves no time to ask polkit.
 * This handler sees each message for the object before the vtable does, and takes over those calls. */
static int intercept_set(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    const BusContext *context = userdata;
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

    int r = bus_call_new(context->calls, message, BUS_STAGE_IDENTIFYING, NULL, &call, bus_error);
    if (r < 0)
        return r;

    bus_call_set_state(call, xstrdup(value), free);
    return bus_call_authorize(call, BUS_ACTION_MANAGE_DAEMON, NULL,
                              level ? on_level_authorized : on_target_authorized);
}

/* Only there so that introspection shows the properties as writable. */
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

int bus_log_control_export(BusContext *context, sd_bus *bus) {
    int r = sd_bus_add_object(bus, NULL, LOG_PATH, intercept_set, context);
    if (r < 0)
        return r;

    return sd_bus_add_object_vtable(bus, NULL, LOG_PATH, LOG_INTERFACE, vtable, context);
}
