/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Until the bus has said whose a call is, only its connection tells it from others. So the first call of each
 * gets in beyond the allowance, up to far more connections than a system bus gives one user. */
#define FIRST_CALLS_MAX 4096

#define TOO_MANY "too many calls are waiting for Kubernetes or for polkit"

static const struct {
    unsigned all;
    unsigned per_user; /* but for root, and where the user is known */
} allowances[] = {
    [BUS_STAGE_READING] = {4},
    [BUS_STAGE_IDENTIFYING] = {32},
    [BUS_STAGE_CONSENTING] = {32, 4},
    [BUS_STAGE_CHANGING] = {32, 16},
};

static bool stage_has_room(const BusService *service, BusStage stage, sd_bus_message *message, uint32_t uid) {
    unsigned all = 0, of_user = 0, of_connection = 0;

    for (const BusCall *call = LIST_FIRST(&service->calls); call; call = LIST_NEXT(call, link))
        if (call->stage == stage) {
            all++;
            of_user += call->uid == uid;
            of_connection +=
                streq(sd_bus_message_get_sender(call->message), sd_bus_message_get_sender(message));
        }

    if (stage == BUS_STAGE_IDENTIFYING && of_connection == 0)
        return all < FIRST_CALLS_MAX;
    return all < allowances[stage].all && (uid == 0 || of_user < allowances[stage].per_user);
}

int bus_call_new(BusService *service, sd_bus_message *message, BusStage stage, Json *subject, BusCall **ret,
                 sd_bus_error *bus_error) {
    if (!stage_has_room(service, stage, message, 0))
        return bus_refuse(bus_error, SD_BUS_ERROR_LIMITS_EXCEEDED, TOO_MANY);

    BusCall *call = new0(BusCall, 1);
    *call = (BusCall){
        .service = service,
        .stage = stage,
        .message = sd_bus_message_ref(message),
        .subject = json_ref(subject),
    };
    LIST_INSERT_HEAD(&service->calls, call, link);
    *ret = call;
    return 0;
}

bool bus_call_advance(BusCall *call, BusStage stage) {
    if (call->stage != stage && !stage_has_room(call->service, stage, call->message, call->uid)) {
        bus_call_refuse(call, SD_BUS_ERROR_LIMITS_EXCEEDED, TOO_MANY);
        return false;
    }

    call->stage = stage;
    return true;
}

void bus_call_free(BusCall *call) {
    LIST_REMOVE(call, link);
    sd_bus_slot_unref(call->question);
    kube_request_free(call->request);
    sd_bus_message_unref(call->message);
    json_unref(call->subject);
    json_unref(call->data);
    free(call->caller);
    free(call);
}

/* A reply can only fail along with the connection, which has a handler of its own. */
void bus_call_refuse(BusCall *call, const char *name, const char *text) {
    _cleanup_bus_error_ sd_bus_error bus_error = SD_BUS_ERROR_NULL;

    (void) bus_refuse(&bus_error, name, "%s", text);
    (void) sd_bus_reply_method_error(call->message, &bus_error);
    bus_call_free(call);
}

void bus_call_answer(BusCall *call, Json *value) {
    _cleanup_message_ sd_bus_message *reply = NULL;

    if (sd_bus_message_new_method_return(call->message, &reply) >= 0 &&
        (!value || bus_append_view(reply, NULL, value) >= 0))
        (void) sd_bus_send(NULL, reply, NULL);
    bus_call_free(call);
}
