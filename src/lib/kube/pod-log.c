/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/pod-log.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/kube/call.h"
#include "lib/kube/connection.h"
#include "lib/net/url.h"

struct KubePodLog {
    KubePodLogOptions options;
    HttpRequest *http;
    usec_t time; /* of the last line that had a timestamp */
};

static void on_line(HttpRequest *http, const char *line, size_t size, void *userdata) {
    _cleanup_free_ char *stamp = xstrndup(line, strcspn(line, " "));
    KubePodLog *log = userdata;

    if (timestamp_parse(stamp, &log->time) >= 0)
        line += MIN(strlen(stamp) + 1, strlen(line));
    log->options.on_line(log->time, line, log->options.userdata);
}

static void on_done(HttpRequest *http, const HttpResponse *response, void *userdata) {
    _cleanup_json_ Json *status = NULL;
    KubePodLog *log = userdata;

    if (response->result < 0 || response->status / 100 == 2) {
        log->options.on_done(response->result, strempty(response->message), log->options.userdata);
        return;
    }

    json_parse(response->body, response->size, &status, NULL);
    _cleanup_free_ char *fallback =
        xasprintf("the API server answered with HTTP status %d", response->status);
    log->options.on_done(kube_result_from_status(response->status, status),
                         json_get_string(status, "message") ?: fallback, log->options.userdata);
}

static int log_path(const KubePodLogOptions *options, Buffer *path, Error *error) {
    const KubeCall call = {KUBE_GET, &kube_pods, options->namespace, options->pod, "log"};
    _cleanup_free_ char *lines = options->lines < 0 ? NULL : xasprintf("%" PRId64, options->lines);
    _cleanup_free_ char *since = options->since ? timestamp_format(options->since, false) : NULL;
    KubeEncodedCall encoded;

    int r = kube_call_encode(&call, NULL, &encoded, error);
    if (r < 0)
        return r;

    buffer_puts(path, encoded.path);
    kube_encoded_call_done(&encoded);
    url_add_query(path, "timestamps", "true");
    url_add_query(path, "container", options->container);
    url_add_query(path, "follow", options->follow ? "true" : NULL);
    url_add_query(path, "previous", options->previous ? "true" : NULL);
    url_add_query(path, "tailLines", lines);
    url_add_query(path, "sinceTime", since);
    return 0;
}

int kube_pod_log_open(KubeClient *client, const KubePodLogOptions *options, KubePodLog **ret, Error *error) {
    KubeConnection *connection = kube_client_connection(client);
    _cleanup_buffer_ Buffer path = {};

    int r = log_path(options, &path, error);
    if (r < 0)
        return r;
    r = kube_connection_prepare_blocking(connection, USEC_PER_SEC, error);
    if (r < 0)
        return r;

    KubePodLog *log = new0(KubePodLog, 1);
    const HttpRequestOptions request = {.url = path.data,
                                        .timeout = options->timeout,
                                        .on_line = on_line,
                                        .on_done = on_done,
                                        .userdata = log};
    log->options = *options;
    log->http = kube_connection_send(connection, &request);
    *ret = log;
    return 0;
}

void kube_pod_log_free(KubePodLog *log) {
    if (!log)
        return;

    http_request_free(log->http);
    free(log);
}
