/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/dbus/object.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define OBJECT_NAME_MAX 253

struct BusTree {
    const BusContext *context;
    const BusClass *class;

    /* The object that sd-bus last looked up. It calls the handlers for that object before it looks up
     * another, and never says when it is done, so the view is kept until the next look-up. */
    BusObject found;
};

int bus_append_property(sd_bus_message *reply, Json *view, const char *property) {
    _cleanup_free_ char *key = bus_name_to_key(property);

    return bus_append_view(reply, key, json_get(view, key));
}

int bus_emit_differences(sd_bus *bus, const char *path, const char *interface, Json *old, Json *current) {
    _cleanup_strv_ char **names = NULL;

    JSON_OBJECT_FOREACH (field, current)
        if (!json_equal(field.value, json_get(old, field.key)))
            strv_take(&names, bus_name_from_key(field.key));

    return names ? sd_bus_emit_properties_changed_strv(bus, path, interface, names) : 0;
}

bool bus_object_name_is_valid(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.");

    return length > 0 && length <= OBJECT_NAME_MAX && name[length] == '\0' && name[0] != '.';
}

static bool class_covers(const BusClass *class, const char *kind) {
    return class->only_kind ? streq(class->only_kind, kind) : class->covers(kind);
}

/* The view of a cached resource, or NULL if there is no such object in this class. */
static Json *class_view(const BusClass *class, ControllerManager *manager, const char *kind,
                        const char *namespace, const char *name) {
    if (!manager || !class_covers(class, kind))
        return NULL;

    _cleanup_json_ Json *object = controller_manager_get(manager, kind, namespace, name);
    return object ? class->view_new(manager, object) : NULL;
}

char *bus_object_path(const BusClass *class, const char *kind, const char *namespace, const char *name) {
    return class->only_kind ? bus_cluster_path(namespace, name)
                            : bus_kind_path(class->prefix, kind, namespace, name);
}

static int find_object(sd_bus *bus, const char *path, const char *interface, void *userdata, void **ret_found,
                       sd_bus_error *bus_error) {
    _cleanup_free_ char *kind = NULL, *namespace = NULL, *name = NULL;
    BusTree *tree = userdata;
    const BusClass *class = tree->class;

    int r = class->only_kind ? bus_cluster_path_parse(path, &namespace, &name)
                             : bus_kind_path_parse(class->prefix, path, &kind, &namespace, &name);
    if (r < 0)
        return 0;

    Json *view = class_view(class, tree->context->status->manager, kind ?: class->only_kind, namespace, name);
    if (!view)
        return 0;

    json_unref(tree->found.view);
    tree->found = (BusObject){tree->context, view};
    *ret_found = &tree->found;
    return 1;
}

int bus_object_get(sd_bus *bus, const char *path, const char *interface, const char *property,
                   sd_bus_message *reply, void *userdata, sd_bus_error *bus_error) {
    const BusObject *object = userdata;

    return bus_append_property(reply, object->view, property);
}

typedef int (*Visitor)(const BusClass *class, ControllerManager *manager, const char *kind,
                       const char *namespace, const char *name, void *userdata);

/* Visits every cached resource of the kinds that the class covers, and stops at the first failure. */
static int class_visit(const BusClass *class, ControllerManager *manager, Visitor visit, void *userdata) {
    if (!manager)
        return 0;

    Runtime *runtime = controller_manager_runtime(manager);
    for (const Controller *const *controller = runtime_controllers(runtime); *controller; controller++) {
        const char *kind = (*controller)->resource->kind;

        if (!class_covers(class, kind))
            continue;

        _cleanup_strv_ char **keys = runtime_keys(runtime, *controller);
        STRV_FOREACH (key, keys) {
            char *name = *key;
            const char *namespace = strsep(&name, "/");

            int r = visit(class, manager, kind, namespace, strempty(name), userdata);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

static int collect_path(const BusClass *class, ControllerManager *manager, const char *kind,
                        const char *namespace, const char *name, void *paths) {
    if (class->sparse) {
        _cleanup_json_ Json *view = class_view(class, manager, kind, namespace, name);

        if (!view)
            return 0;
    }

    strv_take(paths, bus_object_path(class, kind, namespace, name));
    return 0;
}

static int enumerate_objects(sd_bus *bus, const char *prefix, void *userdata, char ***ret_paths,
                             sd_bus_error *bus_error) {
    const BusTree *tree = userdata;

    *ret_paths = NULL;
    return class_visit(tree->class, tree->context->status->manager, collect_path, ret_paths);
}

typedef struct Listing {
    BusSelection selection;
    sd_bus_message *reply;
} Listing;

static bool selects(const char *wanted, const char *value) {
    return isempty(wanted) || streq(wanted, value);
}

static int append_view(const BusClass *class, ControllerManager *manager, const char *kind,
                       const char *namespace, const char *name, void *userdata) {
    const Listing *listing = userdata;

    if (!selects(listing->selection.kind, kind) || !selects(listing->selection.namespace, namespace))
        return 0;

    _cleanup_json_ Json *view = class_view(class, manager, kind, namespace, name);
    if (!view || !selects(listing->selection.cluster, json_get_string(view, "cluster")))
        return 0;
    return bus_append_view(listing->reply, NULL, view);
}

int bus_objects_reply(const BusContext *context, const BusClass *class, BusSelection selection,
                      sd_bus_message *message) {
    _cleanup_message_ sd_bus_message *reply = NULL;

    int r = sd_bus_message_new_method_return(message, &reply);
    if (r < 0)
        return r;

    r = sd_bus_message_open_container(reply, 'a', "a{sv}");
    if (r < 0)
        return r;

    r = class_visit(class, context->status->manager, append_view, &(Listing){selection, reply});
    if (r < 0)
        return r;

    r = sd_bus_message_close_container(reply);
    if (r < 0)
        return r;

    return sd_bus_send(NULL, reply, NULL);
}

BusTree *bus_tree_new(const BusContext *context, const BusClass *class) {
    BusTree *tree = new0(BusTree, 1);

    *tree = (BusTree){.context = context, .class = class};
    return tree;
}

void bus_tree_free(BusTree *tree) {
    if (!tree)
        return;

    json_unref(tree->found.view);
    free(tree);
}

int bus_tree_export(BusTree *tree, sd_bus *bus) {
    const BusClass *class = tree->class;

    int r = sd_bus_add_fallback_vtable(bus, NULL, class->prefix, class->interface, class->vtable, find_object,
                                       tree);
    if (r < 0)
        return r;

    return sd_bus_add_node_enumerator(bus, NULL, class->prefix, enumerate_objects, tree);
}

/* sd_bus_emit_object_removed() cannot be used: it looks the object up to list its interfaces, and the
 * resource has already left the cache. */
static int emit_removed(const BusClass *class, sd_bus *bus, const char *path) {
    return sd_bus_emit_interfaces_removed(bus, path, "org.freedesktop.DBus.Peer",
                                          "org.freedesktop.DBus.Introspectable",
                                          "org.freedesktop.DBus.Properties", class->interface, NULL);
}

void bus_tree_emit_all_removed(const BusTree *tree, sd_bus *bus) {
    _cleanup_strv_ char **paths = NULL;

    (void) class_visit(tree->class, tree->context->status->manager, collect_path, &paths);
    STRV_FOREACH (path, paths)
        (void) emit_removed(tree->class, bus, *path);
}

int bus_tree_emit_change(const BusTree *tree, sd_bus *bus, const char *kind, Json *old, Json *current) {
    const BusClass *class = tree->class;

    if (!class_covers(class, kind))
        return 0;

    _cleanup_json_ Json *before = old ? class->view_new(NULL, old) : NULL;
    _cleanup_json_ Json *after = current ? class->view_new(NULL, current) : NULL;
    _cleanup_free_ char *path =
        bus_object_path(class, kind, kube_object_namespace(current ?: old), kube_object_name(current ?: old));

    if (before && after)
        return bus_emit_differences(bus, path, class->interface, before, after);
    if (after)
        return sd_bus_emit_object_added(bus, path);
    if (before)
        return emit_removed(class, bus, path);
    return 0;
}
