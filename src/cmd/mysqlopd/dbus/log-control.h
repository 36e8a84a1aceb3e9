/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* org.freedesktop.LogControl1(5), which `systemctl service-log-level` and `service-log-target` use. */

#include "cmd/mysqlopd/dbus/context.h"

/* The context must outlive the connection. */
int bus_log_control_export(BusContext *context, sd_bus *bus);
