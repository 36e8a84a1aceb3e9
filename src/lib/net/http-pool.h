/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* libcurl's transfers and their connections, driven by an sd-event loop. */

#include <curl/curl.h>

#include "lib/base/clock.h"

typedef struct HttpPool HttpPool;

HttpPool *http_pool_new(sd_event *event);

/* A reference to the one pool that all clients on the loop share, for transfers that reuse no connection and
 * leave none behind. A pool costs as much as a connection. */
HttpPool *http_pool_common(sd_event *event);

HttpPool *http_pool_ref(HttpPool *pool);
void http_pool_unref(HttpPool *pool);
bool http_pool_has_one_owner(const HttpPool *pool);

/* Starts the transfer. Its CURLOPT_PRIVATE is its HttpRequest. */
int http_pool_add(HttpPool *pool, CURL *easy);
void http_pool_remove(HttpPool *pool, CURL *easy); /* the pool may be NULL */
