/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/routing/routers.h"

#include "controllers/common/stateful.h"
#include "controllers/mysql/cluster/pods.h"
#include "lib/base/text.h"

/* A node's kube-proxy has to know PreferSameNode as well as the API server. The kubelet's version stands for
 * both: the API server is never older, and kube-proxy is upgraded along with the kubelet. */
#define SAME_NODE_SINCE "v1.34"

static bool node_is_ready(Json *node) {
    return streq(json_get_string(object_get_condition(node, "Ready"), "status"), "True");
}

static bool node_knows_same_node(Json *node) {
    return strverscmp(strempty(json_get_string(node, "status", "nodeInfo", "kubeletVersion")),
                      SAME_NODE_SINCE) >= 0;
}

static bool node_has_ready_router(const char *node, Json *pods) {
    JSON_ARRAY_FOREACH (pod, pods)
        if (streq(pod_node(pod), node) && pod_is_router(pod) && pod_is_ready(pod))
            return true;
    return false;
}

static void count_router(RouterFacts *facts, Json *pod, Json *pods, Json *nodes) {
    Json *node = objects_find(nodes, pod_node(pod));

    facts->pods++;
    if (pod_is_ready(pod))
        facts->ready++;
    else if (!pod_node(pod))
        facts->missing += pod_is_unschedulable(pod);
    else if ((!node || node_is_ready(node)) && !node_has_ready_router(pod_node(pod), pods))
        facts->missing++;

    JSON_ARRAY_FOREACH (entry, json_get(pod, "status", "podIPs")) {
        if (!facts->addresses)
            facts->addresses = json_new_array();
        json_append(facts->addresses, json_string(json_get_string(entry, "ip")));
    }
}

RouterFacts router_facts_make(Json *pods, Json *nodes) {
    RouterFacts facts = {};
    bool may_prefer = true;

    JSON_ARRAY_FOREACH (pod, pods)
        if (pod_is_router(pod) && !object_is_deleted(pod))
            count_router(&facts, pod, pods, nodes);
    if (json_length(nodes) == 0)
        return facts;

    facts.on_every_node = true;
    JSON_ARRAY_FOREACH (node, nodes) {
        if (!node_knows_same_node(node))
            may_prefer = false;
        if (node_is_ready(node) && !node_has_ready_router(kube_object_name(node), pods))
            facts.on_every_node = false;
    }

    if (may_prefer)
        facts.locality = LOCALITY_PREFERRED;
    else if (facts.on_every_node)
        facts.locality = LOCALITY_REQUIRED;
    return facts;
}

void router_facts_done(RouterFacts *facts) {
    json_unref(facts->addresses);
    *facts = (RouterFacts){};
}

bool routers_should_serve(const RouterFacts *facts, bool selected, usec_t steady_for, usec_t *recheck) {
    bool any_ready = facts->ready > 0;

    if (any_ready == selected || (any_ready && facts->missing == 0))
        return any_ready;

    usec_t wait = any_ready ? ROUTERS_WAIT_FOR_ALL : ROUTERS_WAIT_FOR_ANY;
    if (steady_for >= wait)
        return any_ready;

    *recheck = MIN(*recheck, wait - steady_for);
    return selected;
}

MemberSet members_not_announcing(const FailoverState *failover) {
    MemberSet members = 0;

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        const Report *report = failover_report(failover, m);

        if (report && !report->announces)
            members |= MEMBER_BIT(m);
    }
    return members;
}
