/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/decide.h"

#include "controllers/common/retained.h"
#include "controllers/mysql/backup/plan.h"
#include "controllers/mysql/cluster/data-version.h"
#include "controllers/mysql/cluster/diagnose.h"
#include "controllers/mysql/cluster/upgrade.h"
#include "controllers/mysql/resources/children.h"
#include "controllers/mysql/resources/credentials.h"
#include "controllers/mysql/resources/storage.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

/* A cluster keeps its image until it is restarted, unless it could not begin, or take it on, for lack of it.
 */
static const char *choose_agent_image(const Observation *seen) {
    const char *kept = json_get_string(seen->object, "status", "agentImage");
    const ClusterObservation *live = seen->state;
    bool missing = false, untried = !json_get(seen->object, "status", "topology");

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        Json *pod = member_pod(seen, m);

        missing |= streq(pod_missing_image(pod), kept);
        untried |= pod && !streq(pod_agent_image(pod), kept);
    }
    return !kept || (missing && untried) || live->renewing_agent ? seen->site->agent_image : kept;
}

/* The topology path moves the Service. This only has to agree with it, and never to go back. */
static Route choose_route(const Observation *seen) {
    const Record *record = &((const ClusterObservation *) seen->state)->record;
    const char *name = kube_object_name(seen->object);
    Route current = route_of_service(observation_get(seen, &kind_service, name), name);
    int primary = record->epoch > 0 ? MAX(record->primary.member, 0) : 0;

    if (current.epoch > record->epoch)
        return (Route){current.member == MEMBER_NONE ? primary : current.member, current.epoch};
    return (Route){primary, record->state == RECORD_SERVING ? record->epoch : current.epoch};
}

/* OnDelete replaces no pod by itself, and makes each from the template that it has seen last. */
static void plan_replace_pods(const Observation *seen, Json *set, Json *wanted, Plan *plan) {
    const ClusterObservation *live = seen->state;
    Json *template = json_get(set, "spec", "template"), *goal = json_get(wanted, "spec", "template");

    if (object_is_deleted(set) || !streq(pod_spec_hash(template), pod_spec_hash(goal)) ||
        !streq(pod_agent_image(template), pod_agent_image(goal)) ||
        json_get_int(set, "status", "observedGeneration") != json_get_int(set, "metadata", "generation"))
        return;

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        Json *pod = member_pod(seen, m);
        bool next = live->warm && live->rollout.step == ROLLOUT_REPLACE_POD && live->rollout.member == m;

        /* One that never started need not wait for its turn. */
        bool outdated = !streq(pod_spec_hash(pod), pod_spec_hash(goal)) ||
                        (pod_missing_image(pod) && !streq(pod_agent_image(pod), pod_agent_image(goal)));
        bool stuck = outdated && (pod_is_unschedulable(pod) || pod_missing_image(pod));

        /* The report may be the last word of a pod that has been replaced already. */
        bool misaddressed = live->warm && (live->decision.new_pods & MEMBER_BIT(m)) &&
                            streq(json_get_string(pod, "status", "podIP"), live_contact(live, m)->address);

        if ((next || stuck || misaddressed) && child_is_owned(pod, set))
            plan_remove(plan, &kind_pod, pod, false);
    }
}

/* Returns whether the members may run the spec's version. If status has none yet, *found is the one to store.
 */
static bool plan_version(const Observation *seen, const ClusterSpec *spec, Plan *plan, Trouble *trouble,
                         char **found) {
    if (!data_version_is_unknown(seen->object))
        return true;

    *found = data_version_find(seen, spec, plan, trouble);
    return streq(*found, spec->version);
}

static void plan_children(const Observation *seen, const ClusterSpec *spec, const char *agent_image,
                          Plan *plan, Trouble *trouble, Bootstrap *bootstrap, char **found_version) {
    const char *name = kube_object_name(seen->object);
    unsigned pods = live_pods(seen->state);
    Json *live = observation_get(seen, &kind_stateful_set, name);

    plan_child(plan, (Wanted){&kind_service, primary_service(name, spec, choose_route(seen))});
    plan_child(plan, (Wanted){&kind_service, read_service(name, spec)});
    plan_child(plan, (Wanted){&kind_service, headless_service(name)});
    if (pods > 1)
        plan_child(plan, (Wanted){&kind_disruption_budget,
                                  disruption_budget(name, members_most_on_one_node(seen, (int) pods))});

    /* Its claims count as data, over which no Secret is generated. So the Secrets come first. */
    bool has_credentials = credentials_plan(seen, plan, trouble);

    if (!plan_version(seen, spec, plan, trouble, found_version))
        return;

    plan->complete = true;
    backup_plan(seen, spec, has_credentials, plan, trouble, bootstrap);
    if ((has_credentials || live) && !bootstrap->holds_members) {
        Json *wanted = stateful_set(kube_object_namespace(seen->object), name, spec, agent_image, pods);

        retained_mark_claim_templates(wanted, live);
        plan_child(plan, (Wanted){&kind_stateful_set, wanted});
        plan_replace_pods(seen, live, wanted, plan);
        storage_plan(seen, spec, plan);
    }
}

static void plan_missing_service(const Observation *seen, Json *service, Plan *plan) {
    if (observation_get(seen, &kind_service, kube_object_name(service)))
        json_unref(service);
    else
        plan_child(plan, (Wanted){&kind_service, service});
}

/* While the spec is refused, the children stay as the last valid one made them. Only what failover and
 * routing need is put back, and a Restart makes its pods from the template that the StatefulSet has. */
static void plan_children_unchanged(const Observation *seen, Plan *plan, Trouble *trouble) {
    const ClusterObservation *live = seen->state;
    const char *name = kube_object_name(seen->object);
    Json *set = observation_get(seen, &kind_stateful_set, name);
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    credentials_plan_unchanged(seen, plan, trouble);
    if (!child_is_ours(set, seen->object, LABEL_CLUSTER))
        return;

    cluster_spec_salvage_service(seen->object, &spec);
    plan_missing_service(seen, primary_service(name, &spec, choose_route(seen)), plan);
    plan_missing_service(seen, read_service(name, &spec), plan);
    plan_missing_service(seen, headless_service(name), plan);

    if (!live->goal.frozen || !live->warm || live->rollout.step != ROLLOUT_REPLACE_POD ||
        object_is_deleted(set))
        return;

    Json *pod = member_pod(seen, live->rollout.member);
    if (child_is_owned(pod, set))
        plan_remove(plan, &kind_pod, pod, false);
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

/* Claims go after the StatefulSet, which would make them again. Nothing waits for a pod to end, which on a
 * dead node it never does: Kubernetes keeps a claim for as long as a pod uses it. */
static void plan_deletion(const Observation *seen, Plan *plan) {
    Json *set = observation_get(seen, &kind_stateful_set, kube_object_name(seen->object));

    if (object_has_finalizer(seen->object, "orphan") || (set && !child_is_owned(set, seen->object))) {
        plan->finalized = true; /* the members are to run on */
        return;
    }

    plan->complete = true;
    if (set)
        return;
    JSON_ARRAY_FOREACH (pod, observation_list(seen, &kind_pod))
        if (!object_is_deleted(pod) && pod_spec_hash(pod))
            return;

    if (cluster_deletion_policy(seen->object) == DELETION_DELETE)
        plan_erase(seen, plan);
    plan->finalized = plan->n_removals == 0;
}

void cluster_decide(const Observation *seen, Plan *plan) {
    const ClusterObservation *live = seen->state;
    _cleanup_cluster_spec_ ClusterSpec spec = {};
    _cleanup_trouble_ Trouble trouble = {};
    _cleanup_bootstrap_ Bootstrap bootstrap = {};
    _cleanup_error_ Error error = {};
    _cleanup_free_ char *found_version = NULL;

    if (object_is_deleted(seen->object)) {
        plan_deletion(seen, plan);
        backup_plan_deletion(seen, plan);
        return retained_plan(seen, LABEL_CLUSTER, plan);
    }

    int r = cluster_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        trouble_set(&trouble, "InvalidSpec", "%s", error_message(&error, r));
    if (live->record_error)
        trouble_set(&trouble, "InvalidRecord", "status.topology cannot be read: %s", live->record_error);
    if (live->authority_error)
        trouble_set(&trouble, "SecretInvalid",
                    "The certificate authority in Secret %s-internal is of no use: %s",
                    kube_object_name(seen->object), live->authority_error);
    if (seen->trouble.reason)
        trouble_set(&trouble, seen->trouble.reason, "%s", seen->trouble.message);

    bool accepted = r >= 0;
    if (accepted && upgrade_check(seen, &spec, &error) < 0) {
        trouble_set(&trouble, "UpgradeRefused", "spec.version: %s", error_message(&error, -EOPNOTSUPP));
        accepted = false;
    }

    const char *agent_image = choose_agent_image(seen);
    if (live->decided && accepted)
        plan_children(seen, &spec, agent_image, plan, &trouble, &bootstrap, &found_version);
    else if (live->decided)
        plan_children_unchanged(seen, plan, &trouble);
    if (cluster_is_paused(seen->object))
        plan_drop_changes(plan);
    retained_plan(seen, LABEL_CLUSTER, plan);

    cluster_decide_status(seen, r >= 0 ? &spec : NULL, agent_image, &trouble, plan);
    if (plan->status && data_version_is_unknown(seen->object))
        plan_status(plan, "version", json_string(found_version));
    backup_plan_status(seen, r >= 0 ? &spec : NULL, &bootstrap, plan);
}
