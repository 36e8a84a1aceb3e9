/* SPDX-License-Identifier: Apache-2.0 */
/* Feeds the lines of the input to an informer as the API server's responses: the pages of a list, and then
 * the events of a watch. The HTTP client is replaced for that. In the end, the changes that the informer has
 * announced must add up to its cache. */

#include "fuzz.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/informer.h"
#include "lib/net/http-client.h"

#define KUBECONFIG                                                       \
    "{current-context: x, contexts: [{name: x, context: {cluster: c}}]," \
    " clusters: [{name: c, cluster: {server: 'http://server.invalid'}}]}"

__typeof__(http_request_new) __wrap_http_request_new;
__typeof__(http_request_free) __wrap_http_request_free;
__typeof__(timer_arm) __wrap_timer_arm, __real_timer_arm;

struct HttpRequest {
    HttpRequestOptions options;
};

static HttpRequest *current;

HttpRequest *__wrap_http_request_new(HttpClient *client, const HttpRequestOptions *options) {
    assert(!current && !strpbrk(options->url, " \r\n"));

    current = new0(HttpRequest, 1);
    current->options = *options;
    return current;
}

void __wrap_http_request_free(HttpRequest *request) {
    if (request == current)
        current = NULL;
    free(request);
}

/* No pause after a failure. */
int __wrap_timer_arm(sd_event *event, sd_event_source **source, usec_t delay, sd_event_time_handler_t handler,
                     void *userdata) {
    return __real_timer_arm(event, source, 0, handler, userdata);
}

static char *object_key(Json *object) {
    return kube_key(kube_object_namespace(object), kube_object_name(object));
}

static char *on_index(Json *object, void *userdata) {
    return xstrdup(json_get_string(object, "metadata", "labels", "app"));
}

static void on_change(KubeInformer *informer, Json *old, Json *object, void *announced) {
    assert(old || object);

    _cleanup_free_ char *key = object_key(object ?: old);
    assert(!old == !json_get(announced, key));
    json_set(announced, key, object ? json_boolean(true) : NULL);
}

static void answer(sd_event *event, const char *line) {
    while (!current)
        if (sd_event_run(event, 0) < 0)
            abort();

    HttpRequest *request = current;
    const HttpRequestOptions options = request->options;
    if (options.on_line && *line)
        options.on_line(request, line, strlen(line), options.userdata);
    else
        options.on_done(request, &(HttpResponse){.status = 200, .body = line, .size = strlen(line)},
                        options.userdata);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const KubeResource pods = {"v1", "Pod", "pods"};
    static KubeClient *client;
    static sd_event *event;

    log_set_level(LOG_ERR);
    fuzz_set_file(KUBECONFIG, strlen(KUBECONFIG));
    if (!client && (sd_event_new(&event) < 0 ||
                    kube_client_new(event, &(KubeClientOptions){FUZZ_FILE}, &client, NULL) < 0))
        abort();

    _cleanup_json_ Json *announced = json_new_object();
    const KubeInformerOptions options = {&pods, .index = on_index, .on_change = on_change,
                                         .userdata = announced};
    _cleanup_(kube_informer_freep) KubeInformer *informer = kube_informer_new(client, &options);
    _cleanup_free_ char *text = fuzz_text(data, size);

    for (char *rest = text; rest;)
        answer(event, strsep(&rest, "\n"));

    _cleanup_json_ Json *cached = kube_informer_list(informer),
                        *selected = kube_informer_select(informer, "db");
    assert(json_length(cached) == (size_t) json_object_object_length(announced));
    JSON_ARRAY_FOREACH (object, cached) {
        _cleanup_free_ char *key = object_key(object);

        assert(json_get(announced, key));
    }
    JSON_ARRAY_FOREACH (object, selected)
        assert(streq(json_get_string(object, "metadata", "labels", "app"), "db"));
    return 0;
}
