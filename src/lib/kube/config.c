/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/config.h"

#include <curl/curl.h>

#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/kube/credential-plugin.h"
#include "lib/kube/kubeconfig.h"
#include "lib/net/certificate.h"
#include "lib/net/proxy.h"

#define FILE_SIZE_MAX ((size_t) 1024 * 1024)

int kube_source_find(const char *kubeconfig, const char *context, KubeSource *ret, Error *error) {
    _cleanup_free_ char *home = isempty(getenv("HOME")) ? NULL : xasprintf("%s/.kube/config", getenv("HOME"));
    bool in_pod = !isempty(getenv("KUBERNETES_SERVICE_HOST")) && isempty(context);
    bool has_home = home && path_exists(home);
    KubeSource source = {};

    const char *named = strempty(isempty(kubeconfig) ? getenv("KUBECONFIG") : kubeconfig);
    if (kubeconfig_path_shown(named) != named)
        return error_set(error, -EINVAL, "the kubeconfig is given as %s", kubeconfig_path_shown(named));

    if (!isempty(kubeconfig))
        strv_append(&source.paths, kubeconfig);
    else
        source.paths = strv_split(getenv("KUBECONFIG"), ":");

    if (!source.paths) {
        if (in_pod && (!has_home || path_exists(KUBE_SERVICE_ACCOUNT_DIRECTORY "/token")))
            source.service_account = xstrdup(KUBE_SERVICE_ACCOUNT_DIRECTORY);
        else if (has_home)
            strv_append(&source.paths, home);
        else
            return error_set(
                error, -ENOENT,
                "no kubeconfig: none was named, KUBECONFIG is not set, and ~/.kube/config does not exist");
    }

    source.context = isempty(context) ? NULL : xstrdup(context);
    *ret = source;
    return 0;
}

void kube_source_done(KubeSource *source) {
    strv_free(source->paths);
    free(source->context);
    free(source->service_account);
    *source = (KubeSource){};
}

void kube_config_free(KubeConfig *config) {
    if (!config)
        return;

    free(config->context);
    free(config->namespace);
    free(config->server);
    url_done(&config->url);
    free(config->tls_server_name);
    free(config->proxy);
    free(config->ca);
    free(config->certificate);
    free(config->key);
    free(config->authorization);
    strv_free(config->impersonation);
    json_unref(config->exec);
    free(config);
}

static int read_named_file(Json *entry, const char *key, char **ret, Error *error) {
    const char *path = json_get_string(entry, key);

    int r = file_read(path, FILE_SIZE_MAX, ret, NULL);
    if (r < 0)
        return error_set(error, r, "cannot read %s %s: %s", key, kubeconfig_path_shown(path), strerror(-r));
    return 0;
}

/* Reads the file that KEY names, or decodes KEY-data. Leaves *ret alone if neither is set. */
static int read_pem(Json *entry, const char *key, char **ret, Error *error) {
    _cleanup_free_ char *data_key = xasprintf("%s-data", key);
    const char *data = json_get_string(entry, data_key);

    if (data && json_get(entry, key))
        return error_set(error, -EINVAL, "%s and %s cannot both be set", key, data_key);
    if (data && base64_decode(data, ret, NULL) < 0)
        return error_set(error, -EINVAL, "%s is not base64", data_key);
    return json_get(entry, key) ? read_named_file(entry, key, ret, error) : 0;
}

/* libcurl would reject a bad proxy URL later, with a message that quotes the URL's password. */
static bool proxy_is_usable(const char *proxy) {
    CURLU *url = alloc_check(curl_url());
    char *scheme = NULL;

    bool usable =
        curl_url_set(url, CURLUPART_URL, proxy, CURLU_NON_SUPPORT_SCHEME | CURLU_GUESS_SCHEME) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
        strv_contains(STRV("http", "https", "socks4", "socks4a", "socks5", "socks5h"), scheme);
    curl_free(scheme);
    curl_url_cleanup(url);
    return usable;
}

static int load_address(KubeConfig *config, Json *cluster, Error *error) {
    const char *server = json_get_string(cluster, "server"), *proxy = json_get_string(cluster, "proxy-url");

    if (!server)
        return error_set(error, -EINVAL, "server is not set");

    config->server = xasprintf("%s%s", strstr(server, "://") ? "" : "https://", server);
    int r = url_parse(config->server, &config->url, error);
    if (r < 0)
        return error_wrap(error, r, "server");

    if (!proxy)
        config->proxy = xstrdup(proxy_from_environment(&config->url));
    else if (text_skip_prefix(proxy, "http://") || text_skip_prefix(proxy, "https://") ||
             text_skip_prefix(proxy, "socks5://"))
        config->proxy = xstrdup(proxy);
    else
        return error_set(error, -EINVAL, "proxy-url must begin with http://, https:// or socks5://");
    if (config->proxy && !proxy_is_usable(config->proxy))
        return error_set(error, -EINVAL, "%s is not the URL of a proxy",
                         proxy ? "proxy-url" : "HTTPS_PROXY or HTTP_PROXY");

    const char *name = json_get_string(cluster, "tls-server-name");
    if (name && strpbrk(name, "/?#@ \t\r\n"))
        return error_set(error, -EINVAL, "tls-server-name is not a host name");
    config->tls_server_name = config->url.tls ? xstrdup(name) : NULL;
    return 0;
}

static int load_cluster(KubeConfig *config, Json *cluster, Error *error) {
    int r = load_address(config, cluster, error);
    if (r < 0)
        return r;
    r = read_pem(cluster, "certificate-authority", &config->ca, error);
    if (r < 0)
        return r;

    config->insecure = json_get_bool(cluster, "insecure-skip-tls-verify");
    if (config->ca && config->insecure)
        return error_set(error, -EINVAL,
                         "certificate-authority and insecure-skip-tls-verify cannot both be set");

    if (!config->ca)
        return 0;

    r = certificate_check(config->ca, NULL, NULL, error);
    if (r < 0)
        return error_wrap(error, r, "certificate-authority");
    return 0;
}

static int load_certificate(KubeConfig *config, Json *user, Error *error) {
    int r = read_pem(user, "client-certificate", &config->certificate, error);
    if (r < 0)
        return r;
    r = read_pem(user, "client-key", &config->key, error);
    if (r < 0)
        return r;

    if (!config->certificate != !config->key)
        return error_set(error, -EINVAL, "client-certificate and client-key must be set together");

    if (!config->key)
        return 0;

    r = certificate_check(config->certificate, config->key, NULL, error);
    if (r < 0)
        return error_wrap(error, r, "client-certificate and client-key");
    return 0;
}

static int load_authorization(KubeConfig *config, Json *user, Error *error) {
    const char *username = json_get_string(user, "username");
    _cleanup_free_ char *token = NULL;

    if (json_get(user, "tokenFile")) {
        int r = read_named_file(user, "tokenFile", &token, error);
        if (r < 0)
            return r;
    } else
        token = xstrdup(json_get_string(user, "token"));

    if (token && username)
        return error_set(error, -EINVAL, "a token and a username cannot both be set");
    if (token && (isempty(text_strip(token)) || strpbrk(token, "\r\n")))
        return error_set(error, -EINVAL, "the token must be one line that is not empty");

    if (token)
        config->authorization = xasprintf("Authorization: Bearer %s", token);
    else if (username) {
        _cleanup_free_ char *pair = xasprintf("%s:%s", username, strempty(json_get_string(user, "password")));
        _cleanup_free_ char *encoded = base64_encode(pair, strlen(pair));

        config->authorization = xasprintf("Authorization: Basic %s", encoded);
    }
    return 0;
}

static bool add_impersonation(KubeConfig *config, const char *header, Json *value) {
    const char *text = json_as_string(value);

    if (isempty(text) || strpbrk(text, "\r\n"))
        return false;
    strv_take(&config->impersonation, xasprintf("Impersonate-%s: %s", header, text));
    return true;
}

static int load_impersonation(KubeConfig *config, Json *user, Error *error) {
    bool valid = true;

    if (json_get(user, "as"))
        valid &= add_impersonation(config, "User", json_get(user, "as"));
    if (json_get(user, "as-uid"))
        valid &= add_impersonation(config, "Uid", json_get(user, "as-uid"));
    JSON_ARRAY_FOREACH (group, json_get(user, "as-groups"))
        valid &= add_impersonation(config, "Group", group);
    JSON_OBJECT_FOREACH (extra, json_get(user, "as-user-extra")) {
        _cleanup_free_ char *key = url_escape(extra.key), *header = xasprintf("Extra-%s", key);

        valid &= json_object_is_type(extra.value, json_type_array);
        JSON_ARRAY_FOREACH (value, extra.value)
            valid &= add_impersonation(config, header, value);
    }

    if (!valid)
        return error_set(error, -EINVAL,
                         "as, as-uid, as-groups and as-user-extra must hold names, each on one line");
    if (config->impersonation && !json_get(user, "as"))
        return error_set(error, -EINVAL, "as-uid, as-groups and as-user-extra need as");
    return 0;
}

static Json *cluster_for_plugin(const KubeConfig *config, Json *cluster) {
    _cleanup_free_ char *ca = config->ca ? base64_encode(config->ca, strlen(config->ca)) : NULL;
    Json *extension = json_find(json_get(cluster, "extensions"), "name", "client.authentication.k8s.io/exec");

    return JSON_OBJECT({"server", json_string(config->server)},
                       {"tls-server-name", json_string(config->tls_server_name)},
                       {"insecure-skip-tls-verify", json_boolean(config->insecure)},
                       {"certificate-authority-data", json_string(ca)},
                       {"proxy-url", json_ref(json_get(cluster, "proxy-url"))},
                       {"config", json_ref(json_get(extension, "extension"))});
}

static int load_user(KubeConfig *config, Json *user, Json *cluster, Error *error) {
    int r = load_impersonation(config, user, error);
    if (r < 0)
        return r;

    /* Like kubectl, send no credentials in the clear. */
    if (!config->url.tls)
        return 0;
    if (json_get(user, "auth-provider"))
        return error_set(error, -EOPNOTSUPP, "auth-provider is not supported; use an exec plugin");

    r = load_certificate(config, user, error);
    if (r < 0)
        return r;
    r = load_authorization(config, user, error);
    if (r < 0)
        return r;

    /* Like kubectl, run no plugin for a user who has other credentials. */
    Json *exec = json_get(user, "exec");
    if (!exec || config->authorization || config->certificate)
        return 0;

    config->exec = json_ref(exec);
    json_set(exec, "cluster",
             json_get_bool(exec, "provideClusterInfo") ? cluster_for_plugin(config, cluster) : NULL);
    return kube_plugin_check_settings(exec, error);
}

static int find_entry(Json *merged, const char *list, const char *what, const char *name, Json **ret,
                      Error *error) {
    *ret = json_get(merged, list, name);
    return *ret ? 0 : error_set(error, -EINVAL, "there is no %s \"%s\"", what, name);
}

static int load_context(KubeConfig *config, Json *merged, const char *name, Error *error) {
    Json *context = NULL, *cluster = NULL, *user = NULL;

    config->context = xstrdup(name ? name : json_get_string(merged, "current-context"));
    if (!config->context)
        return error_set(error, -EINVAL, "current-context is not set");

    int r = find_entry(merged, "contexts", "context", config->context, &context, error);
    if (r < 0)
        return r;
    config->namespace = xstrdup(json_get_string(context, "namespace"));

    const char *cluster_name = strempty(json_get_string(context, "cluster")),
               *user_name = json_get_string(context, "user");
    r = find_entry(merged, "clusters", "cluster", cluster_name, &cluster, error);
    if (r < 0)
        return error_wrap(error, r, "context \"%s\"", config->context);
    if (user_name) {
        r = find_entry(merged, "users", "user", user_name, &user, error);
        if (r < 0)
            return error_wrap(error, r, "context \"%s\"", config->context);
    }

    r = load_cluster(config, cluster, error);
    if (r < 0)
        return error_wrap(error, r, "cluster \"%s\"", cluster_name);

    r = load_user(config, user, cluster, error);
    if (r < 0)
        return error_wrap(error, r, "user \"%s\"", strempty(user_name));
    return 0;
}

static int load_kubeconfig(KubeConfig *config, const KubeSource *source, Error *error) {
    _cleanup_free_ char *paths = strv_join(source->paths, ":");
    _cleanup_json_ Json *merged = NULL;

    int r = kubeconfig_merge(source->paths, &merged, error);
    if (r < 0)
        return r;

    /* -ENOENT is reserved for "there is no configuration at all". */
    r = load_context(config, merged, source->context, error);
    if (r < 0)
        return error_wrap(error, r == -ENOENT ? -EINVAL : r, "kubeconfig %s", paths);
    return 0;
}

static int load_service_account(KubeConfig *config, const char *directory, Error *error) {
    const char *host = strempty(getenv("KUBERNETES_SERVICE_HOST"));
    uint64_t port = 0;

    if (text_to_u64(getenv("KUBERNETES_SERVICE_PORT"), &port) < 0 || port > UINT16_MAX)
        return error_set(error, -EINVAL, "KUBERNETES_SERVICE_PORT is not a port number");

    _cleanup_free_ char *authority = url_authority(host, (unsigned) port),
                        *namespace = xasprintf("%s/namespace", directory);
    _cleanup_json_ Json *entry = JSON_OBJECT({"server", json_stringf("https://%s", authority)},
                                             {"certificate-authority", json_stringf("%s/ca.crt", directory)},
                                             {"tokenFile", json_stringf("%s/token", directory)});

    if (file_read(namespace, FILE_SIZE_MAX, &config->namespace, NULL) >= 0)
        text_strip(config->namespace);

    int r = load_authorization(config, entry, error);
    if (r < 0)
        return error_wrap(error, r, "the pod's service account");
    r = load_cluster(config, entry, error);
    if (r < 0)
        return error_wrap(error, r, "the pod's service account");
    return 0;
}

int kube_config_load(const KubeSource *source, KubeConfig **ret, Error *error) {
    _cleanup_(kube_config_freep) KubeConfig *config = new0(KubeConfig, 1);

    int r = source->paths ? load_kubeconfig(config, source, error)
                          : load_service_account(config, source->service_account, error);
    if (r < 0)
        return r;

    if (isempty(config->namespace))
        text_replace(&config->namespace, "default");
    *ret = TAKE_PTR(config);
    return 0;
}
