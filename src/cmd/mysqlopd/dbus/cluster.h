/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The D-Bus interface Cluster, which has an object for each MySQLCluster. */

#include "cmd/mysqlopd/dbus/object.h"

extern const BusClass bus_cluster_class;
