/* SPDX-License-Identifier: Apache-2.0 */
/* What is read from the API server: because the cache does not have it, or may not have it yet. */

#include "client/event.h"
#include "client/job.h"
#include "client/resource.h"
#include "client/view.h"
#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/text.h"

static int read_start(BusService *service, sd_bus_message *message, Json *subject, KubeCall request,
                      KubeDone on_done, sd_bus_error *bus_error) {
    BusCall *call;

    if (request.verb == KUBE_GET && !bus_object_name_is_valid(request.name))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "that is not the name of a %s",
                          request.resource->kind);

    int r = bus_call_new(service, message, BUS_STAGE_READING, subject, &call, bus_error);
    if (r < 0)
        return r;

    request.timeout = BUS_REQUEST_TIMEOUT;
    call->data = request.on_item ? json_new_array() : NULL;
    call->request = kube_request_new(service->daemon->manager->client, &request, on_done, call);
    return 1;
}

/* Takes over the view, which is absent if what was found is not what was asked for. */
static void read_finish(BusCall *call, const KubeResponse *response, Json *view, const char *missing) {
    if (response->result < 0 && response->result != -ENOENT)
        bus_call_refuse(call, BUS_ERROR_KUBERNETES, response->message);
    else if (response->result < 0 || !view)
        bus_call_refuse(call, missing,
                        call->subject ? "the cluster has no such operation" : "there is no such job");
    else
        bus_call_answer(call, view);
    json_unref(view);
}

static void on_operation(KubeRequest *request, const KubeResponse *response, void *userdata) {
    BusCall *call = userdata;
    bool ours =
        streq(json_get_string(response->object, "spec", "cluster"), json_get_string(call->subject, "name"));

    read_finish(call, response, ours ? operation_view_new(response->object) : NULL,
                BUS_ERROR_NO_SUCH_OPERATION);
}

int bus_method_get_operation(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    BusService *service = userdata;
    KubeCall request = {KUBE_GET, &view_operations, json_get_string(service->found, "namespace")};

    int r = sd_bus_message_read(message, "s", &request.name);
    return r < 0 ? r : read_start(service, message, service->found, request, on_operation, bus_error);
}

static void on_job(KubeRequest *request, const KubeResponse *response, void *userdata) {
    read_finish(userdata, response, job_view_new(response->object), BUS_ERROR_NO_SUCH_JOB);
}

int bus_method_get_job(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    KubeCall request = {KUBE_GET};
    const char *kind;

    int r = sd_bus_message_read(message, "sss", &kind, &request.namespace, &request.name);
    if (r < 0)
        return r;
    if (!job_kind_is_valid(kind) || isempty(request.namespace))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS,
                          "a job is a MySQLOperation, MySQLBackup or MySQLCluster in a namespace");

    r = bus_check_can_answer(userdata, kind, request.namespace, bus_error);
    if (r < 0)
        return r;

    request.resource = &view_kind_find(kind)->resource;
    return read_start(userdata, message, NULL, request, on_job, bus_error);
}

static void on_event(KubeRequest *request, Json *item, void *userdata) {
    BusCall *call = userdata;

    events_take(call->data, call->subject, item);
}

static void on_events(KubeRequest *request, const KubeResponse *response, void *userdata) {
    BusCall *call = userdata;

    if (response->result < 0)
        bus_call_refuse(call, BUS_ERROR_KUBERNETES, response->message);
    else
        bus_call_answer(call, call->data);
}

int bus_method_list_events(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    BusService *service = userdata;
    const KubeCall request = {KUBE_LIST, &kube_core_events, json_get_string(service->found, "namespace"),
                              .on_item = on_event};

    return read_start(service, message, service->found, request, on_events, bus_error);
}
