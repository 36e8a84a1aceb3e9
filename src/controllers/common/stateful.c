/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/common/stateful.h"

#include "api/names.h"
#include "controllers/common/pod.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "protocol/agent.h"

#define ANNOTATION_SELECTED_NODE "volume.kubernetes.io/selected-node"

Json *member_pod(const Observation *seen, int member) {
    _cleanup_free_ char *name = member_name(kube_object_name(seen->object), (unsigned) member);

    return observation_get(seen, &kind_pod, name);
}

Json *member_claim(const Observation *seen, int member) {
    _cleanup_free_ char *name = member_claim_name(kube_object_name(seen->object), (unsigned) member);

    return observation_get(seen, &kind_claim, name);
}

const char *pod_node(Json *pod) {
    return json_get_string(pod, "spec", "nodeName");
}

/* The node of the member's pod or, without a scheduled pod, the node for which its volume was provisioned. */
static const char *member_node(const Observation *seen, int member) {
    return pod_node(member_pod(seen, member))
               ?: json_get_string(member_claim(seen, member), "metadata", "annotations",
                                  ANNOTATION_SELECTED_NODE);
}

unsigned members_most_on_one_node(const Observation *seen, int size) {
    _cleanup_free_ const char **nodes = new0(const char *, size + 1);
    unsigned most = 1;

    for (int a = 0; a < size; a++) {
        unsigned count = 0;

        nodes[a] = member_node(seen, a);
        for (int b = 0; nodes[a] && b <= a; b++)
            count += streq(nodes[a], nodes[b]);
        most = MAX(most, count);
    }
    return most;
}

bool claim_is_unbound(Json *claim) {
    return streq(json_get_string(claim, "status", "phase"), "Pending");
}

bool claim_has_source(Json *claim) {
    return json_get(claim, "spec", "volumeName") || json_get(claim, "spec", "dataSourceRef");
}

const char *claim_request(Json *claim) {
    return json_get_string(claim, "spec", "resources", "requests", "storage");
}

void claim_plan_growth(Plan *plan, Json *claim, const char *size) {
    Json *resources = JSON_OBJECT({"requests", JSON_OBJECT({"storage", json_string(size)})});

    plan_patch(plan, &kind_claim, claim, JSON_OBJECT({"spec", JSON_OBJECT({"resources", resources})}));
}

Json *stateful_agent_container(Json *resources, const char *image) {
    const char *const *command =
        STRV(AGENT_COMMAND(AGENT_IMAGE_DIR), "install", AGENT_IMAGE_DIR, AGENT_INSTALL_DIR);

    return JSON_OBJECT({"name", json_string(CONTAINER_AGENT)},
                       {"image", json_string(image)},
                       {"imagePullPolicy", json_string("IfNotPresent")},
                       {"command", json_strings(command)},
                       {"resources", json_ref(resources)},
                       {"securityContext", pod_container_security()},
                       {"terminationMessagePolicy", json_string("FallbackToLogsOnError")},
                       {"volumeMounts", JSON_ARRAY(pod_mount("agent", AGENT_INSTALL_DIR, false))});
}
