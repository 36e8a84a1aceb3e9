/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a client needs to reach a cluster: the keys of Secret <MySQLUser>-connection. */

#include "lib/base/json.h"

#define CONNECTION_KEY_PASSWORD "password"

/* In Secret <name>-internal: the cluster's own CA, and the one from spec.tls.secretName. */
#define CONNECTION_KEY_CA "ca.crt"
#define SECRET_KEY_SERVER_CA "server-ca.crt"

char *connection_secret_name(const char *user);

/* An object of plain strings, so far without the password and the URI. The database may be NULL, and internal
 * is the data of Secret <name>-internal. */
Json *connection_new(const char *namespace, const char *cluster, const char *user, const char *database,
                     Json *internal);
void connection_set_password(Json *connection, const char *password);

/* To a Secret's data, and back. Both return a new reference. */
Json *connection_encode(Json *connection);
Json *connection_decode(Json *data);
