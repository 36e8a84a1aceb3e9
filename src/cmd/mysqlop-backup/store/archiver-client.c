/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/archiver-client.h"

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/json-cost.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define TRY_TIMEOUT_SECONDS 5

typedef struct ConnectOptions {
    const char *secrets;
    struct curl_slist *route;
} ConnectOptions;

static void set_file(CURL *easy, CURLoption option, const char *directory, const char *name) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, name);

    curl_easy_setopt(easy, option, path);
}

static void set_connect_options(CURL *easy, const void *userdata) {
    const ConnectOptions *options = userdata;

    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, options->route);
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    set_file(easy, CURLOPT_CAINFO, options->secrets, "ca.crt");
    set_file(easy, CURLOPT_SSLCERT, options->secrets, "tls.crt");
    set_file(easy, CURLOPT_SSLKEY, options->secrets, "tls.key");
}

void archiver_client_done(ArchiverClient *client) {
    http_channel_done(&client->channel);
}

static int request_once(ArchiverClient *client, const char *target, Transfer *transfer, Error *error) {
    const char *host = client->config->archiver;
    _cleanup_free_ char *url = xasprintf("https://" AGENT_TLS_NAME ":%d%s", AGENT_PORT, target);
    /* The URL has the name in the archiver's certificate. CURLOPT_CONNECT_TO gives the real host. */
    _cleanup_free_ char *route = xasprintf("::%s%s", host, strchr(host, ':') ? "" : ":");
    ConnectOptions options = {client->config->archiver_secrets, alloc_check(curl_slist_append(NULL, route))};

    transfer->url = url;
    transfer->prepare = set_connect_options;
    transfer->userdata = &options;
    transfer->server_known = retry_policy_waits(&client->retries);
    int r = transfer_run(&client->channel, transfer, error);
    transfer->userdata = NULL;
    curl_slist_free_all(options.route);

    if (r < 0)
        return error_wrap(error, r, "cannot reach the archiver at %s", host);
    if (transfer->status / 100 == 2)
        return 0;

    const char *words = transfer->answer.data ? text_strip(transfer->answer.data) : "";
    if (transfer->status == 410)
        return error_set(error, -ENOENT, "%s", words);
    return error_set(error, FAILURE_STORE, "the archiver answers %ld: %s", transfer->status, words);
}

int archiver_client_request(ArchiverClient *client, const char *target, Transfer *transfer, Error *error) {
    Retry retry = {&client->retries, clock_monotonic()};

    for (;;) {
        int r = request_once(client, target, transfer, error);
        if (!retry_again(&retry, r, transfer->transient, error))
            return r;
    }
}

static int request_json(const Config *config, const char *method, const char *path, Json **ret,
                        Error *error) {
    _cleanup_(archiver_client_done) ArchiverClient client = {config, {.attempts = 1}};
    _cleanup_transfer_ Transfer transfer = {method, .timeout = TRY_TIMEOUT_SECONDS};

    int r = archiver_client_request(&client, path, &transfer, error);
    if (r < 0)
        return r;

    return json_parse_within(strempty(transfer.answer.data), transfer.answer.size, JSON_COST_OF_DOCUMENT, ret,
                             error);
}

Json *archiver_try_request(const Config *config, const char *method, const char *path) {
    _cleanup_error_ Error error = {};
    Json *answer = NULL;

    if (!config->archiver)
        return NULL;

    int r = request_json(config, method, path, &answer, &error);
    if (r < 0)
        log_notice("Continuing without the archiver: %s", error_message(&error, r));
    return answer;
}
