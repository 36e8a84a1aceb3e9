/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Writes one table as SQL: its definition and its rows, but not its triggers.
 *
 * mysqldump is not used for this, since it rounds a FLOAT to six digits, and loses the characters of some
 * legacy character sets on the way through UTF-8. Here each value comes back as it was stored. */

#include "lib/base/buffer.h"
#include "mysql/client/sql.h"

/* What the statements expect of the session that loads them, and what undoes that. */
#define TABLE_DUMP_PREAMBLE                                                         \
    "SET NAMES utf8mb4;\n"                                                          \
    "SET @OLD_TIME_ZONE = @@TIME_ZONE;\n"                                           \
    "SET @OLD_FOREIGN_KEY_CHECKS = @@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS = 0;\n" \
    "SET @OLD_SQL_MODE = @@SQL_MODE, SQL_MODE = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES';\n"
#define TABLE_DUMP_POSTAMBLE          \
    "SET SQL_MODE = @OLD_SQL_MODE;\n" \
    "SET FOREIGN_KEY_CHECKS = @OLD_FOREIGN_KEY_CHECKS;\n"

/* Takes the text that is in the buffer, and leaves the buffer empty. */
typedef int TableOutput(Buffer *text, void *userdata, Error *error);

/* The table is one of the session's current database, and the session's time zone must be UTC. Memory grows
 * only with the largest row. Adds the number of rows to *count. */
int table_dump(Sql *sql, const char *name, TableOutput *output, uint64_t *count, Error *error);

/* Some of a table's rows, as a statement for a server that has the table. A LOAD DATA LOCAL, which costs that
 * server half as much as an INSERT, comes with its data. INSERT is for JSON and for empty labels. */
typedef struct TableBatch {
    const Buffer *statements;
    const Buffer *data; /* NULL unless the statement is a LOAD DATA */
    uint64_t rows;      /* in the data */
} TableBatch;

typedef struct TableRows {
    const char *name;
    const char *condition; /* NULL for all rows */
    Sql *catalog;          /* a session whose current database has the table's columns */
    int (*load)(const TableBatch *batch, void *userdata, Error *error);
    void *userdata;

    uint64_t count;             /* of the rows that have been read */
    uint64_t rounded_documents; /* JSON values in which a number or a type may have changed */
} TableRows;

/* Reads the rows as table_dump() does, but with the types within JSON (json-types.h), and hands them to
 * `load` in batches. */
int table_dump_rows(Sql *sql, TableRows *rows, Error *error);
