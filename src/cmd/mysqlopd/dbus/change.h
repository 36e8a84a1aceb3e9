/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The D-Bus methods that change a resource. Each goes through the same steps:
 *
 *  1. Check the change against the cached resource, so that nobody is asked for a password in vain.
 *  2. Authorize the caller (call.h).
 *  3. Send the request to the API server, with the daemon's own credentials.
 *  4. Record who asked, in the log and in an Event, since the API server sees only the daemon.
 *
 * The requests are built in src/client, and are the same as those that mysqlopctl sends without a daemon. */

#include "client/change.h"
#include "cmd/mysqlopd/dbus/object.h"

/* Makes the change to the object that the message is addressed to. The change is copied, and its strings may
 * point into the message. */
int bus_change(const BusObject *object, sd_bus_message *message, const Change *change,
               sd_bus_error *bus_error);

/* Method handlers whose userdata is a BusObject. */
int bus_method_scale(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);
int bus_method_reconcile(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);

/* A method handler whose userdata is the BusContext. Restore is a method of the Manager and not of a cluster,
 * since it creates a new cluster, and the cluster that made the backup may be gone. */
int bus_method_restore(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);
