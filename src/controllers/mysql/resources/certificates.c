/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/certificates.h"

#include "api/mysql/connection.h"
#include "api/mysql/tls.h"
#include "api/names.h"
#include "controllers/common/secret.h"
#include "controllers/mysql/resources/secret-data.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "protocol/agent.h"

#define DOMAIN_DEFAULT "cluster.local"

static KeyPair read_pair(Json *data, const char *certificate, const char *key) {
    return (KeyPair){credential_text(data, certificate), credential_text(data, key)};
}

static void add_service_names(char ***names, const char *host, const char *namespace, const char *domain) {
    strv_take(names, xasprintf("%s.%s.svc", host, namespace));
    strv_take(names, xasprintf("%s.%s.svc.%s", host, namespace, domain));
}

static char **certificate_names(Json *cluster, Json *data) {
    static const Child services[] = {CHILD_SERVICE_PRIMARY, CHILD_SERVICE_READ, CHILD_SERVICE_HEADLESS};
    const char *namespace = kube_object_namespace(cluster);
    _cleanup_free_ char *stored = credential_text(data, SECRET_KEY_DOMAIN);
    const char *domain = dns_name_is_valid(stored) ? stored : DOMAIN_DEFAULT;
    char **names = NULL;
    TlsSpec spec = {};

    strv_append(&names, AGENT_TLS_NAME);
    ARRAY_FOREACH (service, services, ELEMENTSOF(services)) {
        _cleanup_free_ char *name = child_name(kube_object_name(cluster), *service);
        _cleanup_free_ char *members = xasprintf("*.%s", name);

        strv_append(&names, name);
        strv_take(&names, xasprintf("%s.%s", name, namespace));
        add_service_names(&names, name, namespace, domain);
        if (*service == CHILD_SERVICE_HEADLESS)
            add_service_names(&names, members, namespace, domain);
    }

    (void) tls_spec_parse(cluster, &spec, NULL);
    JSON_ARRAY_FOREACH (name, spec.extra_names)
        strv_append(&names, json_as_string(name));
    return names;
}

static int issue(const KeyPair *ca, char **names, Json *data, Error *error) {
    _cleanup_key_pair_ KeyPair member = {};
    const CertificateProfile profile = {
        .common_name = AGENT_CN_MEMBER,
        .dns_names = (const char *const *) names,
        .server = true,
        .client = true,
        .lifetime = CERTIFICATE_LIFETIME,
    };

    int r = certificate_issue(ca->certificate, ca->key, &profile, &member, error);
    if (r < 0)
        return r;

    credential_set(data, SECRET_KEY_CERTIFICATE, member.certificate);
    credential_set(data, SECRET_KEY_KEY, member.key);
    return 0;
}

int certificates_generate(Json *cluster, Json *data, Error *error) {
    _cleanup_free_ char *name = xasprintf(AGENT_CN_CA_PREFIX "%s", kube_object_name(cluster));
    _cleanup_strv_ char **names = certificate_names(cluster, data);
    _cleanup_key_pair_ KeyPair ca = {};

    int r = certificate_make_ca(name, CERTIFICATE_LIFETIME, &ca, error);
    if (r < 0)
        return r;

    credential_set(data, SECRET_KEY_CA, ca.certificate);
    credential_set(data, SECRET_KEY_CA_KEY, ca.key);
    return issue(&ca, names, data, error);
}

int certificates_renew(Json *cluster, const char *domain, usec_t now, Json *data, Error *error) {
    _cleanup_key_pair_ KeyPair ca = read_pair(data, SECRET_KEY_CA, SECRET_KEY_CA_KEY);
    _cleanup_free_ char *member = credential_text(data, SECRET_KEY_CERTIFICATE);

    if (domain)
        credential_set(data, SECRET_KEY_DOMAIN, streq(domain, DOMAIN_DEFAULT) ? NULL : domain);

    if (certificate_is_due(ca.certificate, NULL, now)) {
        int r = certificate_extend_ca(&ca, CERTIFICATE_LIFETIME, error);
        if (r < 0)
            return r;
        credential_set(data, SECRET_KEY_CA, ca.certificate);
    }

    _cleanup_strv_ char **names = certificate_names(cluster, data);
    if (!certificate_is_due(member, (const char *const *) names, now))
        return 0;
    return issue(&ca, names, data, error);
}

static int check_user_certificate(Json *data, usec_t now, Error *error) {
    _cleanup_key_pair_ KeyPair pair = read_pair(data, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY);
    _cleanup_free_ char *ca = credential_text(data, SECRET_KEY_CA);
    usec_t expiry = 0;

    if (isempty(pair.certificate) || isempty(pair.key))
        return error_set(error, -EINVAL, "it needs the keys " SECRET_KEY_CERTIFICATE " and " SECRET_KEY_KEY);
    if (!isempty(ca) && certificate_check(ca, NULL, NULL, error) < 0)
        return error_wrap(error, -EINVAL, SECRET_KEY_CA);

    int r = certificate_check(pair.certificate, pair.key, NULL, error);
    if (r < 0)
        return r;

    r = certificate_expiry(pair.certificate, &expiry, error);
    if (r < 0)
        return r;
    if (expiry > now)
        return 0;

    _cleanup_free_ char *when = timestamp_format(expiry, false);
    return error_set(error, -EKEYEXPIRED, "the certificate expired at %s", when);
}

static void copy_user_certificate(Json *from, Json *data) {
    const char *ca = json_get_string(from, SECRET_KEY_CA);

    json_set(data, SECRET_KEY_SERVER_CERTIFICATE, json_ref(json_get(from, SECRET_KEY_CERTIFICATE)));
    json_set(data, SECRET_KEY_SERVER_KEY, json_ref(json_get(from, SECRET_KEY_KEY)));
    json_set(data, SECRET_KEY_SERVER_CA, isempty(ca) ? NULL : json_string(ca));
}

bool certificates_follow_user(const Observation *seen, Json *data, Plan *plan, Trouble *trouble) {
    _cleanup_error_ Error error = {};
    Json *secret = NULL;
    TlsSpec spec;

    if (tls_spec_parse(seen->object, &spec, NULL) < 0)
        return false;
    if (!spec.secret_name) {
        copy_user_certificate(NULL, data);
        return false;
    }

    if (secret_lookup(plan, seen, spec.secret_name, &secret, trouble) < 0)
        return true;

    if (!secret)
        trouble_set(trouble, "SecretMissing", "There is no Secret %s, which spec.tls.secretName names.",
                    spec.secret_name);
    else if (check_user_certificate(json_get(secret, "data"), seen->now, &error) < 0)
        trouble_set(trouble, "SecretInvalid", "Secret %s cannot be used for TLS: %s.", spec.secret_name,
                    error.message);
    else
        copy_user_certificate(json_get(secret, "data"), data);
    return true;
}

bool certificates_continue(Json *old, Json *current) {
    _cleanup_key_pair_ KeyPair ca = read_pair(current, SECRET_KEY_CA, SECRET_KEY_CA_KEY);
    _cleanup_key_pair_ KeyPair member = read_pair(current, SECRET_KEY_CERTIFICATE, SECRET_KEY_KEY);
    _cleanup_free_ char *old_ca = credential_text(old, SECRET_KEY_CA);

    STRV_FOREACH (key, STRV(SECRET_KEY_CA_KEY, SECRET_KEY_REPLICATION))
        if (!json_equal(json_get(old, *key), json_get(current, *key)))
            return false;

    /* Members that still have the old CA must accept the new certificate. An expired CA is no reason to keep
     * it. */
    int r = certificate_check(member.certificate, NULL, strempty(old_ca), NULL);
    if (r < 0 && r != -EKEYEXPIRED)
        return false;

    if (certificate_check(ca.certificate, strempty(ca.key), NULL, NULL) < 0)
        return false;
    return certificate_check(member.certificate, strempty(member.key), strempty(ca.certificate), NULL) >= 0;
}
