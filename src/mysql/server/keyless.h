/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds the users' tables that have no key for the applier: neither a primary key nor a visible unique key of
 * NOT NULL columns. To apply a row event to such a table, a replica has to search the table, so a DELETE of
 * seconds can hold up a failover for minutes. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* Reads a number that changes whenever a statement that can add or remove such a table begins or ends. This
 * is cheap, whatever the number of tables. */
int keyless_read_ddl_mark(Sql *sql, uint64_t *ret, Error *error);

/* Counts the tables, and gives an array with the names of the KEYLESS_TABLES_MAX largest.
 * This reads all of the data dictionary, but neither opens nor locks a user's table. */
int keyless_find(Sql *sql, uint64_t *ret_count, Json **ret_names, Error *error);
