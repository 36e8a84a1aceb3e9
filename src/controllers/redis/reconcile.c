/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/reconcile.h"

#include "api/names.h"
#include "controllers/common/retained.h"
#include "controllers/common/stateful.h"
#include "controllers/redis/resources/certificates.h"
#include "controllers/redis/resources/children.h"
#include "controllers/redis/resources/credentials.h"
#include "controllers/redis/resources/inventory.h"
#include "controllers/redis/status.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

/* Whether a new pod from the template would be no different, as far as a restart is concerned. A new agent
 * image alone restarts no pod, unless the pod is stuck on an agent image that cannot be pulled. */
static bool pod_matches_template(Json *pod, Json *template) {
    const char *agent_image = redis_pod_agent_image(pod);

    if (!redis_pod_is_current(pod, redis_pod_spec_hash(template)))
        return false;
    if (streq(redis_pod_missing_image(pod), agent_image))
        return streq(agent_image, redis_pod_agent_image(template));
    return true;
}

/* Whether a pod that is deleted now would be replaced by one from the wanted template. */
static bool stateful_set_has_template(Json *live, Json *wanted_template) {
    Json *template = json_get(live, "spec", "template");

    return redis_pod_is_current(template, redis_pod_spec_hash(wanted_template)) &&
           streq(redis_pod_agent_image(template), redis_pod_agent_image(wanted_template)) &&
           json_get_int(live, "status", "observedGeneration") == json_get_int(live, "metadata", "generation");
}

/* Whether a pod that is made from the template already cannot start. */
static bool template_is_known_to_fail(const Observation *seen, Json *template) {
    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod))
        if (pod_matches_template(pod, template) && redis_pod_blocker(pod) != REDIS_POD_NOT_BLOCKED)
            return true;
    return false;
}

/* Deletes the pod that the poll has chosen, whose UID may be NULL. Two kinds of pod need not wait to be
 * chosen, since they serve nobody: an outdated pod that cannot start, unless the new template is known to be
 * no better, and a pod without a certificate once the other members require TLS. */
static void plan_restarts(const Observation *seen, Json *wanted, const char *chosen_uid, Plan *plan) {
    Json *set = redis_live_stateful_set(seen), *template = json_get(wanted, "spec", "template");

    if (!stateful_set_has_template(set, template))
        return;

    bool template_fails = template_is_known_to_fail(seen, template);
    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod)) {
        bool chosen = streq(kube_object_uid(pod), chosen_uid);
        bool blocked = !template_fails && !pod_matches_template(pod, template) &&
                       redis_pod_blocker(pod) != REDIS_POD_NOT_BLOCKED;
        bool lacks_certificate = !redis_pod_has_certificate(pod) && redis_tls_is_required(seen);

        if (chosen || ((blocked || lacks_certificate) && child_is_owned(pod, set)))
            plan_remove(plan, &kind_pod, pod, false);
    }
}

static void plan_claim_growth(Json *claim, const RedisSpec *spec, Plan *plan) {
    uint64_t have, want;

    if (object_is_deleted(claim) || claim_is_unbound(claim))
        return;
    if (quantity_parse(strempty(claim_request(claim)), &have) < 0 || quantity_parse(spec->storage, &want) < 0)
        return;
    if (have < want)
        claim_plan_growth(plan, claim, spec->storage);
}

static void plan_claims(const Observation *seen, const RedisSpec *spec, int n_pods, bool scale_down,
                        Plan *plan) {
    for (int m = 0; m < (int) spec->replicas; m++)
        plan_claim_growth(member_claim(seen, m), spec, plan);

    for (int m = (int) spec->replicas; m < REDIS_MEMBERS_MAX; m++) {
        Json *claim = member_claim(seen, m);
        bool never_used = m >= n_pods && claim_is_unbound(claim) && !member_pod(seen, m);

        if (scale_down || never_used)
            plan_remove(plan, &kind_claim, claim, false);
    }
}

/* The summary may be NULL. */
static void plan_children(const Observation *seen, const RedisSpec *spec, const RedisSummary *summary,
                          Plan *plan, Trouble *trouble) {
    const char *name = kube_object_name(seen->object);
    bool scale_down = summary && summary->scale_down;
    int n_pods = redis_pods_needed(seen, (int) spec->replicas, scale_down);

    plan_child(plan, (DesiredChild){&kind_service, redis_service(name, false)});
    plan_child(plan, (DesiredChild){&kind_service, redis_service(name, true)});
    plan_child(plan, (DesiredChild){&kind_config_map, redis_config_map(seen, spec)});
    plan_child(plan, (DesiredChild){&kind_disruption_budget,
                                    redis_disruption_budget(name, members_most_on_one_node(seen, n_pods))});

    bool has_certificates = redis_certificates_plan(seen, summary && summary->all_use_tls, plan, trouble);
    bool has_credentials = redis_credentials_plan(seen, plan, trouble);
    if (!has_certificates || !has_credentials)
        return;

    const char *agent_image = seen->operator_info ? seen->operator_info->agent_image : MYSQLOP_IMAGE;
    Json *set = redis_stateful_set(seen->object, spec, agent_image, n_pods);
    retained_mark_claim_templates(set, redis_live_stateful_set(seen));
    plan_child(plan, (DesiredChild){&kind_stateful_set, set});

    plan_restarts(seen, set, summary ? summary->restart_pod_uid : NULL, plan);
    plan_claims(seen, spec, n_pods, scale_down, plan);
}

/* The claims are deleted only after the StatefulSet and its pods, or Kubernetes would create them again. */
static void plan_deletion(const Observation *seen, Plan *plan) {
    _cleanup_free_ char *name = child_name(kube_object_name(seen->object), CHILD_SECRET);
    Json *set = redis_live_stateful_set(seen), *secret = observation_get(seen, &kind_secret, name);

    /* With --cascade=orphan the pods keep running, so their claims and the password have to stay too. */
    if (object_has_finalizer(seen->object, "orphan") || (set && !child_is_owned(set, seen->object))) {
        plan->finalized = true;
        return;
    }

    /* A complete plan without children deletes them all. */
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

void redis_reconcile(const Observation *seen, const RedisSummary *summary, Plan *plan) {
    _cleanup_redis_spec_ RedisSpec spec = {};
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_error_ Error error = {};

    if (object_is_deleted(seen->object)) {
        plan_deletion(seen, plan);
        retained_plan(seen, REDIS_LABEL_CLUSTER, plan);
        return;
    }

    if (summary && summary->generation != json_get_int(seen->object, "metadata", "generation"))
        summary = NULL;

    int r = redis_spec_parse(seen->object, &spec, &error);
    bool valid = r >= 0;
    if (!valid)
        trouble_set(&trouble, "InvalidSpec", "%s", error_message(&error, r));
    if (seen->trouble.reason)
        trouble_set(&trouble, seen->trouble.reason, "%s", seen->trouble.message);
    if (valid)
        plan_children(seen, &spec, summary, plan, &trouble);
    retained_plan(seen, REDIS_LABEL_CLUSTER, plan);

    /* The status waits for a poll, or a daemon that has just started would write that it knows nothing of the
     * members. But no poll will come if the daemon may not watch what it needs. */
    if (summary)
        redis_plan_status(seen, valid ? &spec : NULL, summary, &trouble, plan);
    else if (streq(seen->trouble.reason, "Forbidden"))
        redis_plan_failed_status(seen, &trouble, plan);
}
