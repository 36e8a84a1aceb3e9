/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The keys in the data of a cluster's Secret <name>-internal, and access to their values. "Data" is always a
 * JSON object with values in base64, as in a Secret. */

#include "lib/base/json.h"

#define SECRET_KEY_CA "ca.crt"
#define SECRET_KEY_CA_KEY "ca.key" /* never mounted */
#define SECRET_KEY_CERTIFICATE "tls.crt"
#define SECRET_KEY_KEY "tls.key"
#define SECRET_KEY_REPLICATION "replication-key"
#define SECRET_KEYS_OF_MEMBERS SECRET_KEY_CA, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY, SECRET_KEY_REPLICATION

/* Only with spec.tls.secretName: a copy of that certificate, so that no pod has to be replaced to
 * mount it. */
#define SECRET_KEY_SERVER_CERTIFICATE "server.crt"
#define SECRET_KEY_SERVER_KEY "server.key"
#define SECRET_KEYS_OF_USER SECRET_KEY_SERVER_CERTIFICATE, SECRET_KEY_SERVER_KEY

#define SECRET_KEY_DOMAIN "cluster-domain" /* only where the DNS domain is not cluster.local */

/* The decoded value, or NULL. It belongs to the caller. */
char *credential_text(Json *data, const char *key);
void credential_set(Json *data, const char *key, const char *text); /* NULL removes the key */
