/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/decide.h"

#include "controllers/common/retained.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/backup/plan.h"
#include "controllers/mysql/backup/status.h"
#include "controllers/mysql/bootstrap/seed.h"
#include "controllers/mysql/cluster/data-version.h"
#include "controllers/mysql/cluster/source-status.h"
#include "controllers/mysql/cluster/status.h"
#include "controllers/mysql/cluster/upgrade.h"
#include "controllers/mysql/resources/children.h"
#include "controllers/mysql/resources/source-secrets.h"
#include "controllers/mysql/resources/stateful-set.h"
#include "controllers/mysql/resources/storage.h"
#include "controllers/mysql/routing/router-plan.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

/* A cluster keeps its agent image until a Restart, so that a new daemon restarts no member. The exception is
 * an image that cannot be pulled and has not yet worked for all members: the daemon's own is tried in its
 * place. */
static const char *choose_agent_image(const Observation *seen, const ClusterObservation *cluster,
                                      const ClusterSpec *spec) {
    const char *kept = json_get_string(seen->object, "status", "agentImage");
    bool cannot_pull = false, unproven = !json_get(seen->object, "status", "topology");

    if (!kept || cluster->renewing_agent)
        return seen->operator_info->agent_image;

    /* The agent of 0.1.0 would pass TZ on to mysqld. The new variable restarts the members anyway. */
    if (spec && json_find(spec->pod_extras.env, "name", "TZ") && members_not_announcing(cluster->failover))
        return seen->operator_info->agent_image;

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        Json *pod = member_pod(seen, m);

        cannot_pull |= streq(pod_missing_image(pod), kept);
        unproven |= pod && !streq(pod_agent_image(pod), kept);
    }
    return cannot_pull && unproven ? seen->operator_info->agent_image : kept;
}

/* Moving a Service is the job of routing/routing.c. The Service that a pass applies only has to agree with
 * that, and must never go back to an older record. */
static Route choose_route(Route current, const Record *record) {
    int primary = record->epoch > 0 ? MAX(record->primary.member, 0) : 0;

    if (current.routers)
        return current;
    if (current.epoch > record->epoch)
        return (Route){current.member == MEMBER_NONE ? primary : current.member, current.epoch};
    return (Route){primary, record->state == RECORD_SERVING ? record->epoch : current.epoch};
}

static Json *wanted_service(const Observation *seen, const ClusterObservation *cluster, Child child,
                            const ClusterSpec *spec) {
    const char *name = kube_object_name(seen->object);
    _cleanup_free_ char *service = child_name(name, child);
    Route current = route_of_service(observation_get(seen, &kind_service, service), name);

    return client_service(name, child, spec, choose_route(current, cluster->failover->record));
}

static bool rollout_replaces(const ClusterObservation *cluster, int member) {
    return cluster->failover->links_tried && cluster->rollout->step == ROLLOUT_REPLACE_POD &&
           cluster->rollout->member == member;
}

/* An outdated pod that has never started need not wait for the rollout to reach it. */
static bool pod_is_stuck_and_outdated(Json *pod, Json *template) {
    bool same_spec = streq(pod_spec_hash(pod), pod_spec_hash(template));

    if (pod_missing_image(pod))
        return !same_spec || !streq(pod_agent_image(pod), pod_agent_image(template));
    return !same_spec && (pod_is_unschedulable(pod) || pod_is_initializing(pod));
}

/* The addresses are compared because the report may be the last one of a pod that has been
 * replaced already. */
static bool pod_needs_new_address(const FailoverState *failover, int member, Json *pod) {
    return failover->links_tried && (failover->decision.new_pods & MEMBER_BIT(member)) &&
           streq(json_get_string(pod, "status", "podIP"), failover_contact(failover, member)->address);
}

/* Kubernetes makes a new pod from the template that its StatefulSet controller has seen last. So no pod is
 * deleted until that is the template that we want. */
static void plan_replace_pods(const Observation *seen, const ClusterObservation *cluster, Json *set,
                              Json *wanted, Plan *plan) {
    Json *present = json_get(set, "spec", "template"), *template = json_get(wanted, "spec", "template");

    if (object_is_deleted(set) || !streq(pod_spec_hash(present), pod_spec_hash(template)) ||
        !streq(pod_agent_image(present), pod_agent_image(template)) ||
        json_get_int(set, "status", "observedGeneration") != json_get_int(set, "metadata", "generation"))
        return;

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        Json *pod = member_pod(seen, m);
        bool replace = rollout_replaces(cluster, m) || pod_is_stuck_and_outdated(pod, template) ||
                       pod_needs_new_address(cluster->failover, m, pod);

        if (replace && child_is_owned(pod, set))
            plan_remove(plan, &kind_pod, pod, false);
    }
}

/* What planning the children finds out for the status. */
typedef struct Findings {
    Trouble trouble;
    Trouble source; /* with spec.source or its Secrets, which does not make the cluster unhealthy */
    BackupFindings backup;
    char *data_version; /* from data_version_find() */
} Findings;

static void findings_done(Findings *findings) {
    trouble_done(&findings->trouble);
    trouble_done(&findings->source);
    backup_findings_done(&findings->backup);
    free(findings->data_version);
}

static void plan_children(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                          const char *agent_image, Plan *plan, Findings *findings) {
    const char *name = kube_object_name(seen->object);
    unsigned pods = cluster_wanted_pods(cluster);
    Json *set = observation_get(seen, &kind_stateful_set, name);

    plan_child(plan,
               (DesiredChild){&kind_service, wanted_service(seen, cluster, CHILD_SERVICE_PRIMARY, spec)});
    plan_child(plan, (DesiredChild){&kind_service, wanted_service(seen, cluster, CHILD_SERVICE_READ, spec)});
    plan_child(plan, (DesiredChild){&kind_service, headless_service(name)});
    if (pods > 1)
        plan_child(plan, (DesiredChild){&kind_disruption_budget,
                                        disruption_budget(name, members_most_on_one_node(seen, (int) pods))});

    /* The Secrets must exist before the StatefulSet: its claims count as data, over which no Secret is
     * generated. */
    const MemberFacts facts = {cluster->dns_domain, cluster->public_key};
    bool has_credentials = credentials_plan(seen, cluster->credentials, &facts, plan, &findings->trouble);

    /* If the data has another version than the default, that is stored first, and the next pass parses it. */
    if (data_version_is_unknown(seen->object)) {
        findings->data_version = data_version_find(seen, spec, plan, &findings->trouble);
        if (!streq(findings->data_version, spec->version))
            return;
    }

    plan->complete = router_plan(seen, cluster, spec, agent_image, plan);
    backup_plan(seen, cluster, spec, has_credentials, plan, &findings->trouble, &findings->backup);
    if ((!has_credentials && !set) || findings->backup.bootstrap.holds_members)
        return;

    Json *wanted = stateful_set(kube_object_namespace(seen->object), name, spec, agent_image, pods);
    retained_mark_claim_templates(wanted, set);
    plan_child(plan, (DesiredChild){&kind_stateful_set, wanted});
    plan_replace_pods(seen, cluster, set, wanted, plan);
    storage_plan(seen, spec, plan);
}

static void plan_missing_service(const Observation *seen, Json *service, Plan *plan) {
    if (observation_get(seen, &kind_service, kube_object_name(service)))
        json_unref(service);
    else
        plan_child(plan, (DesiredChild){&kind_service, service});
}

/* While the spec is refused, the children stay as the last valid one made them. Only what failover and
 * routing need is put back, and a Restart makes its pods from the template that the StatefulSet has. */
static void plan_children_unchanged(const Observation *seen, const ClusterObservation *cluster, Plan *plan,
                                    Trouble *trouble) {
    const char *name = kube_object_name(seen->object);
    Json *set = observation_get(seen, &kind_stateful_set, name);
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    credentials_plan_unchanged(seen, cluster->credentials, plan, trouble);
    if (!child_is_ours(set, seen->object, LABEL_CLUSTER))
        return;

    cluster_spec_salvage_service(seen->object, &spec);
    plan_missing_service(seen, wanted_service(seen, cluster, CHILD_SERVICE_PRIMARY, &spec), plan);
    plan_missing_service(seen, wanted_service(seen, cluster, CHILD_SERVICE_READ, &spec), plan);
    plan_missing_service(seen, headless_service(name), plan);

    /* upgrade_check() may refuse a spec that the rollout still takes for valid, and that must replace
     * no pod. */
    if (!cluster->goal->spec_refused || object_is_deleted(set))
        return;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (rollout_replaces(cluster, m) && child_is_owned(member_pod(seen, m), set))
            plan_remove(plan, &kind_pod, member_pod(seen, m), false);
}

static bool is_member_claim(const Observation *seen, Json *claim) {
    MEMBER_FOREACH (member, MEMBERS_ALL)
        if (claim == member_claim(seen, member))
            return true;
    return false;
}

static void plan_erase(const Observation *seen, Plan *plan) {
    JSON_ARRAY_FOREACH (claim, observation_list(seen, &kind_claim))
        if (is_member_claim(seen, claim))
            plan_remove(plan, &kind_claim, claim, false);

    for (Credential credential = 0; credential < CREDENTIAL_COUNT; credential++) {
        _cleanup_free_ char *name = credential_name(kube_object_name(seen->object), credential);
        Json *secret = observation_get(seen, &kind_secret, name);

        if (child_is_ours(secret, seen->object, LABEL_CLUSTER))
            plan_remove(plan, &kind_secret, secret, false);
    }
}

/* The claims are deleted after the StatefulSet, which would make them again. Nothing waits for a pod to end,
 * which on a dead node it never does. That is safe, since Kubernetes keeps a claim for as long as a pod uses
 * it. */
static void plan_deletion(const Observation *seen, Plan *plan) {
    Json *set = observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));

    if (object_has_finalizer(seen->object, "orphan") || (set && !child_is_owned(set, seen->object))) {
        plan->finalized = true; /* the members are to keep running */
        return;
    }

    plan->complete = true; /* with no children in it, so all are deleted */
    if (set)
        return;
    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod))
        if (!object_is_deleted(pod) && pod_spec_hash(pod))
            return;

    if (cluster_deletion_policy(seen->object) == DELETION_DELETE)
        plan_erase(seen, plan);
    plan->finalized = plan->n_removals == 0;
}

static void check_inputs(const Observation *seen, const ClusterObservation *cluster, Trouble *trouble) {
    if (cluster->failover->record_error)
        trouble_set(trouble, "InvalidRecord", "status.topology cannot be read: %s",
                    cluster->failover->record_error);
    if (cluster->credentials->authority_error)
        trouble_set(trouble, "SecretInvalid",
                    "The certificate authority in Secret %s-internal cannot be used: %s",
                    kube_object_name(seen->object), cluster->credentials->authority_error);
    if (seen->trouble.reason)
        trouble_set(trouble, seen->trouble.reason, "%s", seen->trouble.message);
}

void cluster_decide(const Observation *seen, const ClusterObservation *cluster, Plan *plan) {
    _cleanup_cluster_spec_ ClusterSpec parsed = {};
    _cleanup_(findings_done) Findings findings = {};
    _cleanup_error_ Error error = {};

    if (object_is_deleted(seen->object)) {
        plan_deletion(seen, plan);
        backup_plan_deletion(seen, cluster, plan);
        return retained_plan(seen, LABEL_CLUSTER, plan);
    }

    int r = cluster_spec_parse(seen->object, &parsed, &error);
    if (r < 0)
        trouble_set(&findings.trouble, "InvalidSpec", "%s", error_message(&error, r));
    check_inputs(seen, cluster, &findings.trouble);

    /* Every pass has to ask for the source's Secrets, or they would leave the cache. */
    source_secrets_check(seen, plan, &findings.source);

    const ClusterSpec *spec = r >= 0 ? &parsed : NULL;
    bool accepted = spec;
    if (spec && upgrade_check(seen, cluster, spec, &error) < 0) {
        trouble_set(&findings.trouble, "UpgradeRefused", "spec.version: %s",
                    error_message(&error, -EOPNOTSUPP));
        accepted = false;
    }

    const char *agent_image = choose_agent_image(seen, cluster, spec);
    if (cluster->failover->decided && accepted)
        plan_children(seen, cluster, spec, agent_image, plan, &findings);
    else if (cluster->failover->decided)
        plan_children_unchanged(seen, cluster, plan, &findings.trouble);
    if (cluster_is_paused(seen->object))
        plan_drop_changes(plan);
    retained_plan(seen, LABEL_CLUSTER, plan);

    if (!cluster_plan_status(seen, cluster, spec, agent_image, &findings.trouble, plan))
        return;
    if (data_version_is_unknown(seen->object))
        plan_status(plan, "version", json_string(findings.data_version));
    if (findings.backup.bootstrap.holds_members) /* until there are members, spec.storage may be lowered */
        plan_status(plan, "storage", NULL);
    source_plan_status(seen, cluster, &findings.source, plan);
    backup_plan_status(seen, cluster, spec, &findings.backup, plan);
    seed_plan_status(seen, cluster, findings.backup.bootstrap.seed, plan);
}
