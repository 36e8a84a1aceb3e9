/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The daemon's D-Bus service, which is how mysqlopctl and other programs on the host talk to it.
 *
 * Most reads are answered from the daemon's cache. Changes are made as any client would make them, through
 * the Kubernetes API, and never by calling a controller. So a standby daemon serves as well as the leader,
 * and a request is still carried out if the daemon restarts. Nothing here blocks. Without a bus, the daemon
 * logs that once, runs on, and keeps trying to connect.
 *
 * Each module in this folder uses only those that are listed below it:
 *
 *     bus.c                         the connection, and when to emit signals
 *     manager.c, log-control.c      the interfaces of the daemon itself
 *     cluster.c                     the interface of a MySQLCluster
 *     resource.c, job.c             the interfaces of the other resources
 *     change.c, read.c              the methods that go to the API server
 *     object.c                      cached resources as D-Bus objects
 *     context.c                     what the methods have to work with
 *     call.c                        calls that wait, their limits, and polkit */

#include "cmd/mysqlopd/dbus/context.h"

typedef struct BusService BusService;

typedef enum BusKind {
    BUS_KIND_SYSTEM,
    BUS_KIND_USER,
    BUS_KIND_NONE,
} BusKind;

/* Parses "system", "user" or "none", and otherwise returns -ENOENT. */
int bus_kind_from_string(const char *name);

/* Returns NULL for BUS_KIND_NONE, which the functions below accept. The status must outlive the service. */
BusService *bus_service_new(sd_event *event, BusKind kind, const DaemonStatus *status,
                            BusReloadHandler reload, void *reload_userdata);
void bus_service_free(BusService *service);

/* Call it as an informer calls on_change: `old` is NULL for a new resource, and `current` for a
 * deleted one. */
void bus_service_resource_changed(BusService *service, const char *kind, Json *old, Json *current);

/* Call it whenever the result of daemon_status_state() may have changed. */
void bus_service_state_changed(BusService *service);

/* Call it before the controller manager is freed to be replaced. The objects of its resources leave the bus,
 * and every call that is still waiting fails. */
void bus_service_drop_manager(BusService *service);
