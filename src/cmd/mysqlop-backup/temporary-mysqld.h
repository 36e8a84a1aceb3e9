/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A mysqld of our own on a data directory that nobody else uses. It has no port and no binlog, and nothing in
 * it is durable before it has stopped: whatever is interrupted starts over. There is one at a time. */

#include <sys/types.h>

#include "lib/base/json.h"
#include "mysql/client/sql.h"

typedef struct Workbench {
    char *directory; /* for its socket, options and log */
    char *data;
    pid_t pid;
    Sql *sql; /* with every privilege */
} Workbench;

/* Kills it, if it still runs. */
void workbench_done(Workbench *bench);
#define _cleanup_workbench_ _cleanup_(workbench_done)

typedef struct WorkbenchOptions {
    const char *data;
    Json *settings;  /* the user's */
    Json *overrides; /* more of them, which win */
    bool initialize;
} WorkbenchOptions;

int workbench_start(Workbench *bench, const WorkbenchOptions *options, Error *error);

/* Shuts it down cleanly, and removes what would tie the data to this run of it. */
int workbench_stop(Workbench *bench, Error *error);

/* For a signal handler. */
void workbench_abort(void);
