/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/bus.h"

#include "api/kind.h"
#include "client/change.h"
#include "client/dbus.h"
#include "client/restore.h"
#include "client/view.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define INTERFACE_PROPERTIES "org.freedesktop.DBus.Properties"
#define PASSWORD_TIMEOUT_USEC (5 * USEC_PER_MINUTE)

typedef struct BusTransport {
    Transport transport;
    sd_bus *bus;
} BusTransport;

static const struct {
    const char *name;
    int code;
    const char *text; /* if not NULL, replaces the message that came with the error */
} errors[] = {
    {BUS_ERROR_NO_SUCH_CLUSTER, -ENOENT},
    {BUS_ERROR_NO_SUCH_OPERATION, -ENOENT},
    {BUS_ERROR_NO_SUCH_JOB, -ENOENT},
    {BUS_ERROR_NO_SUCH_RESOURCE, -ENOENT},
    {BUS_ERROR_NO_SUCH_KIND, -EOPNOTSUPP},
    {SD_BUS_ERROR_UNKNOWN_METHOD, -EOPNOTSUPP, "the running mysqlopd is too old for that: restart it"},
    {BUS_ERROR_NO_SUCH_MEMBER, -ENXIO},
    {SD_BUS_ERROR_UNKNOWN_OBJECT, -ENOENT, "the resource has just been deleted"},
    {SD_BUS_ERROR_SERVICE_UNKNOWN, -ESRCH, "mysqlopd has stopped"},
    {SD_BUS_ERROR_NAME_HAS_NO_OWNER, -ESRCH, "mysqlopd has stopped"},
    {SD_BUS_ERROR_NO_REPLY, -ETIMEDOUT,
     "mysqlopd does not answer; --kubeconfig goes to Kubernetes without it"},
    {SD_BUS_ERROR_TIMEOUT, -ETIMEDOUT,
     "mysqlopd does not answer; --kubeconfig goes to Kubernetes without it"},
};

/* Turns a D-Bus error into an errno and a message for the user. */
static int explain(const sd_bus_error *bus_error, int r, Error *error) {
    ARRAY_FOREACH (known, errors, ELEMENTSOF(errors))
        if (sd_bus_error_has_name(bus_error, known->name))
            return error_set(error, known->code, "%s",
                             known->text ? known->text : strempty(bus_error->message));

    const char *message = bus_error->message ? bus_error->message : strerror(-r);
    if (sd_bus_error_has_names(bus_error, SD_BUS_ERROR_ACCESS_DENIED,
                               SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED, BUS_ERROR_NOT_WATCHED))
        return error_set(error, -EPERM, "%s; --kubeconfig goes to Kubernetes with your own rights", message);
    if (sd_bus_error_has_name(bus_error, BUS_ERROR_KUBERNETES))
        return error_set(error, -EIO, "the daemon's request to Kubernetes failed: %s", message);
    return error_set(error, -EIO, "%s", message);
}

/* Calls a method of the daemon. Unless ret is NULL, gives the reply's only argument as JSON. */
static int call(Transport *transport, const char *path, const char *interface, const char *method, Json **ret,
                Error *error, const char *types, ...) {
    _cleanup_bus_error_ sd_bus_error bus_error = SD_BUS_ERROR_NULL;
    _cleanup_message_ sd_bus_message *reply = NULL;
    va_list arguments;

    va_start(arguments, types);
    int r = sd_bus_call_methodv(((BusTransport *) transport)->bus, BUS_NAME, path, interface, method,
                                &bus_error, &reply, types, arguments);
    va_end(arguments);
    if (r < 0)
        return explain(&bus_error, r, error);

    if (ret && (bus_read_view(reply, ret) < 0 || !*ret))
        return error_set(error, -EBADMSG, "mysqlopd's answer to %s is malformed", method);
    return 0;
}

static int bus_get_daemon(Transport *transport, Json **ret, Error *error) {
    return call(transport, BUS_PATH, INTERFACE_PROPERTIES, "GetAll", ret, error, "s", BUS_INTERFACE_MANAGER);
}

static int bus_list_clusters(Transport *transport, const char *namespace, Json **ret, Error *error) {
    return call(transport, BUS_PATH, BUS_INTERFACE_MANAGER, "ListClusters", ret, error, "s",
                strempty(namespace));
}

/* The path follows from the name, but GetCluster is called first because its error says why a cluster is
 * missing, for example because the daemon does not watch the namespace. */
static int find_cluster(Transport *transport, const char *name, char **ret_path, Error *error) {
    int r = call(transport, BUS_PATH, BUS_INTERFACE_MANAGER, "GetCluster", NULL, error, "ss",
                 transport->namespace, name);
    if (r < 0)
        return r;

    *ret_path = bus_cluster_path(transport->namespace, name);
    return 0;
}

/* GetAll returns the properties in the order of the daemon's vtable. This puts them in the order of
 * cluster_view_new(), so that the output is the same with either transport. */
static Json *in_view_order(Json *properties) {
    _cleanup_json_ Json *nothing = json_new_object();
    Json *view = cluster_view_new(nothing, NULL);

    JSON_OBJECT_FOREACH (field, properties)
        json_set(view, field.key, json_ref(field.value));
    return view;
}

static int bus_get_cluster(Transport *transport, const char *name, Json **ret, Error *error) {
    _cleanup_json_ Json *properties = NULL;
    _cleanup_free_ char *path = NULL;

    int r = find_cluster(transport, name, &path, error);
    if (r < 0)
        return r;

    r = call(transport, path, INTERFACE_PROPERTIES, "GetAll", &properties, error, "s", BUS_INTERFACE_CLUSTER);
    if (r < 0)
        return r;

    *ret = in_view_order(properties);
    return 0;
}

static int bus_list_resources(Transport *transport, const ApiKind *kind, const char *namespace, Json **ret,
                              Error *error) {
    return call(transport, BUS_PATH, BUS_INTERFACE_MANAGER, "ListResources", ret, error, "ss",
                kind->resource.kind, strempty(namespace));
}

static int find_subject(Transport *transport, Json *subject, char **ret_path, const char **ret_interface,
                        Error *error) {
    const char *name = strempty(json_get_string(subject, "name"));
    const ApiKind *kind = api_kind_of(subject);

    if (api_kind_is_cluster(kind)) {
        *ret_interface = BUS_INTERFACE_CLUSTER;
        return find_cluster(transport, name, ret_path, error);
    }

    _cleanup_json_ Json *path = NULL;
    int r = call(transport, BUS_PATH, BUS_INTERFACE_MANAGER, "GetResource", &path, error, "sss",
                 kind->resource.kind, transport->namespace, name);
    if (r < 0)
        return r;

    *ret_interface = BUS_INTERFACE_RESOURCE;
    *ret_path = xstrdup(strempty(json_as_string(path)));
    return 0;
}

static int bus_list_events(Transport *transport, Json *subject, Json **ret, Error *error) {
    _cleanup_free_ char *path = NULL;
    const char *interface;

    int r = find_subject(transport, subject, &path, &interface, error);
    if (r < 0)
        return r;

    return call(transport, path, interface, "ListEvents", ret, error, "");
}

static int call_change(Transport *transport, const char *path, const char *interface, const Change *change,
                       Json **ret_created, Error *error) {
    static const char *const methods[] = {
        [CHANGE_SWITCHOVER] = "Switchover", [CHANGE_PROMOTE] = "Promote", [CHANGE_REBUILD] = "Rebuild",
        [CHANGE_PAUSE] = "Pause",           [CHANGE_RESUME] = "Resume",   [CHANGE_SCALE] = "Scale",
        [CHANGE_RESTART] = "Restart",       [CHANGE_STOP] = "Stop",       [CHANGE_START] = "Start",
        [CHANGE_RECONCILE] = "Reconcile",   [CHANGE_BACKUP] = "Backup",   [CHANGE_VERIFY] = "Verify",
        [CHANGE_CUTOVER] = "Cutover",       [CHANGE_DEMOTE] = "Demote",
    };
    const char *method = methods[change->type], *member = strempty(change->member);

    if (change->type == CHANGE_SCALE)
        return call(transport, path, interface, method, NULL, error, "u", (uint32_t) change->replicas);
    if (change->type == CHANGE_PROMOTE)
        return call(transport, path, interface, method, ret_created, error, "sb", member,
                    (int) change->accept_data_loss);
    if (change->type == CHANGE_VERIFY)
        return call(transport, path, interface, method, ret_created, error, "s", strempty(change->backup));
    if (change->type == CHANGE_CUTOVER)
        return call(transport, path, interface, method, ret_created, error, "b",
                    (int) change->accept_data_loss);
    if (change_is_operation(change->type) && change->type != CHANGE_DEMOTE)
        return call(transport, path, interface, method, ret_created, error, "s", member);
    return call(transport, path, interface, method, change_creates(change->type) ? ret_created : NULL, error,
                "");
}

/* For a change, polkit may ask a user at a terminal for a password, so the call gets a much longer timeout.
 * The caller restores the usual timeout afterwards. */
static void allow_password_prompt(Transport *transport) {
    sd_bus *bus = ((BusTransport *) transport)->bus;
    bool interactive = isatty(STDIN_FILENO);

    (void) sd_bus_set_allow_interactive_authorization(bus, interactive);
    if (interactive && geteuid() != 0)
        (void) sd_bus_set_method_call_timeout(bus, PASSWORD_TIMEOUT_USEC);
}

static int bus_request_change(Transport *transport, Json *subject, const Change *change, char **ret_created,
                              Error *error) {
    sd_bus *bus = ((BusTransport *) transport)->bus;
    _cleanup_json_ Json *created = NULL;
    _cleanup_free_ char *path = NULL;
    const char *interface;

    int r = find_subject(transport, subject, &path, &interface, error);
    if (r < 0)
        return r;

    allow_password_prompt(transport);
    r = call_change(transport, path, interface, change, &created, error);
    (void) sd_bus_set_method_call_timeout(bus, transport->timeout);
    if (r < 0)
        return r;

    *ret_created = xstrdup(json_as_string(created));
    return 0;
}

static int bus_get_operation(Transport *transport, const char *cluster, const char *name, Json **ret,
                             Error *error) {
    _cleanup_free_ char *path = NULL;

    int r = find_cluster(transport, cluster, &path, error);
    if (r < 0)
        return r;

    return call(transport, path, BUS_INTERFACE_CLUSTER, "GetOperation", ret, error, "s", name);
}

static int bus_request_restore(Transport *transport, const RestoreRequest *request, Error *error) {
    allow_password_prompt(transport);
    int r = call(transport, BUS_PATH, BUS_INTERFACE_MANAGER, "Restore", NULL, error, "ssa{sv}",
                 transport->namespace, request->name, 10, "Cluster", "s", request->cluster, "Backup", "s",
                 strempty(request->backup), "Time", "s", strempty(request->time), "BeforeGTID", "s",
                 strempty(request->before_gtid), "Store", "s", strempty(request->store), "SourceID", "s",
                 strempty(request->source_id), "KeySecret", "s", strempty(request->key_secret), "Replicas",
                 "u", request->replicas, "Storage", "s", strempty(request->storage), "WithBackups", "b",
                 (int) request->with_backups);
    (void) sd_bus_set_method_call_timeout(((BusTransport *) transport)->bus, transport->timeout);
    return r;
}

static int bus_get_job(Transport *transport, const char *kind, const char *name, Json **ret, Error *error) {
    return call(transport, BUS_PATH, BUS_INTERFACE_MANAGER, "GetJob", ret, error, "sss", kind,
                transport->namespace, name);
}

static void bus_done(Transport *transport) {
    sd_bus_close_unref(((BusTransport *) transport)->bus);
}

static const TransportOps bus_ops = {
    .get_daemon = bus_get_daemon,
    .list_clusters = bus_list_clusters,
    .get_cluster = bus_get_cluster,
    .list_resources = bus_list_resources,
    .list_events = bus_list_events,
    .request_change = bus_request_change,
    .get_operation = bus_get_operation,
    .request_restore = bus_request_restore,
    .get_job = bus_get_job,
    .done = bus_done,
};

static int try_bus(int (*open_bus)(sd_bus **), usec_t timeout, Transport **ret, Error *error) {
    _cleanup_json_ Json *daemon = NULL;
    BusTransport *self = new0(BusTransport, 1);
    _cleanup_transport_ Transport *transport = &self->transport;

    *transport = (Transport){.ops = &bus_ops, .timeout = timeout};
    if (open_bus(&self->bus) < 0 || sd_bus_set_method_call_timeout(self->bus, timeout) < 0)
        return -ESRCH;

    int r = bus_get_daemon(transport, &daemon, error);
    if (r < 0)
        return r;

    Json *watched = json_get(daemon, "namespaces");
    const char *first =
        json_length(watched) > 0 ? json_as_string(json_object_array_get_idx(watched, 0)) : NULL;
    transport->namespace = xstrdup(first ? first : "default");
    *ret = TAKE_PTR(transport);
    return 0;
}

int bus_transport_new(usec_t timeout, Transport **ret, Error *error) {
    int r = try_bus(sd_bus_open_system, timeout, ret, error);
    if (r != -ESRCH)
        return r;

    /* After su or sudo, the environment often names another user's bus, which refuses the connection. So any
     * error here but a timeout counts as there being no daemon. */
    r = try_bus(sd_bus_open_user, timeout, ret, error);
    return r < 0 && r != -ETIMEDOUT ? -ESRCH : r;
}
