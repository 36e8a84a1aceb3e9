/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What an administrator needs on a server that is in trouble, and what root's own privileges do not give.
 *
 * Root must not have CONNECTION_ADMIN, which passes offline_mode. It ends others' sessions by two procedures
 * instead, which run with that privilege. Nor may root have SERVICE_CONNECTION_ADMIN: applications that log
 * in as root would take the one connection beyond max_connections, on which the agent depends. mysqlopctl
 * gets in with an account of its own instead, through the administrative port.
 *
 * Like system.h, this module only writes SQL for the init file, to follow that of accounts_start_sql(). */

/* Has root's privileges, and may use the administrative port. Its password is new at each start of mysqld,
 * and is kept only in PATH_CONSOLE_OPTIONS. The agent treats its sessions as those of any client. */
#define ACCOUNT_CONSOLE "mysqlop-console"

/* performance_schema does not follow the statements and transactions of ACCOUNT_CONSOLE. A session that does
 * a user's work starts with this statement, since a switchover has to see its transaction. */
#define CONSOLE_ACT_AS_CLIENT \
    "UPDATE performance_schema.threads SET instrumented = 'YES' WHERE processlist_id = CONNECTION_ID()"

/* The definer of the procedures. It is locked. */
#define ACCOUNT_KILL "mysqlop-kill"

/* Each takes a session's ID, and fails with error 1094 if no client has it. */
#define PROCEDURE_KILL "mysqlop_kill"
#define PROCEDURE_KILL_QUERY "mysqlop_kill_query"

/* Creates the procedures and their definer anew. Every mysqld that applies a cluster's binlog needs them,
 * since the binlog may have a GRANT on one. */
char *console_procedures_sql(void);

/* For a member: the procedures, ACCOUNT_CONSOLE, and the settings that keep mysqlop's statements out of
 * performance_schema's digests. */
char *console_start_sql(const char *password);

/* An option file with which the mysql client logs in as ACCOUNT_CONSOLE, in the pod that has this address. */
char *console_client_options(const char *address, const char *password);
