/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads accounts from the rows that a dump has for the grant tables in the database mysql. Every version of
 * MySQL and MariaDB has other columns there, so they go by their names: those in the INSERT, or else those in
 * the dump's own CREATE TABLE. */

#include "mysql/accounts/import/dump-accounts.h"
#include "mysql/client/sql.h"
#include "mysql/client/tokens.h"

typedef struct AccountRows {
    Json *columns; /* NULL, or for each table that the dump has created, the names of its columns */
} AccountRows;

void account_rows_done(AccountRows *rows);

/* Whether this table of the database mysql holds accounts or their privileges. */
bool account_rows_has_table(const char *table);

/* Both take such a table, and the index of the token behind its name. They are for CREATE TABLE, and for
 * INSERT or REPLACE. */
void account_rows_define(AccountRows *rows, const char *table, const Tokens *tokens, size_t index);
void account_rows_read(const AccountRows *rows, const char *table, const Tokens *tokens, size_t index,
                       DumpAccounts *accounts);

/* Reads all rows of such a table from a running server, whose session has its times in UTC. */
void account_rows_read_result(const char *table, SqlRows *result, DumpAccounts *accounts);
