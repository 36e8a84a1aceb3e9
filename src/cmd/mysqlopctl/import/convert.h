/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Turns a dump into a script that the cluster's root account may run, and that replicates.
 *
 * It leaves out the statements about GTIDs, the binlog, replication and the server, the settings that root
 * may not make (settings.h), and all of MySQL's own databases. It rewrites what a cluster would refuse
 * (dialect.h), creates missing definers (definers.h), disables events (events.h), and selects the database
 * for a dump that has no USE. What the dump says about accounts is collected, and is no part of the script.
 * It does no I/O besides reading the dump.
 *
 * Each statement keeps the line number that it had, so that the mysql client's error messages point into the
 * user's file. Added statements share the line of the statement that needs them. */

#include "cmd/mysqlopctl/import/definers.h"
#include "cmd/mysqlopctl/import/dump-file.h"
#include "cmd/mysqlopctl/import/events.h"
#include "cmd/mysqlopctl/import/folder/folder.h"
#include "cmd/mysqlopctl/import/folder/tsv-file.h"
#include "cmd/mysqlopctl/import/settings.h"
#include "mysql/accounts/import/rows.h"

typedef struct ImportOptions {
    const Target *target;
    const char *database; /* --database, for a dump of one database; NULL for the name that the dump has */
    bool partial;         /* --partial: the dump need not have mysqldump's last lines */
    bool literal_grants;  /* --literal-grants: the dump's server had partial_revokes on */

    /* The dump's databases, if an earlier pass over the file has found them. A definer then gets all its
     * privileges when it is created, and so has them even if the import breaks off and is run again. */
    char *const *databases;

    const DumpAccounts *accounts; /* the dump's, if an earlier pass has found them */
} ImportOptions;

/* For the report at the end. The first five count statements. */
typedef struct ImportCounts {
    uint64_t statements;   /* passed on, or about accounts */
    uint64_t left_out;     /* about GTIDs, replication or the server */
    uint64_t engines;      /* whose table became InnoDB */
    Json *definers;        /* whose definer became a placeholder: NULL, or a number for each placeholder */
    uint64_t collations;   /* in which a collation of MariaDB's was replaced */
    bool system_databases; /* MySQL's own databases were left out */
} ImportCounts;

/* It points into itself, so it must not be moved. */
typedef struct Import {
    /* For the caller to read. */
    ImportOptions options;
    ImportCounts counts;
    Definers definers;
    Settings settings;
    Events events;
    DumpAccounts accounts;
    const DumpFolder *folder; /* NULL for a single file */
    size_t parts_begun;
    DumpFile dump;       /* the current file, if that is SQL */
    Statement statement; /* the latest, as the dump has it */

    /* Private. */
    const DumpPart *part;   /* the current one, or NULL */
    TsvFile *tsv;           /* the current file, if that is rows as text */
    uint64_t parts_size;    /* of those that are done */
    uint64_t *lines_before; /* for each part that has begun, the script's lines before its first */
    uint64_t lines_written; /* line feeds in the script so far */
    AccountRows account_rows;
    char *database; /* the current database, or NULL */
    bool has_use;   /* the dump has selected a database itself */
} Import;

/* What the options point to must outlive the import, and so must the folder. */
int import_open(int fd, const ImportOptions *options, Import *ret, Error *error);
int import_open_folder(const DumpFolder *folder, const ImportOptions *options, Import *ret, Error *error);
void import_done(Import *import);
#define _cleanup_import_ _cleanup_(import_done)

/* Reads one statement, appends its conversion to the script, and returns 1. The conversion may be empty.
 * Returns 0 at the end of a complete dump, and -EBADMSG at the end of one that is cut short or empty. */
int import_next(Import *import, Buffer *script, Error *error);

/* How many bytes of the file, or of the folder's files, have been read. */
uint64_t import_offset(const Import *import);

/* For a folder: says in words which file a line of the script has come from. The caller frees the result. */
char *import_locate(const Import *import, uint64_t line);
