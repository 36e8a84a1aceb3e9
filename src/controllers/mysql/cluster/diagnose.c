/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/diagnose.h"

#include "api/names.h"
#include "controllers/mysql/cluster/observation.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* How long each step may take before it is worth a warning. */
#define PATIENCE_POD (15 * USEC_PER_SEC)
#define PATIENCE_SCHEDULER (5 * USEC_PER_SEC)
#define PATIENCE_VOLUME (60 * USEC_PER_SEC)
#define PATIENCE_AGENT (10 * USEC_PER_SEC)

/* For so long, a kill explains why a member is down. The kubelet waits up to five minutes to restart one. */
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

bool pod_is_ready(Json *pod) {
    return !object_is_deleted(pod) &&
           streq(json_get_string(object_get_condition(pod, "Ready"), "status"), "True");
}

bool pod_is_readable(Json *pod) {
    return streq(json_get_string(pod, "metadata", "labels", LABEL_READABLE), "true");
}

bool pod_is_unschedulable(Json *pod) {
    return !pod_node(pod) &&
           streq(json_get_string(object_get_condition(pod, "PodScheduled"), "reason"), "Unschedulable");
}

const char *pod_spec_hash(Json *pod) {
    return json_get_string(pod, "metadata", "annotations", ANNOTATION_SPEC_HASH);
}

const char *pod_agent_image(Json *pod) {
    return json_get_string(json_find(json_get(pod, "spec", "initContainers"), "name", CONTAINER_AGENT),
                           "image");
}

static Json *container_state(Json *pod, const char *name) {
    Json *status = json_find(json_get(pod, "status", "initContainerStatuses"), "name", name)
                       ?: json_find(json_get(pod, "status", "containerStatuses"), "name", name);

    return json_get(status, "state");
}

static bool container_waits(Json *pod, const char *name, const char *const *reasons) {
    return strv_contains(reasons, strempty(json_get_string(container_state(pod, name), "waiting", "reason")));
}

static bool container_fails(Json *pod, const char *name) {
    return container_waits(
        pod, name,
        STRV("CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError", "RunContainerError"));
}

bool pod_is_failing(Json *pod) {
    return container_fails(pod, CONTAINER_AGENT) || container_fails(pod, CONTAINER_MYSQL);
}

const char *pod_missing_image(Json *pod) {
    const char *const *reasons =
        STRV("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName");

    if (container_waits(pod, CONTAINER_AGENT, reasons))
        return pod_agent_image(pod);
    if (container_waits(pod, CONTAINER_MYSQL, reasons))
        return json_get_string(json_find(json_get(pod, "spec", "containers"), "name", CONTAINER_MYSQL),
                               "image");
    return NULL;
}

/* If it has not, the decision is made again when it has. */
static bool has_lasted(const Diagnosis *d, usec_t since, usec_t patience) {
    if (d->seen->now >= since + patience)
        return true;

    plan_requeue(d->plan, MIN(since + patience - d->seen->now, patience));
    return false;
}

static bool has_lasted_since(const Diagnosis *d, const char *timestamp, usec_t patience) {
    usec_t since = 0;

    return timestamp_parse(timestamp, &since) >= 0 && has_lasted(d, since, patience);
}

static bool is_older(const Diagnosis *d, Json *object, usec_t patience) {
    return has_lasted_since(d, json_get_string(object, "metadata", "creationTimestamp"), patience);
}

/* A class need not exist for a claim to bind to a volume that was made by hand, so it is only looked for once
 * the scheduler has given up. */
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
        if (is_older(d, d->pod, PATIENCE_SCHEDULER))
            trouble_set(d->trouble, "Unschedulable", "No node can take %s: %s", d->name,
                        strempty(json_get_string(object_get_condition(d->pod, "PodScheduled"), "message")));
    } else if (unbound && is_older(d, d->claim, PATIENCE_VOLUME))
        trouble_set(d->trouble, "VolumePending", "Claim %s has no volume yet. See kubectl describe pvc %s.",
                    kube_object_name(d->claim), kube_object_name(d->claim));
}

static void diagnose_containers(const Diagnosis *d) {
    /* The kubelet's own message changes with each attempt. */
    if (pod_missing_image(d->pod))
        trouble_set(d->trouble, "ImageMissing",
                    "The node of %s cannot pull image %s. Check the name and imagePullSecrets, or import it.",
                    d->name, pod_missing_image(d->pod));

    STRV_FOREACH (container, STRV(CONTAINER_AGENT, CONTAINER_MYSQL))
        if (container_fails(d->pod, *container))
            trouble_set(d->trouble, "ContainerFailing",
                        "Container %s of %s does not start (%s). See kubectl logs %s -c %s.", *container,
                        d->name, json_get_string(container_state(d->pod, *container), "waiting", "reason"),
                        d->name, *container);
}

static void diagnose_link(const Diagnosis *d, const Contact *contact) {
    const char *started = json_get_string(container_state(d->pod, CONTAINER_MYSQL), "running", "startedAt");

    if (contact->error && has_lasted_since(d, started, PATIENCE_AGENT))
        trouble_set(
            d->trouble, "AgentUnreachable",
            "mysqlopd cannot reach the agent of %s at %s: %s. Either its node is down, or the daemon has "
            "no route to the pods.",
            d->name, contact->address, contact->error);
}

/* 0 unless the pod's mysqld has been killed for lack of memory. The agent reports a kill that it has
 * survived, and the kubelet one that took the whole container. */
static usec_t find_oom_kill(Json *pod, const Contact *contact) {
    Json *status = json_find(json_get(pod, "status", "containerStatuses"), "name", CONTAINER_MYSQL);
    usec_t latest = contact->connected ? contact->report.oom_killed_at : 0;

    STRV_FOREACH (key, STRV("state", "lastState")) {
        Json *end = json_get(status, *key, "terminated");
        usec_t time;

        /* A runtime also gives this reason to a container that ends well, long after it lost a process. */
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

Json *member_note_oom_kill(const Observation *seen, int member, Plan *plan) {
    _cleanup_free_ char *name = member_name(kube_object_name(seen->object), (unsigned) member);
    Json *earlier = json_find(json_get(seen->object, "status", "members"), "name", name);
    Json *noted = json_get(earlier, "lastOutOfMemoryTime");
    usec_t time = find_oom_kill(member_pod(seen, member), live_contact(seen->state, member)), known = 0;

    (void) timestamp_parse(json_as_string(noted), &known);
    if (time <= known)
        return json_ref(noted);

    _cleanup_free_ char *message = describe_oom_kill(name, time), *timestamp = timestamp_format(time, false);
    plan_event(plan, true, REASON_OUT_OF_MEMORY, message);
    return json_string(timestamp);
}

void member_diagnose(const Observation *seen, int member, Plan *plan, Trouble *trouble) {
    const ClusterObservation *live = seen->state;
    const char *cluster = kube_object_name(seen->object);
    _cleanup_free_ char *name = member_name(cluster, (unsigned) member);
    const Diagnosis d = {seen, plan, trouble, name, member_pod(seen, member), member_claim(seen, member)};

    if (object_is_deleted(d.pod))
        return;

    diagnose_memory(&d, live_contact(live, member));
    if (live_contact(live, member)->connected)
        return;

    if (pod_node(d.pod)) {
        diagnose_containers(&d);
        diagnose_link(&d, live_contact(live, member));
    } else if (d.pod)
        diagnose_placement(&d);
    else if (live->podless_since[member] > 0 && has_lasted(&d, live->podless_since[member], PATIENCE_POD))
        trouble_set(
            trouble, "PodMissing",
            "Pod %s has not been created. See kubectl describe statefulset %s for a quota or a policy "
            "that refuses it.",
            name, cluster);
}
