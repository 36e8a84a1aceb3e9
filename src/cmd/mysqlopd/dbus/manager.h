/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The D-Bus interface Manager, on the service's top object: the daemon's own state, the methods that list and
 * find the other objects, Restore and Reload. */

#include "cmd/mysqlopd/dbus/context.h"

/* The context must outlive the connection. */
int bus_manager_export(BusContext *context, sd_bus *bus);

/* A new view of the daemon, whose keys are the Manager's properties. */
Json *bus_manager_view_new(const BusContext *context);
