/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Signs a request to S3 with AWS's Signature Version 4, on OpenSSL's HMAC. There is no I/O here.
 *
 * libcurl can sign too, but what it signs depends on its version: one leaves out the port, and another takes
 * a "%2B" in the query for a space. libcurl also has to take the URL apart again, whereas the caller here
 * builds the path and the query in the canonical form to begin with, and sends the very bytes that it signs.
 */

#include "lib/base/clock.h"

#define SIGNATURE_HASH_SIZE 65 /* a SHA-256 in hexadecimal, and a NUL */

typedef struct SignatureRequest {
    const char *method;
    const char *path;  /* percent-encoded */
    const char *query; /* sorted and percent-encoded, with a "=" after each name; may be NULL */
    const char *body_hash;
    /* Each is "name: value", with the name in lower case and no further white space. One is the host. */
    const char *const *headers;

    const char *region, *key_id, *secret;
    usec_t time;
} SignatureRequest;

void signature_hash(const void *data, size_t size, char ret[static SIGNATURE_HASH_SIZE]);

/* Returns the headers to send, as a vector that the caller frees: those of the request, x-amz-content-sha256,
 * x-amz-date, and last the authorization, which covers all the others. A server accepts them for 15 minutes.
 */
char **signature_headers(const SignatureRequest *request);
