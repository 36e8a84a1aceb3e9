/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/failover/record-store.h"

#include <ctype.h>

#include "api/kind.h"
#include "api/names.h"
#include "controllers/mysql/cluster/retrying-request.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/election/describe.h"

/* Most elections are over within this time, and the clients have connected again. */
#define ELECTION_SPAN (400 * USEC_PER_MSEC)

struct RecordStore {
    ResourceHandle *handle;
    void (*on_stored)(void *userdata);
    void *userdata;

    Record record;
    char *error;
    usec_t since;

    /* Of the object that the record was read from. */
    char *uid;
    char *resource_version;
    bool has_status;

    RetryingRequest request;
    Record written; /* the record that is being written */
    char *event_message;
};

RecordStore *record_store_new(ResourceHandle *handle, StepTrigger *trigger, void (*on_stored)(void *userdata),
                              void *userdata) {
    RecordStore *store = new0(RecordStore, 1);

    *store = (RecordStore){.handle = handle, .on_stored = on_stored, .userdata = userdata};
    retrying_request_init(&store->request, handle, trigger);
    return store;
}

void record_store_free(RecordStore *store) {
    if (!store)
        return;

    retrying_request_done(&store->request);
    record_done(&store->record);
    record_done(&store->written);
    free(store->error);
    free(store->uid);
    free(store->resource_version);
    free(store->event_message);
    free(store);
}

void record_store_observe(RecordStore *store, Json *object) {
    _cleanup_error_ Error error = {};
    uint64_t epoch = store->record.epoch;

    text_replace(&store->uid, kube_object_uid(object));
    text_replace(&store->resource_version, kube_object_version(object));
    store->has_status = json_get(object, "status");

    int r = record_from_json(json_get(object, "status", "topology"), &store->record, &error);
    text_replace(&store->error, r < 0 ? error_message(&error, r) : NULL);
    if (store->record.epoch != epoch || store->since == 0)
        store->since = clock_monotonic();
}

const Record *record_store_record(const RecordStore *store) {
    return &store->record;
}

const char *record_store_error(const RecordStore *store) {
    return store->error;
}

usec_t record_store_age(const RecordStore *store) {
    return clock_monotonic() - store->since;
}

bool record_store_is_busy(const RecordStore *store) {
    return retrying_request_is_pending(&store->request);
}

static void store_announce(RecordStore *store) {
    _cleanup_free_ char *message = TAKE_PTR(store->event_message);
    bool warning = store->written.state == RECORD_FENCING && (store->written.election == ELECTION_FAILOVER ||
                                                              store->written.election == ELECTION_FORCED);

    record_done(&store->written);
    store->on_stored(store->userdata);
    resource_handle_emit_event(store->handle, warning, "TopologyChanged", message);
}

static void on_reread(KubeRequest *request, const KubeResponse *response, void *userdata) {
    RecordStore *store = userdata;
    _cleanup_record_ Record found = {};

    /* A write may have taken effect although it timed out, or although a copy of it was refused. */
    bool stored = response->result >= 0 &&
                  record_from_json(json_get(response->object, "status", "topology"), &found, NULL) >= 0 &&
                  record_equal(&found, &store->written);

    if (response->result >= 0)
        resource_handle_update_cache(store->handle, NULL, response->object);
    retrying_request_finish_reread(&store->request);
    if (stored)
        store_announce(store);
}

static void on_written(KubeRequest *request, const KubeResponse *response, void *userdata) {
    RecordStore *store = userdata;
    bool stored = response->result >= 0;

    if (stored)
        resource_handle_update_cache(store->handle, NULL, response->object);
    retrying_request_finish(&store->request, response, "store the topology record");
    if (stored)
        return store_announce(store);

    /* The cache may be behind, and its watch is too slow to wait for. */
    retrying_request_get_cluster(&store->request, on_reread, store);
}

/* The patch tests the epoch and not the resourceVersion, so that a write of the rest of the status cannot
 * make it fail. Only the first record has no epoch to test. */
static Json *record_patch(const RecordStore *store, const Record *record) {
    Json *patch = JSON_ARRAY(patch_step("test", "/metadata/uid", json_string(store->uid)));

    if (store->record.epoch > 0)
        json_append(patch,
                    patch_step("test", "/status/topology/epoch", json_int((int64_t) store->record.epoch)));
    else
        json_append(patch,
                    patch_step("test", "/metadata/resourceVersion", json_string(store->resource_version)));

    if (!store->has_status)
        json_append(patch, patch_step("add", "/status", json_new_object()));
    json_append(patch, patch_step("add", "/status/topology", record_to_json(record)));
    return patch;
}

void record_store_write(RecordStore *store, const Record *record, const char *cause) {
    const char *name = resource_handle_name(store->handle);

    assert(!isempty(cause));

    if (!retrying_request_may_send(&store->request))
        return;

    _cleanup_free_ char *description = record_describe(record, name);
    free(store->event_message);
    store->event_message = xasprintf("%c%s; %s.", toupper((unsigned char) cause[0]), cause + 1, description);
    record_assign(&store->written, record);
    if (record->state == RECORD_FENCING)
        resource_handle_give_way(store->handle, ELECTION_SPAN);

    retrying_request_send(&store->request,
                          (KubeCall){KUBE_JSON_PATCH, &api_kinds[API_KIND_CLUSTER].resource, .name = name,
                                     .subresource = "status", .body = record_patch(store, record),
                                     .repeat = true},
                          on_written, store);
}
