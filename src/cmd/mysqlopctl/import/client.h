/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The ways in which an import runs the mysql client in the primary's pod. A script goes to the client's
 * standard input, so it may hold secrets. */

#include "cmd/mysqlopctl/transport/mysql-client.h"

/* Runs a query, and returns its output as it is. The caller frees that. */
int client_query(const PrimaryPod *primary, const char *query, char **ret, Error *error);

/* The same for a query that yields one JSON value. */
int client_query_json(const PrimaryPod *primary, const char *query, Json **ret, Error *error);

/* Appends the next piece of a script, and returns whether more will follow. The last piece must end with a
 * whole statement, and leave the semicolon as the delimiter. */
typedef bool (*ClientScript)(Buffer *script, void *userdata);

/* Runs a script of any length up to its first error, which is then the message, as the client words it. */
int client_load(const PrimaryPod *primary, ClientScript script, void *userdata, Error *error);

/* Runs every statement of a script. *ret has an object with a `line` and a `message` for each that has failed
 * for a reason of its own. Losing the primary is an error. No message quotes the script. */
int client_try_all(const PrimaryPod *primary, const char *script, Json **ret, Error *error);

/* Splits "ERROR 1064 (42000) at line 5: ...". Returns the text from the colon on, or NULL for any other
 * message. */
const char *client_parse_error(const char *message, unsigned *ret_code, uint64_t *ret_line);
