/* SPDX-License-Identifier: Apache-2.0 */
/* A change is checked, then allowed, then made, and then recorded with who asked for it. */

#include "client/resource.h"
#include "client/view.h"
#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

static const char *const actions[] = {
    [CHANGE_SWITCHOVER] = BUS_NAME ".switchover",
    [CHANGE_PROMOTE] = BUS_NAME ".promote",
    [CHANGE_REBUILD] = BUS_NAME ".rebuild",
    [CHANGE_PAUSE] = BUS_NAME ".pause",
    [CHANGE_RESUME] = BUS_NAME ".pause",
    [CHANGE_SCALE] = BUS_NAME ".scale",
    [CHANGE_RESTART] = BUS_NAME ".restart",
    [CHANGE_STOP] = BUS_NAME ".stop",
    [CHANGE_START] = BUS_NAME ".stop",
    [CHANGE_RECONCILE] = BUS_NAME ".reconcile",
    [CHANGE_BACKUP] = BUS_NAME ".backup",
};

static const char *error_name(int r) {
    switch (r) {
    case -ENOENT:
        return BUS_ERROR_NO_SUCH_CLUSTER;
    case -ENXIO:
        return BUS_ERROR_NO_SUCH_MEMBER;
    case -EBUSY:
        return BUS_ERROR_OVERRULED;
    case -EOPNOTSUPP:
        return SD_BUS_ERROR_NOT_SUPPORTED;
    default:
        return SD_BUS_ERROR_INVALID_ARGS;
    }
}

static Json *subject_find(BusService *service, Json *subject) {
    return controller_manager_get(service->daemon->manager, view_kind_of(subject)->resource.kind,
                                  json_get_string(subject, "namespace"), json_get_string(subject, "name"));
}

static char *call_describe(const BusCall *call) {
    const char *method = sd_bus_message_get_member(call->message);

    if (call->change.type == CHANGE_SCALE)
        return xasprintf("%s to %u", method, call->change.replicas);
    return isempty(call->change.member) ? xstrdup(method) : xasprintf("%s (%s)", method, call->change.member);
}

static void call_record(BusCall *call, Json *answer) {
    ControllerManager *manager = call->service->daemon->manager;
    _cleanup_json_ Json *regarding = subject_find(call->service, call->subject) ?: json_ref(answer);
    _cleanup_free_ char *what = call_describe(call);
    _cleanup_free_ char *note =
        xasprintf("%s asked for by %s on %s, over D-Bus.", what, call->caller, manager->node);
    const LogFields fields = {json_get_string(regarding, "kind"), kube_object_namespace(regarding),
                              kube_object_name(regarding), "Requested", call->caller};

    log_about(LOG_NOTICE, &fields, "%s", note);
    kube_recorder_emit(manager->recorder, regarding, KUBE_EVENT_NORMAL, fields.reason,
                       sd_bus_message_get_member(call->message), note);
}

static void on_submitted(KubeRequest *request, const KubeResponse *response, void *userdata) {
    BusCall *call = userdata;

    if (response->result < 0)
        return bus_call_refuse(call,
                               response->result == -EEXIST ? BUS_ERROR_ALREADY_EXISTS : BUS_ERROR_KUBERNETES,
                               response->message);

    _cleanup_json_ Json *name = call->creates ? view_string(kube_object_name(response->object)) : NULL;
    call_record(call, response->object);
    bus_call_answer(call, name);
}

void bus_call_submit(BusCall *call, KubeCall request) {
    request.urgent = true;
    request.timeout = BUS_REQUEST_TIMEOUT;
    call->creates = request.verb == KUBE_CREATE;
    call->request = kube_request_new(call->service->daemon->manager->client, &request, on_submitted, call);
    json_unref(request.body);
}

/* Afresh, since a person may have taken minutes over the password. */
static void on_consent(BusCall *call) {
    _cleanup_json_ Json *object = subject_find(call->service, call->subject);
    _cleanup_error_ Error error = {};
    KubeCall request;

    int r = object ? change_prepare(&call->change, object, call->caller, &request, &error)
                   : error_set(&error, -ENOENT, "it has just been deleted");
    if (r < 0)
        bus_call_refuse(call, error_name(r), error_message(&error, r));
    else
        bus_call_submit(call, request);
}

int bus_change(BusService *service, sd_bus_message *message, const Change *change, sd_bus_error *bus_error) {
    _cleanup_json_ Json *object = subject_find(service, service->found);
    _cleanup_error_ Error error = {};
    KubeCall request;
    BusCall *call;

    /* Nobody is asked for a password for what would fail, and no prompt shows a caller's own text. */
    int r = change_prepare(change, object, NULL, &request, &error);
    if (r < 0)
        return bus_refuse(bus_error, error_name(r), "%s", error_message(&error, r));
    json_unref(request.body);

    r = bus_call_new(service, message, BUS_STAGE_IDENTIFYING, service->found, &call, bus_error);
    if (r < 0)
        return r;

    call->change = *change;
    return bus_call_ask_consent(call, actions[change->type], on_consent);
}

int bus_method_scale(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    Change change = {.type = CHANGE_SCALE};

    int r = sd_bus_message_read(message, "u", &change.replicas);
    return r < 0 ? r : bus_change(userdata, message, &change, bus_error);
}

int bus_method_reconcile(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return bus_change(userdata, message, &(Change){.type = CHANGE_RECONCILE}, bus_error);
}
