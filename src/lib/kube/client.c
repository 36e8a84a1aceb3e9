/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/client-private.h"

#define REQUESTS_MAX_DEFAULT 8
#define RELOAD_PERIOD (5 * USEC_PER_SEC)
#define PLUGIN_RETRY_DELAY USEC_PER_SEC
#define CONNECT_TIMEOUT (5 * USEC_PER_SEC)

int kube_client_new(sd_event *event, const KubeClientOptions *options, KubeClient **ret, Error *error) {
    _cleanup_(kube_client_freep) KubeClient *client = new0(KubeClient, 1);

    *client = (KubeClient){
        .event = sd_event_ref(event),
        .field_manager = xstrdup(options->field_manager ? options->field_manager : PACKAGE_NAME),
        .interactive = options->interactive,
        .reload_at = clock_monotonic() + RELOAD_PERIOD,
        .slots = options->requests_max ? options->requests_max : REQUESTS_MAX_DEFAULT,
    };
    TAILQ_INIT(&client->queued);
    TAILQ_INIT(&client->running);

    int r = kube_source_find(options->kubeconfig, options->context, &client->source, error);
    if (r >= 0)
        r = kube_config_load(&client->source, &client->config, error);
    if (r < 0)
        return r;

    /* `kubectl config use-context` must not move a running program to another cluster. */
    text_replace(&client->source.context, client->config->context);

    *ret = TAKE_PTR(client);
    return 0;
}

void kube_client_free(KubeClient *client) {
    if (!client)
        return;

    assert(TAILQ_EMPTY(&client->queued) && TAILQ_EMPTY(&client->running));
    http_client_unref(client->http);
    kube_plugin_free(client->plugin);
    kube_credential_done(&client->credential);
    kube_config_free(client->config);
    kube_source_done(&client->source);
    free(client->plugin_error);
    free(client->reload_error);
    free(client->field_manager);
    sd_event_unref(client->event);
    free(client);
}

sd_event *kube_client_event(const KubeClient *client) {
    return client->event;
}

const char *kube_client_server(const KubeClient *client) {
    return client->config->server;
}

const char *kube_client_namespace(const KubeClient *client) {
    return client->config->namespace;
}

void kube_client_disconnect(KubeClient *client) {
    http_client_unref(TAKE_PTR(client->http));
}

void kube_client_invalidate_credentials(KubeClient *client, unsigned generation) {
    if (generation != client->generation)
        return;

    client->generation++;
    client->reload_at = client->credential_until = client->plugin_due_at = 0;
}

static bool same_transport(const KubeConfig *a, const KubeConfig *b) {
    return streq(a->ca, b->ca) && streq(a->certificate, b->certificate) && streq(a->key, b->key) &&
           streq(a->proxy, b->proxy) && a->insecure == b->insecure;
}

/* A pipe gives its contents once, and opening it again may block. */
static bool has_pipe(char *const *paths) {
    struct stat st;

    STRV_FOREACH (path, paths)
        if (stat(*path, &st) == 0 && S_ISFIFO(st.st_mode))
            return true;
    return false;
}

/* Files that are half way through a rotation do not load, and then the old configuration stays. */
static void client_reload(KubeClient *client) {
    _cleanup_error_ Error error = {};
    KubeConfig *config = NULL;

    client->reload_at = clock_monotonic() + RELOAD_PERIOD;
    if (has_pipe(client->source.paths))
        return;

    int r = kube_config_load(&client->source, &config, &error);
    if (text_replace(&client->reload_error, r < 0 ? error_message(&error, r) : NULL) && r < 0)
        log_warning("Keeping the Kubernetes credentials that were read earlier: %s", client->reload_error);
    if (r < 0)
        return;

    if (!json_equal(config->exec, client->config->exec) || !streq(config->server, client->config->server)) {
        kube_plugin_free(TAKE_PTR(client->plugin));
        kube_credential_done(&client->credential);
        client->credential_until = client->plugin_due_at = 0;
        kube_client_disconnect(client);
        kube_requests_resume(client);
    }
    if (!same_transport(config, client->config))
        kube_client_disconnect(client);

    kube_config_free(client->config);
    client->config = config;
}

static void on_credential(KubeCredential *credential, const char *message, void *userdata) {
    KubeClient *client = userdata;
    usec_t now = clock_realtime();

    text_replace(&client->plugin_error, message);
    client->plugin_due_at = now + PLUGIN_RETRY_DELAY;

    if (credential) {
        if (!streq(credential->certificate, client->credential.certificate))
            kube_client_disconnect(client);
        kube_credential_done(&client->credential);
        client->credential = TAKE_STRUCT(*credential);
        client->generation++;

        /* Even one that looks expired gets its try, since the server's clock decides. The next is fetched
         * ahead of time, so that no request has to wait for it. */
        client->credential_until = MAX(client->credential.expiry, client->plugin_due_at);
        client->plugin_due_at = MAX(client->plugin_due_at, now + (client->credential_until - now) / 5 * 4);
    }

    kube_plugin_free(TAKE_PTR(client->plugin));
    kube_requests_resume(client);
}

static int client_prepare_plugin(KubeClient *client, Error *error) {
    usec_t now = clock_realtime();
    bool valid = now < client->credential_until;

    /* The last test keeps a clock that was set back from lengthening the pause after a failure. */
    if (!client->plugin &&
        (now >= client->plugin_due_at || (!valid && client->plugin_due_at - now > PLUGIN_RETRY_DELAY))) {
        _cleanup_error_ Error cause = {};

        int r = kube_plugin_new(client->event, client->config->exec, client->interactive, on_credential,
                                client, &client->plugin, &cause);
        if (r < 0)
            on_credential(NULL, error_message(&cause, r), client);
    }

    if (valid)
        return 1;
    return client->plugin ? 0 : error_set(error, -ENOKEY, "%s", strempty(client->plugin_error));
}

static int client_connect(KubeClient *client, Error *error) {
    const KubeConfig *config = client->config;

    /* Go lets a SOCKS proxy look the name up. libcurl does so only under another scheme. */
    const char *socks = text_skip_prefix(config->proxy, "socks5://");
    _cleanup_free_ char *proxy = socks ? xasprintf("socks5h://%s", socks) : xstrdup(config->proxy);

    HttpClientOptions options = {
        .ca = config->ca,
        .certificate = config->exec ? client->credential.certificate : config->certificate,
        .key = config->exec ? client->credential.key : config->key,
        .insecure = config->insecure,
        .proxy = proxy,
    };
    return http_client_new(client->event, &options, &client->http, error);
}

int kube_client_prepare(KubeClient *client, Error *error) {
    if (clock_monotonic() >= client->reload_at)
        client_reload(client);

    int r = client->config->exec ? client_prepare_plugin(client, error) : 1;
    if (r <= 0 || client->http)
        return r;

    r = client_connect(client, error);
    return r < 0 ? r : 1;
}

KubeTarget kube_client_target(const KubeClient *client, const char *path) {
    const KubeConfig *config = client->config;
    const Url *server = &config->url;
    char **headers = NULL;

    _cleanup_free_ char *dialled = url_authority(server->host, server->port);
    _cleanup_free_ char *verified =
        url_authority(config->tls_server_name ? config->tls_server_name : server->host, server->port);
    char *url = xasprintf("%s://%s%s%s", server->tls ? "https" : "http", verified, server->path, path);

    strv_append(&headers, "Accept: application/json");
    strv_take(&headers, xasprintf("User-Agent: %s/" PACKAGE_VERSION, client->field_manager));
    if (config->tls_server_name)
        strv_take(&headers, xasprintf("Host: %s", dialled));
    if (config->authorization)
        strv_append(&headers, config->authorization);
    if (client->credential.token)
        strv_take(&headers, xasprintf("Authorization: Bearer %s", client->credential.token));
    STRV_FOREACH (header, client->config->impersonation)
        strv_append(&headers, *header);

    return (KubeTarget){url, config->tls_server_name ? TAKE_PTR(dialled) : NULL, headers};
}

void kube_target_done(KubeTarget *target) {
    free(target->url);
    free(target->connect_to);
    strv_free(target->headers);
}

HttpRequestOptions kube_target_complete(const KubeTarget *target, const HttpRequestOptions *options) {
    HttpRequestOptions complete = *options;

    complete.url = target->url;
    complete.connect_to = target->connect_to;
    complete.headers = (const char *const *) target->headers;
    complete.connect_timeout = CONNECT_TIMEOUT;
    return complete;
}

HttpRequest *kube_client_send(KubeClient *client, const HttpRequestOptions *options) {
    _cleanup_(kube_target_done) KubeTarget target = kube_client_target(client, options->url);
    const HttpRequestOptions complete = kube_target_complete(&target, options);

    return http_request_new(client->http, &complete);
}

typedef struct Outcome {
    bool done;
    int result;
    Json *object;
    Error *error;
} Outcome;

static void on_call_done(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Outcome *outcome = userdata;

    outcome->done = true;
    if (response->result < 0)
        outcome->result = error_set(outcome->error, response->result, "%s", response->message);
    else
        outcome->object = json_ref(response->object);
}

int kube_client_call(KubeClient *client, const KubeCall *call, Json **ret, Error *error) {
    Outcome outcome = {.error = error};
    _cleanup_(kube_request_freep) KubeRequest *request =
        kube_request_new(client, call, on_call_done, &outcome);

    while (!outcome.done) {
        int r = sd_event_run(client->event, USEC_INFINITY);
        if (r < 0)
            return error_set(error, r == -ESTALE ? -ECANCELED : r, "the event loop has stopped");
    }

    if (ret && outcome.result >= 0)
        *ret = outcome.object;
    else
        json_unref(outcome.object);
    return outcome.result;
}
