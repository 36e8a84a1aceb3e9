/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/redis/status.h"

#include "api/names.h"
#include "controllers/common/stateful.h"
#include "controllers/redis/resources/inventory.h"
#include "lib/base/text.h"

/* A new pod is often unschedulable for a moment, for instance until its claim is bound. */
#define SCHEDULING_GRACE (10 * USEC_PER_SEC)

typedef enum Phase {
    PHASE_CREATING,
    PHASE_RUNNING,
    PHASE_SCALING,
    PHASE_UPDATING,
    PHASE_DEGRADED,
    PHASE_FAILED,
} Phase;

static const char *const phase_names[] = {
    [PHASE_CREATING] = "Creating", [PHASE_RUNNING] = "Running",   [PHASE_SCALING] = "Scaling",
    [PHASE_UPDATING] = "Updating", [PHASE_DEGRADED] = "Degraded", [PHASE_FAILED] = "Failed",
};

static const char *const role_names[] = {
    [REDIS_ROLE_UNKNOWN] = NULL,
    [REDIS_ROLE_MASTER] = "Master",
    [REDIS_ROLE_REPLICA] = "Replica",
    [REDIS_ROLE_SPARE] = "Spare",
};

static bool is_within_scheduling_grace(const Observation *seen, Json *pod) {
    usec_t created = 0;

    if (timestamp_parse(json_get_string(pod, "metadata", "creationTimestamp"), &created) < 0)
        return false;
    return seen->now < created + SCHEDULING_GRACE;
}

/* Sets the trouble if the pod cannot start. */
static void diagnose_pod(const Observation *seen, Json *pod, Plan *plan, Trouble *trouble) {
    const char *name = kube_object_name(pod);

    switch (redis_pod_blocker(pod)) {
    case REDIS_POD_NOT_BLOCKED:
        break;
    case REDIS_POD_IMAGE_MISSING:
        trouble_set(trouble, "ImageMissing",
                    "The node of %s cannot pull image %s. Check the name and imagePullSecrets, or import it.",
                    name, redis_pod_missing_image(pod));
        break;
    case REDIS_POD_CONTAINER_FAILING:
        trouble_set(trouble, "ContainerFailing", "The server of %s does not start. See kubectl logs %s.",
                    name, name);
        break;
    case REDIS_POD_UNSCHEDULABLE:
        if (is_within_scheduling_grace(seen, pod))
            plan_requeue(plan, SCHEDULING_GRACE);
        else
            trouble_set(trouble, "Unschedulable", "No node can take %s: %s", name,
                        strempty(json_get_string(object_get_condition(pod, "PodScheduled"), "message")));
        break;
    }
}

static Json *member_name_to_json(const Observation *seen, int m) {
    _cleanup_free_ char *name = member_name(kube_object_name(seen->object), (unsigned) m);

    return json_string(name);
}

static void plan_members(const Observation *seen, const RedisSummary *summary, Plan *plan, Trouble *trouble) {
    Json *members = json_new_array();
    int n_pods = 0, n_ready = 0;

    for (int m = 0; m < summary->n_members; m++) {
        const RedisMemberSummary *member = &summary->members[m];
        _cleanup_trouble_ Trouble pod_trouble = {};
        Json *pod = member_pod(seen, m);

        if (member->role == REDIS_ROLE_UNKNOWN)
            diagnose_pod(seen, pod, plan, &pod_trouble);
        if (pod_trouble.reason)
            trouble_set(trouble, pod_trouble.reason, "%s", pod_trouble.message);

        const char *message = pod_trouble.message ?: member->why_not_ready;
        n_pods += pod != NULL;
        n_ready += !message;
        json_append(members, JSON_OBJECT({"name", member_name_to_json(seen, m)},
                                         {"node", json_ref(json_get(pod, "spec", "nodeName"))},
                                         {"role", json_string(role_names[member->role])},
                                         {"ready", json_boolean(!message)},
                                         {"version", json_string(member->version)},
                                         {"message", json_string(message)}));
    }

    plan_status(plan, "members", members);
    plan_status(plan, "replicas", json_int(n_pods));
    plan_status(plan, "readyReplicas", json_int(n_ready));
}

static Json *shards_to_json(const Observation *seen, const RedisSummary *summary) {
    Json *shards = json_new_array();

    for (int master = 0; master < summary->n_members; master++) {
        if (summary->members[master].n_slots == 0)
            continue;

        Json *replicas = json_new_array();
        for (int m = 0; m < summary->n_members; m++)
            if (summary->members[m].master == master)
                json_append(replicas, member_name_to_json(seen, m));
        json_append(shards, JSON_OBJECT({"master", member_name_to_json(seen, master)},
                                        {"replicas", replicas},
                                        {"slots", json_int(summary->members[master].n_slots)}));
    }
    return shards;
}

/* status.phase is the only record of a creation, scaling or update that is under way, and outlasts the
 * daemon. A phase that this daemon does not know counts as none of those. */
static Phase stored_phase(const Observation *seen) {
    const char *name = json_get_string(seen->object, "status", "phase");
    if (!name)
        return PHASE_CREATING;

    int phase = text_lookup(phase_names, ELEMENTSOF(phase_names), name);
    return phase < 0 ? PHASE_RUNNING : (Phase) phase;
}

/* Creating, Scaling and Updating last until nothing is pending or there is trouble. Otherwise their final
 * steps, such as a replica that catches up, would show as Degraded. */
static Phase choose_phase(const Observation *seen, const RedisSpec *spec, const RedisSummary *summary,
                          const Trouble *trouble) {
    Phase previous = stored_phase(seen);
    Phase unhealthy = summary->not_serving.reason ? PHASE_FAILED : PHASE_DEGRADED;
    bool adds_members = spec && spec->replicas > json_length(json_get(seen->object, "status", "members"));

    if (trouble->reason)
        return unhealthy;
    if (!summary->pending.reason)
        return PHASE_RUNNING;
    if (previous == PHASE_CREATING)
        return previous;
    if (summary->scaling || adds_members)
        return PHASE_SCALING;
    if (summary->updating)
        return PHASE_UPDATING;
    if (previous == PHASE_SCALING || previous == PHASE_UPDATING)
        return previous;
    return unhealthy;
}

static Condition false_condition(const char *type, const Trouble *cause, ConditionEvent announce) {
    return (Condition){type, false, cause->reason, cause->message, announce};
}

/* Trouble does not make a cluster unready while every slot is served. */
static Condition ready_condition(const RedisSummary *summary, const Trouble *trouble, Phase phase) {
    if (!summary->not_serving.reason)
        return (Condition){CONDITION_READY, true, "Serving", "Every slot is served.", CONDITION_EVENT_NORMAL};
    if (trouble->reason)
        return false_condition(CONDITION_READY, trouble, CONDITION_EVENT_WARNING);
    return false_condition(CONDITION_READY, &summary->not_serving,
                           phase == PHASE_FAILED ? CONDITION_EVENT_WARNING : CONDITION_EVENT_NONE);
}

static Condition healthy_condition(const RedisSummary *summary, const Trouble *trouble) {
    if (trouble->reason)
        return false_condition(CONDITION_HEALTHY, trouble, CONDITION_EVENT_WARNING);
    if (summary->pending.reason)
        return false_condition(CONDITION_HEALTHY, &summary->pending, CONDITION_EVENT_NONE);
    return (Condition){CONDITION_HEALTHY, true, "AsSpecified", "All members are as specified.",
                       CONDITION_EVENT_NORMAL};
}

static Condition failover_ready_condition(const RedisSummary *summary) {
    if (summary->not_failover_ready.reason)
        return false_condition(CONDITION_FAILOVER_READY, &summary->not_failover_ready, CONDITION_EVENT_NONE);
    return (Condition){CONDITION_FAILOVER_READY, true, "Spread",
                       "The cluster would survive the loss of any one node."};
}

/* redis_spec_parse() takes status.version as the default for spec.version, so it must never be dropped. */
static Json *stored_version(const Observation *seen) {
    return json_ref(json_get(seen->object, "status", "version"));
}

void redis_plan_status(const Observation *seen, const RedisSpec *spec, const RedisSummary *summary,
                       Trouble *trouble, Plan *plan) {
    plan_members(seen, summary, plan, trouble);
    plan_status(plan, "shards", shards_to_json(seen, summary));
    plan_status(plan, "selector", json_stringf(REDIS_LABEL_CLUSTER "=%s", kube_object_name(seen->object)));
    plan_status(plan, "version", spec ? json_string(spec->version) : stored_version(seen));

    if (summary->blocked)
        trouble_set(trouble, summary->pending.reason, "%s", summary->pending.message);

    Phase phase = choose_phase(seen, spec, summary, trouble);
    plan_status(plan, "phase", json_string(phase_names[phase]));
    plan_condition(plan, seen, ready_condition(summary, trouble, phase));
    plan_condition(plan, seen, healthy_condition(summary, trouble));
    plan_condition(plan, seen, failover_ready_condition(summary));
}

void redis_plan_failed_status(const Observation *seen, const Trouble *trouble, Plan *plan) {
    plan_status(plan, "phase", json_string(phase_names[PHASE_FAILED]));
    plan_status(plan, "version", stored_version(seen));
    plan_condition(plan, seen, false_condition(CONDITION_READY, trouble, CONDITION_EVENT_WARNING));
    plan_condition(plan, seen, false_condition(CONDITION_HEALTHY, trouble, CONDITION_EVENT_WARNING));
}
