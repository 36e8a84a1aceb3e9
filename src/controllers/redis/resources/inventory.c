/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/resources/inventory.h"

#include "api/names.h"
#include "controllers/redis/resources/certificates.h"
#include "controllers/redis/resources/children.h"
#include "controllers/redis/resources/credentials.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

Json *redis_live_stateful_set(const Observation *seen) {
    return observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));
}

const char *redis_pod_spec_hash(Json *pod) {
    return json_get_string(pod, "metadata", "annotations", REDIS_ANNOTATION_SPEC_HASH);
}

bool redis_pod_has_certificate(Json *pod) {
    return json_get(pod, "metadata", "annotations", REDIS_ANNOTATION_TLS);
}

bool redis_pod_is_current(Json *pod, const char *hash) {
    return streq(redis_pod_spec_hash(pod), hash) && redis_pod_has_certificate(pod);
}

int redis_pods_needed(const Observation *seen, int specified, bool released) {
    for (int m = REDIS_MEMBERS_MAX - 1; m >= specified; m--) {
        Json *claim = member_claim(seen, m);

        /* One that the user made beforehand lacks our label. One that is being deleted lasts as long as its
         * pod, which may still have slots to give up. */
        if (claim && !object_is_deleted(claim)
                ? !claim_is_unbound(claim)
                : !released && m < json_get_int(redis_live_stateful_set(seen), "spec", "replicas"))
            return m + 1;
    }
    return specified;
}

static Json *server_state(Json *pod) {
    return json_get(json_find(json_get(pod, "status", "containerStatuses"), "name", REDIS_CONTAINER),
                    "state");
}

static Json *installer_state(Json *pod) {
    return json_get(json_find(json_get(pod, "status", "initContainerStatuses"), "name", CONTAINER_AGENT),
                    "state");
}

static const char *waiting_reason(Json *state) {
    return strempty(json_get_string(state, "waiting", "reason"));
}

const char *redis_pod_missing_image(Json *pod) {
    if (strstr(waiting_reason(installer_state(pod)), "Image"))
        return json_get_string(json_find(json_get(pod, "spec", "initContainers"), "name", CONTAINER_AGENT),
                               "image");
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

const char *redis_pod_blocker(Json *pod) {
    if (object_is_deleted(pod))
        return NULL;
    if (streq(json_get_string(object_get_condition(pod, "PodScheduled"), "reason"), "Unschedulable"))
        return "Unschedulable";
    if (redis_pod_missing_image(pod))
        return "ImageMissing";
    if (is_failing(installer_state(pod)) || is_failing(server_state(pod)))
        return "ContainerFailing";
    return NULL;
}

static const char *created(Json *object) {
    return strempty(json_get_string(object, "metadata", "creationTimestamp"));
}

/* Its status keeps an address that any other pod may have by now, and the token must not go there. */
static bool pod_has_ended(Json *pod) {
    return strv_contains(STRV("Succeeded", "Failed"), strempty(json_get_string(pod, "status", "phase")));
}

static RedisMember observe_member(const Observation *seen, const RedisDecisionInput *s, int m) {
    Json *pod = member_pod(seen, m);
    RedisMember member = {
        .name = member_name(kube_object_name(seen->object), (unsigned) m),
        .pod_uid = xstrdup(kube_object_uid(pod)),
        .k8s_node = xstrdup(pod_node(pod)),
        .address = xstrdup(json_get_string(pod, "status", "podIP")),
        .ready = streq(json_get_string(object_get_condition(pod, "Ready"), "status"), "True"),
        .terminating = object_is_deleted(pod),
        .claim_deleted = object_is_deleted(member_claim(seen, m)),
        .older_than_token = strcmp(created(pod), created(redis_internal_secret(seen))) < 0,
        .has_certificate = redis_pod_has_certificate(pod),
        .older_than_ca = strcmp(created(pod), created(redis_tls_secret(seen))) < 0,
    };

    member.replication_account = redis_replication_account(member.name, kube_object_namespace(seen->object));
    if (!pod)
        member.why_unreachable = xstrdup("its pod does not exist");
    else if (!member.address || (member.terminating && !json_get(server_state(pod), "running")))
        member.why_unreachable =
            xstrdup(member.terminating ? "its pod is being deleted" : "its pod has not started");
    else if (pod_has_ended(pod))
        member.why_unreachable = xstrdup("its pod has ended");
    else if (!s->token)
        member.why_unreachable = xstrdup("mysqlopd has no credentials for it");
    else if (s->tls_required && !member.has_certificate)
        member.why_unreachable = xstrdup("its pod has no certificate");
    return member;
}

RedisDecisionInput redis_observe(const Observation *seen) {
    _cleanup_redis_spec_ RedisSpec spec = {};
    bool valid = redis_spec_parse(seen->object, &spec, NULL) >= 0;
    _cleanup_json_ Json *hash = valid ? redis_spec_hash(seen->object, &spec) : NULL;
    RedisDecisionInput s = {.n_members = redis_pods_needed(seen, (int) spec.replicas, false)};

    for (int m = s.n_members; m < REDIS_MEMBERS_MAX; m++)
        if (member_pod(seen, m))
            s.n_members = m + 1;
    s.n_wanted_members = valid ? (int) spec.replicas : s.n_members;
    s.wanted_shard_size = valid ? (int) spec.replicas_per_shard + 1 : 0;
    redis_credentials_read(seen, &s);
    redis_certificates_read(seen, &s);

    s.members = new0(RedisMember, s.n_members + 1);
    for (int m = 0; m < s.n_members; m++) {
        Json *pod = member_pod(seen, m);

        /* A claim that is being deleted goes with the pod, so that is best done in an orderly way. */
        s.members[m] = observe_member(seen, &s, m);
        s.members[m].outdated =
            valid && redis_pod_spec_hash(pod) &&
            (!redis_pod_is_current(pod, json_as_string(hash)) ||
             (m < s.n_wanted_members && s.wanted_shard_size > 1 && s.members[m].claim_deleted));
    }
    return s;
}
