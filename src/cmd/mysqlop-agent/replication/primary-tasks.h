/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The three things that a primary's agent commits by itself, apart from accounts:
 *
 *   - Scheduled events. It enables those that replication has delivered as disabled, and keeps a table of
 *     those that users have disabled, for the next primary (mysql/server/scheduled-events.h).
 *   - A barrier for a replica that has reconnected. Such a replica does not acknowledge what it already has,
 *     so a commit whose acknowledgement was lost would wait for ever. The acknowledgement of any later
 *     commit frees it.
 *   - Empty transactions for harmless GTIDs (topology/election/harmless.h).
 *
 * Each of these commits waits for the voters like any other, so each task has a thread of its own. The tasks
 * end as soon as the member is no longer a primary that can commit. */

#include "cmd/mysqlop-agent/mysqld/monitor.h"

typedef struct PrimaryTasks PrimaryTasks;

PrimaryTasks *primary_tasks_new(WorkerGroup *workers);
void primary_tasks_free(PrimaryTasks *tasks);

void primary_tasks_update(PrimaryTasks *tasks, usec_t now, const Member *member,
                          const MysqldObservation *mysqld, const GtidSet *harmless_to_log,
                          const char *password);
