/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/cluster.h"

#include "api/names.h"
#include "controllers/mysql/account/account-set.h"
#include "controllers/mysql/backup/tracker.h"
#include "controllers/mysql/cluster/decide.h"
#include "controllers/mysql/controller.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/runtime/queue.h"

#define ERRAND_TIMEOUT (3 * USEC_PER_SEC)
#define ERRAND_PAUSE_MAX USEC_PER_SEC
#define STALE_PRIORITY (SD_EVENT_PRIORITY_NORMAL + 1)

static const KubeResource resource = {API_GROUP_VERSION, KIND_CLUSTER, PLURAL_CLUSTER};

sd_event *cluster_event(const Cluster *cluster) {
    return kube_client_event(runtime_client(resource_handle_runtime(cluster->handle)));
}

bool cluster_leads(const Cluster *cluster) {
    return runtime_leads(resource_handle_runtime(cluster->handle));
}

/* A list or a change of leader makes every cluster stale at once, and that must not hold up the Lease. */
void cluster_schedule(Cluster *cluster, Stale stale) {
    if (!stale)
        sd_event_source_set_priority(cluster->step, SD_EVENT_PRIORITY_IMPORTANT);
    cluster->stale |= stale;
    sd_event_source_set_enabled(cluster->step, SD_EVENT_ONESHOT);
}

void cluster_step_after(Cluster *cluster, usec_t delay) {
    cluster->next_step = MIN(cluster->next_step, delay);
}

bool errand_is_free(Errand *errand) {
    usec_t now = clock_monotonic();

    if (now < errand->not_before)
        cluster_step_after(errand->cluster, errand->not_before - now);
    return !errand->request && now >= errand->not_before;
}

void errand_send(Errand *errand, KubeCall call, KubeDone on_done) {
    ResourceHandle *handle = errand->cluster->handle;

    call.namespace = resource_handle_namespace(handle);
    call.urgent = true;
    call.timeout = ERRAND_TIMEOUT;

    kube_request_free(errand->request);
    errand->request =
        kube_request_new(runtime_client(resource_handle_runtime(handle)), &call, on_done, errand);
    json_unref(call.body);
}

/* The first failure is most often a lost race, which is worth neither a pause nor a warning. */
void errand_finish(Errand *errand, const KubeResponse *response, const char *purpose) {
    if (response->result >= 0)
        errand->failures = 0;
    else if (errand->failures++ > 0) {
        resource_handle_log(errand->cluster->handle, errand->failures == 2 ? LOG_WARNING : LOG_DEBUG,
                            "Cannot %s: %s", purpose, response->message);
        errand->not_before = clock_monotonic() + MIN(queue_backoff(errand->failures - 2), ERRAND_PAUSE_MAX);
    }

    kube_request_free(TAKE_PTR(errand->request));
    cluster_schedule(errand->cluster, 0);
}

/* Some network plugins give a StatefulSet's pod the same address every time. */
static bool member_keeps_address(const Member *member, const Contact *contact) {
    return streq(member->replaced_address, contact->address) && !streq(member->replaced_uid, member->pod_uid);
}

static void member_track_address(Member *member, const Contact *contact, bool replacing) {
    if (replacing) {
        text_replace(&member->replaced_uid, member->pod_uid);
        text_replace(&member->replaced_address, contact->address);
    } else if (contact->connected && !streq(member->replaced_address, contact->address))
        text_replace(&member->replaced_address, NULL);
}

static void cluster_decide_topology(Cluster *cluster) {
    ClusterObservation *live = &cluster->live;

    live->decided = cluster->spec.replicas > 0 && !live->record_error &&
                    resource_handle_synced(cluster->handle, &kind_claim) &&
                    resource_handle_synced(cluster->handle, &kind_pod);
    if (!live->decided)
        return;

    usec_t now = clock_monotonic();
    live->input = (DecisionInput){
        .name = resource_handle_name(cluster->handle),
        .record = &live->record,
        .record_age = now - cluster->record_since,
        .generation = cluster->instructions.generation,
        .size = cluster->spec.replicas,
        .durability = cluster->spec.durability,
        .failover_enabled = cluster->spec.failover_enabled,
        .failover_timeout = cluster->spec.failover_timeout,
        .paused = cluster->paused || live->stopped,
        .routing_busy = cluster->routing_free_at > now ? cluster->routing_free_at - now : 0,
        .request = turn_request(cluster),
        .bootstrap_blocker = live->record.epoch == 0 ? keeper_founding_bar(cluster) : CAUSE_NONE,
    };

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        const Contact *contact = live_contact(live, m);

        live->input.members[m] = (MemberObservation){
            .report = contact->connected ? &contact->report : NULL,
            .address = contact->address,
            .claimed = cluster->members[m].claimed,
            .leaving = cluster->members[m].leaving,
            .keeps_address = member_keeps_address(&cluster->members[m], contact),
        };
    }

    cluster_steer(cluster);
    decision_done(&live->decision);
    live->decision = (Decision){};
    topology_decide(&live->input, &live->decision);
    cluster_step_after(cluster, live->decision.recheck);
    turn_conclude(cluster);

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        member_track_address(&cluster->members[m], live_contact(live, m),
                             live->decision.new_pods & MEMBER_BIT(m));

        if (cluster->members[m].pod_uid || (unsigned) m >= live_pods(live) || cluster->paused ||
            live->input.bootstrap_blocker != CAUSE_NONE || cluster->version_unknown)
            live->podless_since[m] = 0;
        else if (live->podless_since[m] == 0)
            live->podless_since[m] = clock_realtime();
    }
}

static void cluster_step(Cluster *cluster);

static void on_reread(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Cluster *cluster = ((Errand *) userdata)->cluster;

    if (response->result >= 0)
        resource_handle_feed(cluster->handle, NULL, response->object);
    kube_request_free(TAKE_PTR(cluster->storing.request));
    cluster_schedule(cluster, 0);
}

static void on_stored(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Cluster *cluster = ((Errand *) userdata)->cluster;
    _cleanup_free_ char *announcement = TAKE_PTR(cluster->announcement);
    bool stored = response->result >= 0, alarming = cluster->alarming;

    if (stored)
        resource_handle_feed(cluster->handle, NULL, response->object);
    errand_finish(&cluster->storing, response, "store the topology record");

    /* The cache may be behind, and its watch is too slow to wait for. */
    if (!stored)
        return errand_send(&cluster->storing,
                           (KubeCall){KUBE_GET, &resource, .name = resource_handle_name(cluster->handle)},
                           on_reread);

    cluster_step(cluster); /* now, so that its requests go out before the Event */
    resource_handle_announce(cluster->handle, alarming, "TopologyChanged", announcement);
}

/* The tests name the record that was decided on and nothing else, so no write of the rest of status can
 * defeat them. Only the first record has no epoch to test. */
static Json *record_patch(const Cluster *cluster, const Record *record) {
    Json *patch = JSON_ARRAY(patch_step("test", "/metadata/uid", json_string(cluster->uid)));
    uint64_t epoch = cluster->live.record.epoch;

    json_append(patch, epoch > 0
                           ? patch_step("test", "/status/topology/epoch", json_int((int64_t) epoch))
                           : patch_step("test", "/metadata/resourceVersion", json_string(cluster->version)));
    if (!cluster->has_status)
        json_append(patch, patch_step("add", "/status", json_new_object()));
    json_append(patch, patch_step("add", "/status/topology", record_to_json(record)));
    return patch;
}

static void cluster_store_record(Cluster *cluster) {
    const Decision *decision = &cluster->live.decision;
    const char *name = resource_handle_name(cluster->handle);

    if (decision->record.epoch == 0 || !cluster->live.warm || !errand_is_free(&cluster->storing))
        return;

    _cleanup_free_ char *description = record_describe(&decision->record, name);
    free(cluster->announcement);
    cluster->announcement = xasprintf("%s; %s", strempty(decision->change), description);
    cluster->alarming =
        decision->record.state == RECORD_FENCING &&
        (decision->record.election == ELECTION_FAILOVER || decision->record.election == ELECTION_FORCED);

    errand_send(&cluster->storing,
                (KubeCall){KUBE_JSON_PATCH, &resource, .name = name, .subresource = "status",
                           .body = record_patch(cluster, &decision->record)},
                on_stored);
}

/* Only ever with the stored record: one that is merely decided may lose its race. */
static void cluster_send_orders(Cluster *cluster, bool may) {
    _cleanup_free_ char *text = may ? cluster_format_orders(cluster) : NULL;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (cluster->members[m].link)
            agent_link_set_desired_state(cluster->members[m].link, text, cluster->live.record.epoch);
}

static int on_timer(sd_event_source *source, usec_t now, void *userdata) {
    Cluster *cluster = userdata;

    cluster_schedule(cluster, 0);
    resource_handle_wake(cluster->handle);
    return 0;
}

static void cluster_step(Cluster *cluster) {
    bool was_warm = cluster->live.warm;

    cluster->next_step = USEC_INFINITY;
    cluster_gather(cluster);
    cluster_decide_topology(cluster);

    bool may_write = cluster->live.decided && !cluster->deleted && cluster_leads(cluster);
    cluster_send_orders(cluster, may_write);
    if (may_write) {
        cluster_direct_traffic(cluster);
        cluster_store_record(cluster);
    }

    courier_update(cluster, may_write);

    if (cluster->live.warm != was_warm)
        resource_handle_wake(cluster->handle);
    if (timer_arm(cluster_event(cluster), &cluster->timer, cluster->next_step, on_timer, cluster) >= 0)
        sd_event_source_set_priority(cluster->timer, SD_EVENT_PRIORITY_IMPORTANT);
}

static int on_step(sd_event_source *source, void *userdata) {
    sd_event_source_set_priority(source, STALE_PRIORITY);
    cluster_step(userdata);
    turn_wake_operations(userdata);
    return 0;
}

static void *cluster_attach(ResourceHandle *handle) {
    Cluster *cluster = new0(Cluster, 1);

    *cluster = (Cluster){.handle = handle, .storing.cluster = cluster, .routing.cluster = cluster};
    MEMBER_FOREACH (m, MEMBERS_ALL)
        cluster->members[m].labelling.cluster = cluster;

    if (sd_event_add_defer(cluster_event(cluster), &cluster->step, on_step, cluster) < 0)
        alloc_check(NULL);
    sd_event_source_set_priority(cluster->step, STALE_PRIORITY);
    roster_attach(cluster);
    cluster_schedule(cluster, STALE_ALL);
    return cluster;
}

static void cluster_detach(void *state) {
    Cluster *cluster = state;

    roster_detach(cluster);
    turn_wake_operations(cluster);
    keeper_free(cluster->keeper);
    ARRAY_FOREACH (member, cluster->members, MEMBERS_MAX) {
        agent_link_free(member->link);
        kube_request_free(member->labelling.request);
        free(member->pod_uid);
        free(member->replaced_uid);
        free(member->replaced_address);
        free(member->pod_version);
    }
    ARRAY_FOREACH (credential, cluster->live.credentials, CREDENTIAL_COUNT)
        json_unref(*credential);

    kube_request_free(cluster->storing.request);
    kube_request_free(cluster->routing.request);
    sd_event_source_disable_unref(cluster->step);
    sd_event_source_disable_unref(cluster->timer);
    http_client_unref(cluster->client);
    record_done(&cluster->live.record);
    decision_done(&cluster->live.decision);
    cluster_spec_done(&cluster->spec);
    desired_state_done(&cluster->instructions);
    turn_done(&cluster->turn);
    strv_free(cluster->operations);
    free(cluster->live.record_error);
    free(cluster->live.authority_error);
    free(cluster->live.domain);
    free(cluster->announcement);
    free(cluster->uid);
    free(cluster->version);
    free(cluster);
}

static void cluster_notify(void *state, const Kind *kind) {
    static const struct {
        const Kind *kind;
        Stale stale;
    } table[] = {
        {NULL, STALE_ALL & ~STALE_OPERATIONS},
        {&kind_secret, STALE_SECRETS | STALE_MEMBERS},
        {&kind_pod, STALE_MEMBERS},
        {&kind_claim, STALE_MEMBERS},
        {&kind_node, STALE_MEMBERS},
        {&kind_service, STALE_SERVICE},
    };

    ARRAY_FOREACH (row, table, ELEMENTSOF(table))
        if (row->kind == kind)
            cluster_schedule(state, row->stale);

    /* These stand in for a spec that is refused. */
    if (((Cluster *) state)->live.goal.frozen && (kind == &kind_stateful_set || kind == &kind_deployment))
        cluster_schedule(state, STALE_RESOURCE | STALE_MEMBERS);
}

const ClusterObservation *cluster_live(Cluster *cluster) {
    cluster_step(cluster);
    return &cluster->live;
}

static const void *cluster_observe(void *state) {
    const ClusterObservation *live = cluster_live(state);

    keeper_update(state);
    return live;
}

const Report *mysql_member_report(Runtime *runtime, const char *namespace, const char *name,
                                  unsigned ordinal) {
    const Cluster *cluster =
        resource_handle_state(runtime_find(runtime, &mysql_cluster_controller, namespace, name));

    if (!cluster || ordinal >= MEMBERS_MAX || !live_contact(&cluster->live, ordinal)->connected)
        return NULL;
    return &live_contact(&cluster->live, ordinal)->report;
}

static void on_cluster_decide(const Observation *seen, const void *state, Plan *plan) {
    cluster_decide(seen, plan);
}

const Controller mysql_cluster_controller = {
    .name = "mysql",
    .resource = &resource,
    .label = LABEL_CLUSTER,
    .kinds = (const Kind *const[]){&kind_service, &kind_secret, &kind_stateful_set, &kind_disruption_budget,
                                   &kind_pod, &kind_claim, &kind_deployment, &kind_cron_job, &kind_job, NULL},
    .watches_nodes = true,
    .finalizer = FINALIZER,
    .foreign_status = "topology",
    .decide = on_cluster_decide,
    .attach = cluster_attach,
    .detach = cluster_detach,
    .notify = cluster_notify,
    .observe = cluster_observe,
};
