/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/internal.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define OBJECT_NAME_MAX 253

static const BusClass *const classes[] = {&bus_cluster_class, &bus_resource_class, &bus_job_class};

bool bus_object_name_is_valid(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.");

    return length > 0 && length <= OBJECT_NAME_MAX && name[length] == '\0' && name[0] != '.';
}

static bool class_covers(const BusClass *class, const char *kind) {
    return class->only_kind ? streq(class->only_kind, kind) : class->covers(kind);
}

static Json *class_view(const BusClass *class, ControllerManager *manager, const char *kind,
                        const char *namespace, const char *name) {
    _cleanup_json_ Json *object =
        manager && class_covers(class, kind) ? controller_manager_get(manager, kind, namespace, name) : NULL;

    return object ? class->view_new(manager, object) : NULL;
}

char *bus_object_path(const BusClass *class, const char *kind, const char *namespace, const char *name) {
    return class->only_kind ? bus_cluster_path(namespace, name)
                            : bus_kind_path(class->prefix, kind, namespace, name);
}

static int find_object(sd_bus *bus, const char *path, const char *interface, void *userdata, void **ret_found,
                       sd_bus_error *bus_error) {
    _cleanup_free_ char *kind = NULL, *namespace = NULL, *name = NULL;
    const BusClass *class = ((BusShelf *) userdata)->class;
    BusService *service = ((BusShelf *) userdata)->service;

    int r = class->only_kind ? bus_cluster_path_parse(path, &namespace, &name)
                             : bus_kind_path_parse(class->prefix, path, &kind, &namespace, &name);
    Json *view =
        r < 0 ? NULL : class_view(class, service->daemon->manager, kind ?: class->only_kind, namespace, name);
    if (!view)
        return 0;

    json_unref(service->found);
    service->found = view;
    *ret_found = service;
    return 1;
}

int bus_object_get(sd_bus *bus, const char *path, const char *interface, const char *property,
                   sd_bus_message *reply, void *userdata, sd_bus_error *bus_error) {
    return bus_append_property(reply, ((BusService *) userdata)->found, property);
}

typedef int (*Visitor)(const BusShelf *shelf, const char *kind, const char *namespace, const char *name,
                       void *userdata);

/* Every cached resource of the kinds that the class covers, up to the first failure. */
static int shelf_visit(const BusShelf *shelf, Visitor visit, void *userdata) {
    ControllerManager *manager = shelf->service->daemon->manager;

    for (const Controller *const *each = manager ? manager->controllers : NULL; each && *each; each++) {
        const char *kind = (*each)->resource->kind;
        _cleanup_strv_ char **keys =
            class_covers(shelf->class, kind) ? runtime_keys(manager->runtime, *each) : NULL;

        STRV_FOREACH (key, keys) {
            char *name = *key;
            const char *namespace = strsep(&name, "/");

            int r = visit(shelf, kind, namespace, strempty(name), userdata);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

static int collect_path(const BusShelf *shelf, const char *kind, const char *namespace, const char *name,
                        void *paths) {
    const BusClass *class = shelf->class;
    _cleanup_json_ Json *view =
        class->sparse ? class_view(class, shelf->service->daemon->manager, kind, namespace, name) : NULL;

    if (view || !class->sparse)
        strv_take(paths, bus_object_path(class, kind, namespace, name));
    return 0;
}

static int enumerate_objects(sd_bus *bus, const char *prefix, void *userdata, char ***ret_paths,
                             sd_bus_error *bus_error) {
    *ret_paths = NULL;
    return shelf_visit(userdata, collect_path, ret_paths);
}

typedef struct Listing {
    BusSelection selection;
    sd_bus_message *reply;
} Listing;

static bool selects(const char *wanted, const char *value) {
    return isempty(wanted) || streq(wanted, value);
}

static int append_view(const BusShelf *shelf, const char *kind, const char *namespace, const char *name,
                       void *userdata) {
    const Listing *listing = userdata;

    if (!selects(listing->selection.kind, kind) || !selects(listing->selection.namespace, namespace))
        return 0;

    _cleanup_json_ Json *view =
        class_view(shelf->class, shelf->service->daemon->manager, kind, namespace, name);
    if (!view || !selects(listing->selection.cluster, json_get_string(view, "cluster")))
        return 0;
    return bus_append_view(listing->reply, NULL, view);
}

int bus_objects_reply(BusService *service, const BusClass *class, BusSelection selection,
                      sd_bus_message *message) {
    _cleanup_message_ sd_bus_message *reply = NULL;

    int r = sd_bus_message_new_method_return(message, &reply);
    if (r >= 0)
        r = sd_bus_message_open_container(reply, 'a', "a{sv}");
    if (r >= 0)
        r = shelf_visit(&(BusShelf){service, class}, append_view, &(Listing){selection, reply});
    if (r >= 0)
        r = sd_bus_message_close_container(reply);
    return r < 0 ? r : sd_bus_send(NULL, reply, NULL);
}

int bus_objects_export(BusService *service) {
    static_assert(ELEMENTSOF(service->shelves) == ELEMENTSOF(classes), "a shelf for each class");
    int r = 0;

    for (size_t i = 0; r >= 0 && i < ELEMENTSOF(classes); i++) {
        const BusClass *class = classes[i];

        service->shelves[i] = (BusShelf){service, class};
        r = sd_bus_add_fallback_vtable(service->bus, NULL, class->prefix, class->interface, class->vtable,
                                       find_object, &service->shelves[i]);
        if (r >= 0)
            r = sd_bus_add_node_enumerator(service->bus, NULL, class->prefix, enumerate_objects,
                                           &service->shelves[i]);
    }
    return r;
}

/* sd_bus_emit_object_removed() would look for the object, which has gone. */
static int emit_removed(const BusShelf *shelf, const char *path) {
    return sd_bus_emit_interfaces_removed(shelf->service->bus, path, "org.freedesktop.DBus.Peer",
                                          "org.freedesktop.DBus.Introspectable",
                                          "org.freedesktop.DBus.Properties", shelf->class->interface, NULL);
}

void bus_objects_withdraw(BusService *service) {
    ARRAY_FOREACH (shelf, service->shelves, ELEMENTSOF(service->shelves)) {
        _cleanup_strv_ char **paths = NULL;

        (void) shelf_visit(shelf, collect_path, &paths);
        STRV_FOREACH (path, paths)
            (void) emit_removed(shelf, *path);
    }
}

static int shelf_signal(const BusShelf *shelf, const char *kind, Json *old, Json *current) {
    const BusClass *class = shelf->class;
    _cleanup_json_ Json *before = old ? class->view_new(NULL, old) : NULL;
    _cleanup_json_ Json *after = current ? class->view_new(NULL, current) : NULL;
    _cleanup_free_ char *path =
        bus_object_path(class, kind, kube_object_namespace(current ?: old), kube_object_name(current ?: old));

    if (before && after)
        return bus_emit_differences(shelf->service, path, class->interface, before, after);
    if (after)
        return sd_bus_emit_object_added(shelf->service->bus, path);
    return before ? emit_removed(shelf, path) : 0;
}

int bus_objects_signal(BusService *service, const char *kind, Json *old, Json *current) {
    int r = 0;

    ARRAY_FOREACH (shelf, service->shelves, ELEMENTSOF(service->shelves))
        if (r >= 0 && class_covers(shelf->class, kind))
            r = shelf_signal(shelf, kind, old, current);
    return r;
}
