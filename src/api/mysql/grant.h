/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* One entry of a MySQLUser's spec.grants. Only privileges that root has can be named. */

#include "lib/base/json.h"

#define GRANT_ANY "*"
#define SQL_NAME_LENGTH_MAX 64

typedef struct Grant {
    const char *database; /* NULL for all; it and the table still belong to the JSON */
    const char *table;    /* NULL for all */
    char **privileges;    /* as MySQL spells them, with ALL written out */
} Grant;

/* The message of -EINVAL starts with the field. */
int grant_parse(Json *json, Grant *ret, Error *error);
void grant_done(Grant *grant);
#define _cleanup_grant_ _cleanup_(grant_done)

/* Refuses a name that MySQL would refuse, or would take for another. */
int sql_name_check(const char *path, const char *name, size_t length_max, Error *error);

/* Whether it is one of MySQL's own. */
bool database_is_system(const char *name);
