/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/net/url.h"

/* Returns the proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY select for this URL, or NULL. The result points
 * into the environment.
 *
 * The rules are Go's, and therefore kubectl's. libcurl's own rules differ: they know no CIDR ranges before
 * version 7.86, send loopback traffic to the proxy, and match the name in the certificate instead of the
 * address that is connected to. */
const char *proxy_from_environment(const Url *url);
