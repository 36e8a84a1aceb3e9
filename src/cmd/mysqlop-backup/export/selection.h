/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Finds the tables and views that a dump is to have. */

#include "mysql/client/sql.h"

/* The names are as the server spells them. */
typedef struct Selection {
    char *database;
    char *character_set, *collation; /* the database's defaults */
    bool whole;                      /* no table was named, so the routines and events belong to it too */
    char **tables;
    char **views;
    char **broken_views; /* left out, since they refer to something that does not exist */
} Selection;

void selection_done(Selection *selection);
#define _cleanup_selection_ _cleanup_(selection_done)

/* Also makes the database the session's current one. With no names, it selects the whole database. Fails with
 * FAILURE_INVALID for a name that does not exist. */
int selection_make(Sql *sql, const char *database, char *const *names, Selection *ret, Error *error);
