/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/routing/slice-writer.h"

#include "controllers/mysql/routing/endpoints.h"
#include "lib/base/log.h"
#include "lib/runtime/compare.h"

/* The controller manager's head start. It is short after the Service has moved, since writes are down then.
 */
#define HEAD_START_MOVED (50 * USEC_PER_MSEC)
#define HEAD_START USEC_PER_SEC
#define DOUBLINGS_MAX 10

void slice_writer_init(SliceWriter *writer, ResourceHandle *handle, StepTrigger *trigger) {
    *writer = (SliceWriter){};
    retrying_request_init(&writer->request, handle, trigger);
}

void slice_writer_done(SliceWriter *writer) {
    retrying_request_done(&writer->request);
}

void slice_writer_observe(SliceWriter *writer, Json *service, Json *slices, Json *pods) {
    _cleanup_json_ Json *patch = endpoints_correction(service, slices, pods, NULL);
    uint64_t selector = compare_digest(json_get(service, "spec", "selector"));

    if (selector != writer->selector) {
        writer->moved = writer->selector != 0;
        writer->selector = selector;
        writer->wrong_since = 0;
        writer->repeats = 0;
    }

    if (!patch) {
        writer->wrong_since = 0;
        writer->moved = false;
    } else if (writer->wrong_since == 0)
        writer->wrong_since = clock_monotonic();
}

static void on_patched(KubeRequest *request, const KubeResponse *response, void *userdata) {
    SliceWriter *writer = userdata;

    if (response->result >= 0) {
        resource_handle_log(writer->request.handle, LOG_INFO,
                            "Updated EndpointSlice %s in place of the controller manager.",
                            kube_object_name(response->object));
        resource_handle_update_cache(writer->request.handle, &kind_endpoint_slice, response->object);
        writer->repeats++;
        writer->wrong_since = clock_monotonic();
    }
    retrying_request_finish(&writer->request, response, "update an EndpointSlice");
}

/* The cache is read again, since a slice's resourceVersion can change without notice. */
static Json *read_correction(ResourceHandle *handle, const char *service_name) {
    _cleanup_json_ Json *service = resource_handle_get(handle, &kind_service, service_name);
    _cleanup_json_ Json *slices = resource_handle_list(handle, &kind_endpoint_slice);
    _cleanup_json_ Json *pods = resource_handle_list(handle, &kind_pod);
    _cleanup_json_ Json *nodes = NULL;

    (void) runtime_nodes(resource_handle_runtime(handle), &nodes);
    return endpoints_correction(service, slices, pods, nodes);
}

static bool head_start_is_over(SliceWriter *writer, unsigned doublings) {
    usec_t head_start = (writer->moved ? HEAD_START_MOVED : HEAD_START) << MIN(doublings, DOUBLINGS_MAX);
    usec_t passed = clock_monotonic() - writer->wrong_since;

    if (passed < head_start)
        step_trigger_after(writer->request.trigger, head_start - passed);
    return passed >= head_start;
}

void slice_writer_update(SliceWriter *writer, const char *service_name, bool only_if_moved) {
    if (writer->wrong_since == 0 || (only_if_moved && !writer->moved))
        return;
    if (!head_start_is_over(writer, 0) || !retrying_request_may_send(&writer->request))
        return;

    _cleanup_json_ Json *patch = read_correction(writer->request.handle, service_name);
    if (!patch)
        return;

    uint64_t digest = compare_digest(json_get(patch, "endpoints"));
    if (digest != writer->written)
        writer->repeats = 0;
    writer->written = digest;
    if (!head_start_is_over(writer, writer->repeats))
        return;

    retrying_request_send(&writer->request,
                          (KubeCall){KUBE_MERGE_PATCH, &kube_endpoint_slices, .name = kube_object_name(patch),
                                     .body = json_ref(patch)},
                          on_patched, writer);
}
