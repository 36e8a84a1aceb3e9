/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A client's certificates and key, parsed once. Given PEM, libcurl parses it anew for each connection, which
 * takes longer than the handshake, and keeps a copy with each. */

#include <curl/curl.h>

typedef struct HttpClientIdentity HttpClientIdentity;

/* The certificate is not a chain. NULL if any of the three is of no use, or if libcurl has another TLS
 * library than ours. */
HttpClientIdentity *http_client_identity_new(const char *ca, const char *certificate, const char *key);
void http_client_identity_free(HttpClientIdentity *identity);

/* The transfer then trusts only the identity's CA. The identity must outlive it. With NULL, the caller
 * gives libcurl the PEM. Either way the connection keeps no TLS buffers while it is quiet. */
int http_client_identity_apply(HttpClientIdentity *identity, CURL *easy);
