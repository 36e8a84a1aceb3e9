/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Provides accounts for the definers in a dump.
 *
 * A view, routine, trigger or event runs with the privileges of its DEFINER, and fails if there is no such
 * account. The import leaves the dump's own accounts out, so it creates each missing definer as a placeholder
 * (mysql/accounts/placeholder.h). An account that already exists is never changed.
 *
 * Nothing here talks to MySQL. The functions append the SQL that they need to the import's script, each
 * statement with the given delimiter, and all on one line so that the dump's line numbers stay valid. */

#include "lib/base/buffer.h"

typedef struct Definers {
    /* Borrowed: "user@host" for each account that existed before, except MySQL's own and mysqlop's. */
    char *const *accounts;
    /* Borrowed: "user@host\tdatabase" for each database that an earlier import granted to a placeholder. */
    char *const *placeholders;

    char **databases; /* the databases that this import fills */
    char **created;   /* the placeholders that this import creates, quoted for SQL */
    char **reused;    /* the definers that already had an account, quoted for SQL */
} Definers;

void definers_done(Definers *definers);

/* Notes that the dump fills this database, and grants it to the placeholders that were created so far. */
void definers_add_database(Definers *definers, const char *database, const char *delimiter, Buffer *script);

/* Makes sure that the definer user@host has an account. Returns NULL if the statement can stay as it is.
 * Otherwise returns the quoted account to write in its DEFINER clause, which belongs to the caller. That
 * account has another user or host only where the definer's own name would do harm. */
char *definers_provide(Definers *definers, const char *user, const char *host, const char *delimiter,
                       Buffer *script);
