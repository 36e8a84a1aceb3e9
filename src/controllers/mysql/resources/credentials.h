/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A cluster's two Secrets. They are generated once, before there is any data. After that the user may change
 * root's password, and we the certificates. */

#include "controllers/mysql/cluster/observation.h"
#include "lib/runtime/plan.h"

#define SECRET_KEY_CA "ca.crt"
#define SECRET_KEY_CA_KEY "ca.key" /* never mounted */
#define SECRET_KEY_CERTIFICATE "tls.crt"
#define SECRET_KEY_KEY "tls.key"
#define SECRET_KEY_REPLICATION "replication-key"
#define SECRET_KEYS_OF_MEMBERS SECRET_KEY_CA, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY, SECRET_KEY_REPLICATION

/* Only with spec.tls.secretName: a copy of that certificate, so that no pod has to be replaced to mount it.
 */
#define SECRET_KEY_SERVER_CERTIFICATE "server.crt"
#define SECRET_KEY_SERVER_KEY "server.key"
#define SECRET_KEYS_OF_USER SECRET_KEY_SERVER_CERTIFICATE, SECRET_KEY_SERVER_KEY

#define SECRET_KEY_DOMAIN "cluster-domain" /* only where it is not cluster.local */

/* Long, since the databases must not depend on a daemon being there to renew them. */
#define CERTIFICATE_LIFETIME (20 * 365 * USEC_PER_DAY)

char *credential_name(const char *cluster, Credential credential);

/* A new object with the keys that we use, still in base64. NULL if the Secret lacks one. */
Json *credential_data(Json *secret, Credential credential);

/* The text under a key of such data, or NULL. It belongs to the caller. */
char *credential_text(Json *data, const char *key);
void credential_set(Json *data, const char *key, const char *text); /* NULL removes the key */

/* Whether a cluster that has data can take this edit of its Secret. */
bool credential_may_change(Credential credential, Json *old, Json *current);

/* Whether there may be data that was made with the credentials. */
bool cluster_has_data(Json *cluster, Json *claims);

/* Returns whether both Secrets are there for pods to mount. */
bool credentials_plan(const Observation *seen, Plan *plan, Trouble *trouble);

/* While the spec is refused: puts back a Secret that has been deleted, and changes none. */
void credentials_plan_unchanged(const Observation *seen, Plan *plan, Trouble *trouble);
