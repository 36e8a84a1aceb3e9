/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The accounts that every member has: root, and three of mysqlop's own. This module only writes the SQL that
 * creates them. mysqld runs it from its init file with the binlog off, so each member creates its own copies
 * and none is replicated. */

#include "lib/base/error.h"

#define ACCOUNT_AGENT "mysqlop-agent"   /* the agent; gets a new password each time mysqld starts */
#define ACCOUNT_MEMBER "mysqlop-member" /* other members and backup pods, to replicate and clone */

/* The account with which the agent applies MySQLDatabases and MySQLUsers. It has the agent's password, but
 * only root's privileges, so that MySQL itself refuses to grant any more. Like any client, it is disconnected
 * when the primary goes into offline_mode. */
#define ACCOUNT_RECONCILER "mysqlop-steward"

#define ROOT_QUOTED "`root`@`%`"

/* The condition that the columns `user` and `host` name an account that MySQL or mysqlop has created for
 * itself. console.h has two of them. */
#define ACCOUNT_IS_BUILT_IN                                                                              \
    "(host = 'localhost' AND user IN ('mysql.infoschema', 'mysql.session', 'mysql.sys', '" ACCOUNT_AGENT \
    "', "                                                                                                \
    "'" ACCOUNT_RECONCILER "', 'mysqlop-kill')) OR (host = '%' AND user IN ('" ACCOUNT_MEMBER            \
    "', 'mysqlop-console'))"

/* Those of root's privileges that are safe only on a mysqld with the guard. */
#define ROOT_GUARDED_PRIVILEGES "RELOAD, REPLICATION SLAVE, BACKUP_ADMIN"

/* The condition that the grants are still as 0.1.0 wrote them (migration.h). Root may have given up its
 * partial revokes, so the reconciler's account keeps one until then. */
#define HAS_PARTIAL_REVOKES "JSON_LENGTH(user_attributes, '$.Restrictions') > 0"
#define GRANTS_AWAIT_MIGRATION                                                            \
    "EXISTS (SELECT * FROM mysql.user WHERE " HAS_PARTIAL_REVOKES " AND (user, host) IN " \
    "(('root', '%'), ('" ACCOUNT_RECONCILER "', 'localhost')))"

/* A password that comes from a Secret changes only when that Secret does, whatever the server's password
 * policy is. */
#define PASSWORD_POLICY "PASSWORD EXPIRE NEVER PASSWORD HISTORY 0 PASSWORD REUSE INTERVAL 0 DAY"

#define PASSWORD_SIZE (32 + 1) /* the longest password that a replica accepts, and a NUL */

/* Derives the password of ACCOUNT_MEMBER on the server with this UUID from the cluster's replication key.
 * Each server has a different one. Pod addresses get reused, and this keeps a replica from replicating from
 * whatever other server it finds at its source's address. */
void accounts_member_password(const char *key, const char *uuid, char ret[static PASSWORD_SIZE]);

/* The statements that give root's privileges to an account, whose name is quoted with backticks. */
char *root_grants_for(const char *account);

/* The init file for mysqld --initialize, which creates root. */
int accounts_initial_sql(const char *root_password, size_t size, char **ret, Error *error);

/* The init file for each start, which creates mysqlop's accounts anew. That is needed because a cloned member
 * arrives with its donor's passwords. */
char *accounts_start_sql(const char *agent_password, const char *member_password);

/* An option file for the mysql client. */
char *accounts_client_options(const char *user, const char *password);
