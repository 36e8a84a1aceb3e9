/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The CREATE TABLE statement of a table.
 *
 * SHOW CREATE TABLE prints a question mark for each character beyond U+FFFF, such as an emoji, in the labels
 * of an ENUM or SET. Rows that have such a label would then be loaded as empty, without an error. So this
 * module finds the true labels, by storing each in a temporary table and reading it back. It also mends the
 * default of a FLOAT, of which the statement has six digits. */

#include "mysql/client/sql.h"

/* The condition for a row of information_schema.columns whose labels need this. */
#define DEFINITION_DOUBTFUL_LABELS \
    "data_type IN ('enum', 'set') AND character_set_name != 'binary' AND LOCATE('?', column_type)"

/* The table is one of the session's current database. The caller frees the statement. */
int table_definition(Sql *sql, const char *name, char **ret, Error *error);

/* Returns whether each value of an ENUM or SET comes back from its text in UTF-8. A label that is empty, or
 * equal to another in its collation, does not. The table is quoted, the row is of information_schema.columns,
 * and the session's SQL mode is not strict. */
int definition_labels_are_exact(Sql *sql, const char *table, SqlRows *row, Error *error);
