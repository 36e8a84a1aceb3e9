/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Refuses clients what MySQL ties to privileges that they need for other things:
 *
 *   - RELOAD, for FLUSH, also allows RESET, which erases binlogs and relay logs, and two kinds of FLUSH that
 *     can break replication.
 *   - BACKUP_ADMIN, for the lock of dump programs, also allows CLONE, which occupies the member as a donor or
 *     writes to its volume.
 *   - A privilege on *.* also covers the database `mysql`. Each member has accounts and replication state of
 *     its own there, and whoever may write there may also install plugins, change any account, and grant any
 *     dynamic privilege.
 *
 * Each function handles one class of audit events, and returns 0 to let the client go on. */

#include "cmd/mysqlop-agent/guard/mysqld.h"

int statements_check_command(Session *session, const CommandEvent *event);
int statements_check_query(Session *session, const QueryEvent *event);
int statements_check_table_access(Session *session, const TableAccessEvent *event);
