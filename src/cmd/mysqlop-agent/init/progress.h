/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How far the SQL of spec.init has come, as the one row of the table mysql.mysqlop_init.
 *
 * The row is replicated like the SQL's own writes, and is committed before each statement that follows a
 * commit. So whichever member becomes the primary, and whichever cluster adopts the volumes, knows what must
 * not run again. The table holds none of the SQL. */

#include "lib/base/json.h"
#include "mysql/client/sql.h"

/* It owns its strings and its JSON. */
typedef struct InitProgress {
    bool finished; /* every key has run, and the other fields mean nothing */

    Json *completed; /* the keys that have run to their end, each with the digest of its text; may be NULL */

    char *key;
    unsigned line;       /* of the first statement of that key that is not known to be committed */
    uint64_t statements; /* how many come before that one */
    char *statements_digest;
    char *text_digest; /* of the key's whole text, when it last ran */
    char *failure;     /* NULL unless the run has ended in an error. It may still run, or was interrupted */

    /* Of the text whose run was last interrupted, once another text has been tried. A new primary may first
     * see an older text, and the return of the interrupted one must not then pass for the user's edit. */
    char *interrupted_digest;
} InitProgress;

void init_progress_done(InitProgress *progress);

/* Returns 1, or 0 if no SQL has ever been begun on this data. */
int init_progress_read(Sql *sql, InitProgress *ret, Error *error);

int init_progress_create_table(Sql *sql, Error *error);
int init_progress_write(Sql *sql, const InitProgress *progress, Error *error);
