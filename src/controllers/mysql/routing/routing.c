/* SPDX-License-Identifier: Apache-2.0 */

/* Leads clients to the members that the stored record names: first the primary's Service, then the labels
 * behind the read-only one. kube-proxy makes each change wait for up to a second after the one before, so no
 * label moves while the Service may be about to. */

#include <inttypes.h>

#include "controllers/mysql/cluster/cluster.h"
#include "controllers/mysql/controller.h"
#include "controllers/mysql/resources/children.h"
#include "lib/base/text.h"

#define POINTER_EPOCH "/metadata/annotations/" API_GROUP "~1epoch"

#define LABEL_DELAY (250 * USEC_PER_MSEC)
#define LONG_ELECTION (5 * USEC_PER_SEC)

static void on_service_read(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Errand *errand = userdata;

    if (response->result >= 0)
        resource_handle_feed(errand->cluster->handle, &kind_service, response->object);
    kube_request_free(TAKE_PTR(errand->request));
    cluster_schedule(errand->cluster, 0);
}

static void on_moved(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Errand *errand = userdata;
    ResourceHandle *handle = errand->cluster->handle;
    bool stale = response->result == -ESTALE;

    if (response->result >= 0)
        resource_handle_feed(handle, &kind_service, response->object);
    errand_finish(errand, response, "move the primary's Service");
    if (stale)
        errand_send(errand, (KubeCall){KUBE_GET, &kube_services, .name = resource_handle_name(handle)},
                    on_service_read);
}

/* It holds only for the version of the Service whose epoch was seen to be no higher. That is why every
 * Serving record stamps it, even with the same primary: a daemon that wakes from a pause then finds its
 * version gone.
 */
static void service_move(Cluster *cluster) {
    const Record *record = &cluster->live.record;
    const char *name = resource_handle_name(cluster->handle);
    _cleanup_json_ Json *service =
        resource_handle_get(cluster->handle, &kind_service, name); /* as just gathered */
    Json *patch = JSON_ARRAY(patch_step_unchanged(service));

    if (!json_get(service, "metadata", "annotations"))
        json_append(patch, patch_step("add", "/metadata/annotations", json_new_object()));
    json_append(patch, patch_step("add", POINTER_EPOCH, json_stringf("%" PRIu64, record->epoch)));
    json_append(patch, patch_step("add", "/spec/selector", primary_selector(name, record->primary.member)));
    errand_send(&cluster->routing, (KubeCall){KUBE_JSON_PATCH, &kube_services, .name = name, .body = patch},
                on_moved);
}

static void on_record_read(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Cluster *cluster = ((Errand *) userdata)->cluster;

    if (response->result >= 0) {
        resource_handle_feed(cluster->handle, NULL, response->object);
        if ((uint64_t) json_get_int(response->object, "status", "topology", "epoch") < cluster->doubted_epoch)
            cluster->refuted_epoch = cluster->doubted_epoch;
    }
    errand_finish(&cluster->routing, response, "read the topology record");
}

/* Returns whether the Service is where the record says. One that is absent is the work queue's to create. */
static bool service_follow(Cluster *cluster) {
    const Record *record = &cluster->live.record;
    const char *name = resource_handle_name(cluster->handle);
    Route route = cluster->route;

    if (!cluster->has_service || (route.member == record->primary.member && route.epoch == record->epoch)) {
        cluster->refuted_epoch = 0;
        return true;
    }

    /* An election that was under way when the cluster was paused runs to its end, and this is part of it. */
    if ((cluster->paused && route.epoch >= record->epoch) || !errand_is_free(&cluster->routing))
        return false;

    /* A higher epoch means that our record is old, or that somebody has edited the Service. A record is
     * stored before its epoch gets there, so reading the record now tells which. */
    if (route.epoch > record->epoch && route.epoch != cluster->refuted_epoch) {
        cluster->doubted_epoch = route.epoch;
        errand_send(&cluster->routing, (KubeCall){KUBE_GET, mysql_cluster_controller.resource, .name = name},
                    on_record_read);
    } else
        service_move(cluster);
    return false;
}

static void on_labelled(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Errand *errand = userdata;

    if (response->result >= 0)
        resource_handle_feed(errand->cluster->handle, &kind_pod, response->object);
    errand_finish(errand, response, "label a pod");
}

static void member_relabel(Cluster *cluster, int m) {
    Member *member = &cluster->members[m];

    if (!errand_is_free(&member->labelling))
        return;

    _cleanup_free_ char *name = member_name(resource_handle_name(cluster->handle), (unsigned) m);
    Json *labels = JSON_OBJECT({LABEL_READABLE, json_string(member->readable ? "false" : "true")});
    Json *patch =
        JSON_OBJECT({"metadata", JSON_OBJECT({"uid", json_string(member->pod_uid)}, {"labels", labels})});
    errand_send(&member->labelling, (KubeCall){KUBE_MERGE_PATCH, &kube_pods, .name = name, .body = patch},
                on_labelled);
}

static MemberSet members_mislabelled(const Cluster *cluster) {
    MemberSet set = 0;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (cluster->members[m].pod_uid &&
            member_describe(&cluster->live.input, m).readable != cluster->members[m].readable)
            set |= MEMBER_BIT(m);
    return set;
}

static bool may_relabel(Cluster *cluster) {
    const ClusterObservation *live = &cluster->live;

    if (live->record.state == RECORD_SERVING)
        return service_follow(cluster) && live->decision.record.epoch == 0;

    if (live->input.record_age < LONG_ELECTION)
        cluster_step_after(cluster, LONG_ELECTION - live->input.record_age);
    return live->input.record_age >= LONG_ELECTION;
}

void cluster_direct_traffic(Cluster *cluster) {
    bool may =
        cluster->live.record.epoch > 0 && may_relabel(cluster) && cluster->live.warm && !cluster->paused;
    MemberSet mislabelled = may ? members_mislabelled(cluster) : 0;
    usec_t now = clock_monotonic();

    if (mislabelled == 0)
        cluster->labels_due = 0;
    else if (cluster->labels_due == 0)
        cluster->labels_due = now + LABEL_DELAY;

    if (now < cluster->labels_due)
        return cluster_step_after(cluster, cluster->labels_due - now);
    MEMBER_FOREACH (m, mislabelled)
        member_relabel(cluster, m);
}
