/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/change.h"

#include "api/kind.h"
#include "api/names.h"
#include "client/resource.h"
#include "client/restore.h"
#include "client/view.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* The state of a BusCall that changes something. The call is ended before the controller manager is replaced,
 * so its callbacks can rely on there being a manager. */
typedef struct PendingChange {
    const BusContext *context;
    Change change;     /* zeroed for a restore */
    Json *new_cluster; /* only for a restore */
    bool creates;      /* the request creates an object, whose name is the method's result */
} PendingChange;

/* The polkit action for each type of change. */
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
    [CHANGE_VERIFY] = BUS_NAME ".verify",
    [CHANGE_CUTOVER] = BUS_NAME ".cutover",
    [CHANGE_DEMOTE] = BUS_NAME ".demote",
};

static bool is_forced_cutover(const Change *change) {
    return change->type == CHANGE_CUTOVER && change->accept_data_loss;
}

/* A rule that allows cutovers must not thereby allow the loss of data. */
static const char *change_action(const Change *change) {
    return is_forced_cutover(change) ? BUS_NAME ".force-cutover" : actions[change->type];
}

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

static void pending_change_free(void *state) {
    PendingChange *pending = state;

    json_unref(pending->new_cluster);
    free(pending);
}

/* The call owns the result. */
static PendingChange *pending_change_new(const BusContext *context, BusCall *call) {
    PendingChange *pending = new0(PendingChange, 1);

    pending->context = context;
    bus_call_set_state(call, pending, pending_change_free);
    return pending;
}

/* A new reference to the cached resource that the view shows, or NULL. */
static Json *find_resource(const BusContext *context, Json *view) {
    return controller_manager_get(context->status->manager, api_kind_of(view)->resource.kind,
                                  json_get_string(view, "namespace"), json_get_string(view, "name"));
}

static char *describe_change(const char *method, const Change *change) {
    if (change->type == CHANGE_SCALE)
        return xasprintf("%s to %u", method, change->replicas);
    if (is_forced_cutover(change))
        return xasprintf("%s (accepting the loss of data)", method);
    if (!isempty(change->member))
        return xasprintf("%s (%s)", method, change->member);
    if (!isempty(change->backup))
        return xasprintf("%s (%s)", method, change->backup);
    return xstrdup(method);
}

/* The Event is about the call's target. If that is not cached, as with the new cluster of a restore, it is
 * about the object that the API server has returned. */
static void record_requester(const BusCall *call, Json *returned) {
    const PendingChange *pending = bus_call_state(call);
    const ControllerManager *manager = pending->context->status->manager;
    _cleanup_json_ Json *regarding =
        find_resource(pending->context, bus_call_target(call)) ?: json_ref(returned);
    _cleanup_free_ char *what = describe_change(bus_call_method(call), &pending->change);
    _cleanup_free_ char *note = xasprintf("%s asked for by %s on %s, over D-Bus.", what,
                                          bus_call_caller(call), controller_manager_node(manager));
    const LogFields fields = {json_get_string(regarding, "kind"), kube_object_namespace(regarding),
                              kube_object_name(regarding), "Requested", bus_call_caller(call)};

    log_about(LOG_NOTICE, &fields, "%s", note);
    kube_recorder_emit(controller_manager_recorder(manager), regarding, KUBE_EVENT_NORMAL, fields.reason,
                       bus_call_method(call), note);
}

static void on_submitted(KubeRequest *request, const KubeResponse *response, void *userdata) {
    BusCall *call = userdata;
    const PendingChange *pending = bus_call_state(call);

    if (response->result == -EEXIST)
        return bus_call_refuse(call, BUS_ERROR_ALREADY_EXISTS, response->message);
    if (response->result < 0)
        return bus_call_refuse(call, BUS_ERROR_KUBERNETES, response->message);

    _cleanup_json_ Json *name = pending->creates ? view_string(kube_object_name(response->object)) : NULL;
    record_requester(call, response->object);
    bus_call_answer(call, name);
}

/* Takes ownership of the request's body. */
static void submit(BusCall *call, KubeCall request) {
    PendingChange *pending = bus_call_state(call);

    request.urgent = true;
    pending->creates = request.verb == KUBE_CREATE;
    bus_call_send_request(call, controller_manager_client(pending->context->status->manager), request,
                          on_submitted);
    json_unref(request.body);
}

/* The request is built again from the current resource, since typing a password may have taken minutes. */
static void on_change_authorized(BusCall *call) {
    const PendingChange *pending = bus_call_state(call);
    _cleanup_error_ Error error = {};
    KubeCall request;

    _cleanup_json_ Json *resource = find_resource(pending->context, bus_call_target(call));
    if (!resource)
        return bus_call_refuse(call, BUS_ERROR_NO_SUCH_CLUSTER, "the resource has just been deleted");

    int r = change_prepare(&pending->change, resource, bus_call_caller(call), &request, &error);
    if (r < 0)
        return bus_call_refuse(call, error_name(r), error_message(&error, r));

    submit(call, request);
}

int bus_change(const BusObject *object, sd_bus_message *message, const Change *change,
               sd_bus_error *bus_error) {
    _cleanup_json_ Json *resource = find_resource(object->context, object->view);
    _cleanup_error_ Error error = {};
    KubeCall request;
    BusCall *call;

    /* A dry run, so that nobody is asked for a password for a change that would fail. It also checks the
     * member's name, so that a caller cannot put arbitrary text into the password prompt. */
    int r = change_prepare(change, resource, NULL, &request, &error);
    if (r < 0)
        return bus_refuse(bus_error, error_name(r), "%s", error_message(&error, r));
    json_unref(request.body);

    r = bus_call_new(object->context->calls, message, BUS_STAGE_IDENTIFYING, object->view, &call, bus_error);
    if (r < 0)
        return r;

    pending_change_new(object->context, call)->change = *change;
    return bus_call_authorize(call, change_action(change), change->member, on_change_authorized);
}

int bus_method_scale(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    Change change = {.type = CHANGE_SCALE};

    int r = sd_bus_message_read(message, "u", &change.replicas);
    if (r < 0)
        return r;

    return bus_change(userdata, message, &change, bus_error);
}

int bus_method_reconcile(sd_bus_message *message, void *userdata, sd_bus_error *bus_error) {
    return bus_change(userdata, message, &(Change){.type = CHANGE_RECONCILE}, bus_error);
}

static int read_restore_option(sd_bus_message *message, const char *key, RestoreRequest *request,
                               sd_bus_error *bus_error) {
    int with_backups = request->with_backups; /* sd-bus reads a boolean into an int */
    const struct {
        const char *key, *type;
        void *value;
    } options[] = {
        {"Cluster", "s", &request->cluster},
        {"Backup", "s", &request->backup},
        {"Time", "s", &request->time},
        {"BeforeGTID", "s", &request->before_gtid},
        {"Store", "s", &request->store},
        {"SourceID", "s", &request->source_id},
        {"KeySecret", "s", &request->key_secret},
        {"Replicas", "u", &request->replicas},
        {"Storage", "s", &request->storage},
        {"WithBackups", "b", &with_backups},
    };

    ARRAY_FOREACH (option, options, ELEMENTSOF(options)) {
        if (!streq(option->key, key))
            continue;
        if (sd_bus_message_read(message, "v", option->type, option->value) <= 0)
            return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "the option %s must have the type %s",
                              key, option->type);

        request->with_backups = with_backups;
        return 0;
    }

    /* Ignoring a mistyped option would restore to another point than the caller meant. */
    return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "there is no option %s", key);
}

static int read_restore_options(sd_bus_message *message, RestoreRequest *request, sd_bus_error *bus_error) {
    const char *key;

    int r = sd_bus_message_enter_container(message, 'a', "{sv}");
    if (r < 0)
        return r;

    while ((r = sd_bus_message_enter_container(message, 'e', "sv")) > 0) {
        r = sd_bus_message_read(message, "s", &key);
        if (r < 0)
            return r;

        r = read_restore_option(message, key, request, bus_error);
        if (r < 0)
            return r;

        r = sd_bus_message_exit_container(message);
        if (r < 0)
            return r;
    }
    return r;
}

static void on_restore_authorized(BusCall *call) {
    PendingChange *pending = bus_call_state(call);
    Json *metadata = json_get(pending->new_cluster, "metadata");

    if (!json_get(metadata, "annotations"))
        json_set(metadata, "annotations", json_new_object());
    json_set(json_get(metadata, "annotations"), ANNOTATION_REQUESTED_BY, json_string(bus_call_caller(call)));

    const KubeCall request = {
        .verb = KUBE_CREATE,
        .resource = &api_kinds[API_KIND_CLUSTER].resource,
        .namespace = json_get_string(bus_call_target(call), "namespace"),
        .body = TAKE_PTR(pending->new_cluster),
        .field_manager = "mysqlopctl",
    };
    submit(call, request);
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
    _cleanup_json_ Json *new_cluster = NULL;
    const BusContext *context = userdata;
    RestoreRequest request = {};
    const char *namespace;
    BusCall *call;

    int r = sd_bus_message_read(message, "ss", &namespace, &request.name);
    if (r < 0)
        return r;
    if (isempty(namespace))
        return bus_refuse(bus_error, SD_BUS_ERROR_INVALID_ARGS, "a namespace is needed");

    r = read_restore_options(message, &request, bus_error);
    if (r < 0)
        return r;

    r = bus_check_can_answer(context, KIND_CLUSTER, namespace, bus_error);
    if (r < 0)
        return r;

    r = restore_prepare(context->status->manager, namespace, &request, &new_cluster, bus_error);
    if (r < 0)
        return r;

    /* A polkit rule may allow restores from certain clusters only. If the caller names a store or a source
     * ID, the data may be that of any cluster, so the rule is given no source. */
    const char *source = isempty(request.store) && isempty(request.source_id) ? request.cluster : NULL;
    _cleanup_json_ Json *target =
        JSON_OBJECT({"namespace", json_string(namespace)},
                                              {"name", json_string(request.name)},
                                              {"source", json_string(source)});
    r = bus_call_new(context->calls, message, BUS_STAGE_IDENTIFYING, target, &call, bus_error);
    if (r < 0)
        return r;

    pending_change_new(context, call)->new_cluster = TAKE_PTR(new_cluster);
    return bus_call_authorize(call, BUS_NAME ".restore", NULL, on_restore_authorized);
}
