/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One entry of a MySQLUser's spec.grants. It can name only the privileges that the cluster's root account has
 * (mysql/accounts/system.c). */

#include "lib/base/json.h"

#define GRANT_ANY "*"
#define SQL_NAME_LENGTH_MAX 64

typedef struct Grant {
    const char *database; /* NULL for all; borrowed from the JSON, as is the table */
    const char *table;    /* NULL for all */
    char **privileges;    /* as MySQL spells them, with ALL written out */
} Grant;

/* The message of -EINVAL starts with the field. */
int grant_parse(Json *json, Grant *ret, Error *error);
void grant_done(Grant *grant);
#define _cleanup_grant_ _cleanup_(grant_done)

/* Checks the name of a database, table or user. Refuses one that MySQL would refuse, or would treat as
 * another name, as it does with trailing spaces. The message starts with `path`. */
int sql_name_check(const char *path, const char *name, size_t length_max, Error *error);

/* Whether the database is one of MySQL's own, such as mysql or sys. False for NULL. */
bool database_is_system(const char *name);

/* Returns the pattern that matches just this database in a GRANT. It belongs to the caller. */
char *database_pattern(const char *name);
