/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Whether an unqualified name in a statement is one of the database `mysql`.
 *
 * Early releases of 8.0, such as 8.0.28, do not tell a plugin a session's current database. For those, this
 * follows what the client chooses as it logs in and by USE. Which database a COM_INIT_DB chooses is not told
 * either, so that counts as another one. A dump that goes on to choose `mysql` that way is stopped earlier,
 * at its CREATE DATABASE. */

#include "cmd/mysqlop-agent/guard/mysqld.h"

void current_database_note_login(const ConnectionEvent *event);
void current_database_note_command(const CommandEvent *event);
void current_database_note_query(const QueryEvent *event);

bool current_database_is_system(Session *session, const QueryEvent *event);
