/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/http-server-identity.h"

#include <gnutls/gnutls.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"

struct HttpServerIdentity {
    unsigned references;
    gnutls_certificate_credentials_t credentials;
};

void http_server_identity_unref(HttpServerIdentity *identity) {
    if (!identity || --identity->references > 0)
        return;
    gnutls_certificate_free_credentials(identity->credentials);
    free(identity);
}

DEFINE_CLEANUP(HttpServerIdentity *, http_server_identity_unref)

HttpServerIdentity *http_server_identity_attach(HttpServerIdentity *identity, void *session) {
    if (!identity || !session ||
        gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, identity->credentials) < 0)
        return NULL;

    identity->references++;
    return identity;
}

static gnutls_datum_t datum(const char *pem) {
    return (gnutls_datum_t){(unsigned char *) pem, (unsigned) strlen(pem)};
}

int http_server_identity_new(const char *certificate, const char *key, const char *client_ca,
                             HttpServerIdentity **ret, Error *error) {
    gnutls_datum_t chain = datum(certificate), secret = datum(key), trusted = datum(strempty(client_ca));

    int r = certificate_check(certificate, key, NULL, error);
    if (r < 0)
        return r;

    _cleanup_(http_server_identity_unrefp) HttpServerIdentity *identity = new0(HttpServerIdentity, 1);
    identity->references = 1;
    if (gnutls_certificate_allocate_credentials(&identity->credentials) < 0)
        alloc_check(NULL);

    r = gnutls_certificate_set_x509_key_mem(identity->credentials, &chain, &secret, GNUTLS_X509_FMT_PEM);
    if (r < 0)
        return error_set(error, -EINVAL, "%s", gnutls_strerror(r));
    if (client_ca &&
        gnutls_certificate_set_x509_trust_mem(identity->credentials, &trusted, GNUTLS_X509_FMT_PEM) <= 0)
        return error_set(error, -EINVAL, "the clients' CA is not a PEM certificate");

    *ret = TAKE_PTR(identity);
    return 0;
}
