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
    "SET @OLD_TIME_ZONE = @@TIME_ZONE, @mysqlop_differing = NULL;\n"                \
    "SET @OLD_FOREIGN_KEY_CHECKS = @@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS = 0;\n" \
    "SET @OLD_SQL_MODE = @@SQL_MODE, SQL_MODE = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES';\n"
#define TABLE_DUMP_POSTAMBLE          \
    "SET SQL_MODE = @OLD_SQL_MODE;\n" \
    "SET FOREIGN_KEY_CHECKS = @OLD_FOREIGN_KEY_CHECKS;\n"

/* Comes after all else, and ends the load with an error if the stored generated columns of some table have
 * not come out as they were. */
void table_dump_verdict(Buffer *text);

/* Takes the text that is in the buffer, and leaves the buffer empty. */
typedef int TableOutput(Buffer *text, void *userdata, Error *error);

/* The time zones in which table_dump() may have rows loaded. They are the same for every table. */
int table_dump_read_zones(Sql *sql, char ***ret, Error *error);

/* The table is one of the session's current database, and the session's time zone must be UTC. Memory grows
 * only with the largest row. Adds the number of rows to *count. Fails with -EDOM if a value cannot be
 * written exactly. */
int table_dump(Sql *sql, const char *name, char *const *zones, TableOutput *output, uint64_t *count,
               Error *error);

/* Some of a table's rows, as a statement for a server that has the table. A LOAD DATA LOCAL, which costs that
 * server half as much as an INSERT, comes with its data. INSERT is for JSON, and for FLOAT and DOUBLE with
 * fixed decimals. */
typedef struct TableBatch {
    const Buffer *statements;
    const Buffer *data; /* NULL unless the statement is a LOAD DATA */
    uint64_t rows;      /* in the data */
} TableBatch;

typedef struct TableRows {
    const char *name;
    const char *condition;
    const char *zone; /* of the session that loads them, from generated_read_zones() */
    Sql *catalog;     /* a session whose current database has the table's columns */
    int (*load)(const TableBatch *batch, void *userdata, Error *error);
    void *userdata;

    uint64_t count; /* of the rows that have been read */
} TableRows;

/* Reads the rows as table_dump() does, and hands them to `load` in batches. After -EDOM, which `load` may
 * return too, the connection can still be used. */
int table_dump_rows(Sql *sql, TableRows *rows, Error *error);
