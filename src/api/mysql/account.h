/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* MySQLDatabase and MySQLUser, the tenants of a cluster. The parsers take the whole object, and a spec's
 * strings still belong to it. The message of -EINVAL starts with the field. */

#include "api/names.h"
#include "lib/base/json.h"

#define KIND_DATABASE "MySQLDatabase"
#define PLURAL_DATABASE "mysqldatabases"
#define KIND_USER "MySQLUser"
#define PLURAL_USER "mysqlusers"

#define LABEL_USER API_GROUP "/user" /* on a connection Secret: its MySQLUser's name */

#define ACCOUNT_ROOT "root"
#define PASSWORD_LENGTH_MAX 256 /* caching_sha2_password's limit, in bytes */

typedef struct DatabaseSpec {
    const char *cluster;
    const char *name;
    const char *character_set; /* NULL leaves it alone; it and the collation are plain words */
    const char *collation;
    bool retain;
} DatabaseSpec;

int database_spec_parse(Json *object, DatabaseSpec *ret, Error *error);

typedef struct UserSpec {
    const char *cluster;
    const char *name;
    const char *host;
    const char *secret_name; /* NULL for a generated password */
    const char *secret_key;
    const char *database; /* may be NULL */
    Json *grants;         /* for grant_parse(), never NULL; the spec holds a reference */
    const char *plugin;
    unsigned max_connections; /* 0 for no limit */
    bool retain;
} UserSpec;

int user_spec_parse(Json *object, UserSpec *ret, Error *error);
void user_spec_done(UserSpec *spec);
#define _cleanup_user_spec_ _cleanup_(user_spec_done)

/* Whether it is one of MySQL's own accounts, or of ours. Root is neither. */
bool account_is_system(const char *name);

/* The password under a key of a Secret's data, exactly as it is. No message quotes it. */
int password_from_data(Json *data, const char *key, char **ret, Error *error);
