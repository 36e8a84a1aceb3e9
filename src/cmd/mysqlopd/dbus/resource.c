/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/resource.h"

#include "client/resource.h"
#include "cmd/mysqlopd/dbus/change.h"
#include "cmd/mysqlopd/dbus/read.h"

static bool covers(const char *name) {
    const ApiKind *kind = api_kind_find(name);

    return kind && !api_kind_is_cluster(kind);
}

static Json *view_new(ControllerManager *manager, Json *object) {
    return resource_view_new(object);
}

static const sd_bus_vtable vtable[] = {
    SD_BUS_VTABLE_START(0),
    BUS_CONSTANT("Kind", "s"),
    BUS_CONSTANT("Namespace", "s"),
    BUS_CONSTANT("Name", "s"),
    BUS_CONSTANT("Created", "s"),
    BUS_CHANGING("Phase", "s"),
    BUS_CHANGING("Cluster", "s"),
    BUS_CHANGING("Replicas", "u"),
    BUS_CHANGING("ReadyReplicas", "u"),
    BUS_CHANGING("Current", "b"),
    BUS_CHANGING("Healthy", "b"),
    BUS_CHANGING("Message", "s"),
    BUS_CHANGING("Conditions", "aa{sv}"),
    BUS_CHANGING("Details", "a{sv}"),
    SD_BUS_METHOD_WITH_ARGS("Scale", SD_BUS_ARGS("u", replicas), SD_BUS_NO_RESULT, bus_method_scale,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Reconcile", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, bus_method_reconcile,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("ListEvents", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", events),
                            bus_method_list_events, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_VTABLE_END,
};

const BusClass bus_resource_class = {
    .prefix = BUS_PATH_RESOURCES,
    .interface = BUS_INTERFACE_RESOURCE,
    .vtable = vtable,
    .covers = covers,
    .view_new = view_new,
};
