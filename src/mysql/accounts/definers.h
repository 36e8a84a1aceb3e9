/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Accounts for the definers in a dump. A view, routine, trigger or event runs with its definer's rights, and
 * fails if there is no such account. A missing one is made as a placeholder: nobody can log in to it, and it
 * has rights on the imported databases only. An account that exists is never changed. */

#include "lib/base/buffer.h"

/* In a placeholder's attributes. A MySQLUser of that name removes the first, and with it the lock. */
#define ATTRIBUTE_PLACEHOLDER_LOCK "mysqlopLocked"
#define ATTRIBUTE_PLACEHOLDER "mysqlopDefiner"

typedef struct Definers {
    char *const *accounts;     /* each "user@host" that existed before, but for MySQL's and ours; borrowed */
    char *const *placeholders; /* "user@host\tdatabase" for each right that earlier imports gave; borrowed */
    char **databases;          /* imported */
    char **created;            /* quoted for SQL */
    char **reused;             /* existed before, and are quoted likewise */
} Definers;

void definers_done(Definers *definers);

/* Both append the statements that they need to the script, on one line, each with the delimiter. */
void definers_add_database(Definers *definers, const char *database, const char *delimiter, Buffer *script);

/* Returns NULL if the definer has an account. Else it returns the quoted account to name in its place, which
 * differs only where the definer's own name would do harm. */
char *definers_provide(Definers *definers, const char *user, const char *host, const char *delimiter,
                       Buffer *script);

/* Whether MySQL could pick an account with this host for a connection over TCP. Names are not resolved. */
bool host_matches_addresses(const char *host);
