/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/common/deployment-status.h"

#include <inttypes.h>

#include "api/names.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

Json *deployment_find(const Observation *seen, const char *name) {
    JSON_ARRAY_FOREACH (deployment, observation_list(seen, &kind_deployment))
        if (child_is_owned(deployment, seen->object) && (!name || streq(kube_object_name(deployment), name)))
            return deployment;
    return NULL;
}

static int64_t status_int(Json *deployment, const char *key) {
    return json_get_int(deployment, "status", key);
}

static bool status_is_current(Json *deployment) {
    return deployment && !object_is_deleted(deployment) &&
           status_int(deployment, "observedGeneration") == json_get_int(deployment, "metadata", "generation");
}

static void find_trouble(Json *deployment, Trouble *trouble) {
    Json *failure = object_get_condition(deployment, "ReplicaFailure");
    Json *progress = object_get_condition(deployment, "Progressing");

    if (!status_is_current(deployment))
        return;

    if (streq(json_get_string(failure, "status"), "True"))
        trouble_set(trouble, "PodMissing", "%s", strempty(json_get_string(failure, "message")));
    if (streq(json_get_string(progress, "status"), "False"))
        trouble_set(trouble, "RolloutStalled", "%s See: kubectl -n %s describe pods",
                    strempty(json_get_string(progress, "message")), kube_object_namespace(deployment));
}

/* Kubernetes keeps the reason NewReplicaSetAvailable from the end of one rollout to the start of the next. */
static bool has_rolled_out(Json *deployment) {
    return status_is_current(deployment) &&
           streq(json_get_string(object_get_condition(deployment, "Progressing"), "reason"),
                 "NewReplicaSetAvailable");
}

static const char *phase_without_trouble(const Observation *seen, Json *deployment) {
    const char *previous = json_get_string(seen->object, "status", "phase");
    int64_t wanted = json_get_int(deployment, "spec", "replicas");

    if (status_is_current(deployment) && status_int(deployment, "replicas") == wanted &&
        status_int(deployment, "updatedReplicas") == wanted &&
        status_int(deployment, "availableReplicas") == wanted)
        return "Running";
    if (!deployment || !previous || strv_contains(STRV("Creating", "Disabled"), previous))
        return "Creating";

    /* Kubernetes does not count a change of replicas as a rollout. Our phase Updating covers that change too,
     * and lasts until all the pods are available. */
    return has_rolled_out(deployment) && !streq(previous, "Updating") ? "Degraded" : "Updating";
}

static void report_counts(Plan *plan, Json *deployment, const char *phase) {
    plan_status(plan, "phase", json_string(phase));
    plan_status(plan, "replicas", json_int(status_int(deployment, "replicas")));
    plan_status(plan, "readyReplicas", json_int(status_int(deployment, "readyReplicas")));
}

static char *describe_pods(Json *deployment) {
    if (!deployment)
        return xstrdup("There is no Deployment yet.");
    return xasprintf("%" PRId64 " of %" PRId64 " pods are available, and %" PRId64 " up to date.",
                     status_int(deployment, "availableReplicas"),
                     json_get_int(deployment, "spec", "replicas"), status_int(deployment, "updatedReplicas"));
}

void deployment_plan_status(Plan *plan, const Observation *seen, Json *deployment, const Trouble *trouble) {
    _cleanup_trouble_ Trouble deployment_trouble = {};
    _cleanup_free_ char *summary = describe_pods(deployment);
    bool ready = status_int(deployment, "readyReplicas") > 0;
    const char *phase;

    find_trouble(deployment, &deployment_trouble);
    if (!trouble->reason)
        trouble = &seen->trouble;
    if (!trouble->reason)
        trouble = &deployment_trouble;

    if (trouble->reason)
        phase = ready ? "Degraded" : "Failed";
    else
        phase = phase_without_trouble(seen, deployment);
    const char *reason = trouble->reason ?: phase, *message = trouble->message ?: summary;

    report_counts(plan, deployment, phase);
    if (ready)
        plan_condition(plan, seen,
                       (Condition){CONDITION_READY, true, "PodReady", "At least one pod is ready."});
    else
        plan_condition(plan, seen, (Condition){CONDITION_READY, false, reason, message});
    plan_condition(plan, seen,
                   (Condition){CONDITION_HEALTHY, streq(phase, "Running"), reason, message,
                               trouble->reason ? CONDITION_EVENT_WARNING : CONDITION_EVENT_NORMAL});
}

void deployment_plan_idle_status(Plan *plan, const Observation *seen, const char *phase,
                                 const char *message) {
    Json *deployment = deployment_find(seen, NULL);
    const Trouble *trouble = &seen->trouble;
    _cleanup_free_ char *waiting =
        deployment ? xasprintf("Waiting for Deployment %s to be deleted.", kube_object_name(deployment))
                   : NULL;

    report_counts(plan, deployment, phase);
    plan_condition(plan, seen,
                   (Condition){CONDITION_READY, status_int(deployment, "readyReplicas") > 0, phase, message});
    plan_condition(plan, seen,
                   (Condition){CONDITION_HEALTHY, !deployment && !trouble->reason, trouble->reason ?: phase,
                               trouble->message ?: waiting ?: message,
                               trouble->reason ? CONDITION_EVENT_WARNING : CONDITION_EVENT_NORMAL});
}
