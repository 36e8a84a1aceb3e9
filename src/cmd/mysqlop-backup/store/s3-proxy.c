/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/s3-proxy.h"

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/text.h"
#include "lib/net/url.h"

#define POD_VARIABLE "KUBERNETES_SERVICE_HOST" /* the kubelet sets it in every container */

static bool environment_has_proxy(bool tls) {
    const char *const *names = tls ? STRV("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
                                   : STRV("http_proxy", "all_proxy", "ALL_PROXY");

    STRV_FOREACH (name, names)
        if (config_variable(*name))
            return true;
    return false;
}

int proxy_init(Proxy *proxy, Json *settings, bool tls, Error *error) {
    const char *text = json_get_string(settings, "proxy");
    _cleanup_url_ Url url = {};

    if (isempty(text)) {
        *proxy = (Proxy){.from_environment = !config_variable(POD_VARIABLE) && environment_has_proxy(tls)};
        return 0;
    }

    if (url_parse(text, &url, error) < 0)
        return error_wrap(error, FAILURE_INVALID, "the S3 proxy");
    if (!isempty(url.path))
        return error_set(error, FAILURE_INVALID, "the S3 proxy: the URL must have no path");

    /* The port is spelled out, since libcurl's default for a proxy is 1080 and not that of the scheme. */
    _cleanup_free_ char *authority = url_authority(url.host, url.port);
    *proxy = (Proxy){.url = xasprintf("%s://%s", url.tls ? "https" : "http", authority)};
    return 0;
}

void proxy_done(Proxy *proxy) {
    free(TAKE_PTR(proxy->url));
}

/* A variable's value is never quoted, since it may hold a password. */
char *proxy_describe(const Proxy *proxy) {
    if (proxy->url)
        return xasprintf(" through the proxy %s", proxy->url);
    return xstrdup(proxy->from_environment ? " with the environment's proxy settings" : "");
}

/* CURLOPT_PROXYPASSWORD will not do: libcurl percent-decodes it, and so alters a password with a "%". */
struct curl_slist *proxy_login(const char *user, const char *password) {
    if (isempty(user))
        return NULL;

    _cleanup_free_ char *pair = xasprintf("%s:%s", user, strempty(password));
    _cleanup_free_ char *encoded = base64_encode(pair, strlen(pair));
    _cleanup_free_ char *header = xasprintf("Proxy-Authorization: Basic %s", encoded);
    return alloc_check(curl_slist_append(NULL, header));
}

void proxy_apply(const Proxy *proxy, struct curl_slist *login, CURL *easy) {
    if (proxy->url) {
        curl_easy_setopt(easy, CURLOPT_PROXY, proxy->url);
        curl_easy_setopt(easy, CURLOPT_NOPROXY, ""); /* no_proxy does not overrule the store's own proxy */
        curl_easy_setopt(easy, CURLOPT_PROXYHEADER, login);
    } else if (proxy->from_environment)
        curl_easy_setopt(easy, CURLOPT_PROXY, NULL);
}
