/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Between the files of the D-Bus service. bus.c keeps the connection, and bus-object.c makes objects of what
 * is in the cache. bus-manager.c, bus-cluster.c, bus-resource.c, bus-job.c and bus-log.c are an interface
 * each. A method that has to wait is a BusCall (bus-call.c): for consent in bus-consent.c, and for the API
 * server in bus-change.c and bus-read.c. Every method is "unprivileged" to sd-bus, whose own check would
 * block, and knows nothing of polkit. */

#include <sys/queue.h>

#include "client/bus-names.h"
#include "client/change.h"
#include "cmd/mysqlopd/dbus/bus.h"

typedef struct BusCall BusCall;

/* A sort of object. They are not registered one by one: each look-up goes to the daemon's cache, so that a
 * thousand of them cost no memory here. */
typedef struct BusClass {
    const char *prefix;
    const char *interface;
    const sd_bus_vtable *vtable;
    const char *only_kind; /* which its paths then leave out */
    bool (*covers)(const char *kind);

    /* Absent for a resource that has no such object. Without an manager it leaves out what always moves. */
    Json *(*view_new)(ControllerManager *manager, Json *object);
    bool sparse; /* that can happen */
} BusClass;

extern const BusClass bus_cluster_class, bus_resource_class, bus_job_class;

typedef struct BusShelf {
    BusService *service;
    const BusClass *class;
} BusShelf;

struct BusService {
    Daemon *daemon;
    BusKind kind;

    sd_bus *bus;
    bool connected; /* the bus daemon has given us the name, or a place in the queue for it */
    sd_event_source *retry;
    usec_t retry_delay;
    bool complained; /* about this outage */

    BusShelf shelves[3];
    Json *announced; /* the daemon's view, as the last signal left it */
    Json *found;     /* the view of the object that sd-bus last looked up, and is now asking about */
    LIST_HEAD(, BusCall) calls;
};

/* Each has an allowance of its own. Anyone may read, and anyone may keep a password prompt open, so neither
 * must crowd out a change by root. Nor must a flood of changes from callers who are not known yet. */
typedef enum BusStage {
    BUS_STAGE_READING,
    BUS_STAGE_IDENTIFYING, /* where every change begins */
    BUS_STAGE_CONSENTING,
    BUS_STAGE_CHANGING,
} BusStage;

struct BusCall {
    LIST_ENTRY(BusCall) link;
    BusService *service;
    BusStage stage;
    sd_bus_message *message;
    Json *subject; /* a view with at least a namespace and a name; absent for the daemon itself */

    const char *action; /* polkit's */
    void (*on_consent)(BusCall *call);
    uint32_t uid;
    char *caller;          /* for people */
    sd_bus_slot *question; /* to the bus daemon, and then to polkit */

    Change change; /* may point into the message */
    Json *data;    /* whatever else the method keeps */
    KubeRequest *request;
    bool creates; /* the request does, and the name is the result */
};

/* Within the 25 s that a bus client waits by default. */
#define BUS_REQUEST_TIMEOUT (15 * USEC_PER_SEC)

#define BUS_ACTION_MANAGE_DAEMON BUS_NAME ".manage-daemon"

/* For objects of a BusClass, whose properties are the keys of their views. */
#define BUS_CONSTANT(name, type) SD_BUS_PROPERTY(name, type, bus_object_get, 0, SD_BUS_VTABLE_PROPERTY_CONST)
#define BUS_CHANGING(name, type) \
    SD_BUS_PROPERTY(name, type, bus_object_get, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE)

/* Functions that take a bus_error return what a method handler should. */

/* bus.c */
int bus_emit_differences(BusService *service, const char *path, const char *interface, Json *old,
                         Json *current);
int bus_append_property(sd_bus_message *reply, Json *view, const char *property);

/* sd_bus_error_setf() for text that may quote a caller or a server. */
int bus_refuse(sd_bus_error *bus_error, const char *name, const char *format, ...) _printf_(3, 4);

/* bus-manager.c */
int bus_manager_export(BusService *service);
Json *bus_daemon_view(BusService *service);

/* Fails unless "there is none" would be a true answer. The kind may be NULL, and the namespace empty. */
int bus_check_can_answer(BusService *service, const char *kind, const char *namespace,
                         sd_bus_error *bus_error);

/* bus-object.c */
int bus_objects_export(BusService *service);
int bus_objects_signal(BusService *service, const char *kind, Json *old, Json *current);
void bus_objects_withdraw(BusService *service);
bool bus_object_name_is_valid(const char *name);
char *bus_object_path(const BusClass *class, const char *kind, const char *namespace, const char *name);
int bus_object_get(sd_bus *bus, const char *path, const char *interface, const char *property,
                   sd_bus_message *reply, void *userdata, sd_bus_error *bus_error);

/* An empty string selects all. */
typedef struct BusSelection {
    const char *kind;
    const char *namespace;
    const char *cluster;
} BusSelection;

int bus_objects_reply(BusService *service, const BusClass *class, BusSelection selection,
                      sd_bus_message *message);

/* bus-job.c and bus-log.c */
int bus_jobs_signal(BusService *service, Json *old, Json *current);
int bus_log_export(BusService *service);

/* bus-call.c. The service owns each call until one of the last three ends it. */
int bus_call_new(BusService *service, sd_bus_message *message, BusStage stage, Json *subject, BusCall **ret,
                 sd_bus_error *bus_error);
bool bus_call_advance(BusCall *call, BusStage stage); /* false if there is no room, and it has been refused */
void bus_call_free(BusCall *call);
void bus_call_refuse(BusCall *call, const char *name, const char *text);
void bus_call_answer(BusCall *call, Json *value); /* a view, an array of them, a string, or absent */

/* bus-consent.c. on_consent follows from the loop for root and for those whom polkit allows, and has to end
 * the call in time. Others are refused. */
int bus_call_ask_consent(BusCall *call, const char *action, void (*on_consent)(BusCall *call));

/* bus-change.c. The first three are for the object that the message is addressed to. */
int bus_change(BusService *service, sd_bus_message *message, const Change *change, sd_bus_error *bus_error);
int bus_method_scale(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);
int bus_method_reconcile(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);

/* Makes the request of a call that has consent, and takes over its body. */
void bus_call_submit(BusCall *call, KubeCall request);

/* bus-restore.c */
int bus_method_restore(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);

/* bus-read.c */
int bus_method_get_operation(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);
int bus_method_get_job(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);
int bus_method_list_events(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);
