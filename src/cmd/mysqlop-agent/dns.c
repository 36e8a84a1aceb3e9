/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/dns.h"

#include <netdb.h>

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

int address_resolve(const char *name, char ret[static ADDRESS_SIZE], Error *error) {
    _cleanup_(freeaddrinfop) struct addrinfo *found = NULL;

    int result = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (result == 0)
        result = getnameinfo(found->ai_addr, found->ai_addrlen, ret, ADDRESS_SIZE, NULL, 0, NI_NUMERICHOST);
    return result == 0 ? 0
                       : error_set(error, -EHOSTUNREACH, "cannot resolve %s: %s", name, gai_strerror(result));
}
