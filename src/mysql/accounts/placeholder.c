/* SPDX-License-Identifier: Apache-2.0 */
#include "mysql/accounts/placeholder.h"

#include <string.h>

bool host_matches_addresses(const char *host) {
    bool ipv6 = strchr(host, ':');

    return host[strspn(host, ipv6 ? "0123456789abcdef:./%_" : "0123456789./%_")] == '\0';
}
