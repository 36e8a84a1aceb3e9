/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/resources/source-secrets.h"

#include "controllers/common/secret.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "mysql/upstream/channel.h"

/* In bytes. MySQL allows a user name 32 characters, and a password less. */
#define CREDENTIAL_MAX 128

static int read_value(Json *secret, const char *key, size_t limit, char **ret, size_t *ret_size,
                      Error *error) {
    _cleanup_free_ char *value = NULL;
    size_t size;

    if (!secret)
        return error_set(error, -ENOENT, "there is no such Secret in this namespace");
    if (base64_decode(json_get_string(secret, "data", key), &value, &size) < 0)
        return error_set(error, -ENOKEY, "it has no key %s", key);
    if (size > limit)
        return error_set(error, -E2BIG, "%s has more than %zu bytes", key, limit);

    *ret = TAKE_PTR(value);
    *ret_size = size;
    return 0;
}

/* An agent would refuse a whole desired state that has any other text in it. */
static int check_utf8(const char *key, const char *text, Error *error) {
    _cleanup_json_ Json *json = JSON_ARRAY(json_string(text)), *parsed = NULL;
    _cleanup_free_ char *formatted = json_format(json);

    if (json_parse(formatted, strlen(formatted), &parsed, NULL) < 0)
        return error_set(error, -EILSEQ, "%s is not UTF-8", key);
    return 0;
}

static int read_credential(Json *secret, const char *key, char **ret, Error *error) {
    _cleanup_free_ char *data = NULL, *text = NULL;
    size_t size = 0;

    int r = read_value(secret, key, CREDENTIAL_MAX, &data, &size, error);
    if (r < 0)
        return r;

    r = upstream_credential_parse(key, data, size, &text, error);
    if (r < 0)
        return r;

    r = check_utf8(key, text, error);
    if (r < 0)
        return r;

    *ret = TAKE_PTR(text);
    return 0;
}

static int read_credentials(Json *secret, Upstream *upstream, Error *error) {
    int r = read_credential(secret, SOURCE_KEY_USER, &upstream->user, error);
    if (r < 0)
        return r;

    r = read_credential(secret, SOURCE_KEY_PASSWORD, &upstream->password, error);
    if (r < 0 && r != -E2BIG)
        return r;
    if (r < 0 || strlen(upstream->password) > CHANNEL_PASSWORD_MAX)
        return error_set(error, -E2BIG, "MySQL replicates only with a password of at most %d bytes",
                         CHANNEL_PASSWORD_MAX);
    return 0;
}

static int read_ca(Json *secret, Upstream *upstream, Error *error) {
    _cleanup_free_ char *data = NULL;
    size_t size = 0;
    usec_t expiry;

    int r = read_value(secret, SOURCE_KEY_CA, SOURCE_CA_MAX, &data, &size, error);
    if (r < 0)
        return r;

    /* The ca.pem that mysqld generates ends in a NUL. */
    const char *text = text_skip_prefix(data, BYTE_ORDER_MARK) ?: data;
    if (strlen(data) + 1 < size || certificate_expiry(text, &expiry, NULL) < 0)
        return error_set(error, -EINVAL,
                         SOURCE_KEY_CA " is not a certificate in PEM format, saved as ASCII or UTF-8");

    r = check_utf8(SOURCE_KEY_CA, text, error);
    if (r < 0)
        return r;

    upstream->ca = xstrdup(text);
    return 0;
}

int source_secrets_parse(const SourceSpec *spec, Json *credentials, Json *ca, Upstream *ret, Error *error) {
    _cleanup_upstream_ Upstream upstream = {
        .host = xstrdup(spec->host), .port = spec->port, .tls = spec->tls};

    int r = read_credentials(credentials, &upstream, error);
    if (r < 0)
        return error_wrap(error, r, "Secret %s of spec.source.credentialsSecret", spec->credentials_secret);

    r = spec->ca_secret ? read_ca(ca, &upstream, error) : 0;
    if (r < 0)
        return error_wrap(error, r, "Secret %s of spec.source.caSecret", spec->ca_secret);

    *ret = TAKE_STRUCT(upstream);
    return 0;
}

void source_secrets_check(const Observation *seen, Plan *plan, Trouble *trouble) {
    _cleanup_upstream_ Upstream upstream = {};
    _cleanup_error_ Error error = {};
    Json *credentials = NULL, *ca = NULL;
    SourceSpec spec;

    int r = source_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        return trouble_set(trouble, "InvalidSpec", "%s", error_message(&error, r));
    if (!spec.host)
        return;

    bool known = secret_lookup(plan, seen, spec.credentials_secret, &credentials, trouble) >= 0;
    if (spec.ca_secret && secret_lookup(plan, seen, spec.ca_secret, &ca, trouble) < 0)
        known = false;
    if (!known)
        return;

    r = source_secrets_parse(&spec, credentials, ca, &upstream, &error);
    if (r < 0)
        trouble_set(trouble, r == -ENOENT ? "SecretMissing" : "SecretInvalid", "%s.",
                    error_message(&error, r));
}

Json *source_secrets_versions(const Observation *seen, const SourceSpec *spec, Plan *plan) {
    Json *versions = json_new_array();

    STRV_FOREACH (name, STRV(spec->credentials_secret, spec->ca_secret)) {
        Json *secret = NULL;

        (void) plan_lookup(plan, seen, &kind_secret, *name, &secret, NULL);
        json_append(versions, json_string(strempty(json_get_string(secret, "metadata", "resourceVersion"))));
    }
    return versions;
}
