/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/provider.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define BACKDATE USEC_PER_DAY
#define SERIAL_BITS 127

DEFINE_CLEANUP(ASN1_OCTET_STRING *, ASN1_OCTET_STRING_free)
DEFINE_CLEANUP(BIGNUM *, BN_free)
DEFINE_CLEANUP(BIO *, BIO_free)
DEFINE_CLEANUP(EVP_PKEY *, EVP_PKEY_free)
DEFINE_CLEANUP(GENERAL_NAMES *, GENERAL_NAMES_free)
DEFINE_CLEANUP(SSL_CTX *, SSL_CTX_free)
DEFINE_CLEANUP(X509 *, X509_free)
DEFINE_CLEANUP(X509_EXTENSION *, X509_EXTENSION_free)
DEFINE_CLEANUP(X509_STORE *, X509_STORE_free)
DEFINE_CLEANUP(X509_STORE_CTX *, X509_STORE_CTX_free)

void key_pair_done(KeyPair *pair) {
    free(pair->certificate);
    free(pair->key);
    *pair = (KeyPair){};
}

/* Also clears OpenSSL's error queue. libcurl would otherwise report the leftover errors as its own. */
static int fail(Error *error, int r, const char *message) {
    ERR_clear_error();
    return error_set(error, r, "%s", message);
}

static BIO *bio_from_text(const char *text) {
    return alloc_check(BIO_new_mem_buf(strempty(text), -1));
}

static char *bio_to_text(BIO *bio) {
    char *data = NULL;
    long size = BIO_get_mem_data(bio, &data);

    return xstrndup(data, (size_t) size);
}

/* The empty pass phrase keeps OpenSSL from asking the terminal for one. */
static X509 *bio_read_certificate(BIO *bio) {
    return PEM_read_bio_X509(bio, NULL, NULL, (void *) "");
}

static int read_certificate(const char *pem, X509 **ret, Error *error) {
    _cleanup_(BIO_freep) BIO *bio = bio_from_text(pem);

    *ret = bio_read_certificate(bio);
    return *ret ? 0 : fail(error, -EINVAL, "not a PEM certificate");
}

/* The result can be used only for its dates and names. OpenSSL 3 takes ten times as long to find a decoder
 * for the public key as to parse the rest, and a library context without algorithms makes it skip the key. */
static X509 *read_certificate_without_key(const char *pem) {
    static OSSL_LIB_CTX *bare;
    _cleanup_(BIO_freep) BIO *bio = bio_from_text(pem);

    if (!bare) {
        bare = alloc_check(OSSL_LIB_CTX_new());
        alloc_check(OSSL_PROVIDER_load(bare, "null"));
    }

    X509 *x509 = alloc_check(X509_new_ex(bare, NULL));
    if (!PEM_read_bio_X509(bio, &x509, NULL, (void *) ""))
        X509_free(TAKE_PTR(x509));
    ERR_clear_error();
    return x509;
}

static int read_key_of(const X509 *certificate, const char *pem, EVP_PKEY **ret, Error *error) {
    _cleanup_(BIO_freep) BIO *bio = bio_from_text(pem);
    _cleanup_(EVP_PKEY_freep) EVP_PKEY *key = PEM_read_bio_PrivateKey(bio, NULL, NULL, (void *) "");

    if (!key)
        return fail(error, -EINVAL, "not an unencrypted PEM private key");
    if (!X509_check_private_key(certificate, key))
        return fail(error, -EKEYREJECTED, "the key does not belong to the certificate");

    *ret = TAKE_PTR(key);
    return 0;
}

static bool set_serial_and_validity(X509 *certificate, usec_t lifetime) {
    _cleanup_(BN_freep) BIGNUM *serial = alloc_check(BN_new());
    usec_t now = clock_realtime();

    return BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
           BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
           ASN1_TIME_set(X509_getm_notBefore(certificate), (time_t) ((now - BACKDATE) / USEC_PER_SEC)) &&
           ASN1_TIME_set(X509_getm_notAfter(certificate),
                         (time_t) (now / USEC_PER_SEC + lifetime / USEC_PER_SEC));
}

static bool set_identity(X509 *certificate, X509 *issuer, const CertificateProfile *profile, EVP_PKEY *key) {
    return X509_set_version(certificate, X509_VERSION_3) &&
           set_serial_and_validity(certificate, profile->lifetime) &&
           X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_UTF8,
                                      (const unsigned char *) profile->common_name, -1, -1, 0) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           X509_set_pubkey(certificate, key);
}

static bool add_extension(X509 *certificate, X509 *issuer, int nid, const char *value) {
    X509V3_CTX context = {};

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    _cleanup_(X509_EXTENSION_freep) X509_EXTENSION *extension =
        X509V3_EXT_conf_nid(NULL, &context, nid, value);
    return extension && X509_add_ext(certificate, extension, -1);
}

static bool add_dns_names(X509 *certificate, const char *const *dns_names) {
    _cleanup_(GENERAL_NAMES_freep) GENERAL_NAMES *names = alloc_check(GENERAL_NAMES_new());

    STRV_FOREACH (dns_name, dns_names) {
        _cleanup_(ASN1_OCTET_STRING_freep) ASN1_OCTET_STRING *address = a2i_IPADDRESS(*dns_name);
        GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, address ? GEN_IPADD : GEN_DNS, *dns_name, 0);

        if (!name || !sk_GENERAL_NAME_push(names, name)) {
            GENERAL_NAME_free(name);
            return false;
        }
    }
    return sk_GENERAL_NAME_num(names) == 0 ||
           X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) > 0;
}

static bool add_ca_extensions(X509 *ca) {
    return add_extension(ca, ca, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
           add_extension(ca, ca, NID_key_usage, "critical,keyCertSign,cRLSign") &&
           add_extension(ca, ca, NID_subject_key_identifier, "hash");
}

static bool add_leaf_extensions(X509 *leaf, X509 *ca, const CertificateProfile *profile) {
    const char *usage = "clientAuth";

    if (profile->server)
        usage = profile->client ? "serverAuth,clientAuth" : "serverAuth";

    return add_extension(leaf, ca, NID_basic_constraints, "critical,CA:FALSE") &&
           add_extension(leaf, ca, NID_key_usage, "critical,digitalSignature") &&
           add_extension(leaf, ca, NID_ext_key_usage, usage) &&
           add_extension(leaf, ca, NID_subject_key_identifier, "hash") &&
           add_extension(leaf, ca, NID_authority_key_identifier, "keyid,issuer") &&
           add_dns_names(leaf, profile->dns_names);
}

/* Makes a certificate that `ca` signs, or a self-signed CA if `ca` is NULL. */
static int make(X509 *ca, EVP_PKEY *ca_key, const CertificateProfile *profile, KeyPair *ret, Error *error) {
    if (isempty(profile->common_name) || strlen(profile->common_name) > ub_common_name)
        return error_set(error, -EINVAL, "a common name must have 1 to %d bytes", ub_common_name);

    _cleanup_(EVP_PKEY_freep) EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    _cleanup_(X509_freep) X509 *certificate = alloc_check(X509_new());
    _cleanup_(BIO_freep) BIO *certificate_pem = alloc_check(BIO_new(BIO_s_mem())),
                             *key_pem = alloc_check(BIO_new(BIO_s_mem()));

    if (!key || !set_identity(certificate, ca ? ca : certificate, profile, key) ||
        !(ca ? add_leaf_extensions(certificate, ca, profile) : add_ca_extensions(certificate)) ||
        X509_sign(certificate, ca ? ca_key : key, EVP_sha256()) <= 0 ||
        !PEM_write_bio_X509(certificate_pem, certificate) ||
        !PEM_write_bio_PrivateKey(key_pem, key, NULL, NULL, 0, NULL, NULL)) {
        int r = fail(error, -EIO, strempty(ERR_reason_error_string(ERR_peek_error())));
        return error_wrap(error, r, "cannot make a certificate");
    }

    *ret = (KeyPair){bio_to_text(certificate_pem), bio_to_text(key_pem)};
    return 0;
}

int certificate_make_ca(const char *common_name, usec_t lifetime, KeyPair *ret, Error *error) {
    return make(NULL, NULL, &(CertificateProfile){.common_name = common_name, .lifetime = lifetime}, ret,
                error);
}

int certificate_issue(const char *ca_certificate, const char *ca_key, const CertificateProfile *profile,
                      KeyPair *ret, Error *error) {
    _cleanup_(EVP_PKEY_freep) EVP_PKEY *key = NULL;
    _cleanup_(X509_freep) X509 *ca = NULL;

    if (!profile->server && !profile->client)
        return error_set(error, -EINVAL, "a certificate must be for a server, a client or both");

    int r = read_certificate(ca_certificate, &ca, error);
    if (r < 0)
        return error_wrap(error, r, "the CA");
    r = read_key_of(ca, ca_key, &key, error);
    if (r < 0)
        return error_wrap(error, r, "the CA");
    if (!X509_check_ca(ca))
        return fail(error, -EKEYREJECTED, "the CA's certificate may not sign others");

    return make(ca, key, profile, ret, error);
}

int certificate_extend_ca(KeyPair *ca, usec_t lifetime, Error *error) {
    _cleanup_(BIO_freep) BIO *pem = alloc_check(BIO_new(BIO_s_mem()));
    _cleanup_(EVP_PKEY_freep) EVP_PKEY *key = NULL;
    _cleanup_(X509_freep) X509 *x509 = NULL;

    int r = read_certificate(ca->certificate, &x509, error);
    if (r < 0)
        return r;
    r = read_key_of(x509, ca->key, &key, error);
    if (r < 0)
        return r;
    if (!set_serial_and_validity(x509, lifetime) || X509_sign(x509, key, EVP_sha256()) <= 0 ||
        !PEM_write_bio_X509(pem, x509))
        return fail(error, -EIO, "cannot sign the CA's certificate again");

    free(ca->certificate);
    ca->certificate = bio_to_text(pem);
    return 0;
}

static bool read_time(const ASN1_TIME *time, usec_t *ret) {
    struct tm tm;

    if (!ASN1_TIME_to_tm(time, &tm))
        return false;

    time_t seconds = timegm(&tm);
    *ret = seconds < 0 ? 0 : (usec_t) seconds * USEC_PER_SEC;
    return true;
}

int certificate_expiry(const char *certificate, usec_t *ret, Error *error) {
    _cleanup_(X509_freep) X509 *x509 = NULL;

    int r = read_certificate(certificate, &x509, error);
    if (r < 0)
        return r;
    if (!read_time(X509_get0_notAfter(x509), ret))
        return fail(error, -EINVAL, "the certificate has no valid end date");
    return 0;
}

static const ASN1_STRING *encoded_names(const X509 *x509) {
    return X509_EXTENSION_get_data(X509_get_ext(x509, X509_get_ext_by_NID(x509, NID_subject_alt_name, -1)));
}

static bool has_names(const X509 *x509, const char *const *names) {
    _cleanup_(X509_freep) X509 *model = alloc_check(X509_new());

    return add_dns_names(model, names) && encoded_names(x509) && encoded_names(model) &&
           ASN1_STRING_cmp(encoded_names(x509), encoded_names(model)) == 0;
}

bool certificate_is_due(const char *certificate, const char *const *names, usec_t now) {
    _cleanup_(X509_freep) X509 *x509 = read_certificate_without_key(certificate);
    usec_t start, end;

    if (!x509 || !read_time(X509_get0_notBefore(x509), &start) ||
        !read_time(X509_get0_notAfter(x509), &end) || end <= start)
        return true;
    return now > end - (end - start) / 3 || (names && !has_names(x509, names));
}

static int verify(X509 *certificate, const char *ca, Error *error) {
    _cleanup_(X509_STORE_freep) X509_STORE *store = alloc_check(X509_STORE_new());
    _cleanup_(X509_STORE_CTX_freep) X509_STORE_CTX *context = alloc_check(X509_STORE_CTX_new());
    _cleanup_(BIO_freep) BIO *bio = bio_from_text(ca);
    size_t count = 0;

    for (X509 *authority; (authority = bio_read_certificate(bio)); X509_free(authority))
        count += X509_STORE_add_cert(store, authority) > 0;
    ERR_clear_error();
    if (count == 0)
        return error_set(error, -EINVAL, "the CA is not a PEM certificate");

    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    if (X509_STORE_CTX_init(context, store, certificate, NULL) && X509_verify_cert(context) > 0)
        return 0;

    int code = X509_STORE_CTX_get_error(context);
    int r = fail(error, code == X509_V_ERR_CERT_HAS_EXPIRED ? -EKEYEXPIRED : -EKEYREJECTED,
                 X509_verify_cert_error_string(code));
    return error_wrap(error, r, "cannot verify the certificate with the CA");
}

int certificate_check(const char *certificate, const char *key, const char *ca, Error *error) {
    _cleanup_(EVP_PKEY_freep) EVP_PKEY *private_key = NULL;
    _cleanup_(X509_freep) X509 *x509 = NULL;

    int r = read_certificate(certificate, &x509, error);
    if (r < 0)
        return r;
    if (key) {
        r = read_key_of(x509, key, &private_key, error);
        if (r < 0)
            return r;
    }
    return ca ? verify(x509, ca, error) : 0;
}

int certificate_client_context(const char *ca, const KeyPair *pair, SSL_CTX **ret, Error *error) {
    _cleanup_(X509_freep) X509 *authority = NULL, *certificate = NULL;
    _cleanup_(EVP_PKEY_freep) EVP_PKEY *key = NULL;

    int r = read_certificate(ca, &authority, error);
    if (r < 0)
        return error_wrap(error, r, "the CA");
    r = read_certificate(pair->certificate, &certificate, error);
    if (r < 0)
        return r;
    r = read_key_of(certificate, pair->key, &key, error);
    if (r < 0)
        return r;

    _cleanup_(SSL_CTX_freep) SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) ||
        !X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority) ||
        !SSL_CTX_use_certificate(context, certificate) || !SSL_CTX_use_PrivateKey(context, key))
        return fail(error, -EIO, "OpenSSL rejects the certificates");

    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    *ret = TAKE_PTR(context);
    return 0;
}
