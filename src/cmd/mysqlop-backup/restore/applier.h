/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Has the temporary mysqld apply relay logs that we have written, with its replication SQL thread. The
 * channel that is set up for this never connects to a source.
 *
 * mysqld applies one log while the caller fetches and writes the next. InnoDB's redo log is off from the
 * first log until applier_finish(), so the data does not survive a crash in between. Nothing is lost by that,
 * since a recovery that is interrupted starts over. */

#include "lib/base/json.h"
#include "lib/gtid.h"
#include "mysql/client/sql.h"

/* Adds the settings with which the server must be started. It will keep its relay logs in the directory. */
void applier_settings(const char *directory, Json *settings);

/* Whether parallel workers would slow the replay down in this pod. The settings are the user's. */
bool applier_prefers_one_thread(Json *settings, uint64_t data_size);

typedef struct Applier Applier;

/* The connection and the directory are borrowed. */
Applier *applier_new(Sql *sql, const char *directory, bool one_thread);
void applier_free(Applier *applier);

/* For data that must survive a crash after all. Call it before the first log. */
void applier_keep_redo_log(Applier *applier);

/* Waits until the previous log is applied, and then starts on the one at `path`, which must be in that
 * directory, and is moved away. The goal is what the server should have executed after it.
 *
 * If the server has stopped short of a goal, the message names the earliest transaction that was not applied.
 * The error is then FAILURE_REPLAY only if the cause lies in the archive or in the data. A full volume gives
 * -ENOSPC. */
int applier_add(Applier *applier, const char *path, const GtidSet *goal, Error *error);

/* Waits until the last log is applied, and fails in the same way. */
int applier_finish(Applier *applier, Error *error);
