/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"
#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

Json *bus_daemon_view(BusService *service) {
    DaemonState state = daemon_state(service->daemon);

    return daemon_view_new(&state);
}

static int get_property(sd_bus *bus, const char *path, const char *interface, const char *property,
                        sd_bus_message *reply, void *userdata, sd_bus_error *bus_error) {
    _cleanup_json_ Json *view = bus_daemon_view(userdata);

    return bus_append_property(reply, view, property);
}

static int refuse_unsynced(sd_bus_error *bus_error) {
    return bus_refuse(bus_error, BUS_ERROR_NOT_SYNCED,
                      "the daemon has not yet heard from Kubernetes what exists");
}

/* While other kinds can be seen, a refusal means that this one is not installed, or not for this daemon. */
static int check_kind(Runtime *runtime, const char *kind, const char *namespace, sd_bus_error *bus_error) {
    const Controller *controller = runtime_controller(runtime, kind);
    const char *message = NULL;

    if (!controller)
        return bus_refuse(bus_error, BUS_ERROR_NO_SUCH_KIND, "this daemon runs no controller for the kind %s",
                          kind);
    if (runtime_synced(runtime, controller, namespace))
        return 0;

    int r = runtime_controller_error(runtime, controller, namespace, &message);
    if (runtime_error(runtime) || (r != -ENOENT && r != -EPERM))
        return refuse_unsynced(bus_error);
    return bus_refuse(bus_error, BUS_ERROR_NO_SUCH_KIND, "this daemon cannot see the kind %s: %s", kind,
                      r == -ENOENT ? "its CRD is not installed" : message);
}

static bool any_kind_is_synced(const ControllerManager *manager, const char *namespace) {
    for (const Controller *const *controller = manager->controllers; *controller; controller++)
        if (runtime_synced(manager->runtime, *controller, namespace))
            return true;
    return false;
}

int bus_check_can_answer(BusService *service, const char *kind, const char *namespace,
                         sd_bus_error *bus_error) {
    const ControllerManager *manager = service->daemon->manager;

    namespace = isempty(namespace) ? NULL : namespace;

    if (namespace && !namespace_name_is_valid(namespace))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "that is not the name of a namespace");
    if (!manager)
        return bus_refuse(bus_error, BUS_ERROR_NOT_CONFIGURED, "%s", service->daemon->problem);
    if (namespace && manager->namespaces &&
        !strv_contains((const char *const *) manager->namespaces, namespace))
        return bus_refuse(bus_error, BUS_ERROR_NOT_WATCHED, "this daemon watches only %s",
                          manager->namespace_list);
    if (!isempty(kind))
        return check_kind(manager->runtime, kind, namespace, bus_error);
    return any_kind_is_synced(manager, namespace) ? 0 : refuse_unsynced(bus_error);
}

static int reply_list(BusService *service, sd_bus_message *message, const BusClass *class, const char *kind,
                      sd_bus_error *bus_error) {
    BusSelection selection = {.kind = kind};

    int r = sd_bus_message_read(message, "s", &selection.namespace);
    if (r >= 0)
        r = bus_check_can_answer(service, kind, selection.namespace, bus_error);
    return r < 0 ? r : bus_objects_reply(service, class, selection, message);
}

static int reply_path(BusService *service, sd_bus_message *message, const BusClass *class, const char *kind,
                      sd_bus_error *bus_error) {
    const char *namespace, *name;

    int r = sd_bus_message_read(message, "ss", &namespace, &name);
    if (r < 0)
        return r;
    if (isempty(kind) || isempty(namespace) || !bus_object_name_is_valid(name))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "%sa namespace and a name are needed",
                          class->only_kind ? "" : "a kind, ");

    r = bus_check_can_answer(service, kind, namespace, bus_error);
    if (r < 0)
        return r;

    _cleanup_json_ Json *object = controller_manager_get(service->daemon->manager, kind, namespace, name);
    if (!object)
        return bus_refuse(
            bus_error, class->only_kind ? BUS_ERROR_NO_SUCH_CLUSTER : BUS_ERROR_NO_SUCH_RESOURCE,
            "there is no %s %s in namespace %s", class->only_kind ? "cluster" : kind, name, namespace);

    _cleanup_free_ char *path = bus_object_path(class, kind, namespace, name);
    return sd_bus_reply_method_return(message, "o", path);
}

static int read_resource_kind(sd_bus_message *message, const char **ret, sd_bus_error *bus_error) {
    int r = sd_bus_message_read(message, "s", ret);

    if (r >= 0 && streq(*ret, KIND_CLUSTER))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS,
                          "for a " KIND_CLUSTER ", use ListClusters or GetCluster");
    return r;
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
    return r < 0 ? r : reply_list(userdata, message, &bus_resource_class, kind, bus_error);
}

static int method_get_resource(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    const char *kind;

    int r = read_resource_kind(message, &kind, bus_error);
    return r < 0 ? r : reply_path(userdata, message, &bus_resource_class, kind, bus_error);
}

static int method_list_jobs(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return reply_list(userdata, message, &bus_job_class, NULL, bus_error);
}

static void on_reload_consent(BusCall *call) {
    _cleanup_error_ Error error = {};
    Daemon *daemon = call->service->daemon;

    log_about(LOG_INFO, &(LogFields){.caller = call->caller}, "Reload asked for by %s.", call->caller);
    int r = daemon_reload(daemon, &error);
    if (r < 0)
        bus_call_refuse(call, BUS_ERROR_BAD_CONFIG, error_message(&error, r));
    else
        bus_call_answer(call, NULL);
}

static int method_reload(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    BusCall *call;

    int r = bus_call_new(userdata, message, BUS_STAGE_IDENTIFYING, NULL, &call, bus_error);
    return r < 0 ? r : bus_call_ask_consent(call, BUS_ACTION_MANAGE_DAEMON, on_reload_consent);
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

int bus_manager_export(BusService *service) {
    int r = sd_bus_add_object_manager(service->bus, NULL, BUS_PATH);
    if (r < 0)
        return r;

    return sd_bus_add_object_vtable(service->bus, NULL, BUS_PATH, BUS_INTERFACE_MANAGER, vtable, service);
}
