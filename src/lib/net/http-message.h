/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Tells libcurl what a request is to send, and where. */

#include <curl/curl.h>

#include "lib/net/http-client.h"

/* What libcurl does not copy. It must outlive the transfer. */
typedef struct HttpMessage {
    struct curl_slist *headers;
    struct curl_slist *connect_to;
} HttpMessage;

int http_message_set(HttpMessage *message, CURL *easy, const HttpRequestOptions *options, Error *error);
void http_message_done(HttpMessage *message);
