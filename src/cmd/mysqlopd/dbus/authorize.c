/* SPDX-License-Identifier: Apache-2.0 */
/* Who is calling, and whether they may. Whatever goes wrong on the way is a refusal. */

#include <inttypes.h>
#include <pwd.h>

#include "client/resource.h"
#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define POLKIT_NAME "org.freedesktop.PolicyKit1"
#define POLKIT_PATH "/org/freedesktop/PolicyKit1/Authority"
#define POLKIT_INTERFACE POLKIT_NAME ".Authority"
#define POLKIT_ALLOW_USER_INTERACTION 1U

#define PROMPT_TIMEOUT (5 * USEC_PER_MINUTE)

/* Not getpwuid(), which may wait for a directory server. */
static char *caller_describe(uint32_t uid) {
    _cleanup_(fclosep) FILE *users = fopen("/etc/passwd", "re");

    for (const struct passwd *user; users && (user = fgetpwent(users));)
        if (user->pw_uid == uid)
            return xasprintf("%s (uid %" PRIu32 ")", user->pw_name, uid);
    return xasprintf("uid %" PRIu32, uid);
}

static void call_deny(BusCall *call, const char *name, const char *text) {
    log_about(LOG_DEBUG, &(LogFields){.caller = call->caller}, "Refusing %s to %s: %s", call->action,
              call->caller, text);
    bus_call_refuse(call, name, text);
}

static void call_deny_unasked(BusCall *call, const char *cause) {
    _cleanup_free_ char *text =
        xasprintf("only root may make changes through the daemon, since polkit cannot be asked: %s", cause);

    call_deny(call, SD_BUS_ERROR_ACCESS_DENIED, text);
}

static int on_verdict(sd_bus_message *answer, void *userdata, sd_bus_error *bus_error) {
    const sd_bus_error *failure = sd_bus_message_get_error(answer);
    BusCall *call = userdata;
    int allowed = false, could_authenticate = false;

    if (failure)
        call_deny_unasked(call, strempty(failure->message));
    else if (sd_bus_message_enter_container(answer, 'r', "bba{ss}") <= 0 ||
             sd_bus_message_read(answer, "bb", &allowed, &could_authenticate) <= 0)
        call_deny_unasked(call, "its answer cannot be read");
    else if (!allowed) {
        _cleanup_free_ char *text =
            xasprintf("polkit %s %s", could_authenticate ? "wants an admin's password for" : "does not allow",
                      call->action);

        call_deny(call,
                  could_authenticate ? SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED
                                     : SD_BUS_ERROR_ACCESS_DENIED,
                  text);
    } else if (bus_call_advance(call, BUS_STAGE_CHANGING))
        call->on_consent(call);
    return 1;
}

/* For rules to look at, and for the prompt. */
static int append_details(sd_bus_message *question, const BusCall *call) {
    if (!call->subject)
        return sd_bus_message_append(question, "a{ss}", 0);

    return sd_bus_message_append(
        question, "a{ss}", 5, "kind", view_kind_of(call->subject)->resource.kind, "namespace",
        json_get_string(call->subject, "namespace"), "name", json_get_string(call->subject, "name"), "member",
        strempty(call->change.member), "source", strempty(json_get_string(call->subject, "source")));
}

/* The subject is the caller's unique name, which unlike a process ID is never used again. */
static int call_ask_polkit(BusCall *call) {
    _cleanup_message_ sd_bus_message *question = NULL;
    bool interactive = sd_bus_message_get_allow_interactive_authorization(call->message) > 0;
    sd_bus *bus = call->service->bus;

    int r = sd_bus_message_new_method_call(bus, &question, POLKIT_NAME, POLKIT_PATH, POLKIT_INTERFACE,
                                           "CheckAuthorization");
    if (r >= 0)
        r = sd_bus_message_append(question, "(sa{sv})s", "system-bus-name", 1, "name", "s",
                                  sd_bus_message_get_sender(call->message), call->action);
    if (r >= 0)
        r = append_details(question, call);
    if (r >= 0)
        r = sd_bus_message_append(question, "us", interactive ? POLKIT_ALLOW_USER_INTERACTION : 0U, "");
    if (r < 0)
        return r;

    call->question = sd_bus_slot_unref(call->question);
    return sd_bus_call_async(bus, &call->question, question, on_verdict, call,
                             interactive ? PROMPT_TIMEOUT : BUS_REQUEST_TIMEOUT);
}

static int on_caller_known(sd_bus_message *answer, void *userdata, sd_bus_error *bus_error) {
    BusCall *call = userdata;

    if (sd_bus_message_is_method_error(answer, NULL) || sd_bus_message_read(answer, "u", &call->uid) <= 0) {
        bus_call_refuse(call, SD_BUS_ERROR_ACCESS_DENIED, "the bus does not say who is calling");
        return 1;
    }
    call->caller = caller_describe(call->uid);

    /* A user bus is its owner's alone, and polkit does not know the names on it. */
    bool user_bus = call->service->kind == BUS_KIND_USER;
    if (call->uid == 0 || (user_bus && call->uid == getuid())) {
        if (bus_call_advance(call, BUS_STAGE_CHANGING))
            call->on_consent(call);
    } else if (user_bus)
        call_deny(call, SD_BUS_ERROR_ACCESS_DENIED, "only its owner may make changes over a user bus");
    else if (bus_call_advance(call, BUS_STAGE_CONSENTING)) {
        int r = call_ask_polkit(call);
        if (r < 0)
            call_deny_unasked(call, strerror(-r));
    }
    return 1;
}

int bus_call_ask_consent(BusCall *call, const char *action, void (*on_consent)(BusCall *call)) {
    call->action = action;
    call->on_consent = on_consent;

    int r = sd_bus_call_method_async(call->service->bus, &call->question, "org.freedesktop.DBus",
                                     "/org/freedesktop/DBus", "org.freedesktop.DBus", "GetConnectionUnixUser",
                                     on_caller_known, call, "s", sd_bus_message_get_sender(call->message));
    if (r < 0) {
        bus_call_free(call);
        return r;
    }
    return 1;
}
