/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/routing/routing.h"

#include "controllers/mysql/routing/endpoints.h"
#include "controllers/mysql/routing/slice-writer.h"
#include "lib/base/alloc.h"
#include "lib/runtime/child.h"
#include "topology/election/describe.h"

/* kube-proxy syncs at most once a second, counted from the end of the last sync. */
#define PROXY_SYNC_PERIOD (1200 * USEC_PER_MSEC)

/* Labels follow the Service after this long, so that kube-proxy sees the Service's change first. */
#define LABEL_DELAY (250 * USEC_PER_MSEC)

/* An election that has lasted this long may not end soon, and readers should not wait for it any more. */
#define LONG_ELECTION (5 * USEC_PER_SEC)

/* For this long, Service <name> may fail to lead to an open primary before it counts as stuck. */
#define REACH_TIMEOUT (30 * USEC_PER_SEC)

/* A fact, and since when it has had its value. */
typedef struct Timed {
    bool value;
    usec_t since;
} Timed;

/* Service <name> or <name>-ro. */
typedef struct ClientService {
    Child child;
    char *name;
    bool exists; /* and is this cluster's */
    Route route;
    Targets targets;
    RetryingRequest request;
    SliceWriter slices;
} ClientService;

struct Routing {
    ResourceHandle *handle;
    StepTrigger *trigger;

    ClientService primary;
    ClientService read;
    uint64_t suspect_epoch; /* on Service <name>, higher than the record's, and being checked */
    uint64_t bogus_epoch;   /* the same, once it is proven to come from no record */

    MemberSet deleted; /* as last observed */
    MemberSet leaving;
    usec_t proxy_free_at;

    usec_t labels_due; /* 0 while no label is to be changed */
    RetryingRequest label_requests[MEMBERS_MAX];

    RoutingState state;
    bool tracking; /* the fields below have been set */
    int tracked_primary;
    Timed leads_to_primary;
    Timed unreached; /* the primary is open, and Service <name> does not lead to it */
    Timed only_routers;
    Timed no_routers;
    Timed any_router_ready;
};

static void client_service_init(ClientService *service, Child child, ResourceHandle *handle,
                                StepTrigger *trigger) {
    *service = (ClientService){.child = child, .name = child_name(resource_handle_name(handle), child)};
    retrying_request_init(&service->request, handle, trigger);
    slice_writer_init(&service->slices, handle, trigger);
}

static void client_service_done(ClientService *service) {
    slice_writer_done(&service->slices);
    retrying_request_done(&service->request);
    free(service->name);
}

Routing *routing_new(ResourceHandle *handle, StepTrigger *trigger) {
    Routing *routing = new0(Routing, 1);

    *routing = (Routing){.handle = handle, .trigger = trigger};
    client_service_init(&routing->primary, CHILD_SERVICE_PRIMARY, handle, trigger);
    client_service_init(&routing->read, CHILD_SERVICE_READ, handle, trigger);
    ARRAY_FOREACH (request, routing->label_requests, MEMBERS_MAX)
        retrying_request_init(request, handle, trigger);
    return routing;
}

void routing_free(Routing *routing) {
    if (!routing)
        return;

    client_service_done(&routing->primary);
    client_service_done(&routing->read);
    ARRAY_FOREACH (request, routing->label_requests, MEMBERS_MAX)
        retrying_request_done(request);
    router_facts_done(&routing->state.routers);
    free(routing);
}

const RoutingState *routing_state(const Routing *routing) {
    return &routing->state;
}

/* Observing. */

/* Returns false while the nodes are needed and have not been listed. */
static bool observe_routers(Routing *routing, Json *pods) {
    _cleanup_json_ Json *nodes = NULL;
    int r = 0;

    JSON_ARRAY_FOREACH (pod, pods)
        if (pod_is_router(pod)) {
            r = runtime_nodes(resource_handle_runtime(routing->handle), &nodes);
            break;
        }

    router_facts_done(&routing->state.routers);
    routing->state.routers = router_facts_make(pods, nodes);
    return r != -EAGAIN;
}

/* The slices are NULL if they cannot be seen. The selector is then all that there is to go by. */
static void observe_service(Routing *routing, ClientService *service, Json *object, Json *slices, Json *pods,
                            const PodFacts members[static MEMBERS_MAX]) {
    const char *cluster = resource_handle_name(routing->handle);
    _cleanup_json_ Json *live = resource_handle_get(routing->handle, &kind_service, service->name);
    Route route = route_of_service(live, cluster);

    service->exists = child_is_ours(live, object, LABEL_CLUSTER);
    service->route = route;
    if (!slices || (route.member != MEMBER_NONE && endpoints_refuse_address(members[route.member].address)))
        service->targets =
            (Targets){MEMBER_BIT(route.member), .routers = route.routers && routing->state.routers.ready > 0};
    else
        service->targets = live ? endpoints_targets(cluster, live, slices, pods) : (Targets){};

    slice_writer_observe(&service->slices, service->exists && routing->state.known ? live : NULL, slices,
                         pods);
}

bool routing_observe(Routing *routing, Json *object, const PodFacts members[static MEMBERS_MAX]) {
    ResourceHandle *handle = routing->handle;
    bool sees_slices = !resource_handle_forbidden(handle, &kind_endpoint_slice);
    _cleanup_json_ Json *slices = sees_slices ? resource_handle_list(handle, &kind_endpoint_slice) : NULL;
    _cleanup_json_ Json *pods = resource_handle_list(handle, &kind_pod);
    _cleanup_json_ Json *addresses = json_ref(routing->state.routers.addresses);

    routing->state.known = observe_routers(routing, pods) && resource_handle_synced(handle, &kind_pod) &&
                           resource_handle_synced(handle, &kind_service) &&
                           (!sees_slices || resource_handle_synced(handle, &kind_endpoint_slice));
    observe_service(routing, &routing->primary, object, slices, pods, members);
    observe_service(routing, &routing->read, object, slices, pods, members);
    return !json_equal(addresses, routing->state.routers.addresses);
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

/* Concluding. */

/* What a daemon finds when it starts counts as having been so for long, and so it changes no status. */
static void timed_set(const Routing *routing, Timed *timed, bool value) {
    if (routing->tracking && value != timed->value)
        timed->since = clock_monotonic();
    timed->value = value;
}

/* Whether the fact has been true for so long. If it is yet to be, a step follows then. */
static bool timed_has_held(Routing *routing, const Timed *timed, usec_t span) {
    usec_t passed = clock_monotonic() - timed->since;

    if (timed->value && passed < span)
        step_trigger_after(routing->trigger, span - passed);
    return timed->value && passed >= span;
}

/* Both the primary and the routers will do, so this stays true while the routers are switched on or off. */
static bool service_leads_to(const ClientService *service, int primary) {
    const Targets *targets = &service->targets;

    if (!service->route.routers && service->route.member != primary)
        return false;
    if (targets->stale || (targets->members & ~MEMBER_BIT(primary)))
        return false;
    return targets->members || targets->routers;
}

static bool service_has_only_routers(const ClientService *service) {
    return service->route.routers && service->targets.routers && !service->targets.members;
}

static bool service_has_routers(const ClientService *service) {
    return service->route.routers || service->targets.routers;
}

static Reach track_reach(Routing *routing, const FailoverState *failover) {
    int primary = failover->record->epoch > 0 ? failover->record->primary.member : MEMBER_NONE;
    bool leads = service_leads_to(&routing->primary, primary);

    /* A standby may learn of a new primary and of the new endpoints at once. */
    if (primary != routing->tracked_primary && routing->primary.targets.members)
        timed_set(routing, &routing->leads_to_primary, false);
    routing->tracked_primary = primary;

    timed_set(routing, &routing->leads_to_primary, leads);
    if (timed_has_held(routing, &routing->leads_to_primary, PROXY_SYNC_PERIOD)) {
        timed_set(routing, &routing->unreached, false);
        return REACH_PRIMARY;
    }

    timed_set(routing, &routing->unreached, !leads && failover->decision.closed.cause == CAUSE_NONE);
    return timed_has_held(routing, &routing->unreached, REACH_TIMEOUT) ? REACH_STUCK : REACH_PENDING;
}

void routing_note_decision(Routing *routing, const FailoverState *failover) {
    const ClientService *primary = &routing->primary, *read = &routing->read;
    RoutingState *state = &routing->state;
    const RoutingState before = *state;

    if (!state->known)
        return;

    /* These two delay an action, and so do count from the daemon's start. */
    if (!routing->tracking)
        routing->unreached.since = routing->any_router_ready.since = clock_monotonic();

    state->reach = track_reach(routing, failover);
    timed_set(routing, &routing->any_router_ready, state->routers.ready > 0);
    timed_set(routing, &routing->only_routers,
              service_has_only_routers(primary) && service_has_only_routers(read));
    timed_set(routing, &routing->no_routers, !service_has_routers(primary) && !service_has_routers(read));
    routing->tracking = true;

    state->routers_serve = timed_has_held(routing, &routing->only_routers, PROXY_SYNC_PERIOD);
    state->routers_in_use = !timed_has_held(routing, &routing->no_routers, PROXY_SYNC_PERIOD);
    state->same_node = state->routers_serve && state->routers.on_every_node &&
                       primary->route.locality != LOCALITY_ANY && read->route.locality != LOCALITY_ANY;

    /* The timer asks for a pass too, but any step that comes just ahead of it disarms it. */
    if (state->reach != before.reach || state->routers_serve != before.routers_serve ||
        state->routers_in_use != before.routers_in_use)
        resource_handle_enqueue(routing->handle);
}

/* Acting. */

static void on_service_reread(KubeRequest *request, const KubeResponse *response, void *userdata) {
    ClientService *service = userdata;

    if (response->result >= 0)
        resource_handle_update_cache(service->request.handle, &kind_service, response->object);
    retrying_request_finish_reread(&service->request);
}

static void on_service_moved(KubeRequest *request, const KubeResponse *response, void *userdata) {
    ClientService *service = userdata;
    bool stale = response->result == -ESTALE;

    if (response->result >= 0)
        resource_handle_update_cache(service->request.handle, &kind_service, response->object);
    retrying_request_finish(&service->request, response, "move a Service");

    if (stale)
        retrying_request_send(&service->request, (KubeCall){KUBE_GET, &kube_services, .name = service->name},
                              on_service_reread, service);
}

/* The patch applies only to the resourceVersion whose epoch was seen to be no higher than the record's. Every
 * Serving record writes its epoch to a Service that selects a member, even if the primary is the same. So a
 * former leader that was suspended with a patch in hand finds the resourceVersion changed, and cannot move
 * the Service back. */
static void move_service(Routing *routing, ClientService *service, Route route) {
    /* This is the version that routing_observe() has read, since the cache does not change within a step. */
    _cleanup_json_ Json *live = resource_handle_get(routing->handle, &kind_service, service->name);
    Json *patch = client_service_patch(resource_handle_name(routing->handle), service->child, live, route);

    retrying_request_send(&service->request,
                          (KubeCall){KUBE_JSON_PATCH, &kube_services, .name = service->name, .body = patch},
                          on_service_moved, service);
}

/* While the spec is refused, the DaemonSet stays as it is, and whatever routers it has are used. */
static bool routers_are_chosen(Routing *routing, const FailoverState *failover, const ClusterConfig *config) {
    bool enabled = config->spec_refused || (config->spec.router.enabled && !config->spec.stopped);
    usec_t recheck = USEC_INFINITY;

    if (!enabled || members_not_announcing(failover))
        return false;

    bool chosen = routers_should_serve(&routing->state.routers,
                                       routing->primary.route.routers || routing->read.route.routers,
                                       clock_monotonic() - routing->any_router_ready.since, &recheck);
    step_trigger_after(routing->trigger, recheck);
    return chosen;
}

/* The Service's route as it should be with regard to the routers. */
static Route choose_route(Routing *routing, const ClientService *service, const FailoverState *failover,
                          const ClusterConfig *config) {
    Route route = service->route;

    if (config->paused || !routing->state.known)
        return route;

    route.routers = routers_are_chosen(routing, failover, config);
    route.locality = route.routers ? routing->state.routers.locality : LOCALITY_ANY;

    /* kube-proxy may see the Service change before its endpoints do, and would find none on most nodes. */
    if (route.locality == LOCALITY_REQUIRED && !service_has_only_routers(service))
        route.locality = LOCALITY_ANY;
    return route;
}

static bool route_equal(Route a, Route b) {
    if (a.routers || b.routers)
        return a.routers == b.routers && a.locality == b.locality;
    return a.member == b.member && a.epoch == b.epoch;
}

static void on_record_read(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Routing *routing = userdata;

    if (response->result >= 0) {
        resource_handle_update_cache(routing->handle, NULL, response->object);
        if ((uint64_t) json_get_int(response->object, "status", "topology", "epoch") < routing->suspect_epoch)
            routing->bogus_epoch = routing->suspect_epoch;
    }
    retrying_request_finish(&routing->primary.request, response, "read the topology record");
}

/* For a Serving record. Returns whether the Service agrees with it. A Service that is missing counts as
 * agreeing, since a pass creates it from the record. */
static bool update_primary_service(Routing *routing, const Record *record, Route wanted, bool paused) {
    ClientService *service = &routing->primary;
    Route route = service->route;

    if (!wanted.routers)
        wanted = (Route){record->primary.member, record->epoch};
    if (!service->exists || route_equal(route, wanted)) {
        routing->bogus_epoch = 0;
        return true;
    }

    /* The Service of a paused cluster moves only to a newer record: an election that was under way when the
     * cluster was paused runs to its end. */
    if (paused && route.epoch >= record->epoch)
        return false;
    if (!retrying_request_may_send(&service->request))
        return false;

    /* A higher epoch on the Service means that our record is old, or that somebody has edited the Service. A
     * record is stored before its epoch is put on the Service, so reading the record now tells which. */
    if (route.epoch > record->epoch && route.epoch != routing->bogus_epoch) {
        routing->suspect_epoch = route.epoch;
        retrying_request_get_cluster(&service->request, on_record_read, routing);
        return false;
    }

    move_service(routing, service, wanted);
    return false;
}

static void update_read_service(Routing *routing, Route wanted) {
    ClientService *service = &routing->read;

    if (service->exists && !route_equal(service->route, wanted) &&
        retrying_request_may_send(&service->request))
        move_service(routing, service, wanted);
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
                    const ClusterConfig *config) {
    const Record *record = failover->record;
    ClientService *primary = &routing->primary, *read = &routing->read;
    bool moving = false; /* Service <name> is */
    bool calm;           /* and is not about to be either, so other endpoints may change */

    if (record->epoch == 0)
        return update_labels(routing, 0, pods);

    if (record->state == RECORD_SERVING) {
        moving = !update_primary_service(routing, record, choose_route(routing, primary, failover, config),
                                         config->paused);
        calm = !moving && failover->decision.record.epoch == 0;
    } else
        calm = election_is_long(routing, failover->input.record_age);
    calm = calm && failover->links_tried && !config->paused;

    if (!moving)
        slice_writer_update(&primary->slices, primary->name, !calm);
    update_read_service(routing, choose_route(routing, read, failover, config));
    slice_writer_update(&read->slices, read->name, !calm);
    update_labels(routing, calm ? find_mislabelled(&failover->input, pods) : 0, pods);
}
