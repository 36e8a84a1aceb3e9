/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Turns a dump into a script that root may run and that replicates. Each statement stays in the line that it
 * had, so that the mysql client's messages point into the user's file. */

#include "cmd/mysqlopctl/import/definers.h"
#include "cmd/mysqlopctl/import/dump-file.h"

typedef struct ImportOptions {
    const char *database;  /* for a dump that names none; NULL takes the one in its header */
    char *const *accounts; /* each "user@host" that exists, but for MySQL's and ours */
    bool partial;          /* the dump need not have mysqldump's last lines */

    /* The dump's databases, if an earlier pass has found them. A definer then gets all its rights at once,
     * and so has them when an import that broke off is run again. */
    char *const *databases;

    char *const *placeholders; /* as in Definers */
} ImportOptions;

typedef struct ImportTally {
    uint64_t statements;
    uint64_t left_out; /* about GTIDs, replication and the server */
    uint64_t engines;
    uint64_t definers;
    uint64_t collations;
    bool system; /* MySQL's own databases were left out */
} ImportTally;

typedef struct Import {
    ImportOptions options;
    ImportTally tally;
    Definers definers;
    DumpFile dump;
    Statement statement;
    uint64_t lines; /* that the script has ended */

    char *database; /* the current one */
    bool chosen;    /* by the dump itself */
    bool mode_saved;
} Import;

/* What the options point to must outlive it. */
int import_open(int fd, const ImportOptions *options, Import *ret, Error *error);
void import_done(Import *import);
#define _cleanup_import_ _cleanup_(import_done)

/* Appends what one statement comes to, which may be nothing. Returns 0 at the end of a dump that is whole. */
int import_next(Import *import, Buffer *script, Error *error);
