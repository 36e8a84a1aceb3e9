/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The D-Bus interface Job. A job, in systemd's sense and not in that of Kubernetes, is work with an end: a
 * MySQLOperation, a MySQLBackup, or the restore of a MySQLCluster. Its object exists only until it
 * has ended. */

#include "cmd/mysqlopd/dbus/object.h"

extern const BusClass bus_job_class;

/* Emits the Manager's signal JobNew or JobRemoved if this change of a resource begins or ends a job. */
int bus_job_emit_change(sd_bus *bus, Json *old, Json *current);
