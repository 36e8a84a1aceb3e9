/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The daemon on D-Bus. It reads what the daemon has cached, and makes changes as any client would, through
 * the Kubernetes API: so a standby serves as well as the leader, and a request outlives the daemon. Without a
 * bus it logs once and keeps trying. Nothing here blocks. */

#include "cmd/mysqlopd/daemon.h"

typedef enum BusKind {
    BUS_KIND_SYSTEM,
    BUS_KIND_USER,
    BUS_KIND_NONE,
} BusKind;

/* "system", "user" or "none"; else -ENOENT. */
int bus_kind_from_string(const char *name);

/* NULL for BUS_KIND_NONE, and the other functions take that. The daemon must outlive it. */
BusService *bus_service_new(Daemon *daemon, BusKind kind);
void bus_service_free(BusService *service);

/* Call it as an informer calls on_change: old is absent for a new resource, and current for a deleted one. */
void bus_service_resource_changed(BusService *service, const char *kind, Json *old, Json *current);

/* Call it whenever daemon_state() may give something else. */
void bus_service_state_changed(BusService *service);

/* Call it before the manager is replaced. Its objects leave the bus, and calls that wait for it fail. */
void bus_service_drop_manager(BusService *service);
