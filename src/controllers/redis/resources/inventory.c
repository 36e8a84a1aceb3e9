/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/resources/inventory.h"

#include "api/names.h"
#include "controllers/redis/resources/certificates.h"
#include "controllers/redis/resources/children.h"
#include "controllers/redis/resources/credentials.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

Json *roster_set(const Observation *seen) {
    return observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));
}

const char *roster_spec_hash(Json *pod) {
    return json_get_string(pod, "metadata", "annotations", REDIS_ANNOTATION_SPEC_HASH);
}

bool roster_is_certified(Json *pod) {
    return json_get(pod, "metadata", "annotations", REDIS_ANNOTATION_TLS);
}

bool roster_is_current(Json *pod, const char *hash) {
    return streq(roster_spec_hash(pod), hash) && roster_is_certified(pod);
}

int roster_size(const Observation *seen, int specified, bool released) {
    for (int m = REDIS_MEMBERS_MAX - 1; m >= specified; m--) {
        Json *claim = member_claim(seen, m);

        /* One that the user made beforehand lacks our label. One that is being deleted lasts as long as its
         * pod, which may still have slots to give up. */
        if (claim && !object_is_deleted(claim)
                ? !claim_is_unbound(claim)
                : !released && m < json_get_int(roster_set(seen), "spec", "replicas"))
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

const char *roster_missing_image(Json *pod) {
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

const char *roster_obstacle(Json *pod) {
    if (object_is_deleted(pod))
        return NULL;
    if (streq(json_get_string(object_get_condition(pod, "PodScheduled"), "reason"), "Unschedulable"))
        return "Unschedulable";
    if (roster_missing_image(pod))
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

static RedisMember roster_member(const Observation *seen, const RedisSituation *s, int m) {
    Json *pod = member_pod(seen, m);
    RedisMember member = {
        .name = member_name(kube_object_name(seen->object), (unsigned) m),
        .uid = xstrdup(kube_object_uid(pod)),
        .node = xstrdup(pod_node(pod)),
        .address = xstrdup(json_get_string(pod, "status", "podIP")),
        .ready = streq(json_get_string(object_get_condition(pod, "Ready"), "status"), "True"),
        .terminating = object_is_deleted(pod),
        .doomed = object_is_deleted(member_claim(seen, m)),
        .predates_token = strcmp(created(pod), created(redis_internal_secret(seen))) < 0,
        .certified = roster_is_certified(pod),
        .predates_ca = strcmp(created(pod), created(redis_tls_secret(seen))) < 0,
    };

    member.account = redis_account(member.name, kube_object_namespace(seen->object));
    if (!pod)
        member.silence = xstrdup("its pod does not exist");
    else if (!member.address || (member.terminating && !json_get(server_state(pod), "running")))
        member.silence = xstrdup(member.terminating ? "its pod is being deleted" : "its pod has not started");
    else if (pod_has_ended(pod))
        member.silence = xstrdup("its pod has ended");
    else if (!s->token)
        member.silence = xstrdup("mysqlopd has no credentials for it");
    else if (s->tls_required && !member.certified)
        member.silence = xstrdup("its pod has no certificate");
    return member;
}

RedisSituation roster_situation(const Observation *seen) {
    _cleanup_redis_spec_ RedisSpec spec = {};
    bool valid = redis_spec_parse(seen->object, &spec, NULL) >= 0;
    _cleanup_json_ Json *hash = valid ? redis_spec_hash(seen->object, &spec) : NULL;
    RedisSituation s = {.n_members = roster_size(seen, (int) spec.replicas, false)};

    for (int m = s.n_members; m < REDIS_MEMBERS_MAX; m++)
        if (member_pod(seen, m))
            s.n_members = m + 1;
    s.size = valid ? (int) spec.replicas : s.n_members;
    s.copies = valid ? (int) spec.replicas_per_shard + 1 : 0;
    redis_credentials_read(seen, &s);
    redis_certificates_read(seen, &s);

    s.members = new0(RedisMember, s.n_members + 1);
    for (int m = 0; m < s.n_members; m++) {
        Json *pod = member_pod(seen, m);

        /* A claim that is being deleted goes with the pod, so that is best done in an orderly way. */
        s.members[m] = roster_member(seen, &s, m);
        s.members[m].outdated = valid && roster_spec_hash(pod) &&
                                (!roster_is_current(pod, json_as_string(hash)) ||
                                 (m < s.size && s.copies > 1 && s.members[m].doomed));
    }
    return s;
}
