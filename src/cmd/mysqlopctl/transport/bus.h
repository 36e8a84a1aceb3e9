/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The transport that calls the mysqlopd of this host over D-Bus. docs/dbus.md describes the methods. */

#include "cmd/mysqlopctl/transport/transport.h"

/* For open.c. Tries the system bus, and then the user's. -ESRCH if the daemon is on neither. */
int bus_transport_new(usec_t timeout, Transport **ret, Error *error);
