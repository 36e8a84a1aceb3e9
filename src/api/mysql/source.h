/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A MySQLCluster's spec.source. It is parsed apart from ClusterSpec, so that a mistake in it cannot keep a
 * cluster from being managed. A SourceSpec borrows its strings from the object. */

#include "protocol/upstream.h"

/* The keys of the two Secrets. */
#define SOURCE_KEY_USER "username"
#define SOURCE_KEY_PASSWORD "password"
#define SOURCE_KEY_CA "ca.crt"

typedef struct SourceSpec {
    const char *host; /* NULL if there is no spec.source */
    unsigned port;
    const char *credentials_secret;
    const char *ca_secret; /* NULL unless `tls` verifies */
    UpstreamTls tls;
    SeedMethod seed;
} SourceSpec;

/* Takes the whole object. The message of -EINVAL starts with the field. */
int source_spec_parse(Json *object, SourceSpec *ret, Error *error);

/* Whether spec.source is present, valid or not. A new cluster whose spec.source is wrong must not start
 * empty. */
bool cluster_has_source(Json *object);

/* The address for display, as host:port. The caller frees it. */
char *source_spec_address(const SourceSpec *spec);
