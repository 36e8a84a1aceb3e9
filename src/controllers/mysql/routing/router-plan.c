/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/routing/router-plan.h"

#include "controllers/common/stateful.h"
#include "controllers/mysql/cluster/timing.h"
#include "controllers/mysql/resources/daemon-set.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

/* Routers that are not ready by then are no longer merely starting. */
#define START_TIMEOUT (2 * USEC_PER_MINUTE)

static Json *present_daemon_set(const Observation *seen) {
    _cleanup_free_ char *name = child_name(kube_object_name(seen->object), CHILD_ROUTER);
    Json *set = observation_get(seen, &kind_daemon_set, name);

    return child_is_ours(set, seen->object, LABEL_CLUSTER) ? set : NULL;
}

/* For a cluster in which no connected agent fails to announce. A member that is away counts if its pod has
 * the cluster's agent image. */
static bool all_members_announce(const Observation *seen, const FailoverState *failover,
                                 const char *agent_image) {
    bool any_connected = false;

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        Json *pod = member_pod(seen, m);

        if (failover_report(failover, m))
            any_connected = true;
        else if (pod && !streq(pod_agent_image(pod), agent_image))
            return false;
    }
    return any_connected;
}

bool router_plan(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                 const char *agent_image, Plan *plan) {
    if (cluster->stopped)
        return true;
    if (!spec->router.enabled || members_not_announcing(cluster->failover))
        return !cluster->routing->routers_in_use;

    if (present_daemon_set(seen) || all_members_announce(seen, cluster->failover, agent_image))
        plan_child(plan,
                   (DesiredChild){&kind_daemon_set,
                                  router_daemon_set(kube_object_namespace(seen->object),
                                                    kube_object_name(seen->object), spec, agent_image)});
    return true;
}

static const char *describe_serving(const RoutingState *routing) {
    if (routing->same_node)
        return "Clients connect through the router on their own node.";
    if (routing->routers.locality == LOCALITY_PREFERRED)
        return "Clients connect through the router on their own node. Those on a node without a ready router "
               "get another node's, and hang if that node is lost.";
    return "Clients may get another node's router, and hang if that node is lost. Keeping them on their own "
           "node takes Kubernetes 1.34 or a ready router on every ready node, and the right to list nodes.";
}

static bool start_is_overdue(const Observation *seen, Json *set, Plan *plan) {
    usec_t created = timestamp_or_zero(json_get_string(set, "metadata", "creationTimestamp"));

    return set && time_has_come(created + START_TIMEOUT, seen->now, plan);
}

/* For routers that are enabled, in a cluster that runs. */
static void check_routers(const Observation *seen, const ClusterObservation *cluster, Plan *plan,
                          Trouble *change, Trouble *trouble) {
    const RouterFacts *routers = &cluster->routing->routers;
    const char *name = kube_object_name(seen->object);
    Json *set = present_daemon_set(seen);

    if (members_not_announcing(cluster->failover))
        trouble_set(change, "RouterNeedsRestart",
                    "The members' agents are too old for routers. To update them: mysqlopctl restart %s",
                    name);
    else if (routers->ready == 0 && start_is_overdue(seen, set, plan))
        trouble_set(trouble, "RouterNotReady", "No router is ready. DaemonSet %s and its pods say why.",
                    kube_object_name(set));
    else if (!cluster->routing->routers_serve)
        trouble_set(change, "RouterStarting", "The Services do not lead to the routers yet.");
    else if (routers->missing > 0)
        trouble_set(trouble, "RouterNotReady",
                    "%u of %u routers %s not ready. The pods of DaemonSet %s-router say why.",
                    routers->missing, routers->pods, routers->missing == 1 ? "is" : "are", name);
}

void router_plan_status(const Observation *seen, const ClusterObservation *cluster, const ClusterSpec *spec,
                        Plan *plan, Trouble *change, Trouble *trouble) {
    const RoutingState *routing = cluster->routing;
    bool exists = present_daemon_set(seen), enabled = spec ? spec->router.enabled : exists;
    _cleanup_trouble_ Trouble own_change = {}, own_trouble = {};

    if (cluster->stopped || (!enabled && !exists))
        return;

    if (enabled)
        check_routers(seen, cluster, plan, &own_change, &own_trouble);
    else
        trouble_set(&own_change, "RouterStopping",
                    "The routers are removed once the Services lead to the members again.");

    const char *message = own_change.message ?: own_trouble.message ?: describe_serving(routing);
    plan_status(plan, "router",
                JSON_OBJECT({"serving", json_boolean(routing->routers_serve)},
                            {"sameNode", json_boolean(routing->same_node)},
                            {"replicas", json_int(routing->routers.pods)},
                            {"readyReplicas", json_int(routing->routers.ready)},
                            {"message", json_string(message)}));
    if (own_change.reason)
        trouble_set(change, own_change.reason, "%s", own_change.message);
    if (own_trouble.reason)
        trouble_set(trouble, own_trouble.reason, "%s", own_trouble.message);
}
