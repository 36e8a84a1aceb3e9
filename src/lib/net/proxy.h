/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/net/url.h"

/* The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for this URL, or NULL. The rules are Go's, and
 * so kubectl's. libcurl's own differ: they know no CIDR ranges before 7.86, send loopback to the proxy, and
 * judge the name in the certificate instead of the address that is dialled. */
const char *proxy_from_environment(const Url *url);
