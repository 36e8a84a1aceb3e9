/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/source.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "api/field.h"
#include "api/mysql/tls.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

bool cluster_has_source(Json *object) {
    return json_get(object, "spec", "source");
}

/* A DNS name in any case and perhaps with a final dot, or an IP address. */
static bool host_is_valid(const char *host) {
    _cleanup_free_ char *name = xstrndup(host, strlen(host) - text_has_suffix(host, "."));
    struct in6_addr address;

    for (char *c = name; *c; c++)
        *c = (char) tolower((unsigned char) *c);
    return dns_name_is_valid(name) || inet_pton(AF_INET6, host, &address) > 0;
}

static int parse_address(Json *object, SourceSpec *spec, Error *error) {
    int r = field_string(object, "spec.source.host", &spec->host, error);
    if (r < 0)
        return r;

    /* The text is not quoted, since it may be a URL with a password. */
    if (!spec->host || !host_is_valid(spec->host))
        return error_set(error, -EINVAL,
                         "spec.source.host: must be a DNS name or an IP address, without a port or brackets");

    spec->port = UPSTREAM_PORT_DEFAULT;
    return field_unsigned(object, "spec.source.port", 1, UINT16_MAX, &spec->port, error);
}

static int parse_credentials(Json *object, SourceSpec *spec, Error *error) {
    int r = field_string(object, "spec.source.credentialsSecret", &spec->credentials_secret, error);
    if (r < 0)
        return r;
    if (!dns_name_is_valid(spec->credentials_secret))
        return error_set(error, -EINVAL, "spec.source.credentialsSecret: must be the name of a Secret");
    return 0;
}

static int parse_tls(Json *object, SourceSpec *spec, Error *error) {
    int tls = UPSTREAM_TLS_VERIFY;

    int r = field_enum(object, "spec.source.tls", upstream_tls_names, UPSTREAM_TLS_DISABLED + 1, &tls, error);
    if (r < 0)
        return r;
    spec->tls = (UpstreamTls) tls;

    r = field_string(object, "spec.source.caSecret", &spec->ca_secret, error);
    if (r < 0)
        return r;
    if (spec->ca_secret && !dns_name_is_valid(spec->ca_secret))
        return error_set(error, -EINVAL, "spec.source.caSecret: must be the name of a Secret");

    bool verifies = tls == UPSTREAM_TLS_VERIFY || tls == UPSTREAM_TLS_VERIFY_CA;
    if (verifies && !spec->ca_secret)
        return error_set(error, -EINVAL,
                         "spec.source.caSecret: is needed to verify the source. To go without, set tls to "
                         "Unverified or Disabled");
    if (!verifies && spec->ca_secret)
        return error_set(error, -EINVAL, "spec.source.caSecret: is not used when tls is %s. Remove either",
                         upstream_tls_names[tls]);
    return 0;
}

static int parse_seed(Json *object, SourceSpec *spec, Error *error) {
    int seed = SEED_AUTO;

    int r = field_enum(object, "spec.source.seed", seed_method_names, SEED_DUMP + 1, &seed, error);
    if (r < 0)
        return r;

    spec->seed = (SeedMethod) seed;
    return 0;
}

int source_spec_parse(Json *object, SourceSpec *ret, Error *error) {
    static int (*const steps[])(Json *, SourceSpec *, Error *) = {parse_address, parse_credentials, parse_tls,
                                                                  parse_seed};
    SourceSpec spec = {};

    if (cluster_has_source(object))
        ARRAY_FOREACH (step, steps, ELEMENTSOF(steps)) {
            int r = (*step)(object, &spec, error);
            if (r < 0)
                return r;
        }

    *ret = spec;
    return 0;
}

char *source_spec_address(const SourceSpec *spec) {
    return url_authority(spec->host, (uint16_t) spec->port);
}
