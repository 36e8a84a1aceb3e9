/* SPDX-License-Identifier: Apache-2.0 */
#include <openssl/core_names.h>
#include <openssl/pem.h>

#include "lib/base/text.h"
#include "mysql/server/rsa-key.h"
#include "unit/unit.h"

/* Clients keep the public key, so this must never be edited. */
#define END_OF_MODULUS "56B4508A92212A2FD9375CF2F927DB1C4D9FAB0B32C7D1AF"

START_TEST(a_secret_gives_a_sound_key_and_always_the_same) {
    _cleanup_free_ char *private = NULL, *public = NULL;
    BIGNUM *modulus = NULL;

    ck_assert_int_eq(rsa_key_derive("secret", &private, &public, NULL), 0);
    BIO *bio = BIO_new_mem_buf(private, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(bio, NULL, NULL, NULL);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);

    ck_assert_int_eq(EVP_PKEY_check(context), 1);
    ck_assert_int_eq(EVP_PKEY_get_bits(key), 2048);
    ck_assert(EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_N, &modulus));

    char *hex = BN_bn2hex(modulus);
    ck_assert(text_has_suffix(hex, END_OF_MODULUS));

    OPENSSL_free(hex);
    BN_free(modulus);
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(key);
    BIO_free(bio);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, a_secret_gives_a_sound_key_and_always_the_same);
}
