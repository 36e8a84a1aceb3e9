/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/http-message.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

void http_message_done(HttpMessage *message) {
    curl_slist_free_all(TAKE_PTR(message->headers));
    curl_slist_free_all(TAKE_PTR(message->connect_to));
}

static int message_add_headers(HttpMessage *message, const char *const *headers, Error *error) {
    STRV_FOREACH (header, headers) {
        if (strpbrk(*header, "\r\n"))
            return error_set(error, -EINVAL, "the header %.*s holds a line break",
                             (int) strcspn(*header, ":\r\n"), *header);

        message->headers = alloc_check(curl_slist_append(message->headers, *header));
    }
    return 0;
}

int http_message_set(HttpMessage *message, CURL *easy, const HttpRequestOptions *options, Error *error) {
    _cleanup_free_ char *type = xasprintf("Content-Type: %s", strempty(options->content_type));

    if (!text_skip_prefix(options->url, "http://") && !text_skip_prefix(options->url, "https://"))
        return error_set(error, -EINVAL, "not an http:// or https:// URL");

    /* A header without a value removes libcurl's own. */
    int r = message_add_headers(message, STRV("Expect:", type), error);
    if (r >= 0)
        r = message_add_headers(message, options->headers, error);
    if (r < 0)
        return r;

    if (options->connect_to) {
        _cleanup_free_ char *rule = xasprintf("::%s", options->connect_to);

        message->connect_to = alloc_check(curl_slist_append(NULL, rule));
        curl_easy_setopt(easy, CURLOPT_CONNECT_TO, message->connect_to);
    }

    curl_easy_setopt(easy, CURLOPT_URL, options->url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, message->headers);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, options->method);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long) streq(options->method, "HEAD"));
    if (options->body)
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, options->body);
    return 0;
}
