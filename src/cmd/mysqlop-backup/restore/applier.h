/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Has the temporary mysqld apply a relay log that we have written, with its replication SQL thread and
 * parallel workers. The channel that is set up for this never connects to a source. */

#include "lib/base/json.h"
#include "lib/gtid.h"
#include "mysql/client/sql.h"

/* Adds the settings with which the server must be started. It will keep its relay logs in the directory. */
void applier_settings(const char *directory, Json *settings);

/* Applies the relay log at `path`, which must be in that directory, and removes the file. The goal is what
 * the server should have executed afterwards. If the server stops short of the goal, the message names the
 * earliest transaction that was not applied. The error is then FAILURE_REPLAY only if the cause lies in the
 * archive or in the data. */
int applier_run(Sql *sql, const char *directory, const char *path, const GtidSet *goal, Error *error);
