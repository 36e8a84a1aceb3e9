/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The D-Bus interface Resource, which has an object for each resource of every kind but MySQLCluster. */

#include "cmd/mysqlopd/dbus/object.h"

extern const BusClass bus_resource_class;
