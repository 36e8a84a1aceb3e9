/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/connection.h"

#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/config.h"
#include "lib/kube/credential-plugin.h"

#define RELOAD_PERIOD (5 * USEC_PER_SEC)
#define PLUGIN_RETRY_DELAY USEC_PER_SEC
#define CONNECT_TIMEOUT (5 * USEC_PER_SEC)

/* Behind a load balancer, a watch may be the only request whose server has died. */
#define DEAD_PEER_TIMEOUT (10 * USEC_PER_SEC)

/* Every API server's certificate has this name, for the sake of pods. */
#define API_SERVER_NAME "kubernetes.default.svc"
#define HTTPS "https://"

struct KubeConnection {
    sd_event *event;
    char *program;
    bool interactive;
    void (*on_ready)(void *userdata);
    void *userdata;

    KubeSource source;
    KubeConfig *config;
    usec_t reload_at;
    char *reload_error; /* kept so that the same failure is logged only once */

    /* The two times are on the real-time clock, which keeps running while a laptop sleeps. */
    KubePlugin *plugin;        /* NULL unless the credential plugin is running */
    KubeCredential credential; /* from the plugin's last successful run */
    usec_t credential_until;
    usec_t plugin_due_at; /* the plugin runs again at the first request after this time */
    char *plugin_error;

    char *detour_url; /* NULL at home */
    HttpClient *http; /* made on demand */
    unsigned generation;
};

int kube_connection_new(sd_event *event, const KubeConnectionOptions *options, KubeConnection **ret,
                        Error *error) {
    _cleanup_(kube_connection_freep) KubeConnection *connection = new0(KubeConnection, 1);

    *connection = (KubeConnection){
        .event = sd_event_ref(event),
        .program = xstrdup(options->program),
        .interactive = options->interactive,
        .on_ready = options->on_ready,
        .userdata = options->userdata,
        .reload_at = clock_monotonic() + RELOAD_PERIOD,
    };

    int r = kube_source_find(options->kubeconfig, options->context, &connection->source, error);
    if (r < 0)
        return r;
    r = kube_config_load(&connection->source, &connection->config, error);
    if (r < 0)
        return r;

    /* Pin the context: `kubectl config use-context` must not move a running program to another cluster. */
    text_replace(&connection->source.context, connection->config->context);

    *ret = TAKE_PTR(connection);
    return 0;
}

void kube_connection_free(KubeConnection *connection) {
    if (!connection)
        return;

    http_client_unref(connection->http);
    kube_plugin_free(connection->plugin);
    kube_credential_done(&connection->credential);
    kube_config_free(connection->config);
    kube_source_done(&connection->source);
    free(connection->detour_url);
    free(connection->plugin_error);
    free(connection->reload_error);
    free(connection->program);
    sd_event_unref(connection->event);
    free(connection);
}

const char *kube_connection_server(const KubeConnection *connection) {
    return connection->detour_url ?: connection->config->server;
}

static bool config_allows_detour(const KubeConfig *config) {
    return config->url.tls && config->ca && !config->insecure && isempty(config->url.path);
}

bool kube_connection_may_detour(const KubeConnection *connection) {
    return config_allows_detour(connection->config);
}

const Url *kube_connection_home(const KubeConnection *connection) {
    return &connection->config->url;
}

const char *kube_connection_detour(const KubeConnection *connection) {
    return text_skip_prefix(connection->detour_url, HTTPS);
}

void kube_connection_set_detour(KubeConnection *connection, const char *address) {
    free(TAKE_PTR(connection->detour_url));
    if (address && kube_connection_may_detour(connection))
        connection->detour_url = xasprintf(HTTPS "%s", address);
    kube_connection_disconnect(connection);
}

const char *kube_connection_namespace(const KubeConnection *connection) {
    return connection->config->namespace;
}

unsigned kube_connection_generation(const KubeConnection *connection) {
    return connection->generation;
}

void kube_connection_disconnect(KubeConnection *connection) {
    http_client_unref(TAKE_PTR(connection->http));
}

void kube_connection_invalidate_credentials(KubeConnection *connection, unsigned generation) {
    if (generation != connection->generation)
        return;

    connection->generation++;
    connection->reload_at = connection->credential_until = connection->plugin_due_at = 0;
}

static bool same_transport(const KubeConfig *a, const KubeConfig *b) {
    return streq(a->ca, b->ca) && streq(a->certificate, b->certificate) && streq(a->key, b->key) &&
           streq(a->proxy, b->proxy) && a->insecure == b->insecure;
}

/* A kubeconfig may be a pipe, as with `--kubeconfig <(...)`. A pipe can be read only once, and opening it
 * again may block. */
static bool has_pipe(char *const *paths) {
    struct stat st;

    STRV_FOREACH (path, paths)
        if (stat(*path, &st) == 0 && S_ISFIFO(st.st_mode))
            return true;
    return false;
}

/* Files that are half-way through a rotation fail to load. The old configuration then stays in use. */
static void connection_reload(KubeConnection *connection) {
    _cleanup_error_ Error error = {};
    KubeConfig *config = NULL;

    connection->reload_at = clock_monotonic() + RELOAD_PERIOD;
    if (has_pipe(connection->source.paths))
        return;

    int r = kube_config_load(&connection->source, &config, &error);
    if (r < 0) {
        if (text_replace(&connection->reload_error, error_message(&error, r)))
            log_warning("Keeping the Kubernetes credentials that were read earlier: %s",
                        connection->reload_error);
        return;
    }
    text_replace(&connection->reload_error, NULL);

    if (!json_equal(config->exec, connection->config->exec) ||
        !streq(config->server, connection->config->server)) {
        kube_plugin_free(TAKE_PTR(connection->plugin));
        kube_credential_done(&connection->credential);
        connection->credential_until = connection->plugin_due_at = 0;
        kube_connection_disconnect(connection);
        connection->on_ready(connection->userdata);
    }
    if (!same_transport(config, connection->config))
        kube_connection_disconnect(connection);
    if (!streq(config->server, connection->config->server) || !config_allows_detour(config))
        free(TAKE_PTR(connection->detour_url));

    kube_config_free(connection->config);
    connection->config = config;
}

static void on_credential(KubeCredential *credential, const char *message, void *userdata) {
    KubeConnection *connection = userdata;
    usec_t now = clock_realtime();

    text_replace(&connection->plugin_error, message);
    connection->plugin_due_at = now + PLUGIN_RETRY_DELAY;

    if (credential) {
        if (!streq(credential->certificate, connection->credential.certificate))
            kube_connection_disconnect(connection);
        kube_credential_done(&connection->credential);
        connection->credential = TAKE_STRUCT(*credential);
        connection->generation++;

        /* The server's clock decides about expiry, so even a credential that looks expired to us is tried.
         * The plugin runs again after four fifths of the lifetime, so that no request has to wait for it. */
        connection->credential_until = MAX(connection->credential.expiry, connection->plugin_due_at);
        connection->plugin_due_at =
            MAX(connection->plugin_due_at, now + (connection->credential_until - now) / 5 * 4);
    }

    kube_plugin_free(TAKE_PTR(connection->plugin));
    connection->on_ready(connection->userdata);
}

static int connection_prepare_plugin(KubeConnection *connection, Error *error) {
    usec_t now = clock_realtime();
    bool valid = now < connection->credential_until;

    /* The last condition keeps a clock that was set back from prolonging the delay after a failure. */
    if (!connection->plugin && (now >= connection->plugin_due_at ||
                                (!valid && connection->plugin_due_at - now > PLUGIN_RETRY_DELAY))) {
        _cleanup_error_ Error cause = {};

        int r = kube_plugin_new(connection->event, connection->config->exec, connection->interactive,
                                on_credential, connection, &connection->plugin, &cause);
        if (r < 0)
            on_credential(NULL, error_message(&cause, r), connection);
    }

    if (valid)
        return 1;
    if (connection->plugin)
        return 0;
    return error_set(error, -ENOKEY, "%s", strempty(connection->plugin_error));
}

static int connection_make_http_client(KubeConnection *connection, Error *error) {
    const KubeConfig *config = connection->config;

    /* With socks5://, kubectl lets the proxy resolve the server's name. libcurl does that only with
     * socks5h://. */
    const char *socks = text_skip_prefix(config->proxy, "socks5://");
    _cleanup_free_ char *proxy = socks ? xasprintf("socks5h://%s", socks) : xstrdup(config->proxy);

    HttpClientOptions options = {
        .ca = config->ca,
        .certificate = config->exec ? connection->credential.certificate : config->certificate,
        .key = config->exec ? connection->credential.key : config->key,
        .insecure = config->insecure,
        .proxy = proxy,
    };
    return http_client_new(connection->event, &options, &connection->http, error);
}

int kube_connection_prepare(KubeConnection *connection, Error *error) {
    if (clock_monotonic() >= connection->reload_at)
        connection_reload(connection);

    if (connection->config->exec) {
        int r = connection_prepare_plugin(connection, error);
        if (r <= 0)
            return r;
    }

    if (!connection->http) {
        int r = connection_make_http_client(connection, error);
        if (r < 0)
            return r;
    }
    return 1;
}

int kube_connection_prepare_blocking(KubeConnection *connection, usec_t interval, Error *error) {
    for (;;) {
        int r = kube_connection_prepare(connection, error);
        if (r != 0)
            return r;

        r = sd_event_run(connection->event, interval);
        if (r < 0)
            return r;
    }
}

/* Where a request for one path goes, and the headers that carry its credentials. */
typedef struct Target {
    char *url;
    char *connect_to;
    char **headers;
} Target;

static Target target_for_path(const KubeConnection *connection, const char *detour, const char *path) {
    const KubeConfig *config = connection->config;
    const Url *server = &config->url;
    char **headers = NULL;

    assert(!detour || config_allows_detour(config));

    const char *name = config->tls_server_name ?: (detour ? API_SERVER_NAME : NULL);
    _cleanup_free_ char *dialled = detour ? xstrdup(detour) : url_authority(server->host, server->port);
    _cleanup_free_ char *verified = url_authority(name ?: server->host, server->port);
    char *url = xasprintf("%s://%s%s%s", server->tls ? "https" : "http", verified, server->path, path);

    strv_append(&headers, "Accept: application/json");
    strv_take(&headers, xasprintf("User-Agent: %s/" PACKAGE_VERSION, connection->program));
    if (name)
        strv_take(&headers, xasprintf("Host: %s", dialled));
    if (config->authorization)
        strv_append(&headers, config->authorization);
    if (connection->credential.token)
        strv_take(&headers, xasprintf("Authorization: Bearer %s", connection->credential.token));
    STRV_FOREACH (header, connection->config->impersonation)
        strv_append(&headers, *header);

    return (Target){url, name ? TAKE_PTR(dialled) : NULL, headers};
}

static void target_done(Target *target) {
    free(target->url);
    free(target->connect_to);
    strv_free(target->headers);
}

/* The result points into the target. */
static HttpRequestOptions target_complete(const Target *target, const HttpRequestOptions *options) {
    HttpRequestOptions complete = *options;

    complete.url = target->url;
    complete.connect_to = target->connect_to;
    complete.headers = (const char *const *) target->headers;
    complete.connect_timeout = CONNECT_TIMEOUT;
    complete.dead_peer_timeout = DEAD_PEER_TIMEOUT;
    return complete;
}

HttpRequest *kube_connection_send(KubeConnection *connection, const HttpRequestOptions *options) {
    return kube_connection_send_to(connection, kube_connection_detour(connection), options);
}

HttpRequest *kube_connection_send_to(KubeConnection *connection, const char *address,
                                     const HttpRequestOptions *options) {
    _cleanup_(target_done) Target target = target_for_path(connection, address, options->url);
    const HttpRequestOptions complete = target_complete(&target, options);

    return http_request_new(connection->http, &complete);
}

int kube_connection_open_websocket(KubeConnection *connection, const char *path, const char *protocols,
                                   WebSocket **ret, char **ret_body, Error *error) {
    _cleanup_(target_done) Target target =
        target_for_path(connection, kube_connection_detour(connection), path);
    const HttpRequestOptions options = target_complete(&target, &(HttpRequestOptions){});

    return websocket_open(connection->http, &options, protocols, ret, ret_body, error);
}
