/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The specs of MySQLDatabase and MySQLUser. The daemon parses them, and the primary's agent parses them again
 * before it writes SQL from them.
 *
 * The parsers take the whole object, and a spec borrows its strings from that object. The message of -EINVAL
 * starts with the field. */

#include "api/names.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"

#define KIND_DATABASE "MySQLDatabase"
#define KIND_USER "MySQLUser"

#define LABEL_USER API_GROUP "/user" /* on a connection Secret: its MySQLUser's name */

#define ACCOUNT_ROOT "root"
#define PASSWORD_LENGTH_MAX 256 /* caching_sha2_password's limit, in bytes */

typedef struct DatabaseSpec {
    const char *cluster;
    const char *name;
    /* NULL leaves the database's setting alone. Both are safe to put into SQL without quotes. */
    const char *character_set;
    const char *collation;
    bool retain; /* deletionPolicy is Retain */
} DatabaseSpec;

int database_spec_parse(Json *object, DatabaseSpec *ret, Error *error);

typedef struct UserSpec {
    const char *cluster;
    const char *name;
    const char *host;
    const char *secret_name; /* NULL for a generated password */
    const char *secret_key;
    bool hashed; /* that Secret is spec.passwordHashSecret */
    usec_t old_password_lifetime;
    bool adopt;
    Json *roles;          /* an array of names, or NULL */
    const char *database; /* may be NULL */
    Json *grants;         /* for grant_parse(), with those that other fields imply; never NULL; owned */
    const char *plugin;
    bool names_plugin;        /* it is not just the default */
    unsigned max_connections; /* 0 for no limit */
    bool retain;              /* deletionPolicy is Retain */
} UserSpec;

int user_spec_parse(Json *object, UserSpec *ret, Error *error);
void user_spec_done(UserSpec *spec);
#define _cleanup_user_spec_ _cleanup_(user_spec_done)

/* Whether MySQL lets an account with this host in from the IP address. The host is a pattern with % and _, or
 * an IPv4 network. A host name matches nothing, since the members do not resolve names. */
bool account_host_matches(const char *host, const char *address);

/* Whether the user name belongs to MySQL (mysql.*) or to mysqlop (mysqlop-*). False for root. */
bool account_is_system(const char *name);

/* Decodes the password under a key of a Secret's data. Nothing is trimmed, not even a final newline. The
 * message of -EINVAL is meant to follow the Secret's name, and never quotes the password. */
int password_from_data(Json *data, const char *key, char **ret, Error *error);
