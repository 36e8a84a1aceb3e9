/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/webhook/server.h"

#include "cmd/mysqlopd/cert-dir.h"
#include "cmd/mysqlopd/webhook/admission.h"
#include "cmd/mysqlopd/webhook/issuer.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

#define REVIEW_SIZE_MAX (512 * KIB)

struct Webhook {
    HttpServer *server;
    char *configuration;

    /* Where the certificate comes from. At most one of these is set. */
    CertDir *mounted;
    WebhookIssuer *issuer;
};

static void serve(HttpCall *call, Json *(*answer)(Json *review)) {
    _cleanup_json_ Json *review = NULL;
    _cleanup_error_ Error error = {};
    size_t size = 0;
    const char *body = http_call_body(call, &size);

    int r = json_parse_within(body, size, JSON_COST_OF_MESSAGE, &review, &error);
    if (r == -EMSGSIZE) {
        _cleanup_free_ char *text = xasprintf("The review is too large: %s.\n", error.message);

        return http_call_reply(call, 413, "text/plain", text);
    }

    _cleanup_json_ Json *reply = r < 0 ? NULL : answer(review);
    if (!reply)
        return http_call_reply(call, 400, "text/plain",
                               "Expected an AdmissionReview of admission.k8s.io/v1.\n");

    _cleanup_free_ char *text = json_format(reply);
    http_call_reply(call, 200, "application/json", text);
}

static void on_default(HttpCall *call, void *userdata) {
    serve(call, admission_default);
}

static void on_validate(HttpCall *call, void *userdata) {
    serve(call, admission_validate);
}

static const HttpRoute routes[] = {
    {"POST", "/default", on_default},
    {"POST", "/validate", on_validate},
    {},
};

static void on_issued(const KeyPair *pair, void *userdata) {
    _cleanup_error_ Error error = {};
    Webhook *webhook = userdata;

    int r = http_server_set_identity(webhook->server, pair->certificate, pair->key, NULL, &error);
    if (r < 0)
        log_warning("Cannot use the new webhook certificate: %s", error_message(&error, r));
}

int webhook_new(sd_event *event, const Options *options, Webhook **ret, Error *error) {
    const HttpServerOptions settings = {.routes = routes, .body_max = REVIEW_SIZE_MAX, .one_caller = true};
    HttpServer *server = NULL;

    int r = https_server_new(event, options->webhook_address, settings, &server, error);
    if (r < 0)
        return r;

    Webhook *webhook = new0(Webhook, 1);
    *webhook = (Webhook){.server = server, .configuration = xstrdup(options->webhook_configuration)};
    if (options->webhook_cert_dir)
        webhook->mounted = cert_dir_new(event, server, options->webhook_cert_dir, "webhook");

    *ret = webhook;
    return 0;
}

void webhook_set_client(Webhook *webhook, KubeClient *client, const char *namespace) {
    if (!webhook || webhook->mounted)
        return;

    webhook_issuer_free(TAKE_PTR(webhook->issuer));
    if (client)
        webhook->issuer = webhook_issuer_new(client, namespace, webhook->configuration, on_issued, webhook);
}

void webhook_free(Webhook *webhook) {
    if (!webhook)
        return;

    webhook_issuer_free(webhook->issuer);
    cert_dir_free(webhook->mounted);
    http_server_free(webhook->server);
    free(webhook->configuration);
    free(webhook);
}
