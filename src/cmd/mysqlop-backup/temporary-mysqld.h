/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A mysqld of our own on a data directory that nobody else uses. It has no port and no binlog, and nothing in
 * it is durable before it has stopped: whatever is interrupted starts over. There is one at a time. */

#include <sys/types.h>

#include "lib/base/json.h"
#include "mysql/client/sql.h"

typedef struct TemporaryMysqld {
    char *directory; /* for its socket, options and log */
    char *data;
    pid_t pid;
    Sql *sql; /* with every privilege */
} TemporaryMysqld;

/* Kills it, if it still runs. */
void temporary_mysqld_done(TemporaryMysqld *mysqld);
#define _cleanup_temporary_mysqld_ _cleanup_(temporary_mysqld_done)

typedef struct TemporaryMysqldOptions {
    const char *data;
    Json *settings;  /* the user's */
    Json *overrides; /* more of them, which win */
    bool initialize;
} TemporaryMysqldOptions;

int temporary_mysqld_start(TemporaryMysqld *mysqld, const TemporaryMysqldOptions *options, Error *error);

/* Shuts it down cleanly, and removes what would tie the data to this run of it. */
int temporary_mysqld_stop(TemporaryMysqld *mysqld, Error *error);

/* For a signal handler. */
void temporary_mysqld_abort(void);
