/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/context.h"

#include "api/names.h"
#include "lib/base/text.h"

static int refuse_unsynced(sd_bus_error *bus_error) {
    return bus_refuse(bus_error, BUS_ERROR_NOT_SYNCED,
                      "the daemon has not yet heard from Kubernetes what exists");
}

static int check_kind(Runtime *runtime, const char *kind, const char *namespace, sd_bus_error *bus_error) {
    const Controller *controller = runtime_controller(runtime, kind);
    const char *message = NULL;

    if (!controller)
        return bus_refuse(bus_error, BUS_ERROR_NO_SUCH_KIND, "this daemon runs no controller for the kind %s",
                          kind);
    if (runtime_synced(runtime, controller, namespace))
        return 0;

    /* If the daemon can watch other kinds, a refusal means that this kind is not installed, or that RBAC
     * keeps it from this daemon. Any other failure is temporary. */
    int r = runtime_controller_error(runtime, controller, namespace, &message);
    if (runtime_error(runtime) || (r != -ENOENT && r != -EPERM))
        return refuse_unsynced(bus_error);
    return bus_refuse(bus_error, BUS_ERROR_NO_SUCH_KIND, "this daemon cannot see the kind %s: %s", kind,
                      r == -ENOENT ? "its CRD is not installed" : message);
}

static bool any_kind_is_synced(const Runtime *runtime, const char *namespace) {
    for (const Controller *const *controller = runtime_controllers(runtime); *controller; controller++)
        if (runtime_synced(runtime, *controller, namespace))
            return true;
    return false;
}

int bus_check_can_answer(const BusContext *context, const char *kind, const char *namespace,
                         sd_bus_error *bus_error) {
    const ControllerManager *manager = context->status->manager;

    namespace = isempty(namespace) ? NULL : namespace;

    if (namespace && !namespace_name_is_valid(namespace))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "that is not the name of a namespace");
    if (!manager)
        return bus_refuse(bus_error, BUS_ERROR_NOT_CONFIGURED, "%s", context->status->kubeconfig_problem);
    if (namespace && !controller_manager_watches(manager, namespace))
        return bus_refuse(bus_error, BUS_ERROR_NOT_WATCHED, "this daemon watches only %s",
                          controller_manager_state(manager).namespace);

    Runtime *runtime = controller_manager_runtime(manager);
    if (!isempty(kind))
        return check_kind(runtime, kind, namespace, bus_error);
    return any_kind_is_synced(runtime, namespace) ? 0 : refuse_unsynced(bus_error);
}
