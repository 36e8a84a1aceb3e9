/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A MySQLCluster's spec.tls. A TlsSpec borrows what it points to from the object. */

#include "lib/base/json.h"

typedef struct TlsSpec {
    const char *secret_name; /* NULL for a certificate from the cluster's own CA */
    Json *extra_names;       /* an array of DNS names and IP addresses, or NULL */
    bool required;
} TlsSpec;

/* Takes the whole object. The message of -EINVAL starts with the field. */
int tls_spec_parse(Json *object, TlsSpec *ret, Error *error);

bool dns_name_is_valid(const char *name);
