/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A small certificate authority. Keys are ECDSA P-256, and everything goes in and out as PEM text. What is
 * made here is valid from a day ago, since the clocks of two machines differ. */

#include <openssl/types.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"

typedef struct KeyPair {
    char *certificate;
    char *key;
} KeyPair;

void key_pair_done(KeyPair *pair);
#define _cleanup_key_pair_ _cleanup_(key_pair_done)

typedef struct CertificateProfile {
    const char *common_name;      /* 64 bytes at most */
    const char *const *dns_names; /* or IP addresses; may be NULL */
    bool server;                  /* serverAuth */
    bool client;                  /* clientAuth */
    usec_t lifetime;
} CertificateProfile;

int certificate_make_ca(const char *common_name, usec_t lifetime, KeyPair *ret, Error *error);
int certificate_issue(const char *ca_certificate, const char *ca_key, const CertificateProfile *profile,
                      KeyPair *ret, Error *error);

/* Gives the CA a new certificate for the same key and name, so that all that it has signed stays good. */
int certificate_extend_ca(KeyPair *ca, usec_t lifetime, Error *error);

/* Whether it cannot be read, has less than a third of its life left, or was made for other names than these,
 * which may be NULL. */
bool certificate_is_due(const char *certificate, const char *const *names, usec_t now);

/* When the first certificate in the text ends, on the real-time clock. */
int certificate_expiry(const char *certificate, usec_t *ret, Error *error);

/* Checks that the key is the certificate's, and that the CA has signed it and both are valid now. Either the
 * key or the CA may be NULL, which skips that check. Takes any kind of key. -EINVAL for text that cannot be
 * read, -EKEYEXPIRED, or -EKEYREJECTED. */
int certificate_check(const char *certificate, const char *key, const char *ca, Error *error);

/* For TLS connections that show this key pair, and accept only a server whose certificate this CA has signed,
 * whatever its names. The caller frees it with SSL_CTX_free(). */
int certificate_client_context(const char *ca, const KeyPair *pair, SSL_CTX **ret, Error *error);
