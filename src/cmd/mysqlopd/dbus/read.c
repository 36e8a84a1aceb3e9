/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/read.h"

#include "api/kind.h"
#include "client/change.h"
#include "client/event.h"
#include "client/job.h"
#include "client/resource.h"
#include "client/view.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

static void events_free(void *events) {
    json_unref(events);
}

static int read_start(const BusContext *context, sd_bus_message *message, Json *target, KubeCall request,
                      KubeDone on_done, sd_bus_error *bus_error) {
    BusCall *call;

    if (request.verb == KUBE_GET && !bus_object_name_is_valid(request.name))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "that is not the name of a %s",
                          request.resource->kind);

    int r = bus_call_new(context->calls, message, BUS_STAGE_READING, target, &call, bus_error);
    if (r < 0)
        return r;

    /* The one list is that of Events, which on_event() collects in the call's state. */
    if (request.verb == KUBE_LIST)
        bus_call_set_state(call, json_new_array(), events_free);
    bus_call_send_request(call, controller_manager_client(context->status->manager), request, on_done);
    return 1;
}

/* The view is NULL if the object that was found is not of the sort that was asked for. */
static void read_finish(BusCall *call, const KubeResponse *response, Json *view, const char *missing_name,
                        const char *missing_text) {
    if (response->result < 0 && response->result != -ENOENT)
        return bus_call_refuse(call, BUS_ERROR_KUBERNETES, response->message);
    if (response->result < 0 || !view)
        return bus_call_refuse(call, missing_name, missing_text);
    bus_call_answer(call, view);
}

static void on_operation(KubeRequest *request, const KubeResponse *response, void *userdata) {
    BusCall *call = userdata;
    bool of_this_cluster = streq(json_get_string(response->object, "spec", "cluster"),
                                 json_get_string(bus_call_target(call), "name"));
    _cleanup_json_ Json *view = of_this_cluster ? operation_view_new(response->object) : NULL;

    read_finish(call, response, view, BUS_ERROR_NO_SUCH_OPERATION, "the cluster has no such operation");
}

int bus_method_get_operation(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    const BusObject *cluster = userdata;
    KubeCall request = {KUBE_GET, &api_kinds[API_KIND_OPERATION].resource,
                        json_get_string(cluster->view, "namespace")};

    int r = sd_bus_message_read(message, "s", &request.name);
    if (r < 0)
        return r;

    return read_start(cluster->context, message, cluster->view, request, on_operation, bus_error);
}

static void on_job(KubeRequest *request, const KubeResponse *response, void *userdata) {
    _cleanup_json_ Json *view = job_view_new(response->object);

    read_finish(userdata, response, view, BUS_ERROR_NO_SUCH_JOB, "there is no such job");
}

int bus_method_get_job(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    KubeCall request = {KUBE_GET};
    const char *kind;

    int r = sd_bus_message_read(message, "sss", &kind, &request.namespace, &request.name);
    if (r < 0)
        return r;
    if (!job_kind_is_valid(kind) || isempty(request.namespace)) {
        _cleanup_free_ char *kinds = job_kind_names();

        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "a job is a %s in a namespace", kinds);
    }

    r = bus_check_can_answer(userdata, kind, request.namespace, bus_error);
    if (r < 0)
        return r;

    request.resource = &api_kind_find(kind)->resource;
    return read_start(userdata, message, NULL, request, on_job, bus_error);
}

static void on_event(KubeRequest *request, Json *item, void *userdata) {
    BusCall *call = userdata;

    event_views_add(bus_call_state(call), bus_call_target(call), item);
}

static void on_events(KubeRequest *request, const KubeResponse *response, void *userdata) {
    BusCall *call = userdata;

    if (response->result < 0)
        bus_call_refuse(call, BUS_ERROR_KUBERNETES, response->message);
    else
        bus_call_answer(call, bus_call_state(call));
}

int bus_method_list_events(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    const BusObject *object = userdata;
    const KubeCall request = {KUBE_LIST, &kube_core_events, json_get_string(object->view, "namespace"),
                              .on_item = on_event};

    return read_start(object->context, message, object->view, request, on_events, bus_error);
}
