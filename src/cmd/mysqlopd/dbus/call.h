/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A BusCall is a D-Bus method call that cannot be answered at once, because it waits for polkit or for the
 * API server. This module keeps such calls, limits their number, and authorizes those that change something.
 *
 * A method handler makes the call with bus_call_new(). A read then goes straight to bus_call_send_request().
 * A change goes through bus_call_authorize() first. In the end the method's callback must call
 * bus_call_answer() or bus_call_refuse(), which free the call. The service may end a call at any time before
 * that, and no callback follows then.
 *
 * Every method is marked SD_BUS_VTABLE_UNPRIVILEGED and is authorized here instead, since the check built
 * into sd-bus would block the event loop and does not know polkit.
 *
 * Throughout this folder, a function that takes a bus_error returns what a method handler should return. */

#include "client/dbus.h"
#include "lib/kube/client.h"

/* The polkit action for reloading the daemon and for changing how it logs. */
#define BUS_ACTION_MANAGE_DAEMON BUS_NAME ".manage-daemon"

/* As sd_bus_error_setf(), but makes the text printable, since it may quote a caller or a server. */
int bus_refuse(sd_bus_error *bus_error, const char *name, const char *format, ...) _printf_(3, 4);

/* The calls that are waiting. It owns them. */
typedef struct BusCallList BusCallList;

/* On a user bus polkit is not asked: only the bus's owner and root may make changes. */
BusCallList *bus_call_list_new(bool user_bus);
void bus_call_list_free(BusCallList *list);

/* Both end every call. The first sends no replies, and is for a connection that has been lost. */
void bus_call_list_clear(BusCallList *list);
void bus_call_list_refuse_all(BusCallList *list, const char *name, const char *text);

typedef struct BusCall BusCall;

/* What a call is waiting for. Each stage has its own limit on the number of calls. Anyone may read, anyone
 * may leave a password prompt open, and anyone may send a flood of changes that will be denied. None of these
 * may leave root without room for a change. */
typedef enum BusStage {
    BUS_STAGE_READING,     /* the API server, for a read */
    BUS_STAGE_IDENTIFYING, /* the bus daemon, for the caller's UID; every change starts here */
    BUS_STAGE_AUTHORIZING, /* polkit */
    BUS_STAGE_CHANGING,    /* the API server, for an authorized change */
} BusStage;

/* The stage is READING or IDENTIFYING, and the call is refused if that stage is full. The target is a view
 * (client/view.h) of the resource that the call is about, with at least a namespace and a name, or NULL. */
int bus_call_new(BusCallList *list, sd_bus_message *message, BusStage stage, Json *target, BusCall **ret,
                 sd_bus_error *bus_error);

/* Whatever the method needs in its callbacks. free_state may be NULL, and is called when the call ends. */
void bus_call_set_state(BusCall *call, void *state, void (*free_state)(void *state));
void *bus_call_state(const BusCall *call);

Json *bus_call_target(const BusCall *call);
const char *bus_call_method(const BusCall *call);

/* Such as "alice (uid 1000)". Known from when the call is authorized. */
const char *bus_call_caller(const BusCall *call);

/* Calls on_authorized from the event loop if the caller is root or the owner of a user bus, or if polkit
 * allows the action. In every other case, including any failure along the way, the call is refused. The
 * member is the name of a cluster's member for polkit's rules to see, or NULL, and may point into the
 * message. Returns what a method handler should. */
int bus_call_authorize(BusCall *call, const char *action, const char *member,
                       void (*on_authorized)(BusCall *call));

/* Sends a request to the API server. on_done and on_item receive the call as their userdata. The request is
 * cancelled if the call ends first. */
void bus_call_send_request(BusCall *call, KubeClient *client, KubeCall request, KubeDone on_done);

/* The value is a view, an array of views, a string, or NULL for a method without a result. */
void bus_call_answer(BusCall *call, Json *value);
void bus_call_refuse(BusCall *call, const char *name, const char *text);

/* The steps of bus_call_authorize(), exported to test the limits. bus_call_advance() returns false if the
 * stage is full, and has then refused and freed the call. */
void bus_call_set_caller(BusCall *call, uint32_t uid);
bool bus_call_advance(BusCall *call, BusStage stage);
