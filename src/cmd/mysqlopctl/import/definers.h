/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Provides accounts for the definers in a dump.
 *
 * A view, routine, trigger or event runs with the privileges of its DEFINER, and fails if there is no such
 * account. The dump's own accounts are created last, if it has any, so the import creates each missing
 * definer as a placeholder (mysql/accounts/placeholder.h). The dump's account of that name later takes its
 * place. An account that already exists is never changed.
 *
 * Nothing here talks to MySQL. The functions append the SQL that they need to the import's script, each
 * statement with the given delimiter, and all on one line so that the dump's line numbers stay valid. */

#include "mysql/accounts/import/dump-accounts.h"
#include "mysql/accounts/import/target.h"

typedef struct Definers {
    const Target *target;         /* borrowed: the server before the import */
    const DumpAccounts *accounts; /* borrowed: the dump's own, as far as they are known */

    char **databases; /* the databases that this import fills */
    char **created;   /* the placeholders that this import creates, quoted for SQL */
    char **reused;    /* the definers that already had an account, quoted for SQL */
    char **ungranted; /* the databases that no grant can name, since it is too long with its escapes */
} Definers;

void definers_done(Definers *definers);

/* Notes that the dump fills this database, and grants it to the placeholders that were created so far. */
void definers_add_database(Definers *definers, const char *database, const char *delimiter, Buffer *script);

/* Makes sure that the definer user@host has an account. Returns NULL if the statement can stay as it is.
 * Otherwise returns the quoted account to write in its DEFINER clause, which belongs to the caller. That
 * account has another user or host only where the definer's own name would do harm. */
char *definers_provide(Definers *definers, const char *user, const char *host, const char *delimiter,
                       Buffer *script);
