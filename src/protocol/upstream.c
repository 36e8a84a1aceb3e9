/* SPDX-License-Identifier: Apache-2.0 */
#include "protocol/upstream.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/field.h"

const char *const upstream_tls_names[] = {"Verify", "VerifyCA", "Unverified", "Disabled", NULL};
const char *const seed_method_names[] = {"Auto", "Clone", "Dump", NULL};

static const Field upstream_fields[] = {
    FIELD("host", FIELD_TEXT, Upstream, host),
    FIELD("port", FIELD_NUMBER, Upstream, port),
    FIELD("tls", FIELD_ENUM, Upstream, tls, upstream_tls_names),
    FIELD("user", FIELD_TEXT, Upstream, user),
    FIELD("password", FIELD_TEXT, Upstream, password),
    FIELD("ca", FIELD_TEXT, Upstream, ca),
    {},
};

void upstream_done(Upstream *upstream) {
    free(upstream->host);
    free(upstream->user);
    free(upstream->password);
    free(upstream->ca);
    *upstream = (Upstream){};
}

int upstream_from_json(Json *json, Upstream *ret, Error *error) {
    _cleanup_upstream_ Upstream upstream = {};

    int r = fields_from_json(upstream_fields, json, &upstream, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read the source's address");
    if (isempty(upstream.host) || upstream.port == 0 || upstream.port > UINT16_MAX)
        return error_set(error, -EBADMSG, "the source's address lacks a host or a port");

    upstream_done(ret);
    *ret = TAKE_STRUCT(upstream);
    return 0;
}

int upstream_from_text(const char *text, Upstream *ret, Error *error) {
    _cleanup_json_ Json *json = NULL;

    /* The parser's message might quote the password. */
    if (json_parse(text, strlen(text), &json, NULL) < 0)
        return error_set(error, -EBADMSG, "the source's address is not JSON");
    return upstream_from_json(json, ret, error);
}

Json *upstream_to_json(const Upstream *upstream) {
    return fields_to_json(upstream_fields, upstream);
}

int upstream_credential_parse(const char *key, const char *data, size_t size, char **ret, Error *error) {
    size_t mark = strlen(BYTE_ORDER_MARK);

    if (size >= mark && memcmp(data, BYTE_ORDER_MARK, mark) == 0) {
        data += mark;
        size -= mark;
    }
    while (size > 0 && (data[size - 1] == '\n' || data[size - 1] == '\r'))
        size--;

    if (size == 0)
        return error_set(error, -EINVAL, "%s is empty", key);
    if (memchr(data, '\0', size))
        return error_set(error, -EINVAL, "%s has a NUL byte; save it as UTF-8, and not as UTF-16", key);
    if (memchr(data, '\n', size))
        return error_set(error, -EINVAL, "%s has more than one line", key);

    *ret = xstrndup(data, size);
    return 0;
}
