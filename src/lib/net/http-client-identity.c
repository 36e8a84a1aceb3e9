/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/http-client-identity.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define NO_PASSPHRASE ((void *) "")

struct HttpClientIdentity {
    X509_STORE *trusted;
    X509 *certificate;
    EVP_PKEY *key;
};

DEFINE_CLEANUP(BIO *, BIO_free)

void http_client_identity_free(HttpClientIdentity *identity) {
    if (!identity)
        return;

    X509_STORE_free(identity->trusted);
    X509_free(identity->certificate);
    EVP_PKEY_free(identity->key);
    free(identity);
}

static bool identity_parse_ca(HttpClientIdentity *identity, const char *ca) {
    _cleanup_(BIO_freep) BIO *bio = alloc_check(BIO_new_mem_buf(ca, -1));
    bool any = false;

    identity->trusted = alloc_check(X509_STORE_new());
    X509_STORE_set_flags(identity->trusted, X509_V_FLAG_PARTIAL_CHAIN); /* as libcurl does */
    for (X509 *one; (one = PEM_read_bio_X509(bio, NULL, NULL, NO_PASSPHRASE)); X509_free(one))
        any |= X509_STORE_add_cert(identity->trusted, one) > 0;
    return any;
}

static bool identity_parse_key_pair(HttpClientIdentity *identity, const char *certificate, const char *key) {
    _cleanup_(BIO_freep) BIO *certificate_bio = alloc_check(BIO_new_mem_buf(certificate, -1)),
                             *key_bio = alloc_check(BIO_new_mem_buf(key, -1));

    identity->certificate = PEM_read_bio_X509(certificate_bio, NULL, NULL, NO_PASSPHRASE);
    identity->key = PEM_read_bio_PrivateKey(key_bio, NULL, NULL, NO_PASSPHRASE);
    return identity->certificate && identity->key;
}

static bool curl_has_our_openssl(void) {
    _cleanup_free_ char *ours = xasprintf("OpenSSL/%d.", OPENSSL_VERSION_MAJOR);

    return text_skip_prefix(strempty(curl_version_info(CURLVERSION_NOW)->ssl_version), ours);
}

HttpClientIdentity *http_client_identity_new(const char *ca, const char *certificate, const char *key) {
    if (!ca || !certificate || !key || !curl_has_our_openssl())
        return NULL;

    HttpClientIdentity *identity = new0(HttpClientIdentity, 1);
    if (!identity_parse_ca(identity, ca) || !identity_parse_key_pair(identity, certificate, key))
        http_client_identity_free(TAKE_PTR(identity));
    ERR_clear_error(); /* libcurl would report the leftover errors as its own */
    return identity;
}

/* libcurl calls this for each new connection. A verify store takes precedence over the CAs that libcurl loads
 * into the context. */
static CURLcode on_context(CURL *easy, void *context, void *userdata) {
    const HttpClientIdentity *identity = userdata;

    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS); /* saves 34 KiB on each idle connection */
    if (!identity)
        return CURLE_OK;

    /* Use the curve of our certificates for the key exchange too. The host's configuration may prefer a
     * larger curve, on which OpenSSL 3.0 is far slower. */
    SSL_CTX_set1_groups_list(context, "P-256");

    if (!SSL_CTX_set1_verify_cert_store(context, identity->trusted) ||
        !SSL_CTX_use_certificate(context, identity->certificate) ||
        !SSL_CTX_use_PrivateKey(context, identity->key))
        return CURLE_SSL_CERTPROBLEM;
    return CURLE_OK;
}

int http_client_identity_apply(HttpClientIdentity *identity, CURL *easy) {
    if (identity) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    } else if (!curl_has_our_openssl())
        return 0;

    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, identity);
    return curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, on_context) == CURLE_OK ? 0 : -EOPNOTSUPP;
}
