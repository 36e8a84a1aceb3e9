/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A client's CA, certificate and key, parsed once for all of its connections.
 *
 * If libcurl is given PEM text, it parses the text again for each connection, which takes longer than the
 * handshake, and keeps a copy with each connection. This module hands the parsed objects straight to
 * libcurl's OpenSSL context instead. */

#include <curl/curl.h>

typedef struct HttpClientIdentity HttpClientIdentity;

/* `certificate` must be a single certificate, not a chain. Returns NULL if any argument is NULL or cannot be
 * parsed, or if libcurl does not use the same OpenSSL as we do. The caller then gives libcurl the PEM
 * text. */
HttpClientIdentity *http_client_identity_new(const char *ca, const char *certificate, const char *key);
void http_client_identity_free(HttpClientIdentity *identity);

/* Makes the transfer present the identity's certificate and trust only its CA. The identity must outlive the
 * transfer. Call this even if the identity is NULL: it also makes OpenSSL release its buffers while the
 * connection is idle. */
int http_client_identity_apply(HttpClientIdentity *identity, CURL *easy);
