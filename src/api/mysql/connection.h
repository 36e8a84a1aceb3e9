/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What a client needs to connect to a cluster: host, port, user, password, CA and so on. A "connection" is a
 * JSON object of plain strings with those keys. The daemon stores it in the Secret <MySQLUser>-connection,
 * and `mysqlopctl credentials` prints it. */

#include "lib/base/json.h"

#define CONNECTION_KEY_PASSWORD "password"
#define CONNECTION_KEY_OLD_PASSWORD "oldPassword" /* only while that is still valid */
#define CONNECTION_KEY_URI "uri"

/* Also a key of the Secret <name>-internal, which has it once every member uses that RSA key. */
#define CONNECTION_KEY_PUBLIC_KEY "public-key.pem"

/* Keys of the Secret <name>-internal: the cluster's own CA, and the CA from spec.tls.secretName. */
#define CONNECTION_KEY_CA "ca.crt"
#define SECRET_KEY_SERVER_CA "server-ca.crt"

char *connection_secret_name(const char *user);

/* Returns a connection that still lacks the password and the URI, which connection_set_password() adds.
 * `database` may be NULL. `internal` is the data of the Secret <name>-internal. */
Json *connection_new(const char *namespace, const char *cluster, const char *user, const char *database,
                     Json *internal);
void connection_set_password(Json *connection, const char *password);

/* The password that connection_set_password() has put into the URI, or NULL. The caller frees it. */
char *connection_password_in_uri(Json *connection);

/* Whether the connection leads to this cluster. */
bool connection_leads_to(Json *connection, const char *cluster);

/* Convert a connection to the base64 values of a Secret's data, and back. Both return a new reference. */
Json *connection_encode(Json *connection);
Json *connection_decode(Json *data);
