/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A cluster's two Secrets. They are generated once, before there is any data, and outlive the cluster as its
 * volumes do. After that the user may change root's password, and the daemon renews the certificates. Neither
 * Secret is ever generated again over existing data, which would not accept the new contents. */

#include "controllers/mysql/resources/secret-data.h"
#include "lib/runtime/plan.h"

typedef enum Credential {
    CREDENTIAL_ROOT,     /* <name>-secret */
    CREDENTIAL_INTERNAL, /* <name>-internal */
    CREDENTIAL_COUNT,
} Credential;

/* What the daemon remembers of the Secrets: see cluster/credential-cache.h. */
typedef struct Credentials {
    Json *data[CREDENTIAL_COUNT]; /* NULL until that Secret has been seen */
    char *authority_error;        /* why the internal Secret's CA cannot issue a certificate, or NULL */
} Credentials;

char *credential_name(const char *cluster, Credential credential);

/* A new object with the keys that we use, still in base64. NULL if the Secret lacks one that is required. */
Json *credential_data(Json *secret, Credential credential);

/* Whether the members of a running cluster can follow this edit of its Secret. */
bool credential_may_change(Credential credential, Json *old, Json *current);

/* Whether there may be data that was made with the credentials. */
bool cluster_has_data(Json *cluster, Json *claims);

/* What the agents have reported for the internal Secret. With NULL, the Secret keeps what it has. */
typedef struct MemberFacts {
    const char *dns_domain; /* as for certificates_renew() */
    const char *public_key; /* the RSA key that all members use; empty if they do not share one */
} MemberFacts;

/* Returns whether both Secrets are there for pods to mount. */
bool credentials_plan(const Observation *seen, const Credentials *remembered, const MemberFacts *facts,
                      Plan *plan, Trouble *trouble);

/* While the spec is refused: puts back a Secret that has been deleted, and changes none. */
void credentials_plan_unchanged(const Observation *seen, const Credentials *remembered, Plan *plan,
                                Trouble *trouble);
