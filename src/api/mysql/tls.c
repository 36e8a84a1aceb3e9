/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/tls.h"

#include <arpa/inet.h>

#include "api/field.h"
#include "api/names.h"
#include "lib/base/text.h"

#define DNS_NAME_MAX 253

bool dns_name_is_valid(const char *name) {
    if (isempty(name) || strlen(name) > DNS_NAME_MAX || name[0] == '.' || text_has_suffix(name, ".") ||
        strstr(name, ".."))
        return false;

    _cleanup_strv_ char **labels = strv_split(name, ".");
    STRV_FOREACH (label, labels)
        if (!namespace_name_is_valid(*label))
            return false;
    return true;
}

int tls_spec_parse(Json *object, TlsSpec *ret, Error *error) {
    TlsSpec spec = {};

    int r = field_string(object, "spec.tls.secretName", &spec.secret_name, error);
    if (r < 0)
        return r;
    r = field_json(object, "spec.tls.extraNames", json_type_array, &spec.extra_names, error);
    if (r < 0)
        return r;
    r = field_bool(object, "spec.tls.required", &spec.required, error);
    if (r < 0)
        return r;
    if (spec.secret_name && !dns_name_is_valid(spec.secret_name))
        return error_set(error, -EINVAL, "spec.tls.secretName: must be the name of a Secret");

    JSON_ARRAY_FOREACH (item, spec.extra_names) {
        const char *name = strempty(scalar_text(item));
        struct in6_addr address;

        if (!dns_name_is_valid(text_skip_prefix(name, "*.") ?: name) &&
            inet_pton(AF_INET6, name, &address) <= 0)
            return error_set(error, -EINVAL,
                             "spec.tls.extraNames: \"%s\" is not an IP address or a DNS name in lower case",
                             name);
    }

    *ret = spec;
    return 0;
}
