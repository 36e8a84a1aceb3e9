/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Replaces a few statements that tools send, and that would otherwise fail or do harm:
 *
 *   - Root's KILL becomes a call of the procedures in mysql/accounts/console.h. The privilege to end another
 *     account's session would also let root past offline_mode and read_only.
 *   - The statements with which tools find the replicas and their lag, and a dump's position. MySQL 8.4 has
 *     renamed them, and distributions ship tools that are older.
 *   - FLUSH TABLES and FLUSH HOSTS stay out of the binlog. The first, which mysqldump sends, would make each
 *     replica wait for its longest query, or give a replica a GTID of its own. MySQL 8.4 cannot parse
 *     the second.
 *
 * Only a statement that is all of the client's text is replaced so. One more becomes an error: mysqld logs
 * the values of an account's REQUIRE without escaping them, and only the client's own text shows what they
 * hold. */

#include "cmd/mysqlop-agent/guard/mysqld.h"

void rewrite_query(Session *session, const ParseEvent *event);

/* mysqld fills this in, as it does the services in session.h. */
typedef struct MallocService MallocService;
extern const MallocService *mysql_malloc_service;
