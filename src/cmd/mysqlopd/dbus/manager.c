/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/manager.h"

#include "api/names.h"
#include "cmd/mysqlopd/dbus/change.h"
#include "cmd/mysqlopd/dbus/cluster.h"
#include "cmd/mysqlopd/dbus/job.h"
#include "cmd/mysqlopd/dbus/read.h"
#include "cmd/mysqlopd/dbus/resource.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

Json *bus_manager_view_new(const BusContext *context) {
    DaemonState state = daemon_status_state(context->status);

    return daemon_view_new(&state);
}

static int get_property(sd_bus *bus, const char *path, const char *interface, const char *property,
                        sd_bus_message *reply, void *userdata, sd_bus_error *bus_error) {
    _cleanup_json_ Json *view = bus_manager_view_new(userdata);

    return bus_append_property(reply, view, property);
}

static int reply_list(const BusContext *context, sd_bus_message *message, const BusClass *class,
                      const char *kind, sd_bus_error *bus_error) {
    BusSelection selection = {.kind = kind};

    int r = sd_bus_message_read(message, "s", &selection.namespace);
    if (r < 0)
        return r;

    r = bus_check_can_answer(context, kind, selection.namespace, bus_error);
    if (r < 0)
        return r;

    return bus_objects_reply(context, class, selection, message);
}

static int reply_path(const BusContext *context, sd_bus_message *message, const BusClass *class,
                      const char *kind, sd_bus_error *bus_error) {
    const char *namespace, *name;

    int r = sd_bus_message_read(message, "ss", &namespace, &name);
    if (r < 0)
        return r;
    if (isempty(kind) || isempty(namespace) || !bus_object_name_is_valid(name))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "%sa namespace and a name are needed",
                          class->only_kind ? "" : "a kind, ");

    r = bus_check_can_answer(context, kind, namespace, bus_error);
    if (r < 0)
        return r;

    _cleanup_json_ Json *object = controller_manager_get(context->status->manager, kind, namespace, name);
    if (!object && class == &bus_cluster_class)
        return bus_refuse(bus_error, BUS_ERROR_NO_SUCH_CLUSTER, "there is no cluster %s in namespace %s",
                          name, namespace);
    if (!object)
        return bus_refuse(bus_error, BUS_ERROR_NO_SUCH_RESOURCE, "there is no %s %s in namespace %s", kind,
                          name, namespace);

    _cleanup_free_ char *path = bus_object_path(class, kind, namespace, name);
    return sd_bus_reply_method_return(message, "o", path);
}

static int read_resource_kind(sd_bus_message *message, const char **ret, sd_bus_error *bus_error) {
    int r = sd_bus_message_read(message, "s", ret);
    if (r < 0)
        return r;

    if (streq(*ret, KIND_CLUSTER))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS,
                          "for a " KIND_CLUSTER ", use ListClusters or GetCluster");
    return 0;
}

static int method_list_clusters(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return reply_list(userdata, message, &bus_cluster_class, KIND_CLUSTER, bus_error);
}

static int method_get_cluster(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return reply_path(userdata, message, &bus_cluster_class, KIND_CLUSTER, bus_error);
}

static int method_list_resources(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    const char *kind;

    int r = read_resource_kind(message, &kind, bus_error);
    if (r < 0)
        return r;

    return reply_list(userdata, message, &bus_resource_class, kind, bus_error);
}

static int method_get_resource(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    const char *kind;

    int r = read_resource_kind(message, &kind, bus_error);
    if (r < 0)
        return r;

    return reply_path(userdata, message, &bus_resource_class, kind, bus_error);
}

static int method_list_jobs(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return reply_list(userdata, message, &bus_job_class, NULL, bus_error);
}

static void on_reload_authorized(BusCall *call) {
    _cleanup_error_ Error error = {};
    const BusContext *context = bus_call_state(call);
    const char *caller = bus_call_caller(call);

    log_about(LOG_INFO, &(LogFields){.caller = caller}, "Reload asked for by %s.", caller);
    int r = context->reload(context->reload_userdata, &error);
    if (r < 0)
        return bus_call_refuse(call, BUS_ERROR_BAD_CONFIG, error_message(&error, r));

    bus_call_answer(call, NULL);
}

static int method_reload(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    BusContext *context = userdata;
    BusCall *call;

    int r = bus_call_new(context->calls, message, BUS_STAGE_IDENTIFYING, NULL, &call, bus_error);
    if (r < 0)
        return r;

    bus_call_set_state(call, context, NULL);
    return bus_call_authorize(call, BUS_ACTION_MANAGE_DAEMON, NULL, on_reload_authorized);
}

static const sd_bus_vtable vtable[] = {
    SD_BUS_VTABLE_START(0),
    SD_BUS_PROPERTY("Version", "s", get_property, 0, SD_BUS_VTABLE_PROPERTY_CONST),
    SD_BUS_PROPERTY("Identity", "s", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
    SD_BUS_PROPERTY("Leader", "s", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
    SD_BUS_PROPERTY("Leading", "b", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
    SD_BUS_PROPERTY("Server", "s", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
    SD_BUS_PROPERTY("Namespaces", "as", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
    SD_BUS_PROPERTY("Synced", "b", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
    SD_BUS_PROPERTY("Problem", "s", get_property, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
    SD_BUS_METHOD_WITH_ARGS("ListClusters", SD_BUS_ARGS("s", namespace), SD_BUS_RESULT("aa{sv}", clusters),
                            method_list_clusters, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("GetCluster", SD_BUS_ARGS("s", namespace, "s", name), SD_BUS_RESULT("o", cluster),
                            method_get_cluster, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("ListResources", SD_BUS_ARGS("s", kind, "s", namespace),
                            SD_BUS_RESULT("aa{sv}", resources), method_list_resources,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("GetResource", SD_BUS_ARGS("s", kind, "s", namespace, "s", name),
                            SD_BUS_RESULT("o", resource), method_get_resource, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("ListJobs", SD_BUS_ARGS("s", namespace), SD_BUS_RESULT("aa{sv}", jobs),
                            method_list_jobs, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("GetJob", SD_BUS_ARGS("s", kind, "s", namespace, "s", name),
                            SD_BUS_RESULT("a{sv}", job), bus_method_get_job, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Restore", SD_BUS_ARGS("s", namespace, "s", name, "a{sv}", options),
                            SD_BUS_RESULT("s", cluster), bus_method_restore, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Reload", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_reload,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_SIGNAL_WITH_ARGS("JobNew", SD_BUS_ARGS("o", job, "s", kind, "s", namespace, "s", name), 0),
    SD_BUS_SIGNAL_WITH_ARGS(
        "JobRemoved", SD_BUS_ARGS("o", job, "s", kind, "s", namespace, "s", name, "s", result, "s", message),
        0),
    SD_BUS_VTABLE_END,
};

int bus_manager_export(BusContext *context, sd_bus *bus) {
    int r = sd_bus_add_object_manager(bus, NULL, BUS_PATH);
    if (r < 0)
        return r;

    return sd_bus_add_object_vtable(bus, NULL, BUS_PATH, BUS_INTERFACE_MANAGER, vtable, context);
}
