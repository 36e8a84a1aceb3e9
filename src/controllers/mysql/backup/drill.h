/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The pure decision about the drills that run unasked. The daemon starts one for each new backup, or leaves
 * that to a CronJob if spec.backup.drill has a schedule. A drill that a user asks for is a MySQLOperation.
 *
 * A drill writes its verdict into the store, and the daemon learns it from the archiver. The Job matters only
 * if it ends with no verdict, as when its pod is evicted. Such a drill is "incomplete": that is noted in the
 * status, the Job is deleted to free its scratch volume, and another is started after a pause. */

#include "controllers/mysql/backup/context.h"
#include "controllers/mysql/backup/state.h"

/* Returns what status.backup.drill.incomplete is to be, as a new reference, or NULL. */
Json *drill_plan(const Observation *seen, const Backups *backups, const BackupContext *context, Plan *plan);

/* When the backup that follows a failed drill may start. It is at once after a first failure, and then ever
 * later, since a fault that new backups do not cure must not fill the store. */
usec_t drill_next_backup_time(const Archive *archive);

/* A new status.backup.drill, or NULL if there is nothing to tell. */
Json *drill_status(const Archive *archive, Json *incomplete);

/* Sets the trouble for the condition BackedUp, if drills give a cause. */
void drill_check_failure(const Archive *archive, const DrillSpec *spec, Trouble *trouble);
void drill_check_incomplete(Json *incomplete, Trouble *trouble);
