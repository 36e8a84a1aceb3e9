/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Pieces of SQL about sessions that the agent, the procedures for ending sessions and mysqlopctl share. In
 * each, `client` is performance_schema.threads. */

#include "mysql/accounts/system.h"

#define OWN_ACCOUNTS "('" ACCOUNT_AGENT "', '" ACCOUNT_MEMBER "', '" ACCOUNT_RECONCILER "')"

/* The sessions that an administrator sees and may end: clients that have logged in, and running events. */
#define SESSIONS_OF_USERS                                                      \
    "client.name IN ('thread/sql/one_connection', 'thread/sql/event_worker') " \
    "AND client.processlist_user NOT IN " OWN_ACCOUNTS

/* Any metadata lock blocks DDL. A change of rows is blocked only by the stronger locks, such as those of LOCK
 * TABLES. */
#define METADATA_WAITS                                                                                    \
    "SELECT wanted.owner_thread_id AS waiter, held.owner_thread_id AS holder, held.object_schema, "       \
    "held.object_name FROM performance_schema.metadata_locks AS wanted "                                  \
    "JOIN performance_schema.metadata_locks AS held ON held.object_type = wanted.object_type "            \
    "AND held.object_schema <=> wanted.object_schema AND held.object_name <=> wanted.object_name "        \
    "WHERE wanted.lock_status = 'PENDING' AND held.lock_status = 'GRANTED' "                              \
    "AND (wanted.lock_type IN ('EXCLUSIVE', 'SHARED_NO_READ_WRITE') "                                     \
    " OR held.lock_type IN ('SHARED_READ_ONLY', 'SHARED_NO_WRITE', 'SHARED_NO_READ_WRITE', 'EXCLUSIVE') " \
    " OR (wanted.lock_type = 'INTENTION_EXCLUSIVE' AND held.lock_type = 'SHARED'))"
