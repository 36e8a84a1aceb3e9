/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Turns a dump into a script that the cluster's root account may run, and that replicates.
 *
 * It leaves out the statements about GTIDs, the binlog, replication and the server, and all of MySQL's own
 * databases. It rewrites what a cluster would refuse (dialect.h), creates missing definers (definers.h), and
 * selects the database for a dump that has no USE. It does no I/O besides reading the dump.
 *
 * Each statement keeps the line number that it had, so that the mysql client's error messages point into the
 * user's file. Added statements share the line of the statement that needs them. */

#include "cmd/mysqlopctl/import/definers.h"
#include "cmd/mysqlopctl/import/dump-file.h"

typedef struct ImportOptions {
    const char *database;  /* --database, for a dump without USE; NULL for the one in the dump's header */
    char *const *accounts; /* as in Definers */
    bool partial;          /* --partial: the dump need not have mysqldump's last lines */

    /* The dump's databases, if an earlier pass over the file has found them. A definer then gets all its
     * privileges when it is created, and so has them even if the import breaks off and is run again. */
    char *const *databases;

    char *const *placeholders; /* as in Definers */
} ImportOptions;

/* For the report at the end. The first five count statements. */
typedef struct ImportCounts {
    uint64_t statements;   /* passed on */
    uint64_t left_out;     /* about GTIDs, replication or the server */
    uint64_t engines;      /* whose table became InnoDB */
    uint64_t definers;     /* whose definer became a placeholder */
    uint64_t collations;   /* in which a collation of MariaDB's was replaced */
    bool system_databases; /* MySQL's own databases were left out */
} ImportCounts;

typedef struct Import {
    /* For the caller to read. */
    ImportOptions options;
    ImportCounts counts;
    Definers definers;
    DumpFile dump;
    Statement statement; /* the latest, as the dump has it */

    /* Private. */
    uint64_t lines_written; /* line feeds in the script so far */
    char *database;         /* the current database, or NULL */
    bool has_use;           /* the dump has selected a database itself */
    bool sql_mode_saved;    /* the dump has set @OLD_SQL_MODE, and its last lines have yet to restore it */
} Import;

/* What the options point to must outlive the import. */
int import_open(int fd, const ImportOptions *options, Import *ret, Error *error);
void import_done(Import *import);
#define _cleanup_import_ _cleanup_(import_done)

/* Reads one statement, appends its conversion to the script, and returns 1. The conversion may be empty.
 * Returns 0 at the end of a complete dump, and -EBADMSG at the end of one that is cut short or empty. */
int import_next(Import *import, Buffer *script, Error *error);
