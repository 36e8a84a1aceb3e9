/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/retrying-request.h"

#include "api/kind.h"
#include "api/names.h"
#include "lib/base/log.h"
#include "lib/runtime/queue.h"

#define REQUEST_TIMEOUT (3 * USEC_PER_SEC)
#define BACKOFF_MAX USEC_PER_SEC

void retrying_request_init(RetryingRequest *request, ResourceHandle *handle, StepTrigger *trigger) {
    *request = (RetryingRequest){.handle = handle, .trigger = trigger};
}

void retrying_request_done(RetryingRequest *request) {
    kube_request_free(TAKE_PTR(request->request));
}

bool retrying_request_is_pending(const RetryingRequest *request) {
    return request->request;
}

bool retrying_request_may_send(RetryingRequest *request) {
    usec_t now = clock_monotonic();

    if (now < request->not_before) {
        step_trigger_after(request->trigger, request->not_before - now);
        return false;
    }
    return !request->request;
}

void retrying_request_send(RetryingRequest *request, KubeCall call, KubeDone on_done, void *userdata) {
    KubeClient *client = runtime_client(resource_handle_runtime(request->handle));

    call.namespace = resource_handle_namespace(request->handle);
    call.urgent = true;
    call.timeout = REQUEST_TIMEOUT;

    kube_request_free(request->request);
    request->request = kube_request_new(client, &call, on_done, userdata);
    json_unref(call.body);
}

void retrying_request_get_cluster(RetryingRequest *request, KubeDone on_done, void *userdata) {
    retrying_request_send(request,
                          (KubeCall){KUBE_GET, &api_kinds[API_KIND_CLUSTER].resource,
                                     .name = resource_handle_name(request->handle), .repeat = true},
                          on_done, userdata);
}

void retrying_request_finish(RetryingRequest *request, const KubeResponse *response, const char *purpose) {
    request->failures = response->result >= 0 ? 0 : request->failures + 1;

    /* The first failure is most often a lost race, which is worth neither a back-off nor a warning. */
    if (request->failures >= 2) {
        resource_handle_log(request->handle, request->failures == 2 ? LOG_WARNING : LOG_DEBUG,
                            "Cannot %s: %s", purpose, response->message);
        request->not_before = clock_monotonic() + MIN(queue_backoff(request->failures - 2), BACKOFF_MAX);
    }

    kube_request_free(TAKE_PTR(request->request));
    step_trigger_urgent(request->trigger);
}

void retrying_request_finish_reread(RetryingRequest *request) {
    kube_request_free(TAKE_PTR(request->request));
    step_trigger_urgent(request->trigger);
}
