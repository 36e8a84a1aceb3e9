/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A job is work that somebody has asked for and that ends: a MySQLOperation, a MySQLBackup, or the restore
 * that a MySQLCluster starts with. */

#include "lib/base/json.h"

bool job_kind_is_valid(const char *kind);

/* Absent for an object that is no job.
 *
 *     kind namespace name cluster type member phase reason message progress requestedBy created
 */
Json *job_view_new(Json *object);

bool job_view_has_ended(Json *view);
