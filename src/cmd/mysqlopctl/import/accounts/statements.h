/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Reads accounts from CREATE USER, GRANT and their kin, in the forms of MySQL and of MariaDB. Such statements
 * come from mysqldump --users, mariadb-dump --system=users, pt-show-grants and MySQL Shell. */

#include "mysql/accounts/import/dump-accounts.h"
#include "mysql/client/tokens.h"

/* Returns whether the statement is about accounts. If it is and cannot be understood, each account that it
 * may be about is marked as unclear, since it might have taken a right away. */
bool account_statement_read(const Tokens *tokens, uint64_t line, DumpAccounts *accounts);
