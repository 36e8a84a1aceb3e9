/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/call.h"

#include <inttypes.h>
#include <pwd.h>
#include <sys/queue.h>

#include "client/resource.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define POLKIT_NAME "org.freedesktop.PolicyKit1"
#define POLKIT_PATH "/org/freedesktop/PolicyKit1/Authority"
#define POLKIT_INTERFACE POLKIT_NAME ".Authority"
#define POLKIT_ALLOW_USER_INTERACTION 1U

/* Shorter than the 25 s that a bus client waits by default. */
#define REQUEST_TIMEOUT (15 * USEC_PER_SEC)
#define PROMPT_TIMEOUT (5 * USEC_PER_MINUTE)

/* Until the bus daemon has given the UID, callers can be told apart only by their connections. So that one
 * user's flood does not shut out the others, the first call of each connection may exceed the stage's limit,
 * up to this number. That is far more connections than a system bus allows one user. */
#define FIRST_CALLS_MAX 4096

#define TOO_MANY "too many calls are waiting for Kubernetes or for polkit"

static const struct {
    unsigned all;
    unsigned per_user; /* does not apply to root, nor while the user is unknown */
} limits[] = {
    [BUS_STAGE_READING] = {4},
    [BUS_STAGE_IDENTIFYING] = {32},
    [BUS_STAGE_AUTHORIZING] = {32, 4},
    [BUS_STAGE_CHANGING] = {32, 16},
};

struct BusCallList {
    bool user_bus;
    LIST_HEAD(, BusCall) calls;
};

struct BusCall {
    BusCallList *list;
    LIST_ENTRY(BusCall) link;
    BusStage stage;
    sd_bus_message *message;
    Json *target;
    KubeRequest *request;

    void *state;
    void (*free_state)(void *state);

    /* For authorization. */
    const char *action;
    const char *member;
    void (*on_authorized)(BusCall *call);
    uint32_t uid;
    char *caller;
    sd_bus_slot *question; /* our own pending call: to the bus daemon, and then to polkit */
};

int bus_refuse(sd_bus_error *bus_error, const char *name, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    _cleanup_free_ char *text = xvasprintf(format, arguments), *printable = text_printable(text);
    va_end(arguments);

    int r = sd_bus_error_set(bus_error, name, printable);
    return r < 0 ? r : -EIO;
}

static void call_free(BusCall *call) {
    LIST_REMOVE(call, link);
    sd_bus_slot_unref(call->question);
    kube_request_free(call->request);
    sd_bus_message_unref(call->message);
    json_unref(call->target);
    if (call->free_state)
        call->free_state(call->state);
    free(call->caller);
    free(call);
}

BusCallList *bus_call_list_new(bool user_bus) {
    BusCallList *list = new0(BusCallList, 1);

    list->user_bus = user_bus;
    return list;
}

void bus_call_list_clear(BusCallList *list) {
    while (!LIST_EMPTY(&list->calls))
        call_free(LIST_FIRST(&list->calls));
}

void bus_call_list_refuse_all(BusCallList *list, const char *name, const char *text) {
    while (!LIST_EMPTY(&list->calls))
        bus_call_refuse(LIST_FIRST(&list->calls), name, text);
}

void bus_call_list_free(BusCallList *list) {
    if (!list)
        return;

    bus_call_list_clear(list);
    free(list);
}

static bool stage_has_room(const BusCallList *list, BusStage stage, sd_bus_message *message, uint32_t uid) {
    unsigned all = 0, of_user = 0, of_connection = 0;

    for (const BusCall *call = LIST_FIRST(&list->calls); call; call = LIST_NEXT(call, link))
        if (call->stage == stage) {
            all++;
            of_user += call->uid == uid;
            of_connection +=
                streq(sd_bus_message_get_sender(call->message), sd_bus_message_get_sender(message));
        }

    if (stage == BUS_STAGE_IDENTIFYING && of_connection == 0)
        return all < FIRST_CALLS_MAX;
    return all < limits[stage].all && (uid == 0 || of_user < limits[stage].per_user);
}

int bus_call_new(BusCallList *list, sd_bus_message *message, BusStage stage, Json *target, BusCall **ret,
                 sd_bus_error *bus_error) {
    if (!stage_has_room(list, stage, message, 0))
        return bus_refuse(bus_error, SD_BUS_ERROR_LIMITS_EXCEEDED, TOO_MANY);

    BusCall *call = new0(BusCall, 1);
    *call = (BusCall){
        .list = list,
        .stage = stage,
        .message = sd_bus_message_ref(message),
        .target = json_ref(target),
    };
    LIST_INSERT_HEAD(&list->calls, call, link);
    *ret = call;
    return 0;
}

bool bus_call_advance(BusCall *call, BusStage stage) {
    if (call->stage != stage && !stage_has_room(call->list, stage, call->message, call->uid)) {
        bus_call_refuse(call, SD_BUS_ERROR_LIMITS_EXCEEDED, TOO_MANY);
        return false;
    }

    call->stage = stage;
    return true;
}

void bus_call_set_state(BusCall *call, void *state, void (*free_state)(void *state)) {
    call->state = state;
    call->free_state = free_state;
}

void *bus_call_state(const BusCall *call) {
    return call->state;
}

Json *bus_call_target(const BusCall *call) {
    return call->target;
}

const char *bus_call_method(const BusCall *call) {
    return sd_bus_message_get_member(call->message);
}

const char *bus_call_caller(const BusCall *call) {
    return call->caller;
}

void bus_call_send_request(BusCall *call, KubeClient *client, KubeCall request, KubeDone on_done) {
    request.timeout = REQUEST_TIMEOUT;
    call->request = kube_request_new(client, &request, on_done, call);
}

/* A failure to reply is ignored, here and below. It means that the connection has failed, which bus.c
 * handles. */
void bus_call_refuse(BusCall *call, const char *name, const char *text) {
    _cleanup_bus_error_ sd_bus_error bus_error = SD_BUS_ERROR_NULL;

    (void) bus_refuse(&bus_error, name, "%s", text);
    (void) sd_bus_reply_method_error(call->message, &bus_error);
    call_free(call);
}

void bus_call_answer(BusCall *call, Json *value) {
    _cleanup_message_ sd_bus_message *reply = NULL;

    if (sd_bus_message_new_method_return(call->message, &reply) >= 0 &&
        (!value || bus_append_view(reply, NULL, value) >= 0))
        (void) sd_bus_send(NULL, reply, NULL);
    call_free(call);
}

/* Reads /etc/passwd itself, since getpwuid() may block on a directory server. */
static char *caller_describe(uint32_t uid) {
    _cleanup_(fclosep) FILE *users = fopen("/etc/passwd", "re");

    for (const struct passwd *user; users && (user = fgetpwent(users));)
        if (user->pw_uid == uid)
            return xasprintf("%s (uid %" PRIu32 ")", user->pw_name, uid);
    return xasprintf("uid %" PRIu32, uid);
}

void bus_call_set_caller(BusCall *call, uint32_t uid) {
    call->uid = uid;
    call->caller = caller_describe(uid);
}

static void call_allow(BusCall *call) {
    if (bus_call_advance(call, BUS_STAGE_CHANGING))
        call->on_authorized(call);
}

static void call_deny(BusCall *call, const char *name, const char *text) {
    log_about(LOG_DEBUG, &(LogFields){.caller = call->caller}, "Refusing %s to %s: %s", call->action,
              call->caller, text);
    bus_call_refuse(call, name, text);
}

static void call_deny_without_polkit(BusCall *call, const char *cause) {
    _cleanup_free_ char *text =
        xasprintf("only root may make changes through the daemon, since polkit cannot be asked: %s", cause);

    call_deny(call, SD_BUS_ERROR_ACCESS_DENIED, text);
}

static void call_follow_polkit(BusCall *call, sd_bus_message *answer) {
    const sd_bus_error *failure = sd_bus_message_get_error(answer);
    int allowed = false, could_authenticate = false;

    if (failure)
        return call_deny_without_polkit(call, strempty(failure->message));
    if (sd_bus_message_enter_container(answer, 'r', "bba{ss}") <= 0 ||
        sd_bus_message_read(answer, "bb", &allowed, &could_authenticate) <= 0)
        return call_deny_without_polkit(call, "its answer cannot be read");
    if (allowed)
        return call_allow(call);

    if (could_authenticate) {
        _cleanup_free_ char *text = xasprintf("polkit wants an admin's password for %s", call->action);

        return call_deny(call, SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED, text);
    }

    _cleanup_free_ char *text = xasprintf("polkit does not allow %s", call->action);
    call_deny(call, SD_BUS_ERROR_ACCESS_DENIED, text);
}

static int on_polkit_answer(sd_bus_message *answer, void *userdata, sd_bus_error *bus_error) {
    call_follow_polkit(userdata, answer);
    return 1;
}

/* The details of the action, which polkit's rules can look up and its password prompt can show. */
static int append_details(sd_bus_message *question, const BusCall *call) {
    if (!call->target)
        return sd_bus_message_append(question, "a{ss}", 0);

    return sd_bus_message_append(question, "a{ss}", 5, "kind", api_kind_of(call->target)->resource.kind,
                                 "namespace", json_get_string(call->target, "namespace"), "name",
                                 json_get_string(call->target, "name"), "member", strempty(call->member),
                                 "source", strempty(json_get_string(call->target, "source")));
}

static int call_ask_polkit(BusCall *call) {
    _cleanup_message_ sd_bus_message *question = NULL;
    bool interactive = sd_bus_message_get_allow_interactive_authorization(call->message) > 0;
    sd_bus *bus = sd_bus_message_get_bus(call->message);

    int r = sd_bus_message_new_method_call(bus, &question, POLKIT_NAME, POLKIT_PATH, POLKIT_INTERFACE,
                                           "CheckAuthorization");
    if (r < 0)
        return r;

    /* The caller is identified by its unique bus name, which unlike a process ID is never reused. */
    r = sd_bus_message_append(question, "(sa{sv})s", "system-bus-name", 1, "name", "s",
                              sd_bus_message_get_sender(call->message), call->action);
    if (r < 0)
        return r;

    r = append_details(question, call);
    if (r < 0)
        return r;

    r = sd_bus_message_append(question, "us", interactive ? POLKIT_ALLOW_USER_INTERACTION : 0U, "");
    if (r < 0)
        return r;

    call->question = sd_bus_slot_unref(call->question);
    return sd_bus_call_async(bus, &call->question, question, on_polkit_answer, call,
                             interactive ? PROMPT_TIMEOUT : REQUEST_TIMEOUT);
}

static void call_check_caller(BusCall *call) {
    if (call->uid == 0)
        return call_allow(call);

    /* A user bus belongs to one user, and polkit does not know the names on it. */
    if (call->list->user_bus) {
        if (call->uid == getuid())
            return call_allow(call);
        return call_deny(call, SD_BUS_ERROR_ACCESS_DENIED, "only its owner may make changes over a user bus");
    }

    if (!bus_call_advance(call, BUS_STAGE_AUTHORIZING))
        return;

    int r = call_ask_polkit(call);
    if (r < 0)
        call_deny_without_polkit(call, strerror(-r));
}

static int on_caller_known(sd_bus_message *answer, void *userdata, sd_bus_error *bus_error) {
    BusCall *call = userdata;
    uint32_t uid;

    if (sd_bus_message_is_method_error(answer, NULL) || sd_bus_message_read(answer, "u", &uid) <= 0) {
        bus_call_refuse(call, SD_BUS_ERROR_ACCESS_DENIED, "the bus does not say who is calling");
        return 1;
    }

    bus_call_set_caller(call, uid);
    call_check_caller(call);
    return 1;
}

int bus_call_authorize(BusCall *call, const char *action, const char *member,
                       void (*on_authorized)(BusCall *call)) {
    call->action = action;
    call->member = member;
    call->on_authorized = on_authorized;

    int r = sd_bus_call_method_async(sd_bus_message_get_bus(call->message), &call->question,
                                     "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus",
                                     "GetConnectionUnixUser", on_caller_known, call, "s",
                                     sd_bus_message_get_sender(call->message));
    if (r < 0) {
        call_free(call);
        return r;
    }
    return 1;
}
