/* SPDX-License-Identifier: Apache-2.0 */
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "unit/unit.h"

static KeyPair make_ca(void) {
    KeyPair ca = {};

    ck_assert_int_eq(certificate_make_ca("ca", USEC_PER_DAY, &ca, NULL), 0);
    return ca;
}

static KeyPair issue(const KeyPair *ca, usec_t lifetime) {
    CertificateProfile profile = {"member", STRV("db", "*.db.svc"), .server = true, .lifetime = lifetime};
    KeyPair pair = {};

    ck_assert_int_eq(certificate_issue(ca->certificate, ca->key, &profile, &pair, NULL), 0);
    return pair;
}

START_TEST(an_issued_certificate_matches_its_profile) {
    usec_t before = clock_realtime(), expiry = 0;
    _cleanup_key_pair_ KeyPair ca = make_ca(), leaf = issue(&ca, USEC_PER_HOUR);
    BIO *bio = BIO_new_mem_buf(leaf.certificate, -1);
    X509 *x509 = PEM_read_bio_X509(bio, NULL, NULL, NULL);
    time_t skewed = time(NULL) - 3600;

    ck_assert_int_eq(X509_check_host(x509, "db-0.db.svc", 0, 0, NULL), 1);
    ck_assert_int_eq(X509_check_host(x509, "other", 0, 0, NULL), 0);
    ck_assert_uint_eq(X509_get_extended_key_usage(x509), XKU_SSL_SERVER);
    ck_assert_int_eq(X509_check_ca(x509), 0);
    ck_assert_int_lt(X509_cmp_time(X509_get0_notBefore(x509), &skewed), 0);
    ck_assert_int_eq(EVP_PKEY_get_bits(X509_get0_pubkey(x509)), 256);
    X509_free(x509);
    BIO_free(bio);

    ck_assert_int_eq(certificate_expiry(leaf.certificate, &expiry, NULL), 0);
    ck_assert(expiry + USEC_PER_SEC > before + USEC_PER_HOUR && expiry <= clock_realtime() + USEC_PER_HOUR);
}
END_TEST

START_TEST(the_check_needs_a_matching_key_and_ca) {
    _cleanup_key_pair_ KeyPair ca = make_ca(), other = make_ca(), leaf = issue(&ca, USEC_PER_HOUR),
                               expired = issue(&ca, 0);
    _cleanup_free_ char *bundle = xasprintf("%s%s", other.certificate, ca.certificate);

    ck_assert_int_eq(certificate_check(leaf.certificate, leaf.key, ca.certificate, NULL), 0);
    ck_assert_int_eq(certificate_check(leaf.certificate, NULL, bundle, NULL), 0);
    ck_assert_int_eq(certificate_check(ca.certificate, ca.key, ca.certificate, NULL), 0);
    ck_assert_int_eq(certificate_check(leaf.certificate, ca.key, NULL, NULL), -EKEYREJECTED);
    ck_assert_int_eq(certificate_check(leaf.certificate, NULL, other.certificate, NULL), -EKEYREJECTED);
    ck_assert_int_eq(certificate_check(expired.certificate, NULL, ca.certificate, NULL), -EKEYEXPIRED);
    ck_assert_int_eq(certificate_check("junk", NULL, NULL, NULL), -EINVAL);
    ck_assert_int_eq(certificate_check(leaf.certificate, "", NULL, NULL), -EINVAL);
    ck_assert_int_eq(certificate_check(leaf.certificate, NULL, "", NULL), -EINVAL);
}
END_TEST

START_TEST(only_a_ca_with_its_key_issues) {
    _cleanup_key_pair_ KeyPair ca = make_ca(), leaf = issue(&ca, USEC_PER_HOUR), pair = {};
    CertificateProfile profile = {"x", .client = true, .lifetime = USEC_PER_HOUR};

    ck_assert_int_eq(certificate_issue(ca.certificate, leaf.key, &profile, &pair, NULL), -EKEYREJECTED);
    ck_assert_int_eq(certificate_issue(leaf.certificate, leaf.key, &profile, &pair, NULL), -EKEYREJECTED);
    ck_assert_int_eq(certificate_issue(NULL, NULL, &profile, &pair, NULL), -EINVAL);

    _cleanup_free_ char *long_name = xasprintf("%065d", 0);
    ck_assert_int_eq(certificate_make_ca(long_name, USEC_PER_HOUR, &pair, NULL), -EINVAL);
}
END_TEST

void unit_add_tests(TCase *tests) {
    tcase_add_test(tests, an_issued_certificate_matches_its_profile);
    tcase_add_test(tests, the_check_needs_a_matching_key_and_ca);
    tcase_add_test(tests, only_a_ca_with_its_key_issues);
}
