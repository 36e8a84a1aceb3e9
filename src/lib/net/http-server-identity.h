/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A server's certificate, its key and the CA of its clients, parsed for GnuTLS.
 *
 * libmicrohttpd reads its certificates only when it starts. To rotate them without dropping a connection, the
 * HTTP server attaches its newest identity to the TLS session of each new connection. An identity is
 * reference-counted, because a connection keeps using it after the server has moved on to the next. */

#include "lib/base/error.h"

typedef struct HttpServerIdentity HttpServerIdentity;

/* All three arguments are PEM, and are not kept. client_ca is NULL if clients need no certificate. */
int http_server_identity_new(const char *certificate, const char *key, const char *client_ca,
                             HttpServerIdentity **ret, Error *error);
void http_server_identity_unref(HttpServerIdentity *identity);

/* Makes a gnutls_session_t use the identity. Returns a new reference, which the caller holds until the
 * session ends. Returns NULL if either argument is NULL or GnuTLS refuses. */
HttpServerIdentity *http_server_identity_attach(HttpServerIdentity *identity, void *session);
