/* SPDX-License-Identifier: Apache-2.0 */

/* Brings a Cluster up to date with the cache, and its links with its pods. */

#include <inttypes.h>
#include <stdio.h>

#include "api/names.h"
#include "controllers/mysql/account/account-set.h"
#include "controllers/mysql/cluster/cluster.h"
#include "controllers/mysql/cluster/data-version.h"
#include "controllers/mysql/cluster/diagnose.h"
#include "controllers/mysql/cluster/spec-fallback.h"
#include "controllers/mysql/resources/credentials.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"
#include "lib/runtime/compare.h"

static void gather_goal(RolloutGoal *goal, const ClusterSpec *spec, Json *object) {
    snprintf(goal->settings, sizeof(goal->settings), "%016" PRIx64, compare_digest(spec->settings));
    version_parse(spec->version, &goal->version, NULL);
    goal->version_given = json_get(object, "spec", "version");
}

static ClusterSpec gather_fallback(Cluster *cluster, Json *object) {
    const char *name = resource_handle_name(cluster->handle);
    _cleanup_free_ char *archiver_name = child_name(name, CHILD_ARCHIVER);
    _cleanup_json_ Json *set = resource_handle_get(cluster->handle, &kind_stateful_set, name);
    _cleanup_json_ Json *archiver = resource_handle_get(cluster->handle, &kind_deployment, archiver_name);

    /* Members must not purge binlogs that the archive needs merely because the cache is still filling. */
    bool may_archive = !resource_handle_synced(cluster->handle, &kind_deployment) &&
                       json_get(object, "status", "backup", "sourceID");

    return spec_fallback(&(SpecFallback){
        .object = object,
        .record = &cluster->live.record,
        .stateful_set = child_is_ours(set, object, LABEL_CLUSTER) ? set : NULL,
        .has_archiver = archiver || may_archive,
        .last_replicas = cluster->last_replicas,
    });
}

static void gather_spec(Cluster *cluster, Json *object) {
    ClusterSpec *spec = &cluster->spec;
    RolloutGoal *goal = &cluster->live.goal;

    cluster_spec_done(spec);
    goal->frozen = spec_accept(object, spec, NULL) < 0; /* status says why */
    if (goal->frozen)
        *spec = gather_fallback(cluster, object);
    else {
        gather_goal(goal, spec, object);
        cluster->last_replicas = spec->replicas;
    }
    cluster->version_unknown = data_version_is_unknown(object);

    if (!cluster->paused || cluster->instructions.failover_timeout == 0) {
        desired_state_done(&cluster->instructions);
        cluster->instructions = (DesiredState){
            .durability = spec->durability,
            .failover_timeout = spec->failover_timeout,
            .generation = (uint64_t) json_get_int(object, "metadata", "generation"),
        };
    }
}

static void gather_resource(Cluster *cluster, Json *object) {
    ClusterObservation *live = &cluster->live;
    uint64_t epoch = live->record.epoch;
    _cleanup_error_ Error error = {};

    text_replace(&cluster->uid, kube_object_uid(object));
    text_replace(&cluster->version, kube_object_version(object));
    cluster->has_status = json_get(object, "status");
    cluster->deleted = object_is_deleted(object);
    cluster->paused = cluster_is_paused(object);

    int r = record_from_json(json_get(object, "status", "topology"), &live->record, &error);
    text_replace(&live->record_error, r < 0 ? error_message(&error, r) : NULL);
    if (live->record.epoch != epoch || cluster->record_since == 0)
        cluster->record_since = clock_monotonic();

    gather_spec(cluster, object);
}

static void cluster_renew_client(Cluster *cluster, bool same_authority) {
    _cleanup_error_ Error error = {};

    http_client_unref(TAKE_PTR(cluster->client));

    int r = agent_client_new(cluster_event(cluster), cluster->live.credentials[CREDENTIAL_INTERNAL],
                             &cluster->client, &error);
    text_replace(&cluster->live.authority_error, r < 0 ? error_message(&error, r) : NULL);

    ARRAY_FOREACH (member, cluster->members, MEMBERS_MAX)
        if (member->link && same_authority && r >= 0)
            agent_link_set_client(member->link, cluster->client);
        else
            agent_link_free(TAKE_PTR(member->link));
}

/* The leader holds on to what the data was made with, and so undoes an edit that the members could not
 * follow. A standby follows the Secret, lest it bring back something older when it takes over. */
static void gather_credential(Cluster *cluster, Json *object, Credential credential) {
    Json **remembered = &cluster->live.credentials[credential];
    _cleanup_free_ char *name = credential_name(resource_handle_name(cluster->handle), credential);
    _cleanup_json_ Json *secret = resource_handle_get(cluster->handle, &kind_secret, name);
    _cleanup_json_ Json *data = credential_data(secret, credential);

    if (!data || json_equal(data, *remembered))
        return;

    _cleanup_json_ Json *claims = resource_handle_list(cluster->handle, &kind_claim);
    bool usable = *remembered && !(credential == CREDENTIAL_INTERNAL && cluster->live.authority_error);
    bool continues = usable && credential_may_change(credential, *remembered, data);
    if (usable && !continues && cluster_leads(cluster) && child_is_ours(secret, object, LABEL_CLUSTER) &&
        cluster_has_data(object, claims))
        return;

    json_unref(*remembered);
    *remembered = TAKE_PTR(data);
    if (credential == CREDENTIAL_INTERNAL)
        cluster_renew_client(cluster, continues);
    roster_resend(cluster->roster);
    roster_wake(cluster->roster);
}

static void on_link_change(bool notable, void *userdata) {
    Cluster *cluster = userdata;

    cluster_schedule(cluster, 0);
    if (notable)
        resource_handle_wake(cluster->handle);
}

static bool node_is_cordoned(Cluster *cluster, const char *name) {
    _cleanup_json_ Json *node = NULL;

    return runtime_node(resource_handle_runtime(cluster->handle), name, &node) >= 0 &&
           json_get_bool(node, "spec", "unschedulable");
}

static void gather_member(Cluster *cluster, int m, Json *pod, Json *claim) {
    Member *member = &cluster->members[m];
    const Contact *contact = live_contact(&cluster->live, m);
    const char *address = json_get_string(pod, "status", "podIP");
    bool changed = text_replace(&member->pod_version, kube_object_version(pod));

    /* An agent outlives a pod that was deleted by force, and is worth hearing to the end. */
    if (text_replace(&member->pod_uid, kube_object_uid(pod)) && member->link)
        member->orphaned = true;
    if (address ? member->orphaned || !streq(address, contact->address) : !contact->connected) {
        agent_link_free(TAKE_PTR(member->link));
        member->orphaned = false;
    }

    member->addressed = address;
    member->readable = pod_is_readable(pod);
    member->claimed = claim && !object_is_deleted(claim) && !claim_is_unbound(claim);

    /* A deletion changes endpoints, and in a drain one follows the cordon at once. */
    bool deleted = object_is_deleted(pod), cordoned = node_is_cordoned(cluster, pod_node(pod));
    if ((deleted && !member->deleted) || (cordoned && !member->leaving))
        cluster->routing_free_at = clock_monotonic() + PROXY_SYNC_PERIOD;
    member->deleted = deleted;
    member->leaving = member->orphaned || deleted || cordoned;

    cluster->live.pods[m] = pod_facts(pod, cluster->live.goal.frozen ? NULL : &cluster->spec);
    cluster->live.pods[m].cordoned = cordoned;
    cluster->live.pods[m].deleted |= member->orphaned;

    if (member->link && changed)
        agent_link_retry_now(member->link);
    else if (!member->link && address && cluster->client)
        member->link =
            agent_link_new(&(AgentLinkOptions){cluster_event(cluster), cluster->client, cluster->handle, m,
                                               address, &cluster->live.contacts[m], on_link_change, cluster});
}

static void gather_members(Cluster *cluster) {
    const char *name = resource_handle_name(cluster->handle);
    bool running = false;

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        _cleanup_free_ char *pod_name = member_name(name, (unsigned) m);
        _cleanup_free_ char *claim_name = member_claim_name(name, (unsigned) m);
        _cleanup_json_ Json *pod = resource_handle_get(cluster->handle, &kind_pod, pod_name);
        _cleanup_json_ Json *claim = resource_handle_get(cluster->handle, &kind_claim, claim_name);

        gather_member(cluster, m, pod, claim);
        running |= pod && !object_is_deleted(pod);
    }
    cluster->live.stopped = cluster->spec.stopped && !(cluster->paused && running);
}

static void gather_service(Cluster *cluster, Json *object) {
    const char *name = resource_handle_name(cluster->handle);
    _cleanup_json_ Json *service = resource_handle_get(cluster->handle, &kind_service, name);

    cluster->has_service = child_is_ours(service, object, LABEL_CLUSTER);
    cluster->route = route_of_service(service, name);
}

/* Once only: later on, a member that has not answered yet is news. */
static bool cluster_has_warmed(const Cluster *cluster) {
    if (!resource_handle_synced(cluster->handle, &kind_pod) ||
        !resource_handle_synced(cluster->handle, &kind_secret))
        return false;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (cluster->members[m].link && !live_contact(&cluster->live, m)->connected &&
            !live_contact(&cluster->live, m)->error)
            return false;
    return true;
}

void cluster_gather(Cluster *cluster) {
    Stale stale = cluster->stale;
    _cleanup_json_ Json *object = NULL;

    cluster->stale = 0;
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (cluster->members[m].link && !cluster->members[m].addressed &&
            !live_contact(&cluster->live, m)->connected)
            stale |= STALE_MEMBERS;

    if (stale & (STALE_RESOURCE | STALE_SECRETS | STALE_SERVICE))
        object = resource_handle_object(cluster->handle);
    if (stale & STALE_RESOURCE)
        gather_resource(cluster, object);
    if (stale & STALE_SECRETS)
        for (Credential credential = 0; credential < CREDENTIAL_COUNT; credential++)
            gather_credential(cluster, object, credential);
    if (stale & STALE_MEMBERS)
        gather_members(cluster);
    if (stale & STALE_SERVICE)
        gather_service(cluster, object);
    if (stale & STALE_OPERATIONS)
        turn_gather(cluster);

    cluster->live.warm = cluster->live.warm || cluster_has_warmed(cluster);
}
