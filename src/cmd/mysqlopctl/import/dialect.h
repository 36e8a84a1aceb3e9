/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Rewrites what an older MySQL or MariaDB has dumped, where a supported MySQL or a cluster would refuse it.
 * The functions record their changes as replacements in the tokens. */

#include "lib/base/error.h"
#include "mysql/client/tokens.h"

/* For CREATE TABLE and ALTER TABLE. Returns whether the storage engine was changed to InnoDB, or -EOPNOTSUPP
 * for an engine that cannot be. */
int dialect_convert_table(Tokens *tokens, Error *error);

/* Replaces MariaDB's own collations by MySQL's nearest. Returns whether there were any. */
bool dialect_convert_collations(Tokens *tokens);

/* For a SET among mydumper's routines. Version 0.10 misreads what MySQL 8.1 and later say about a routine: it
 * writes the routine's comment for its character set, and its character set for its collation. Returns
 * whether the statement is to be kept. */
bool dialect_repair_routine_setting(Tokens *tokens);

/* Removes the modes that MySQL 8.0 no longer has from the token at `index`, which is a value for sql_mode. */
void dialect_convert_mode(Tokens *tokens, size_t index);
