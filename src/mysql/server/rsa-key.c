/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/server/rsa-key.h"

#include <openssl/core_names.h>
#include <openssl/hmac.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/sha.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

#define PRIME_SIZE 128 /* in bytes, for a key of 2048 bits as mysqld makes them */

DEFINE_CLEANUP(BIO *, BIO_free)
DEFINE_CLEANUP(BN_CTX *, BN_CTX_free)
DEFINE_CLEANUP(EVP_PKEY *, EVP_PKEY_free)
DEFINE_CLEANUP(EVP_PKEY_CTX *, EVP_PKEY_CTX_free)
DEFINE_CLEANUP(OSSL_PARAM *, OSSL_PARAM_free)
DEFINE_CLEANUP(OSSL_PARAM_BLD *, OSSL_PARAM_BLD_free)

/* The context owns the number. */
static BIGNUM *number_new(BN_CTX *context) {
    return alloc_check(BN_CTX_get(context));
}

/* Each candidate is drawn afresh, with HMAC as the source of random bytes. Its two highest bits are set, so
 * that the product of two primes has the full length. */
static bool derive_prime(const char *secret, const char *name, BN_CTX *context, BIGNUM *prime) {
    for (unsigned attempt = 0;; attempt++) {
        uint8_t bytes[PRIME_SIZE];

        for (size_t offset = 0; offset < sizeof(bytes); offset += SHA256_DIGEST_LENGTH) {
            _cleanup_free_ char *label = xasprintf("RSA prime %s %u %zu", name, attempt, offset);

            alloc_check(HMAC(EVP_sha256(), secret, (int) strlen(secret), (const uint8_t *) label,
                             strlen(label), bytes + offset, NULL));
        }
        bytes[0] |= 0xc0;
        bytes[sizeof(bytes) - 1] |= 1;
        alloc_check(BN_bin2bn(bytes, sizeof(bytes), prime));

        /* The public exponent has no inverse if it divides the prime less one. */
        int r = BN_mod_word(prime, RSA_F4) == 1 ? 0 : BN_check_prime(prime, context, NULL);
        if (r != 0)
            return r > 0;
    }
}

/* The parameters refer to numbers that the context owns. */
static bool derive_parameters(const char *secret, BN_CTX *context, OSSL_PARAM_BLD *builder) {
    BIGNUM *p = number_new(context), *q = number_new(context), *n = number_new(context);
    BIGNUM *e = number_new(context), *d = number_new(context), *totient = number_new(context);
    BIGNUM *p_less = number_new(context), *q_less = number_new(context);
    BIGNUM *dp = number_new(context), *dq = number_new(context), *q_inverse = number_new(context);

    return derive_prime(secret, "p", context, p) && derive_prime(secret, "q", context, q) &&
           BN_mul(n, p, q, context) && BN_set_word(e, RSA_F4) && BN_sub(p_less, p, BN_value_one()) &&
           BN_sub(q_less, q, BN_value_one()) && BN_mul(totient, p_less, q_less, context) &&
           BN_mod_inverse(d, e, totient, context) && BN_mod(dp, d, p_less, context) &&
           BN_mod(dq, d, q_less, context) && BN_mod_inverse(q_inverse, q, p, context) &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, n) &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, e) &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_D, d) &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_FACTOR1, p) &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_FACTOR2, q) &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_EXPONENT1, dp) &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_EXPONENT2, dq) &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_COEFFICIENT1, q_inverse);
}

/* NULL if OpenSSL fails. */
static EVP_PKEY *derive_key(const char *secret) {
    _cleanup_(BN_CTX_freep) BN_CTX *context = alloc_check(BN_CTX_new());
    _cleanup_(OSSL_PARAM_BLD_freep) OSSL_PARAM_BLD *builder = alloc_check(OSSL_PARAM_BLD_new());
    _cleanup_(EVP_PKEY_CTX_freep) EVP_PKEY_CTX *maker = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
    EVP_PKEY *key = NULL;

    BN_CTX_start(context);
    _cleanup_(OSSL_PARAM_freep) OSSL_PARAM *parameters =
        derive_parameters(secret, context, builder) ? OSSL_PARAM_BLD_to_param(builder) : NULL;
    BN_CTX_end(context);

    if (!parameters || !maker || EVP_PKEY_fromdata_init(maker) <= 0 ||
        EVP_PKEY_fromdata(maker, &key, EVP_PKEY_KEYPAIR, parameters) <= 0)
        return NULL;
    return key;
}

static char *bio_to_text(BIO *bio) {
    char *data = NULL;
    long size = BIO_get_mem_data(bio, &data);

    return xstrndup(data, (size_t) size);
}

int rsa_key_derive(const char *secret, char **ret_private, char **ret_public, Error *error) {
    _cleanup_(BIO_freep) BIO *private = alloc_check(BIO_new(BIO_s_mem()));
    _cleanup_(BIO_freep) BIO *public = alloc_check(BIO_new(BIO_s_mem()));
    _cleanup_(EVP_PKEY_freep) EVP_PKEY *key = derive_key(secret);

    if (!key || !PEM_write_bio_PrivateKey(private, key, NULL, NULL, 0, NULL, NULL) ||
        !PEM_write_bio_PUBKEY(public, key))
        return error_set(error, -EIO, "OpenSSL cannot make the RSA key pair");

    *ret_private = bio_to_text(private);
    *ret_public = bio_to_text(public);
    return 0;
}

int rsa_key_provide(Error *error) {
    _cleanup_free_ char *secret = NULL, *private = NULL, *public = NULL;

    if (path_exists(PATH_RSA_PRIVATE_KEY) && path_exists(PATH_RSA_PUBLIC_KEY))
        return 0;

    int r = file_read(PATH_REPLICATION_KEY, AGENT_MESSAGE_MAX, &secret, NULL);
    if (r < 0)
        return error_wrap(error, r, "cannot read " PATH_REPLICATION_KEY);

    r = rsa_key_derive(secret, &private, &public, error);
    if (r < 0)
        return r;

    r = file_write_atomic(PATH_RSA_PRIVATE_KEY, private, strlen(private), 0600);
    if (r < 0)
        return error_wrap(error, r, "cannot write " PATH_RSA_PRIVATE_KEY);

    r = file_write_atomic(PATH_RSA_PUBLIC_KEY, public, strlen(public), 0600);
    if (r < 0)
        return error_wrap(error, r, "cannot write " PATH_RSA_PUBLIC_KEY);
    return 0;
}
