/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/cluster.h"

#include "api/names.h"
#include "client/view.h"
#include "cmd/mysqlopd/dbus/change.h"
#include "cmd/mysqlopd/dbus/read.h"
#include "cmd/mysqlopd/dbus/resource.h"
#include "controllers/mysql/controller.h"

static Json *view_new(ControllerManager *manager, Json *object) {
    const Report *reports[MEMBERS_MAX] = {};

    if (manager)
        for (unsigned i = 0; i < MEMBERS_MAX; i++)
            reports[i] = mysql_member_report(controller_manager_runtime(manager),
                                             kube_object_namespace(object), kube_object_name(object), i);
    return cluster_view_new(object, reports);
}

static int change_member(sd_bus_message *message, ChangeType type, const BusObject *cluster,
                         sd_bus_error *bus_error) {
    Change change = {.type = type};

    int r = sd_bus_message_read(message, "s", &change.member);
    if (r < 0)
        return r;

    return bus_change(cluster, message, &change, bus_error);
}

static int method_switchover(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return change_member(message, CHANGE_SWITCHOVER, userdata, bus_error);
}

static int method_rebuild(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return change_member(message, CHANGE_REBUILD, userdata, bus_error);
}

static int method_restart(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return change_member(message, CHANGE_RESTART, userdata, bus_error);
}

static int method_promote(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    Change change = {.type = CHANGE_PROMOTE};
    int accept_data_loss;

    int r = sd_bus_message_read(message, "sb", &change.member, &accept_data_loss);
    if (r < 0)
        return r;

    change.accept_data_loss = accept_data_loss;
    return bus_change(userdata, message, &change, bus_error);
}

static int method_cutover(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    int accept_data_loss;

    int r = sd_bus_message_read(message, "b", &accept_data_loss);
    if (r < 0)
        return r;

    const Change change = {.type = CHANGE_CUTOVER, .accept_data_loss = accept_data_loss};
    return bus_change(userdata, message, &change, bus_error);
}

static int method_demote(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return bus_change(userdata, message, &(Change){.type = CHANGE_DEMOTE}, bus_error);
}

static int method_pause(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return bus_change(userdata, message, &(Change){.type = CHANGE_PAUSE}, bus_error);
}

static int method_resume(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return bus_change(userdata, message, &(Change){.type = CHANGE_RESUME}, bus_error);
}

static int method_stop(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return bus_change(userdata, message, &(Change){.type = CHANGE_STOP}, bus_error);
}

static int method_start(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return bus_change(userdata, message, &(Change){.type = CHANGE_START}, bus_error);
}

static int method_backup(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return bus_change(userdata, message, &(Change){.type = CHANGE_BACKUP}, bus_error);
}

static int method_verify(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    Change change = {.type = CHANGE_VERIFY};

    int r = sd_bus_message_read(message, "s", &change.backup);
    if (r < 0)
        return r;

    return bus_change(userdata, message, &change, bus_error);
}

static int method_list_backups(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    const BusObject *cluster = userdata;
    const BusSelection selection = {KIND_BACKUP, json_get_string(cluster->view, "namespace"),
                                    json_get_string(cluster->view, "name")};

    int r = bus_check_can_answer(cluster->context, selection.kind, selection.namespace, bus_error);
    if (r < 0)
        return r;

    return bus_objects_reply(cluster->context, &bus_resource_class, selection, message);
}

static const sd_bus_vtable vtable[] = {
    SD_BUS_VTABLE_START(0),
    BUS_CONSTANT("Namespace", "s"),
    BUS_CONSTANT("Name", "s"),
    BUS_CONSTANT("Created", "s"),
    BUS_CHANGING("Phase", "s"),
    BUS_CHANGING("Version", "s"),
    BUS_CHANGING("Durability", "s"),
    BUS_CHANGING("Primary", "s"),
    BUS_CHANGING("Replicas", "u"),
    BUS_CHANGING("ReadyReplicas", "u"),
    BUS_CHANGING("Paused", "b"),
    BUS_CHANGING("Stopped", "b"),
    BUS_CHANGING("Current", "b"),
    BUS_CHANGING("Healthy", "b"),
    BUS_CHANGING("LastBackup", "s"),
    BUS_CHANGING("RestorableFrom", "s"),
    BUS_CHANGING("LastDrill", "s"),
    BUS_CHANGING("DrillRestoreUSec", "t"),
    BUS_CHANGING("Images", "as"),
    BUS_CHANGING("Standby", "b"),
    BUS_CHANGING("Source", "a{sv}"),
    BUS_CHANGING("Seed", "a{sv}"),
    BUS_CHANGING("Router", "a{sv}"),
    BUS_CHANGING("TablesWithoutKey", "a{sv}"),
    BUS_CHANGING("Conditions", "aa{sv}"),
    BUS_CHANGING("Members", "aa{sv}"),
    SD_BUS_METHOD_WITH_ARGS("Switchover", SD_BUS_ARGS("s", member), SD_BUS_RESULT("s", operation),
                            method_switchover, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Promote", SD_BUS_ARGS("s", member, "b", accept_data_loss),
                            SD_BUS_RESULT("s", operation), method_promote, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Rebuild", SD_BUS_ARGS("s", member), SD_BUS_RESULT("s", operation),
                            method_rebuild, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Restart", SD_BUS_ARGS("s", member), SD_BUS_RESULT("s", operation),
                            method_restart, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Cutover", SD_BUS_ARGS("b", accept_data_loss), SD_BUS_RESULT("s", operation),
                            method_cutover, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Demote", SD_BUS_NO_ARGS, SD_BUS_RESULT("s", operation), method_demote,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Backup", SD_BUS_NO_ARGS, SD_BUS_RESULT("s", backup), method_backup,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Verify", SD_BUS_ARGS("s", backup), SD_BUS_RESULT("s", operation), method_verify,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Pause", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_pause,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Resume", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_resume,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Stop", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_stop,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Start", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_start,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Scale", SD_BUS_ARGS("u", replicas), SD_BUS_NO_RESULT, bus_method_scale,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("Reconcile", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, bus_method_reconcile,
                            SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("GetOperation", SD_BUS_ARGS("s", name), SD_BUS_RESULT("a{sv}", operation),
                            bus_method_get_operation, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("ListBackups", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", backups),
                            method_list_backups, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_METHOD_WITH_ARGS("ListEvents", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", events),
                            bus_method_list_events, SD_BUS_VTABLE_UNPRIVILEGED),
    SD_BUS_VTABLE_END,
};

const BusClass bus_cluster_class = {
    .prefix = BUS_PATH_CLUSTERS,
    .interface = BUS_INTERFACE_CLUSTER,
    .vtable = vtable,
    .only_kind = KIND_CLUSTER,
    .view_new = view_new,
};
