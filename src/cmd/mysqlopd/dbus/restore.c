/* SPDX-License-Identifier: Apache-2.0 */
/* The one change that is not made to an object, since it makes a new cluster, and its source may be gone. */

#include "client/restore.h"
#include "api/names.h"
#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/text.h"

static int read_options(sd_bus_message *message, RestoreRequest *request, sd_bus_error *bus_error) {
    static const char *const keys[] = {"Cluster", "Backup", "Time", "BeforeGTID", "Store", "SourceID"};
    const char **values[ELEMENTSOF(keys)] = {&request->cluster,     &request->backup, &request->time,
                                             &request->before_gtid, &request->store,  &request->source_id};
    const char *key;

    int r = sd_bus_message_enter_container(message, 'a', "{sv}");
    while (r >= 0 && (r = sd_bus_message_enter_container(message, 'e', "sv")) > 0) {
        r = sd_bus_message_read(message, "s", &key);
        if (r < 0)
            return r;

        /* To pass over one that is mistyped would restore to another point than was meant. */
        int index = text_lookup(keys, ELEMENTSOF(keys), key);
        if (index < 0)
            return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "there is no option %s", key);
        if (sd_bus_message_read(message, "v", "s", values[index]) <= 0)
            return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "the option %s must be a string", key);
        r = sd_bus_message_exit_container(message);
    }
    return r;
}

static void on_consent(BusCall *call) {
    Json *metadata = json_get(call->data, "metadata");

    if (!json_get(metadata, "annotations"))
        json_set(metadata, "annotations", json_new_object());
    json_set(json_get(metadata, "annotations"), ANNOTATION_REQUESTED_BY, json_string(call->caller));
    bus_call_submit(call, (KubeCall){
                              .verb = KUBE_CREATE,
                              .resource = &view_clusters,
                              .namespace = json_get_string(call->subject, "namespace"),
                              .body = TAKE_PTR(call->data),
                              .field_manager = "mysqlopctl",
                          });
}

static int restore_prepare(ControllerManager *manager, const char *namespace, const RestoreRequest *request,
                           Json **ret, sd_bus_error *bus_error) {
    _cleanup_json_ Json *source = controller_manager_get(manager, KIND_CLUSTER, namespace, request->cluster);
    _cleanup_error_ Error error = {};

    if (!cluster_name_is_valid(request->name) ||
        (!isempty(request->cluster) && !cluster_name_is_valid(request->cluster)))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "that is not the name of a cluster");

    int r = restore_object_new(request, source, NULL, ret, &error);
    if (r < 0)
        return bus_refuse(bus_error, r == -ENOENT ? BUS_ERROR_NO_SUCH_CLUSTER : SD_BUS_ERROR_INVALID_ARGS,
                          "%s", error_message(&error, r));
    return 0;
}

int bus_method_restore(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    _cleanup_json_ Json *object = NULL;
    BusService *service = userdata;
    RestoreRequest request = {};
    const char *namespace;
    BusCall *call;

    int r = sd_bus_message_read(message, "ss", &namespace, &request.name);
    if (r >= 0 && isempty(namespace))
        r = bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "a namespace is needed");
    if (r >= 0)
        r = read_options(message, &request, bus_error);
    if (r >= 0)
        r = bus_check_can_answer(service, KIND_CLUSTER, namespace, bus_error);
    if (r >= 0)
        r = restore_prepare(service->daemon->manager, namespace, &request, &object, bus_error);
    if (r < 0)
        return r;

    /* With a store, the data may be any cluster's, and a rule must not be told otherwise. */
    _cleanup_json_ Json *subject =
        JSON_OBJECT(
        {"namespace", json_string(namespace)},
        {"name", json_string(request.name)},
        {"source", json_string(isempty(request.store) && isempty(request.source_id) ? request.cluster : NULL)});
    r = bus_call_new(service, message, BUS_STAGE_IDENTIFYING, subject, &call, bus_error);
    if (r < 0)
        return r;

    call->data = TAKE_PTR(object);
    return bus_call_ask_consent(call, BUS_NAME ".restore", on_consent);
}
