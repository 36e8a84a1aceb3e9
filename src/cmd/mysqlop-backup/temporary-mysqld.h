/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Runs a mysqld as a child process, on a data directory that nobody else uses. A backup needs one to receive
 * the clone and one to verify it, and a restore needs one to replay the archive. A seed
 * loads its copy into one.
 *
 * The server listens only on a Unix socket, and writes no binlog. It does not flush at commit, so its data is
 * durable only after a clean shutdown. That is enough, since a backup or restore that is interrupted starts
 * over, and a seed can do without its last commits. A process runs only one such server at a time. */

#include <sys/types.h>

#include "api/mysql/version.h"
#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* Starts zeroed. Callers use only `sql`. */
typedef struct TemporaryMysqld {
    Sql *sql; /* a connection with every privilege, or NULL unless the server has been started */

    char *directory; /* in /tmp, for the socket, the option file and the log */
    char *data;
    char *password;
    pid_t pid;
} TemporaryMysqld;

/* Kills the server if it still runs. */
void temporary_mysqld_done(TemporaryMysqld *mysqld);
#define _cleanup_temporary_mysqld_ _cleanup_(temporary_mysqld_done)

typedef struct TemporaryMysqldOptions {
    const char *data;
    Json *settings;  /* the user's, from the cluster's spec */
    Json *overrides; /* further settings, which take precedence */
    bool initialize; /* create an empty data directory first, and load the plugins for receiving a clone */
} TemporaryMysqldOptions;

/* Returns a copy of the settings, with small buffers for a server that runs no workload. */
Json *temporary_mysqld_small_settings(Json *settings);

/* Asks mysqld whether it takes the settings, without touching the data. Fails with -EINVAL if it does not. */
int temporary_mysqld_validate(const TemporaryMysqldOptions *options, Error *error);

/* The version of the mysqld in this image, such as 8.4.2. */
int temporary_mysqld_version(Version *ret, Error *error);

/* Returns once the server accepts the connection. */
int temporary_mysqld_start(TemporaryMysqld *mysqld, const TemporaryMysqldOptions *options, Error *error);

/* One more connection like `sql`. Any thread may call this. */
int temporary_mysqld_connect(const TemporaryMysqld *mysqld, Sql **ret, Error *error);

/* Shuts the server down cleanly, and removes the files that belong to this one run, such as auto.cnf with the
 * server's UUID. */
int temporary_mysqld_stop(TemporaryMysqld *mysqld, Error *error);

/* Fails with -ENOSPC if the volume with this path is all but full. mysqld may wait for space without end, so
 * whoever waits for mysqld calls this now and then. */
int temporary_mysqld_check_space(const char *path, Error *error);

/* Takes an error that has come up while the server was in use. If the server has been killed or has run out
 * of space, the message and the result say that instead. */
int temporary_mysqld_explain(TemporaryMysqld *mysqld, int r, Error *error);

/* Kills the server that is running, if there is one. This is safe to call from a signal handler. */
void temporary_mysqld_abort(void);
