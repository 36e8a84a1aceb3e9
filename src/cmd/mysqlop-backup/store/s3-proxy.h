/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Which HTTP proxy the requests to S3 go through. That is the store's "proxy" if it has one. Otherwise, and
 * only outside a pod, libcurl follows https_proxy, no_proxy and the like. In a pod those variables come from
 * admission webhooks and not from the spec, and would reroute a store that works. */

#include <curl/curl.h>

#include "lib/base/json.h"

typedef struct Proxy {
    char *url;             /* of the store's own proxy, or NULL. It has no credentials */
    bool from_environment; /* a variable names a proxy, which no_proxy may still rule out */
} Proxy;

/* From the "s3" object of BACKUP_ENV_STORE. `tls` is whether the endpoint is https. */
int proxy_init(Proxy *proxy, Json *settings, bool tls, Error *error);
void proxy_done(Proxy *proxy);

/* Words to follow the endpoint in a message, which are empty without a proxy. The caller frees them. */
char *proxy_describe(const Proxy *proxy);

/* The header with which to log in to the store's own proxy, or NULL if there is no user. The caller frees it
 * with curl_slist_free_all(), after the transfer. */
struct curl_slist *proxy_login(const char *user, const char *password);

void proxy_apply(const Proxy *proxy, struct curl_slist *login, CURL *easy);
