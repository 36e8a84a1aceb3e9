/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Respells what an older MySQL or MariaDB has dumped, where today's MySQL or a cluster would refuse it. */

#include "lib/base/error.h"
#include "mysql/client/tokens.h"

/* For CREATE TABLE and ALTER TABLE. Returns whether the table has become InnoDB. */
int dialect_convert_table(Tokens *tokens, Error *error);

/* Returns whether there was one of MariaDB's, which has been replaced by MySQL's nearest. */
bool dialect_convert_collations(Tokens *tokens);

/* The token is a value for sql_mode. */
void dialect_convert_mode(Tokens *tokens, size_t index);
