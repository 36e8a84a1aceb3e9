/* SPDX-License-Identifier: Apache-2.0 */
#include "api/names.h"
#include "controllers/redis/reconcile.h"
#include "controllers/redis/resources/inventory.h"
#include "lib/base/text.h"

#define PATIENCE_SCHEDULER (10 * USEC_PER_SEC)

static void diagnose(const Observation *seen, Json *pod, Plan *plan, Trouble *trouble) {
    const char *obstacle = redis_pod_blocker(pod), *name = kube_object_name(pod);
    usec_t created = 0;

    if (streq(obstacle, "ImageMissing"))
        trouble_set(trouble, obstacle,
                    "The node of %s cannot pull image %s. Check the name and imagePullSecrets, or import it.",
                    name, redis_pod_missing_image(pod));
    else if (streq(obstacle, "ContainerFailing"))
        trouble_set(trouble, obstacle, "The server of %s does not start. See kubectl logs %s.", name, name);
    else if (obstacle &&
             timestamp_parse(json_get_string(pod, "metadata", "creationTimestamp"), &created) >= 0 &&
             seen->now < created + PATIENCE_SCHEDULER)
        plan_requeue(plan, PATIENCE_SCHEDULER);
    else if (obstacle)
        trouble_set(trouble, obstacle, "No node can take %s: %s", name,
                    strempty(json_get_string(object_get_condition(pod, "PodScheduled"), "message")));
}

static void plan_member_status(const Observation *seen, Json *summary, Plan *plan, Trouble *fault) {
    Json *members = json_new_array();
    int n_pods = 0, n_ready = 0;

    JSON_ARRAY_FOREACH (member, json_get(summary, "members")) {
        int m = (int) json_length(members);
        _cleanup_free_ char *name = member_name(kube_object_name(seen->object), (unsigned) m);
        _cleanup_trouble_ Trouble trouble = {};
        Json *pod = member_pod(seen, m);

        if (!json_get(member, "role"))
            diagnose(seen, pod, plan, &trouble);
        if (trouble.reason)
            trouble_set(fault, trouble.reason, "%s", trouble.message);

        const char *message = trouble.message ?: json_get_string(member, "message");
        n_pods += pod != NULL;
        n_ready += !message;
        json_append(members, JSON_OBJECT({"name", json_string(name)},
                                         {"node", json_ref(json_get(pod, "spec", "nodeName"))},
                                         {"role", json_ref(json_get(member, "role"))},
                                         {"ready", json_boolean(!message)},
                                         {"version", json_ref(json_get(member, "version"))},
                                         {"message", json_string(message)}));
    }

    plan_status(plan, "members", members);
    plan_status(plan, "replicas", json_int(n_pods));
    plan_status(plan, "readyReplicas", json_int(n_ready));
}

/* What has begun keeps its name until the cluster is settled or at fault. */
static const char *choose_phase(const Observation *seen, const RedisSpec *spec, Json *summary,
                                const Trouble *fault) {
    const char *was = json_get_string(seen->object, "status", "phase") ?: "Creating";
    bool closed = json_get(summary, "closed");

    if (fault->reason)
        return closed ? "Failed" : "Degraded";
    if (!json_get(summary, "pending"))
        return "Running";
    if (streq(was, "Creating"))
        return was;
    if (json_get_bool(summary, "scaling") ||
        (spec && spec->replicas > json_length(json_get(seen->object, "status", "members"))))
        return "Scaling";
    if (json_get_bool(summary, "updating"))
        return "Updating";
    if (streq(was, "Scaling") || streq(was, "Updating"))
        return was;
    return closed ? "Failed" : "Degraded";
}

/* The condition holds, unless there is a finding against it. */
static Condition unless(Condition condition, Json *finding, const Trouble *fault) {
    if (fault && fault->reason)
        return (Condition){condition.type, false, fault->reason, fault->message, ANNOUNCE_WARNING};
    if (finding)
        return (Condition){condition.type, false, json_get_string(finding, "reason"),
                           json_get_string(finding, "message")};
    return condition;
}

void redis_plan_status(const Observation *seen, const RedisSpec *spec, Json *summary, Trouble *fault,
                       Plan *plan) {
    Json *closed = json_get(summary, "closed"), *pending = json_get(summary, "pending");

    /* The daemon may not watch what it needs, and so cannot look at the members. */
    if (!summary) {
        plan_status(plan, "phase", json_string("Failed"));
        plan_status(plan, "version", json_ref(json_get(seen->object, "status", "version")));
        STRV_FOREACH (type, STRV(CONDITION_READY, CONDITION_HEALTHY))
            plan_condition(plan, seen, unless((Condition){*type}, NULL, fault));
        return;
    }

    plan_member_status(seen, summary, plan, fault);
    plan_status(plan, "shards", json_ref(json_get(summary, "shards")));
    plan_status(plan, "selector", json_stringf(REDIS_LABEL_CLUSTER "=%s", kube_object_name(seen->object)));
    plan_status(plan, "version",
                spec ? json_string(spec->version) : json_ref(json_get(seen->object, "status", "version")));

    if (json_get_bool(pending, "stuck"))
        trouble_set(fault, json_get_string(pending, "reason"), "%s", json_get_string(pending, "message"));
    const char *phase = choose_phase(seen, spec, summary, fault);
    plan_status(plan, "phase", json_string(phase));

    Condition ready =
        unless((Condition){CONDITION_READY, true, "Serving", "Every slot is served.", ANNOUNCE_NORMAL},
               closed, closed ? fault : NULL);
    if (streq(phase, "Failed"))
        ready.announce = ANNOUNCE_WARNING;

    plan_condition(plan, seen, ready);
    plan_condition(plan, seen,
                   unless((Condition){CONDITION_HEALTHY, true, "AsSpecified", "All members are as specified.",
                                      ANNOUNCE_NORMAL},
                          pending, fault));
    plan_condition(plan, seen,
                   unless((Condition){CONDITION_FAILOVER_READY, true, "Spread",
                                      "It would survive the loss of any one node."},
                          json_get(summary, "exposed"), NULL));
}
