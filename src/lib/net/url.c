/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/url.h"

#include <curl/curl.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define UNRESERVED "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)

static char *get_part(CURLU *url, CURLUPart part) {
    char *text = NULL;

    curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
    char *copy = xstrdup(text);
    curl_free(text);
    return copy;
}

int url_parse(const char *text, Url *ret, Error *error) {
    _cleanup_(curl_url_cleanupp) CURLU *url = alloc_check(curl_url());
    uint64_t number = 0;

    if (curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK)
        return error_set(error, -EINVAL, "not a valid URL");

    _cleanup_free_ char *scheme = get_part(url, CURLUPART_SCHEME), *user = get_part(url, CURLUPART_USER),
                        *host = get_part(url, CURLUPART_HOST), *port = get_part(url, CURLUPART_PORT),
                        *path = get_part(url, CURLUPART_PATH);
    if (!strv_contains(STRV("http", "https"), scheme) || !host || !path || text_to_u64(port, &number) < 0)
        return error_set(error, -EINVAL, "not an http:// or https:// URL");
    if (user || strpbrk(text, "?#"))
        return error_set(error, -EINVAL, "the URL must have no user, query or fragment");

    while (text_has_suffix(path, "/"))
        path[strlen(path) - 1] = 0;

    *ret = (Url){
        .tls = streq(scheme, "https"),
        .host = host[0] == '[' ? xstrndup(host + 1, strlen(host) - 2) : TAKE_PTR(host),
        .port = (unsigned) number,
        .path = TAKE_PTR(path),
    };
    return 0;
}

void url_done(Url *url) {
    free(url->host);
    free(url->path);
    *url = (Url){};
}

char *url_escape(const char *s) {
    Buffer escaped = {};

    for (; *s; s++)
        if (strchr(UNRESERVED, *s))
            buffer_append(&escaped, s, 1);
        else
            buffer_printf(&escaped, "%%%02X", (unsigned char) *s);
    return buffer_steal(&escaped);
}

void url_add_query(Buffer *url, const char *name, const char *value) {
    if (isempty(value))
        return;

    _cleanup_free_ char *escaped = url_escape(value);
    buffer_printf(url, "%c%s=%s", strchr(strempty(url->data), '?') ? '&' : '?', name, escaped);
}

char *url_authority(const char *host, unsigned port) {
    return strchr(host, ':') ? xasprintf("[%s]:%u", host, port) : xasprintf("%s:%u", host, port);
}

int listen_address_parse(const char *text, char **ret_host, uint16_t *ret_port, Error *error) {
    const char *colon = strrchr(text, ':');
    uint64_t port = 0;

    if (!colon || text_to_u64(colon + 1, &port) < 0 || port == 0 || port > UINT16_MAX)
        return error_set(error, -EINVAL, "expected [ADDRESS]:PORT");

    size_t length = (size_t) (colon - text);
    if (length >= 2 && text[0] == '[' && colon[-1] == ']') {
        text++;
        length -= 2;
    }

    *ret_host = length > 0 ? xstrndup(text, length) : NULL;
    *ret_port = (uint16_t) port;
    return 0;
}
