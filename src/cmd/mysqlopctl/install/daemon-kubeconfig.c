/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/install/daemon-kubeconfig.h"

#include <grp.h>
#include <libgen.h>
#include <sys/stat.h>

#include "api/names.h"
#include "cmd/mysqlopctl/options.h"
#include "cmd/mysqlopctl/output/output.h"
#include "cmd/mysqlopctl/transport/admin-kubeconfig.h"
#include "cmd/mysqlopctl/transport/api.h"
#include "cmd/mysqlopctl/wait.h"
#include "lib/base/alloc.h"
#include "lib/base/base64.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/yaml.h"
#include "lib/kube/config.h"
#include "lib/kube/kubeconfig.h"
#include "lib/net/proxy.h"

#define DAEMON_GROUP "mysqlop"
#define CLUSTER_ENTRY "kubernetes"
#define TOKEN_TIMEOUT_USEC USEC_PER_MINUTE

char *daemon_kubeconfig_path(const Options *options) {
    return xasprintf("%s" SYSCONFDIR "/mysqlop/kubeconfig", strempty(option_value(options, "root")));
}

/* Fetches a token that is valid until its Secret is deleted. A token that expires would not do, because the
 * daemon could not renew it during a long outage of the API server. */
static int fetch_token(const Options *options, Transport *transport, char **ret, Error *error) {
    static const KubeResource accounts = {"v1", "ServiceAccount", "serviceaccounts"};
    _cleanup_json_ Json *wanted = JSON_OBJECT(
        {"apiVersion", json_string("v1")},
        {"kind", json_string("Secret")},
        {"metadata", JSON_OBJECT(
            {"name", json_string(TOKEN_SECRET)},
            {"annotations", JSON_OBJECT({"kubernetes.io/service-account.name", json_string(DAEMON_ACCOUNT)})})},
        {"type", json_string("kubernetes.io/service-account-token")});
    KubeCall call = {KUBE_APPLY, &kube_secrets, LEASE_NAMESPACE_DEFAULT, TOKEN_SECRET, .body = wanted};

    int r = api_transport_call(
        transport, (KubeCall){KUBE_GET, &accounts, LEASE_NAMESPACE_DEFAULT, DAEMON_ACCOUNT}, NULL, error);
    if (r == -ENOENT)
        return error_set(error, r, "the daemon has no account yet: run mysqlopctl install first");
    if (r < 0)
        return r;

    _cleanup_wait_ Wait wait = wait_begin(options, "the creation of the token");
    wait.timeout = MIN(wait.timeout, TOKEN_TIMEOUT_USEC);
    do {
        _cleanup_json_ Json *secret = NULL;

        r = api_transport_call(transport, call, &secret, error);
        if (r < 0)
            return r;
        if (base64_decode(json_get_string(secret, "data", "token"), ret, NULL) >= 0)
            return 0;
    } while ((r = wait_pause(&wait, 0, error)) >= 0);
    return error_wrap(error, r, "Kubernetes has put no token in Secret " TOKEN_SECRET);
}

static int load_admin_config(const Options *options, KubeConfig **ret, Error *error) {
    _cleanup_free_ char *found = admin_kubeconfig_find(options);
    _cleanup_(kube_source_done) KubeSource source = {};

    int r = kube_source_find(found ?: options->kubeconfig, options->context, &source, error);
    if (r < 0)
        return r;

    return kube_config_load(&source, ret, error);
}

static Json *cluster_entry(const KubeConfig *admin, const char *server) {
    _cleanup_free_ char *ca = admin->ca ? base64_encode(admin->ca, strlen(admin->ca)) : NULL;
    bool own_proxy = !streq(admin->proxy, proxy_from_environment(&admin->url));

    return JSON_OBJECT(
        {"server", json_string(server)},
        {"certificate-authority-data", json_string(ca)},
        {"insecure-skip-tls-verify", admin->insecure ? json_boolean(true) : NULL},
        {"tls-server-name", json_string(admin->tls_server_name)},
        {"proxy-url", json_string(own_proxy ? admin->proxy : NULL)});
}

static bool is_loopback(const char *host) {
    return streq(host, "localhost") || streq(host, "::1") || text_skip_prefix(host, "127.");
}

int daemon_kubeconfig_new(const Options *options, Transport *transport, char **ret, Error *error) {
    _cleanup_(kube_config_freep) KubeConfig *admin = NULL;
    _cleanup_free_ char *token = NULL;
    _cleanup_url_ Url url = {};

    int r = load_admin_config(options, &admin, error);
    if (r < 0)
        return r;

    const char *server = option_value(options, "server") ?: admin->server;
    if (url_parse(server, &url, NULL) < 0 || !url.tls)
        return error_set(error, -EUSAGE,
                         "the daemon sends its token only to an https:// address: name one with --server");
    if (admin->insecure)
        output_note("Your kubeconfig does not verify the server, so the daemon's will not either.");
    if (option_is_set(options, "print-kubeconfig") && is_loopback(url.host))
        output_note("Only this host can reach %s. For another, name its address with --server.", server);

    r = fetch_token(options, transport, &token, error);
    if (r < 0)
        return r;

    _cleanup_json_ Json *config = JSON_OBJECT(
        {"apiVersion", json_string("v1")},
        {"kind", json_string("Config")},
        {"current-context", json_string(DAEMON_ACCOUNT)},
        {"contexts", JSON_ARRAY(JSON_OBJECT(
            {"name", json_string(DAEMON_ACCOUNT)},
            {"context", JSON_OBJECT({"cluster", json_string(CLUSTER_ENTRY)},
                                    {"user", json_string(DAEMON_ACCOUNT)})}))},
        {"clusters", JSON_ARRAY(JSON_OBJECT(
            {"name", json_string(CLUSTER_ENTRY)},
            {"cluster", cluster_entry(admin, server)}))},
        {"users", JSON_ARRAY(JSON_OBJECT(
            {"name", json_string(DAEMON_ACCOUNT)},
            {"user", JSON_OBJECT({"token", json_string(token)})}))});
    *ret = yaml_format(config);
    return 0;
}

bool daemon_kubeconfig_is_for(const char *path, const char *server) {
    _cleanup_strv_ char **paths = NULL;
    _cleanup_json_ Json *config = NULL;

    strv_append(&paths, path);
    return kubeconfig_merge(paths, &config, NULL) >= 0 &&
           streq(json_get_string(config, "current-context"), DAEMON_ACCOUNT) &&
           streq(json_get_string(config, "clusters", CLUSTER_ENTRY, "server"), server);
}

/* Like mkdir -p, but with the mode 0755 whatever the umask, so that the daemon's user can reach the file. */
static int make_directories(const char *path) {
    _cleanup_free_ char *parent = xstrdup(path);

    if (path_exists(path))
        return 0;

    const char *above = dirname(parent);
    int r = streq(above, path) ? 0 : make_directories(above);
    if (r < 0)
        return r;
    return mkdir(path, 0755) < 0 || chmod(path, 0755) < 0 ? errno_negative() : 0;
}

int daemon_kubeconfig_prepare(const char *path, Error *error) {
    _cleanup_free_ char *copy = xstrdup(path);
    const char *directory = dirname(copy);

    int r = make_directories(directory);
    if (r >= 0 && access(directory, W_OK | X_OK) < 0)
        r = errno_negative();
    if (r < 0)
        return error_set(error, -EIO, "cannot write %s: %s. Use sudo, or --in-cluster", path, strerror(-r));
    return 0;
}

int daemon_kubeconfig_write(const char *path, const char *text, Error *error) {
    const struct group *group = geteuid() == 0 ? getgrnam(DAEMON_GROUP) : NULL;

    int r = file_write_atomic(path, text, strlen(text), 0600);
    if (r >= 0 && group && (chown(path, 0, group->gr_gid) < 0 || chmod(path, 0640) < 0))
        r = errno_negative();
    if (r < 0)
        return error_set(error, -EIO, "cannot write %s: %s", path, strerror(-r));

    if (!group)
        output_note("Only you can read %s, since it could not be given to the group " DAEMON_GROUP ".", path);
    return 0;
}
