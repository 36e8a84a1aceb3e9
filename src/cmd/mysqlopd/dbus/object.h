/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Shows cached resources as D-Bus objects. The properties of an object are the keys of its view, which is the
 * JSON summary that mysqlopctl also prints (client/view.h).
 *
 * Objects are not registered with sd-bus one by one. Each class of objects has one fallback vtable for its
 * path prefix, and a view is made from the daemon's cache whenever a message arrives. A thousand resources
 * thus cost no memory here. */

#include "cmd/mysqlopd/dbus/context.h"

/* A class of objects: clusters, other resources, or jobs. */
typedef struct BusClass {
    const char *prefix;
    const char *interface;
    const sd_bus_vtable *vtable;

    /* One of these two says which kinds of resource have such an object. With only_kind, the paths leave the
     * kind out. */
    const char *only_kind;
    bool (*covers)(const char *kind);

    /* Makes the view of a resource. For signals the manager is NULL, and the view then leaves out values that
     * change all the time, such as a member's replication lag. */
    Json *(*view_new)(ControllerManager *manager, Json *object);

    /* view_new() returns NULL for some resources, which then have no object of this class. */
    bool sparse;
} BusClass;

/* The object that a message is addressed to. It is the userdata of every handler in a class's vtable, and is
 * valid only until that handler returns. */
typedef struct BusObject {
    const BusContext *context;
    Json *view;
} BusObject;

/* The properties in a class's vtable. */
#define BUS_CONSTANT(name, type) SD_BUS_PROPERTY(name, type, bus_object_get, 0, SD_BUS_VTABLE_PROPERTY_CONST)
#define BUS_CHANGING(name, type) \
    SD_BUS_PROPERTY(name, type, bus_object_get, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE)

int bus_object_get(sd_bus *bus, const char *path, const char *interface, const char *property,
                   sd_bus_message *reply, void *userdata, sd_bus_error *bus_error);

/* Whether a caller's string could be the name of a Kubernetes object, and so is safe in a request's URL. */
bool bus_object_name_is_valid(const char *name);

/* The caller frees the path. */
char *bus_object_path(const BusClass *class, const char *kind, const char *namespace, const char *name);

/* An empty or NULL string selects all. */
typedef struct BusSelection {
    const char *kind;
    const char *namespace;
    const char *cluster;
} BusSelection;

/* Replies to the message with an array of the selected objects' views. */
int bus_objects_reply(const BusContext *context, const BusClass *class, BusSelection selection,
                      sd_bus_message *message);

/* All the objects of one class. The context must outlive the tree, and the tree every connection that it is
 * exported on. */
typedef struct BusTree BusTree;

BusTree *bus_tree_new(const BusContext *context, const BusClass *class);
void bus_tree_free(BusTree *tree);
int bus_tree_export(BusTree *tree, sd_bus *bus);

/* Emits InterfacesAdded, PropertiesChanged or InterfacesRemoved for a resource that has changed. */
int bus_tree_emit_change(const BusTree *tree, sd_bus *bus, const char *kind, Json *old, Json *current);

/* Emits InterfacesRemoved for every object. */
void bus_tree_emit_all_removed(const BusTree *tree, sd_bus *bus);

/* For any object whose properties come from a view. The first appends one property's value, and the second
 * emits PropertiesChanged for the keys that differ between two views. */
int bus_append_property(sd_bus_message *reply, Json *view, const char *property);
int bus_emit_differences(sd_bus *bus, const char *path, const char *interface, Json *old, Json *current);
