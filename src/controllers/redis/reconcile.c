/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/reconcile.h"

#include "controllers/common/retained.h"
#include "controllers/redis/resources/certificates.h"
#include "controllers/redis/resources/children.h"
#include "controllers/redis/resources/credentials.h"
#include "controllers/redis/resources/inventory.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

static const char *agent_image(Json *pod) {
    return json_get_string(json_find(json_get(pod, "spec", "initContainers"), "name", CONTAINER_AGENT),
                           "image");
}

/* A new agent image alone restarts no pod, but it may be what one that cannot start is waiting for. */
static bool is_made_from(Json *pod, Json *template) {
    return redis_pod_is_current(pod, redis_pod_spec_hash(template)) &&
           !(streq(redis_pod_missing_image(pod), agent_image(pod)) &&
             !streq(agent_image(pod), agent_image(template)));
}

/* A pod that cannot start need not wait for its turn, unless the new spec is known to be no better. Nor need
 * one without a certificate once the others require it. */
static void plan_restarts(const Observation *seen, Json *wanted, Json *summary, Plan *plan) {
    Json *set = redis_live_stateful_set(seen), *template = json_get(set, "spec", "template");
    Json *goal = json_get(wanted, "spec", "template");

    if (!redis_pod_is_current(template, redis_pod_spec_hash(goal)) ||
        !streq(agent_image(template), agent_image(goal)) ||
        json_get_int(set, "status", "observedGeneration") != json_get_int(set, "metadata", "generation"))
        return;

    bool promising = true;
    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod))
        promising = promising && !(is_made_from(pod, goal) && redis_pod_blocker(pod));

    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod)) {
        bool stuck = promising && !is_made_from(pod, goal) && redis_pod_blocker(pod);
        bool shut_out = !redis_pod_has_certificate(pod) && redis_tls_is_required(seen);

        if (streq(kube_object_uid(pod), json_get_string(summary, "restart")) ||
            ((stuck || shut_out) && child_is_owned(pod, set)))
            plan_remove(plan, &kind_pod, pod, false);
    }
}

static void plan_growth(Json *claim, const RedisSpec *spec, Plan *plan) {
    uint64_t have, want;

    if (object_is_deleted(claim) || claim_is_unbound(claim) ||
        quantity_parse(strempty(claim_request(claim)), &have) < 0 ||
        quantity_parse(spec->storage, &want) < 0 || have >= want)
        return;

    claim_plan_growth(plan, claim, spec->storage);
}

static void plan_members(const Observation *seen, const RedisSpec *spec, Json *summary, Plan *plan,
                         Trouble *fault) {
    const char *name = kube_object_name(seen->object);
    bool released = json_get_bool(summary, "release");
    int pods = redis_pods_needed(seen, (int) spec->replicas, released);

    plan_child(plan, (Wanted){&kind_service, redis_service(name, false)});
    plan_child(plan, (Wanted){&kind_service, redis_service(name, true)});
    plan_child(plan, (Wanted){&kind_config_map, redis_config_map(seen, spec)});
    plan_child(plan, (Wanted){&kind_disruption_budget,
                              redis_disruption_budget(name, members_most_on_one_node(seen, pods))});
    bool has_certificates = redis_certificates_plan(seen, json_get_bool(summary, "certified"), plan, fault);
    if (!redis_credentials_plan(seen, plan, fault) || !has_certificates)
        return;

    Json *set =
        redis_stateful_set(seen->object, spec, seen->site ? seen->site->agent_image : MYSQLOP_IMAGE, pods);
    retained_mark_claim_templates(set, redis_live_stateful_set(seen));
    plan_child(plan, (Wanted){&kind_stateful_set, set});
    plan_restarts(seen, set, summary, plan);

    for (int m = 0; m < (int) spec->replicas; m++)
        plan_growth(member_claim(seen, m), spec, plan);
    for (int m = (int) spec->replicas; m < REDIS_MEMBERS_MAX; m++) {
        Json *claim = member_claim(seen, m);

        if (released || (m >= pods && claim_is_unbound(claim) && !member_pod(seen, m)))
            plan_remove(plan, &kind_claim, claim, false);
    }
}

/* Claims go after the StatefulSet and its pods, which would have them made again. */
static void plan_deletion(const Observation *seen, Plan *plan) {
    _cleanup_free_ char *name = child_name(kube_object_name(seen->object), CHILD_SECRET);
    Json *set = redis_live_stateful_set(seen), *secret = observation_get(seen, &kind_secret, name);

    if (object_has_finalizer(seen->object, "orphan") || (set && !child_is_owned(set, seen->object))) {
        plan->finalized = true;
        return;
    }

    plan->complete = true;
    if (set)
        return;
    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod))
        if (redis_pod_spec_hash(pod) && !object_is_deleted(pod))
            return;

    if (streq(json_get_string(seen->object, "spec", "deletionPolicy"), "Delete")) {
        for (int m = 0; m < REDIS_MEMBERS_MAX; m++)
            plan_remove(plan, &kind_claim, member_claim(seen, m), false);
        if (child_is_ours(secret, seen->object, REDIS_LABEL_CLUSTER))
            plan_remove(plan, &kind_secret, secret, false);
    }
    plan->finalized = plan->n_removals == 0;
}

void redis_reconcile(const Observation *seen, Json *summary, Plan *plan) {
    _cleanup_redis_spec_ RedisSpec spec = {};
    _cleanup_trouble_ Trouble fault = {};
    _cleanup_error_ Error error = {};

    if (object_is_deleted(seen->object)) {
        plan_deletion(seen, plan);
        retained_plan(seen, REDIS_LABEL_CLUSTER, plan);
        return;
    }

    if (!json_equal(json_get(summary, "generation"), json_get(seen->object, "metadata", "generation")))
        summary = NULL;

    int r = redis_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        trouble_set(&fault, "InvalidSpec", "%s", error_message(&error, r));
    if (seen->trouble.reason)
        trouble_set(&fault, seen->trouble.reason, "%s", seen->trouble.message);
    if (r >= 0)
        plan_members(seen, &spec, summary, plan, &fault);
    retained_plan(seen, REDIS_LABEL_CLUSTER, plan);

    /* Status waits for a look at the members, or a daemon that starts would write that it knows nothing. */
    if (summary || streq(seen->trouble.reason, "Forbidden"))
        redis_plan_status(seen, r >= 0 ? &spec : NULL, summary, &fault, plan);
}
