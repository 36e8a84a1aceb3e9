/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The accounts that every member has. None of this SQL reaches the binlog. */

#include "lib/base/error.h"

#define ACCOUNT_AGENT "mysqlop-agent"   /* local, with a password that lasts for one run of mysqld */
#define ACCOUNT_MEMBER "mysqlop-member" /* the other members, to replicate and clone */

/* Manages databases and accounts, with the agent's password. It has only root's rights, so that MySQL itself
 * refuses it any other, and it is dropped with the clients when the primary closes. */
#define ACCOUNT_RECONCILER "mysqlop-steward"

#define ROOT_QUOTED "`root`@`%`"

/* A password that comes from a Secret changes with that Secret alone. */
#define PASSWORD_POLICY "PASSWORD EXPIRE NEVER PASSWORD HISTORY 0 PASSWORD REUSE INTERVAL 0 DAY"

#define PASSWORD_SIZE (32 + 1) /* the most that a replica takes */

/* The password of ACCOUNT_MEMBER on the server with this UUID, and on no other. Pod addresses get reused, and
 * this keeps a replica from streaming out of whatever server it finds at one. */
void accounts_member_password(const char *key, const char *uuid, char ret[static PASSWORD_SIZE]);

/* For mysqld --initialize. */
int accounts_initial_sql(const char *root_password, size_t size, char **ret, Error *error);

/* For each start. A clone arrives with its donor's passwords. */
char *accounts_start_sql(const char *agent_password, const char *member_password);

/* An option file for the mysql client. */
char *accounts_client_options(const char *user, const char *password);
