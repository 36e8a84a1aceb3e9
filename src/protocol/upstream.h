/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* How to reach the upstream, which is the server that spec.source names: that part of the spec, together with
 * the contents of its Secrets. It has a password, so it belongs in no log and no status. */

#include "lib/base/json.h"

#define UPSTREAM_PORT_DEFAULT 3306

/* spec.source.tls. */
typedef enum UpstreamTls {
    /* The CA has signed the certificate, and a certificate that names hosts names this one. One that MySQL
     * has generated names none, and a mysqlop cluster's own CA signs for no other server. */
    UPSTREAM_TLS_VERIFY,
    UPSTREAM_TLS_VERIFY_CA,  /* the CA has signed it, whichever hosts it names */
    UPSTREAM_TLS_UNVERIFIED, /* encrypted, to whoever answers */
    UPSTREAM_TLS_DISABLED,
} UpstreamTls;

extern const char *const upstream_tls_names[];

/* spec.source.seed. */
typedef enum SeedMethod {
    SEED_AUTO, /* a clone where the upstream allows one, and otherwise a dump */
    SEED_CLONE,
    SEED_DUMP,
} SeedMethod;

extern const char *const seed_method_names[];

typedef struct Upstream {
    char *host;
    uint64_t port;
    UpstreamTls tls;
    char *user;
    char *password;
    char *ca; /* PEM; NULL if `tls` needs none */
} Upstream;

void upstream_done(Upstream *upstream);
#define _cleanup_upstream_ _cleanup_(upstream_done)

/* Requires only the host and the port, since a pod may get the rest from files. Replaces what *ret held. */
int upstream_from_json(Json *json, Upstream *ret, Error *error);
int upstream_from_text(const char *text, Upstream *ret, Error *error);
Json *upstream_to_json(const Upstream *upstream);

/* The user name or the password in a Secret's value, without the byte order mark and the final line ends that
 * an editor adds. Spaces are kept. `key` names the value in messages. */
int upstream_credential_parse(const char *key, const char *data, size_t size, char **ret, Error *error);
