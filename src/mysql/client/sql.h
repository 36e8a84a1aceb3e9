/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A connection to mysqld. Every call blocks, so each connection belongs to one worker thread. No message ever
 * quotes a statement, which may hold a password. */

#include "lib/base/clock.h"
#include "lib/base/error.h"

typedef struct Sql Sql;
typedef struct SqlRows SqlRows;

typedef struct SqlLogin {
    const char *address; /* of another member, reached with our certificate; NULL for the local socket */
    const char *user;
    const char *password;
    usec_t timeout; /* for each network operation, in whole seconds; 0 is none */

    /* Outside a member's pod; NULL is a member's. */
    const char *socket;
    const char *tls_directory;
} SqlLogin;

/* Once, before there are threads. */
int sql_library_init(void);

/* Where the connector's plugins are, if not beside the agent. Borrowed; NULL is the connector's default. */
void sql_set_plugin_directory(const char *path);

/* -EACCES if the server refused the login. */
int sql_connect(const SqlLogin *login, Sql **ret, Error *error);
void sql_free(Sql *sql);
DEFINE_CLEANUP(Sql *, sql_free)

/* Leaves a working connection in *sql, keeping the one that is there if it can. */
int sql_ensure(const SqlLogin *login, Sql **sql, Error *error);

const char *sql_server_version(Sql *sql);

/* The server's number for the last error. */
unsigned sql_errno(Sql *sql);

/* Values in a format come from sql_string() or sql_name(), unless they are numbers or constants. */
int sql_run(Sql *sql, Error *error, const char *format, ...) _printf_(3, 4);

/* Runs statements in turn, up to the first that fails. */
int sql_run_all(Sql *sql, const char *const *statements, Error *error);

/* Sends the statement and waits for no answer. The connection is good only for sql_free() afterwards. */
int sql_send(Sql *sql, const char *statement, Error *error);

/* For a command of the protocol that the connector has no call for. A packet lasts until the next call. */
int sql_send_command(Sql *sql, uint8_t command, const void *data, size_t size, Error *error);
int sql_read_packet(Sql *sql, const uint8_t **ret, size_t *ret_size, Error *error);

int sql_query(Sql *sql, const char *statement, SqlRows **ret, Error *error);
void sql_rows_free(SqlRows *rows);
DEFINE_CLEANUP(SqlRows *, sql_rows_free)
#define _cleanup_rows_ _cleanup_(sql_rows_freep)

bool sql_rows_next(SqlRows *rows);

/* Of the current row, by the column's name. NULL if it is NULL or there is no such column. */
const char *sql_rows_get(SqlRows *rows, const char *column);
uint64_t sql_rows_get_number(SqlRows *rows, const char *column); /* 0 for anything but a number */

/* A quoted literal and a quoted identifier, for a session that has run SQL_SESSION. */
char *sql_string(const char *s);
char *sql_name(const char *s);

/* Makes a session independent of the global settings, which belong to the user, and keeps it out of the
 * slow query log. */
#define SQL_SESSION                                                                           \
    "SET NAMES utf8mb4, SESSION sql_mode = '', autocommit = 1, wait_timeout = 31536000, "     \
    "max_execution_time = 0, sql_select_limit = 18446744073709551615, sql_safe_updates = 0, " \
    "lock_wait_timeout = 31536000, transaction_read_only = 0, completion_type = 0, "          \
    "long_query_time = 31536000"
