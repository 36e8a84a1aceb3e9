/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A small certificate authority, for the TLS between the daemon, the agents and the servers.
 *
 * Generated keys are ECDSA P-256, and all keys and certificates go in and out as PEM text. A new certificate
 * is valid from one day ago, because the clocks of two machines may differ. */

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

/* Both generate a new key. The first makes a self-signed CA, and the second a certificate that the CA signs.
 * The caller releases the result with key_pair_done(). */
int certificate_make_ca(const char *common_name, usec_t lifetime, KeyPair *ret, Error *error);
int certificate_issue(const char *ca_certificate, const char *ca_key, const CertificateProfile *profile,
                      KeyPair *ret, Error *error);

/* Replaces the CA's certificate with one that has a new validity period and the same key and name, so that
 * every certificate that the CA has signed remains valid. */
int certificate_extend_ca(KeyPair *ca, usec_t lifetime, Error *error);

/* Whether the certificate should be renewed: it cannot be parsed, has less than a third of its lifetime left,
 * or its subject alternative names differ from `names`. With NULL, the names are not checked. */
bool certificate_is_due(const char *certificate, const char *const *names, usec_t now);

/* Returns when the first certificate in the text expires, on the real-time clock. */
int certificate_expiry(const char *certificate, usec_t *ret, Error *error);

/* Checks that the key belongs to the certificate, that the CA has signed the certificate, and that both
 * certificates are currently valid. Passing NULL for the key or the CA skips the checks that need it. Keys of
 * any type are accepted. Returns -EINVAL for text that cannot be parsed, -EKEYEXPIRED for an expired
 * certificate, and -EKEYREJECTED for any other mismatch. */
int certificate_check(const char *certificate, const char *key, const char *ca, Error *error);

/* Makes an OpenSSL client context that presents this key pair, and accepts any server whose certificate the
 * CA has signed, without checking its names. The caller frees it with SSL_CTX_free(). */
int certificate_client_context(const char *ca, const KeyPair *pair, SSL_CTX **ret, Error *error);
