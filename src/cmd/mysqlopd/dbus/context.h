/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What the D-Bus methods have to work with. bus.c owns the one BusContext, and the methods borrow it. */

#include "cmd/mysqlopd/dbus/call.h"
#include "cmd/mysqlopd/status.h"

/* Handles the method Reload. */
typedef int (*BusReloadHandler)(void *userdata, Error *error);

typedef struct BusContext {
    const DaemonStatus *status;
    BusCallList *calls;
    BusReloadHandler reload;
    void *reload_userdata;
} BusContext;

/* Fails unless the daemon's cache is complete for this kind in this namespace, so that "there is no such
 * resource" would be a true answer. The error tells the client why not, for example that the daemon does not
 * watch that namespace. An empty or NULL kind or namespace stands for any. After a success, the status has a
 * controller manager. */
int bus_check_can_answer(const BusContext *context, const char *kind, const char *namespace,
                         sd_bus_error *bus_error);
