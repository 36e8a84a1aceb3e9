/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A connection to mysqld, on top of MariaDB's Connector/C.
 *
 * Every call blocks, so a connection belongs to one thread, and never to an event loop. An error message has
 * mysqld's text and error number, but never quotes the statement, which may hold a password. That is why a
 * syntax error has no details. */

#include <openssl/types.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"

typedef struct Sql Sql;
typedef struct SqlRows SqlRows;

typedef struct SqlLogin {
    const char *address; /* of a member, reached over mutual TLS; NULL for the local socket */
    const char *user;
    const char *password;
    usec_t timeout; /* for each network operation, rounded up to seconds; 0 for none */

    /* For use outside a member's pod. NULL stands for the path that a member has. */
    const char *socket;
    const char *tls_directory;

    bool loads_data; /* allows sql_load() */
} SqlLogin;

/* Call this once, before any thread is started. */
int sql_library_init(void);

/* Sets the directory of the connector's authentication plugins, which by default is the agent's. The path is
 * borrowed. NULL selects the connector's own default. */
void sql_set_plugin_directory(const char *path);

/* -EACCES if the server refused the login. */
int sql_connect(const SqlLogin *login, Sql **ret, Error *error);
void sql_free(Sql *sql);
DEFINE_CLEANUP(Sql *, sql_free)

/* A server outside the cluster. */
typedef struct SqlRemote {
    const char *host;
    unsigned port;
    const char *user;
    const char *password;
    usec_t timeout; /* as in SqlLogin */

    /* If set, the connection uses TLS, and this is called after the TLS handshake. The connector gets the
     * password only once it has succeeded. If NULL, the connection is not encrypted. */
    int (*check_peer)(SSL *tls, void *userdata, Error *error);
    void *userdata;

    /* If set, this gets the version from the server's greeting. With TLS that is before the handshake, so the
     * text is unproven, and good only for refusing the server. */
    int (*check_version)(const char *version, Error *error);
} SqlRemote;

/* Fails with what check_peer() returned, with -ENOPROTOOPT if the server offers no TLS, or with -EACCES if it
 * refused the login. *ret_number is written in any case, and is the server's or the connector's number for
 * the error, or 0. The caller runs SQL_SESSION, once it knows that the server understands it. */
int sql_connect_remote(const SqlRemote *remote, Sql **ret, unsigned *ret_number, Error *error);

/* Logs in and out again, with no statement in between. Returns 0, or the server's or the connector's number
 * for the error. */
unsigned sql_try_login(const SqlLogin *login);

/* Keeps the connection in *sql if it still works, and otherwise replaces it by a new one. *sql may be
 * NULL. */
int sql_ensure(const SqlLogin *login, Sql **sql, Error *error);

const char *sql_server_version(Sql *sql);

/* The number by which KILL knows the connection. */
uint64_t sql_connection_id(Sql *sql);

/* The server's number for the last error. */
unsigned sql_errno(Sql *sql);

/* Runs a statement and discards its result. Any text that goes into the format must be a constant, or come
 * from sql_string() or sql_name(). */
int sql_run(Sql *sql, Error *error, const char *format, ...) _printf_(3, 4);

/* Runs statements in turn, up to the first that fails. */
int sql_run_all(Sql *sql, const char *const *statements, Error *error);

/* For the user's own scripts. sql_reset_as_client() undoes SQL_SESSION, apart from the character set and the
 * slow query log. sql_run_as_client() then runs text that may hold several statements, and discards all of
 * their results. */
int sql_reset_as_client(Sql *sql, Error *error);
int sql_run_as_client(Sql *sql, const char *text, size_t size, Error *error);

/* Runs a LOAD DATA LOCAL, which gets these bytes whatever file it names. Such a statement skips a row that
 * breaks a constraint, so *ret_rows says how many it has inserted. */
int sql_load(Sql *sql, const char *statement, const char *data, size_t size, uint64_t *ret_rows,
             Error *error);

/* The state of the session, as of the last statement that has succeeded. */
bool sql_in_transaction(Sql *sql);
bool sql_has_backslash_escapes(Sql *sql);
bool sql_has_warnings(Sql *sql);

/* Sends the statement without waiting for its result. Afterwards the connection can only be freed, or
 * given to sql_receive(), which waits for the end of a statement that returns no rows. sql_has_answer() waits
 * at most so long for the server to answer, or for the connection to break. */
int sql_send(Sql *sql, const char *statement, Error *error);
bool sql_has_answer(Sql *sql, usec_t timeout);
int sql_receive(Sql *sql, Error *error);

/* For a protocol command that the connector has no function for. A packet stays valid until the next call. */
int sql_send_command(Sql *sql, uint8_t command, const void *data, size_t size, Error *error);
int sql_read_packet(Sql *sql, const uint8_t **ret, size_t *ret_size, Error *error);

/* Runs a statement that returns rows. The result starts before its first row, so call sql_rows_next()
 * first. */
int sql_query(Sql *sql, const char *statement, SqlRows **ret, Error *error);
void sql_rows_free(SqlRows *rows);
DEFINE_CLEANUP(SqlRows *, sql_rows_free)
#define _cleanup_rows_ _cleanup_(sql_rows_freep)

bool sql_rows_next(SqlRows *rows);

/* A value of the current row, by the name of its column. NULL for an SQL NULL, and if there is no such
 * column. */
const char *sql_rows_get(SqlRows *rows, const char *column);
uint64_t sql_rows_get_number(SqlRows *rows, const char *column); /* 0 for anything but a number */

/* The name of a column, or NULL beyond the last. */
const char *sql_rows_column(SqlRows *rows, unsigned index);

/* For a result of any size, of which only one row is in memory at a time. A value is NULL for an SQL NULL. If
 * the callback fails, its error is returned, and the connection can only be freed. */
typedef int SqlRowFunction(char *const *values, const unsigned long *sizes, void *userdata, Error *error);
int sql_query_each(Sql *sql, const char *statement, SqlRowFunction *on_row, void *userdata, Error *error);

/* Return a quoted string and a quoted name, which belong to the caller. They are correct for a session that
 * has run SQL_SESSION, as sql_connect() does. */
char *sql_string(const char *s);
char *sql_name(const char *s);

/* Makes a session independent of the global settings, which belong to the user, and keeps it out of the
 * slow query log. */
#define SQL_SESSION                                                                           \
    "SET NAMES utf8mb4, SESSION sql_mode = '', autocommit = 1, wait_timeout = 31536000, "     \
    "max_execution_time = 0, sql_select_limit = 18446744073709551615, sql_safe_updates = 0, " \
    "lock_wait_timeout = 31536000, transaction_read_only = 0, completion_type = 0, "          \
    "long_query_time = 31536000, sql_big_selects = 1"
