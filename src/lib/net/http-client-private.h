/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* What http-client.c, http-pool.c and http-request.c share. */

#include <curl/curl.h>

#include "lib/net/http-client.h"
#include "lib/net/http-pool.h"

HttpClient *http_client_ref(HttpClient *client);
sd_event *http_client_event(const HttpClient *client);
bool http_client_is_frugal(const HttpClient *client);

/* Gives the transfer the client's identity and proxy. */
int http_client_configure(HttpClient *client, CURL *easy);

/* A reference to the pool that the transfer is to run in. What is returned may be NULL. */
HttpPool *client_acquire_pool(HttpClient *client, CURL *easy, bool solitary);
void client_release_pool(HttpClient *client, HttpPool *pool);

/* Only takes note: no caller's code may run while libcurl is on the stack. */
void http_request_finished(HttpRequest *request, CURLcode code);
