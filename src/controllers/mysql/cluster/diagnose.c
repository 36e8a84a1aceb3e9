/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/diagnose.h"

#include "api/names.h"
#include "controllers/common/stateful.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* How long each stage of a pod's start may take before it is worth a warning. */
#define POD_GRACE (15 * USEC_PER_SEC)
#define SCHEDULER_GRACE (5 * USEC_PER_SEC)
#define VOLUME_GRACE (60 * USEC_PER_SEC)
#define AGENT_GRACE (10 * USEC_PER_SEC)

/* For this long, an OOM kill explains why a member is down. The kubelet waits up to five minutes to restart a
 * container. */
#define OOM_KILL_RECENT (6 * USEC_PER_MINUTE)

#define EXIT_CODE_SIGKILL 137
#define REASON_OUT_OF_MEMORY "OutOfMemory"

typedef struct Diagnosis {
    const Observation *seen;
    Plan *plan;
    Trouble *trouble;
    const char *name;
    Json *pod;
    Json *claim;
} Diagnosis;

/* Whether the grace period is over. If not, the decision is made again when it is. */
static bool has_lasted(const Diagnosis *d, usec_t since, usec_t grace) {
    if (d->seen->now >= since + grace)
        return true;

    plan_requeue(d->plan, MIN(since + grace - d->seen->now, grace));
    return false;
}

static bool has_lasted_since(const Diagnosis *d, const char *timestamp, usec_t grace) {
    usec_t since = 0;

    return timestamp_parse(timestamp, &since) >= 0 && has_lasted(d, since, grace);
}

static bool is_older(const Diagnosis *d, Json *object, usec_t grace) {
    return has_lasted_since(d, json_get_string(object, "metadata", "creationTimestamp"), grace);
}

/* A claim can bind to a volume that was made by hand even if its storage class does not exist. So the class
 * is only looked for once the scheduler has given up. */
static void diagnose_storage_class(const Diagnosis *d) {
    const char *name = json_get_string(d->claim, "spec", "storageClassName");
    Json *class = NULL;

    if (!name)
        trouble_set(
            d->trouble, "StorageClassMissing",
            "Claim %s has no volume, since there is no default storage class. Mark one as the default, "
            "or create the cluster with spec.storageClassName.",
            kube_object_name(d->claim));
    else if (*name && plan_lookup(d->plan, d->seen, &kind_storage_class, name, &class, NULL) >= 0 && !class)
        trouble_set(d->trouble, "StorageClassMissing",
                    "Claim %s has no volume, since storage class %s does not exist.",
                    kube_object_name(d->claim), name);
}

static void diagnose_placement(const Diagnosis *d) {
    bool unbound = claim_is_unbound(d->claim);

    if (pod_is_unschedulable(d->pod)) {
        if (unbound)
            diagnose_storage_class(d);
        if (is_older(d, d->pod, SCHEDULER_GRACE))
            trouble_set(d->trouble, "Unschedulable", "No node can take %s: %s", d->name,
                        strempty(json_get_string(object_get_condition(d->pod, "PodScheduled"), "message")));
    } else if (unbound && is_older(d, d->claim, VOLUME_GRACE))
        trouble_set(d->trouble, "VolumePending", "Claim %s has no volume yet. See kubectl describe pvc %s.",
                    kube_object_name(d->claim), kube_object_name(d->claim));
}

static void blame_container(const Diagnosis *d, const char *container) {
    const char *reason = json_get_string(pod_container_state(d->pod, container), "waiting", "reason");

    trouble_set(d->trouble, "ContainerFailing",
                "Container %s of %s does not start (%s). See kubectl logs %s -c %s.", container, d->name,
                reason ?: "CrashLoopBackOff", d->name, container);
}

static void diagnose_containers(const Diagnosis *d) {
    /* The kubelet's own message is not quoted, since it changes with each attempt, and the status
     * would too. */
    if (pod_missing_image(d->pod))
        trouble_set(d->trouble, "ImageMissing",
                    "The node of %s cannot pull image %s. Check the name and imagePullSecrets, or "
                    "import the image on the node.",
                    d->name, pod_missing_image(d->pod));

    if (pod_failing_init_container(d->pod))
        blame_container(d, pod_failing_init_container(d->pod));
    if (pod_container_fails(d->pod, CONTAINER_MYSQL))
        blame_container(d, CONTAINER_MYSQL);
}

/* A sidecar that is still starting, or only fails its readiness probe, is named in the member's message. */
static void diagnose_sidecar(const Diagnosis *d) {
    const char *name = pod_unready_sidecar(d->pod);

    if (name && pod_container_is_down(d->pod, name))
        trouble_set(d->trouble, "SidecarFailing",
                    "Sidecar %s of %s does not start, or keeps ending, so the pod is not ready. See kubectl "
                    "describe pod %s.",
                    name, d->name, d->name);
}

static void diagnose_link(const Diagnosis *d, const Contact *contact) {
    const char *started =
        json_get_string(pod_container_state(d->pod, CONTAINER_MYSQL), "running", "startedAt");

    if (contact->error && has_lasted_since(d, started, AGENT_GRACE))
        trouble_set(
            d->trouble, "AgentUnreachable",
            "mysqlopd cannot reach the agent of %s at %s: %s. Either its node is down, or the daemon has "
            "no route to the pods.",
            d->name, contact->address, contact->error);
}

/* When the pod's mysqld was last killed for lack of memory, or 0. The agent reports a kill that the agent
 * itself has survived, and the kubelet reports one that took the whole container. */
static usec_t find_oom_kill(Json *pod, const Contact *contact) {
    Json *status = json_find(json_get(pod, "status", "containerStatuses"), "name", CONTAINER_MYSQL);
    usec_t latest = contact->connected ? contact->report.oom_killed_at : 0;

    STRV_FOREACH (key, STRV("state", "lastState")) {
        Json *end = json_get(status, *key, "terminated");
        usec_t time;

        /* The exit code is checked since a container runtime also gives this reason to a container that ends
         * normally, long after one of its processes was killed. */
        if (streq(json_get_string(end, "reason"), "OOMKilled") &&
            json_get_int(end, "exitCode") == EXIT_CODE_SIGKILL &&
            timestamp_parse(json_get_string(end, "finishedAt"), &time) >= 0)
            latest = MAX(latest, time);
    }
    return latest / USEC_PER_SEC * USEC_PER_SEC;
}

static char *describe_oom_kill(const char *name, usec_t time) {
    _cleanup_free_ char *timestamp = timestamp_format(time, false);

    return xasprintf("The kernel killed mysqld in %s for lack of memory at %s. Raise the memory in "
                     "spec.resources, or lower the buffer pool or the connections in spec.config.",
                     name, timestamp);
}

static void diagnose_memory(const Diagnosis *d, const Contact *contact) {
    usec_t time = find_oom_kill(d->pod, contact);

    if (time == 0 || (contact->connected && contact->report.server == SERVER_RUNNING) ||
        has_lasted(d, time, OOM_KILL_RECENT))
        return;

    _cleanup_free_ char *message = describe_oom_kill(d->name, time);
    trouble_set(d->trouble, REASON_OUT_OF_MEMORY, "%s", message);
}

Json *member_note_oom_kill(const Observation *seen, const ClusterObservation *cluster, int member,
                           Plan *plan) {
    _cleanup_free_ char *name = member_name(kube_object_name(seen->object), (unsigned) member);
    Json *earlier = json_find(json_get(seen->object, "status", "members"), "name", name);
    Json *noted = json_get(earlier, "lastOutOfMemoryTime");
    usec_t time = find_oom_kill(member_pod(seen, member), failover_contact(cluster->failover, member)),
           known = 0;

    (void) timestamp_parse(json_as_string(noted), &known);
    if (time <= known)
        return json_ref(noted);

    _cleanup_free_ char *message = describe_oom_kill(name, time), *timestamp = timestamp_format(time, false);
    plan_event(plan, true, REASON_OUT_OF_MEMORY, message);
    return json_string(timestamp);
}

void member_diagnose(const Observation *seen, const ClusterObservation *cluster, int member, Plan *plan,
                     Trouble *trouble) {
    const char *cluster_name = kube_object_name(seen->object);
    const Contact *contact = failover_contact(cluster->failover, member);
    usec_t missing_since = cluster->pods[member].missing_since;
    _cleanup_free_ char *name = member_name(cluster_name, (unsigned) member);
    const Diagnosis d = {seen, plan, trouble, name, member_pod(seen, member), member_claim(seen, member)};

    if (object_is_deleted(d.pod))
        return;

    diagnose_memory(&d, contact);
    if (contact->connected)
        return diagnose_sidecar(&d);

    if (pod_node(d.pod)) {
        diagnose_containers(&d);
        diagnose_link(&d, contact);
    } else if (d.pod)
        diagnose_placement(&d);
    else if (missing_since > 0 && has_lasted(&d, missing_since, POD_GRACE))
        trouble_set(
            trouble, "PodMissing",
            "Pod %s has not been created. See kubectl describe statefulset %s for a quota or a policy "
            "that refuses it.",
            name, cluster_name);
}
