/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/observe.h"

#include "api/names.h"
#include "controllers/common/stateful.h"
#include "controllers/redis/resources/certificates.h"
#include "controllers/redis/resources/children.h"
#include "controllers/redis/resources/credentials.h"
#include "controllers/redis/resources/inventory.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* The API server writes every timestamp in the same form and in UTC, so they compare as text. */
static bool is_older(Json *object, Json *other) {
    return strcmp(strempty(json_get_string(object, "metadata", "creationTimestamp")),
                  strempty(json_get_string(other, "metadata", "creationTimestamp"))) < 0;
}

/* Why the poll must not connect to the member, or NULL. */
static const char *why_not_to_connect(const RedisDecisionInput *input, const RedisMember *member, Json *pod) {
    if (!pod)
        return "its pod does not exist";
    if (member->terminating && (!member->address || !redis_pod_server_is_running(pod)))
        return "its pod is being deleted";
    if (!member->address)
        return "its pod has not started";

    /* The status of such a pod keeps an address that any other pod may have by now, and the token must not be
     * sent there. */
    if (strv_contains(STRV("Succeeded", "Failed"), strempty(json_get_string(pod, "status", "phase"))))
        return "its pod has ended";

    if (!input->token)
        return "mysqlopd has no credentials for the cluster";
    if (input->tls_required && !member->has_certificate)
        return "its pod has no certificate";
    return NULL;
}

/* The hash is NULL if the spec is invalid, and then no pod is restarted. */
static bool is_outdated(const Observation *seen, const RedisDecisionInput *input, int m,
                        const char *spec_hash) {
    Json *pod = member_pod(seen, m);

    if (!spec_hash || !redis_pod_spec_hash(pod))
        return false;
    if (!redis_pod_is_current(pod, spec_hash))
        return true;

    /* A claim that is being deleted will vanish whenever its pod next does. If the shard has another copy, it
     * is better to restart the pod now, after an orderly failover. */
    return m < input->n_wanted_members && input->wanted_shard_size > 1 &&
           object_is_deleted(member_claim(seen, m));
}

static RedisMember observe_member(const Observation *seen, const RedisDecisionInput *input, int m,
                                  const char *spec_hash) {
    Json *pod = member_pod(seen, m);
    RedisMember member = {
        .name = member_name(kube_object_name(seen->object), (unsigned) m),
        .pod_uid = xstrdup(kube_object_uid(pod)),
        .k8s_node = xstrdup(pod_node(pod)),
        .address = xstrdup(json_get_string(pod, "status", "podIP")),
        .ready = streq(json_get_string(object_get_condition(pod, "Ready"), "status"), "True"),
        .terminating = object_is_deleted(pod),
        .outdated = is_outdated(seen, input, m, spec_hash),
        .claim_deleted = object_is_deleted(member_claim(seen, m)),
        .older_than_token = is_older(pod, redis_internal_secret(seen)),
        .has_certificate = redis_pod_has_certificate(pod),
        .older_than_ca = is_older(pod, redis_tls_secret(seen)),
    };

    member.replication_account = redis_replication_account(member.name, kube_object_namespace(seen->object));
    member.why_unreachable = xstrdup(why_not_to_connect(input, &member, pod));
    return member;
}

/* The members that the StatefulSet is to have, and any beyond those whose pods still exist. */
static int count_members(const Observation *seen, int n_specified) {
    int count = redis_pods_needed(seen, n_specified, false);

    for (int m = count; m < REDIS_MEMBERS_MAX; m++)
        if (member_pod(seen, m))
            count = m + 1;
    return count;
}

RedisDecisionInput redis_observe(const Observation *seen) {
    _cleanup_redis_spec_ RedisSpec spec = {};
    _cleanup_json_ Json *spec_hash = NULL;
    RedisDecisionInput input = {};

    bool valid = redis_spec_parse(seen->object, &spec, NULL) >= 0;
    input.n_members = count_members(seen, (int) spec.replicas);
    if (valid) {
        input.n_wanted_members = (int) spec.replicas;
        input.wanted_shard_size = (int) spec.replicas_per_shard + 1;
        spec_hash = redis_spec_hash(seen->object, &spec);
    } else
        input.n_wanted_members = input.n_members;

    redis_credentials_read(seen, &input);
    redis_certificates_read(seen, &input);

    input.members = new0(RedisMember, input.n_members + 1);
    for (int m = 0; m < input.n_members; m++)
        input.members[m] = observe_member(seen, &input, m, json_as_string(spec_hash));
    return input;
}
