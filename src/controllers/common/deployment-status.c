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

static int64_t count(Json *deployment, const char *key) {
    return json_get_int(deployment, "status", key);
}

static bool is_observed(Json *deployment) {
    return deployment && !object_is_deleted(deployment) &&
           count(deployment, "observedGeneration") == json_get_int(deployment, "metadata", "generation");
}

static void find_trouble(Json *deployment, Trouble *trouble) {
    Json *failure = object_get_condition(deployment, "ReplicaFailure");
    Json *progress = object_get_condition(deployment, "Progressing");

    if (!is_observed(deployment))
        return;

    if (streq(json_get_string(failure, "status"), "True"))
        trouble_set(trouble, "PodMissing", "%s", strempty(json_get_string(failure, "message")));
    if (streq(json_get_string(progress, "status"), "False"))
        trouble_set(trouble, "RolloutStalled", "%s See: kubectl -n %s describe pods",
                    strempty(json_get_string(progress, "message")), kube_object_namespace(deployment));
}

/* Kubernetes keeps this reason from the end of one rollout to the start of the next. */
static bool has_rolled_out(Json *deployment) {
    return is_observed(deployment) &&
           streq(json_get_string(object_get_condition(deployment, "Progressing"), "reason"),
                 "NewReplicaSetAvailable");
}

static const char *find_phase(const Observation *seen, Json *deployment) {
    const char *before = json_get_string(seen->object, "status", "phase");
    int64_t wanted = json_get_int(deployment, "spec", "replicas");

    if (is_observed(deployment) && count(deployment, "replicas") == wanted &&
        count(deployment, "updatedReplicas") == wanted && count(deployment, "availableReplicas") == wanted)
        return "Running";
    if (!deployment || !before || strv_contains(STRV("Creating", "Disabled"), before))
        return "Creating";

    /* A change of the count is no rollout to Kubernetes, and ends only when all its pods are there. */
    return has_rolled_out(deployment) && !streq(before, "Updating") ? "Degraded" : "Updating";
}

static void report_counts(Plan *plan, Json *deployment, const char *phase) {
    plan_status(plan, "phase", json_string(phase));
    plan_status(plan, "replicas", json_int(count(deployment, "replicas")));
    plan_status(plan, "readyReplicas", json_int(count(deployment, "readyReplicas")));
}

void deployment_plan_status(Plan *plan, const Observation *seen, Json *deployment, const Trouble *trouble) {
    _cleanup_trouble_ Trouble own = {};
    _cleanup_free_ char *summary =
        deployment
            ? xasprintf("%" PRId64 " of %" PRId64 " pods are available, and %" PRId64 " up to date.",
                        count(deployment, "availableReplicas"), json_get_int(deployment, "spec", "replicas"),
                        count(deployment, "updatedReplicas"))
            : xstrdup("There is no Deployment yet.");

    find_trouble(deployment, &own);
    if (!trouble->reason)
        trouble = seen->trouble.reason ? &seen->trouble : &own;

    bool ready = count(deployment, "readyReplicas") > 0;
    const char *phase = !trouble->reason ? find_phase(seen, deployment) : ready ? "Degraded" : "Failed";
    const char *reason = trouble->reason ?: phase, *message = trouble->message ?: summary;

    report_counts(plan, deployment, phase);
    plan_condition(plan, seen,
                   (Condition){CONDITION_READY, ready, ready ? "PodReady" : reason,
                               ready ? "At least one pod is ready." : message});
    plan_condition(plan, seen,
                   (Condition){CONDITION_HEALTHY, streq(phase, "Running"), reason, message,
                               trouble->reason ? ANNOUNCE_WARNING : ANNOUNCE_NORMAL});
}

void deployment_plan_idle_status(Plan *plan, const Observation *seen, const char *phase,
                                 const char *message) {
    Json *deployment = deployment_find(seen, NULL);
    const Trouble *trouble = &seen->trouble;
    _cleanup_free_ char *waiting =
        deployment ? xasprintf("Waiting for Deployment %s to go.", kube_object_name(deployment)) : NULL;

    report_counts(plan, deployment, phase);
    plan_condition(plan, seen,
                   (Condition){CONDITION_READY, count(deployment, "readyReplicas") > 0, phase, message});
    plan_condition(plan, seen,
                   (Condition){CONDITION_HEALTHY, !deployment && !trouble->reason, trouble->reason ?: phase,
                               trouble->message ?: waiting ?: message,
                               trouble->reason ? ANNOUNCE_WARNING : ANNOUNCE_NORMAL});
}
