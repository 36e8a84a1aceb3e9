/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/job.h"

#include "client/job.h"
#include "lib/base/alloc.h"

static Json *view_new(ControllerManager *manager, Json *object) {
    _cleanup_json_ Json *view = job_view_new(object);

    return job_view_has_ended(view) ? NULL : TAKE_PTR(view);
}

static const sd_bus_vtable vtable[] = {
    SD_BUS_VTABLE_START(0),           BUS_CONSTANT("Kind", "s"),
    BUS_CONSTANT("Namespace", "s"),   BUS_CONSTANT("Name", "s"),
    BUS_CONSTANT("Created", "s"),     BUS_CHANGING("Cluster", "s"),
    BUS_CHANGING("Type", "s"),        BUS_CHANGING("Member", "s"),
    BUS_CHANGING("Phase", "s"),       BUS_CHANGING("Reason", "s"),
    BUS_CHANGING("Message", "s"),     BUS_CHANGING("Progress", "u"),
    BUS_CHANGING("RequestedBy", "s"), SD_BUS_VTABLE_END,
};

const BusClass bus_job_class = {
    .prefix = BUS_PATH_JOBS,
    .interface = BUS_INTERFACE_JOB,
    .vtable = vtable,
    .covers = job_kind_is_valid,
    .view_new = view_new,
    .sparse = true,
};

int bus_job_emit_change(sd_bus *bus, Json *old, Json *current) {
    _cleanup_json_ Json *before = view_new(NULL, old), *after = job_view_new(current);
    bool ran = before, runs = after && !job_view_has_ended(after);

    if (ran == runs)
        return 0;

    Json *view = before ?: after;
    const char *kind = json_get_string(view, "kind"), *namespace = json_get_string(view, "namespace"),
               *name = json_get_string(view, "name");
    _cleanup_free_ char *path = bus_job_path(kind, namespace, name);
    if (runs)
        return sd_bus_emit_signal(bus, BUS_PATH, BUS_INTERFACE_MANAGER, "JobNew", "osss", path, kind,
                                  namespace, name);
    return sd_bus_emit_signal(bus, BUS_PATH, BUS_INTERFACE_MANAGER, "JobRemoved", "osssss", path, kind,
                              namespace, name, json_get_string(after, "phase") ?: "Deleted",
                              json_get_string(after, "message") ?: "");
}
