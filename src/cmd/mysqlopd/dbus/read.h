/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The D-Bus methods that read from the API server and not from the cache. Events are never cached. An
 * operation or a job may have been created so recently that the cache does not have it yet. */

#include "cmd/mysqlopd/dbus/object.h"

/* Method handlers whose userdata is a BusObject. */
int bus_method_get_operation(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);
int bus_method_list_events(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);

/* A method handler whose userdata is the BusContext. */
int bus_method_get_job(sd_bus_message *message, void *userdata, sd_bus_error *bus_error);
