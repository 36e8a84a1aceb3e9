/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/routing/routing.h"

#include <inttypes.h>

#include "controllers/mysql/cluster/retrying-request.h"
#include "controllers/mysql/resources/children.h"
#include "lib/base/alloc.h"
#include "lib/runtime/child.h"
#include "topology/election/describe.h"

#define POINTER_EPOCH "/metadata/annotations/" API_GROUP "~1epoch"

/* kube-proxy syncs at most once a second, counted from the end of the last sync. */
#define PROXY_SYNC_PERIOD (1200 * USEC_PER_MSEC)

/* Labels follow the Service after this long, so that kube-proxy sees the Service's change first. */
#define LABEL_DELAY (250 * USEC_PER_MSEC)

/* An election that has lasted this long may not end soon, and readers should not wait for it any more. */
#define LONG_ELECTION (5 * USEC_PER_SEC)

struct Routing {
    ResourceHandle *handle;
    StepTrigger *trigger;

    bool has_service; /* it exists, and is this cluster's */
    Route route;
    RetryingRequest service_request;
    uint64_t suspect_epoch; /* on the Service, higher than the record's, and being checked */
    uint64_t bogus_epoch;   /* the same, once it is proven to come from no record */

    MemberSet deleted; /* as last observed */
    MemberSet leaving;
    usec_t proxy_free_at;

    usec_t labels_due; /* 0 while no label is to be changed */
    RetryingRequest label_requests[MEMBERS_MAX];
};

Routing *routing_new(ResourceHandle *handle, StepTrigger *trigger) {
    Routing *routing = new0(Routing, 1);

    *routing = (Routing){.handle = handle, .trigger = trigger};
    retrying_request_init(&routing->service_request, handle, trigger);
    ARRAY_FOREACH (request, routing->label_requests, MEMBERS_MAX)
        retrying_request_init(request, handle, trigger);
    return routing;
}

void routing_free(Routing *routing) {
    if (!routing)
        return;

    retrying_request_done(&routing->service_request);
    ARRAY_FOREACH (request, routing->label_requests, MEMBERS_MAX)
        retrying_request_done(request);
    free(routing);
}

void routing_observe_service(Routing *routing, Json *object) {
    const char *name = resource_handle_name(routing->handle);
    _cleanup_json_ Json *service = resource_handle_get(routing->handle, &kind_service, name);

    routing->has_service = child_is_ours(service, object, LABEL_CLUSTER);
    routing->route = route_of_service(service, name);
}

void routing_note_endpoint_change(Routing *routing) {
    routing->proxy_free_at = clock_monotonic() + PROXY_SYNC_PERIOD;
}

void routing_observe_pods(Routing *routing, const PodFacts pods[static MEMBERS_MAX], MemberSet leaving) {
    MemberSet deleted = 0, cordoned = 0;

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        if (pods[m].deleted)
            deleted |= MEMBER_BIT(m);
        if (pods[m].cordoned)
            cordoned |= MEMBER_BIT(m);
    }

    /* The deletion of a pod changes endpoints, and in a drain a deletion follows the cordon at once. */
    if ((deleted & ~routing->deleted) || (cordoned & ~routing->leaving))
        routing_note_endpoint_change(routing);
    routing->deleted = deleted;
    routing->leaving = leaving;
}

usec_t routing_busy_for(const Routing *routing) {
    usec_t now = clock_monotonic();

    return routing->proxy_free_at > now ? routing->proxy_free_at - now : 0;
}

static void on_service_reread(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Routing *routing = userdata;

    if (response->result >= 0)
        resource_handle_update_cache(routing->handle, &kind_service, response->object);
    retrying_request_finish_reread(&routing->service_request);
}

static void on_service_moved(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Routing *routing = userdata;
    bool stale = response->result == -ESTALE;

    if (response->result >= 0)
        resource_handle_update_cache(routing->handle, &kind_service, response->object);
    retrying_request_finish(&routing->service_request, response, "move the primary's Service");

    if (stale)
        retrying_request_send(
            &routing->service_request,
            (KubeCall){KUBE_GET, &kube_services, .name = resource_handle_name(routing->handle)},
            on_service_reread, routing);
}

/* The patch applies only to the resourceVersion whose epoch was seen to be no higher than the record's. Every
 * Serving record writes its epoch, even if the primary is the same. So a former leader that was suspended
 * with a patch in hand finds the resourceVersion changed, and cannot move the Service back. */
static void move_service(Routing *routing, const Record *record) {
    const char *name = resource_handle_name(routing->handle);

    /* This is the version that routing_observe_service() has read, since the cache does not change within a
     * step. */
    _cleanup_json_ Json *service = resource_handle_get(routing->handle, &kind_service, name);
    Json *patch = JSON_ARRAY(patch_step_unchanged(service));

    if (!json_get(service, "metadata", "annotations"))
        json_append(patch, patch_step("add", "/metadata/annotations", json_new_object()));
    json_append(patch, patch_step("add", POINTER_EPOCH, json_stringf("%" PRIu64, record->epoch)));
    json_append(patch, patch_step("add", "/spec/selector", primary_selector(name, record->primary.member)));
    retrying_request_send(&routing->service_request,
                          (KubeCall){KUBE_JSON_PATCH, &kube_services, .name = name, .body = patch},
                          on_service_moved, routing);
}

static void on_record_read(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Routing *routing = userdata;

    if (response->result >= 0) {
        resource_handle_update_cache(routing->handle, NULL, response->object);
        if ((uint64_t) json_get_int(response->object, "status", "topology", "epoch") < routing->suspect_epoch)
            routing->bogus_epoch = routing->suspect_epoch;
    }
    retrying_request_finish(&routing->service_request, response, "read the topology record");
}

/* For a Serving record. Returns whether the Service agrees with it. A Service that is missing counts as
 * agreeing, since a pass creates it from the record. */
static bool update_service(Routing *routing, const Record *record, bool paused) {
    Route route = routing->route;

    if (!routing->has_service || (route.member == record->primary.member && route.epoch == record->epoch)) {
        routing->bogus_epoch = 0;
        return true;
    }

    /* The Service of a paused cluster moves only to a newer record: an election that was under way when the
     * cluster was paused runs to its end. */
    if (paused && route.epoch >= record->epoch)
        return false;
    if (!retrying_request_may_send(&routing->service_request))
        return false;

    /* A higher epoch on the Service means that our record is old, or that somebody has edited the Service. A
     * record is stored before its epoch is put on the Service, so reading the record now tells which. */
    if (route.epoch > record->epoch && route.epoch != routing->bogus_epoch) {
        routing->suspect_epoch = route.epoch;
        retrying_request_get_cluster(&routing->service_request, on_record_read, routing);
        return false;
    }

    move_service(routing, record);
    return false;
}

static void on_labelled(KubeRequest *request, const KubeResponse *response, void *userdata) {
    RetryingRequest *label_request = userdata;

    if (response->result >= 0)
        resource_handle_update_cache(label_request->handle, &kind_pod, response->object);
    retrying_request_finish(label_request, response, "label a pod");
}

static void flip_label(Routing *routing, int m, const PodFacts *pod) {
    RetryingRequest *request = &routing->label_requests[m];

    if (!retrying_request_may_send(request))
        return;

    _cleanup_free_ char *name = member_name(resource_handle_name(routing->handle), (unsigned) m);
    Json *labels = JSON_OBJECT({LABEL_READABLE, json_string(pod->readable ? "false" : "true")});
    Json *patch = JSON_OBJECT({"metadata", JSON_OBJECT({"uid", json_string(pod->uid)}, {"labels", labels})});
    retrying_request_send(request, (KubeCall){KUBE_MERGE_PATCH, &kube_pods, .name = name, .body = patch},
                          on_labelled, request);
}

static MemberSet find_mislabelled(const DecisionInput *input, const PodFacts pods[static MEMBERS_MAX]) {
    MemberSet mislabelled = 0;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (pods[m].exists && member_describe(input, m).readable != pods[m].readable)
            mislabelled |= MEMBER_BIT(m);
    return mislabelled;
}

static void update_labels(Routing *routing, MemberSet mislabelled, const PodFacts pods[static MEMBERS_MAX]) {
    usec_t now = clock_monotonic();

    if (!mislabelled) {
        routing->labels_due = 0;
        return;
    }

    if (routing->labels_due == 0)
        routing->labels_due = now + LABEL_DELAY;
    if (now < routing->labels_due)
        return step_trigger_after(routing->trigger, routing->labels_due - now);

    MEMBER_FOREACH (m, mislabelled)
        flip_label(routing, m, &pods[m]);
}

static bool election_is_long(Routing *routing, usec_t record_age) {
    if (record_age >= LONG_ELECTION)
        return true;

    step_trigger_after(routing->trigger, LONG_ELECTION - record_age);
    return false;
}

void routing_update(Routing *routing, const FailoverState *failover, const PodFacts pods[static MEMBERS_MAX],
                    bool paused) {
    const Record *record = failover->record;
    bool may_label;

    if (record->epoch == 0)
        may_label = false;
    else if (record->state == RECORD_SERVING) {
        bool service_agrees = update_service(routing, record, paused);

        /* With a new record on its way, the Service is about to change again. */
        may_label = service_agrees && failover->decision.record.epoch == 0;
    } else
        may_label = election_is_long(routing, failover->input.record_age);

    may_label = may_label && failover->links_tried && !paused;
    update_labels(routing, may_label ? find_mislabelled(&failover->input, pods) : 0, pods);
}
