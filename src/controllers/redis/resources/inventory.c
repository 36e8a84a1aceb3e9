/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/resources/inventory.h"

#include "api/names.h"
#include "api/redis/cluster.h"
#include "controllers/common/stateful.h"
#include "lib/base/text.h"

Json *redis_live_stateful_set(const Observation *seen) {
    return observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));
}

/* For an ordinal beyond spec.replicas. */
static bool may_have_data(const Observation *seen, int m, bool scale_down_allowed) {
    Json *claim = member_claim(seen, m);

    if (claim && !object_is_deleted(claim))
        return !claim_is_unbound(claim);

    /* There may be a claim all the same: one that the user made beforehand lacks our label, and is not in the
     * cache. And a claim that is being deleted lasts as long as its pod, which may still have slots. */
    return !scale_down_allowed && m < json_get_int(redis_live_stateful_set(seen), "spec", "replicas");
}

int redis_pods_needed(const Observation *seen, int n_specified, bool scale_down_allowed) {
    for (int m = REDIS_MEMBERS_MAX - 1; m >= n_specified; m--)
        if (may_have_data(seen, m, scale_down_allowed))
            return m + 1;
    return n_specified;
}

const char *redis_pod_spec_hash(Json *pod) {
    return json_get_string(pod, "metadata", "annotations", REDIS_ANNOTATION_SPEC_HASH);
}

bool redis_pod_has_certificate(Json *pod) {
    return json_get(pod, "metadata", "annotations", REDIS_ANNOTATION_TLS);
}

bool redis_pod_is_current(Json *pod, const char *spec_hash) {
    return streq(redis_pod_spec_hash(pod), spec_hash) && redis_pod_has_certificate(pod);
}

const char *redis_pod_agent_image(Json *pod) {
    return json_get_string(json_find(json_get(pod, "spec", "initContainers"), "name", CONTAINER_AGENT),
                           "image");
}

static Json *server_state(Json *pod) {
    return json_get(json_find(json_get(pod, "status", "containerStatuses"), "name", REDIS_CONTAINER),
                    "state");
}

static Json *init_container_state(Json *pod) {
    return json_get(json_find(json_get(pod, "status", "initContainerStatuses"), "name", CONTAINER_AGENT),
                    "state");
}

bool redis_pod_server_is_running(Json *pod) {
    return json_get(server_state(pod), "running");
}

static const char *waiting_reason(Json *state) {
    return strempty(json_get_string(state, "waiting", "reason"));
}

/* The kubelet's reasons include ErrImagePull, ImagePullBackOff and InvalidImageName. */
const char *redis_pod_missing_image(Json *pod) {
    if (strstr(waiting_reason(init_container_state(pod)), "Image"))
        return redis_pod_agent_image(pod);
    if (strstr(waiting_reason(server_state(pod)), "Image"))
        return json_get_string(json_find(json_get(pod, "spec", "containers"), "name", REDIS_CONTAINER),
                               "image");
    return NULL;
}

static bool is_failing(Json *state) {
    return streq(waiting_reason(state), "CrashLoopBackOff") ||
           text_has_suffix(waiting_reason(state), "Error") ||
           json_get_int(state, "terminated", "exitCode") == EXIT_FAILURE;
}

RedisPodBlocker redis_pod_blocker(Json *pod) {
    if (object_is_deleted(pod))
        return REDIS_POD_NOT_BLOCKED;
    if (streq(json_get_string(object_get_condition(pod, "PodScheduled"), "reason"), "Unschedulable"))
        return REDIS_POD_UNSCHEDULABLE;
    if (redis_pod_missing_image(pod))
        return REDIS_POD_IMAGE_MISSING;
    if (is_failing(init_container_state(pod)) || is_failing(server_state(pod)))
        return REDIS_POD_CONTAINER_FAILING;
    return REDIS_POD_NOT_BLOCKED;
}
