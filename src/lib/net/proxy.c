/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/proxy.h"

#include <arpa/inet.h>
#include <strings.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

static const char *variable(const char *upper, const char *lower) {
    const char *value = getenv(upper);

    if (isempty(value))
        value = getenv(lower);
    return isempty(value) ? NULL : value;
}

/* The range is an address, with or without a prefix length. */
static bool in_range(const char *host, const char *range) {
    _cleanup_free_ char *base = xstrndup(range, strcspn(range, "/"));
    const char *length = text_skip_prefix(range + strlen(base), "/");
    int family = strchr(host, ':') ? AF_INET6 : AF_INET;
    uint64_t width = family == AF_INET ? 32 : 128, bits = width;
    uint8_t a[sizeof(struct in6_addr)], b[sizeof(struct in6_addr)];

    if (inet_pton(family, host, a) != 1 || inet_pton(family, base, b) != 1)
        return false;
    if (length && (text_to_u64(length, &bits) < 0 || bits > width))
        return false;

    for (size_t i = 0; i < bits; i++)
        if ((a[i / 8] ^ b[i / 8]) & (0x80 >> i % 8))
            return false;
    return true;
}

/* "example.com" matches that name and its subdomains. ".example.com" and "*.example.com" match only the
 * subdomains. */
static bool in_domain(const char *host, const char *domain) {
    if (text_skip_prefix(domain, "*."))
        domain++;
    if (strlen(domain) > strlen(host))
        return false;

    const char *tail = host + strlen(host) - strlen(domain);
    return strcasecmp(tail, domain) == 0 && (tail == host || tail[0] == '.' || tail[-1] == '.');
}

static bool is_exempt(const Url *url) {
    _cleanup_strv_ char **entries = strv_split(variable("NO_PROXY", "no_proxy"), ", \t");
    _cleanup_free_ char *authority = url_authority(url->host, url->port);

    if (streq(url->host, "localhost") || in_range(url->host, "127.0.0.0/8") || in_range(url->host, "::1"))
        return true;

    STRV_FOREACH (entry, entries)
        if (streq(*entry, "*") || in_range(url->host, *entry) || in_domain(url->host, *entry) ||
            in_domain(authority, *entry))
            return true;
    return false;
}

const char *proxy_from_environment(const Url *url) {
    if (is_exempt(url))
        return NULL;
    return url->tls ? variable("HTTPS_PROXY", "https_proxy") : variable("HTTP_PROXY", "http_proxy");
}
