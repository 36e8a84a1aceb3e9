/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/dns.h"

#include <netdb.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define RESOLV_CONF_SIZE_MAX ((size_t) 64 * 1024)

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

int dns_resolve(const char *name, char ret[static ADDRESS_SIZE], Error *error) {
    _cleanup_(freeaddrinfop) struct addrinfo *found = NULL;

    int result = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (result == 0)
        result = getnameinfo(found->ai_addr, found->ai_addrlen, ret, ADDRESS_SIZE, NULL, 0, NI_NUMERICHOST);
    if (result != 0)
        return error_set(error, -EHOSTUNREACH, "cannot resolve %s: %s", name, gai_strerror(result));
    return 0;
}

char *dns_parse_cluster_domain(const char *resolv_conf, const char *peer_domain) {
    const char *dot = strchr(peer_domain, '.');
    _cleanup_free_ char *prefix = xasprintf("%s.", dot ? dot + 1 : peer_domain);
    _cleanup_strv_ char **words = strv_split(resolv_conf, " \t\r\n");

    STRV_FOREACH (word, words) {
        const char *domain = text_skip_prefix(*word, prefix);

        if (!isempty(domain))
            return xstrndup(domain, strlen(domain) - text_has_suffix(domain, "."));
    }
    return NULL;
}

char *dns_read_cluster_domain(const char *peer_domain) {
    _cleanup_free_ char *text = NULL;

    (void) file_read("/etc/resolv.conf", RESOLV_CONF_SIZE_MAX, &text, NULL);
    return dns_parse_cluster_domain(strempty(text), peer_domain);
}
