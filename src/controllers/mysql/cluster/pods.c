/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/pods.h"

#include "api/names.h"
#include "controllers/common/stateful.h"
#include "controllers/mysql/resources/stateful-set.h"
#include "lib/base/json-cost.h"
#include "lib/base/text.h"

bool pod_is_ready(Json *pod) {
    return !object_is_deleted(pod) &&
           streq(json_get_string(object_get_condition(pod, "Ready"), "status"), "True");
}

bool pod_is_readable(Json *pod) {
    return streq(json_get_string(pod, "metadata", "labels", LABEL_READABLE), "true");
}

bool pod_is_unschedulable(Json *pod) {
    return !pod_node(pod) &&
           streq(json_get_string(object_get_condition(pod, "PodScheduled"), "reason"), "Unschedulable");
}

const char *pod_spec_hash(Json *pod) {
    return json_get_string(pod, "metadata", "annotations", ANNOTATION_SPEC_HASH);
}

const char *pod_agent_image(Json *pod) {
    return json_get_string(json_find(json_get(pod, "spec", "initContainers"), "name", CONTAINER_AGENT),
                           "image");
}

Json *pod_container_state(Json *pod, const char *container) {
    Json *status = json_find(json_get(pod, "status", "initContainerStatuses"), "name", container);

    if (!status)
        status = json_find(json_get(pod, "status", "containerStatuses"), "name", container);
    return json_get(status, "state");
}

static bool container_waits(Json *pod, const char *container, const char *const *reasons) {
    return strv_contains(reasons,
                         strempty(json_get_string(pod_container_state(pod, container), "waiting", "reason")));
}

bool pod_container_fails(Json *pod, const char *container) {
    return container_waits(
        pod, container,
        STRV("CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError", "RunContainerError"));
}

const char *pod_missing_image(Json *pod) {
    const char *const *reasons =
        STRV("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName");

    if (container_waits(pod, CONTAINER_AGENT, reasons))
        return pod_agent_image(pod);
    if (container_waits(pod, CONTAINER_MYSQL, reasons))
        return json_get_string(json_find(json_get(pod, "spec", "containers"), "name", CONTAINER_MYSQL),
                               "image");
    return NULL;
}

/* The spec hash covers the settings, but an agent can apply most settings to a running mysqld. So the pod's
 * hash is compared with that of the spec as it would be with the pod's own settings. */
static void compare_with_spec(PodFacts *facts, Json *pod, const ClusterSpec *spec) {
    const char *text = strempty(json_get_string(pod, "metadata", "annotations", ANNOTATION_SETTINGS));
    _cleanup_json_ Json *settings = NULL;

    (void) json_parse_within(text, strlen(text), JSON_COST_OF_MESSAGE, &settings, NULL);
    ClusterSpec with_pod_settings = *spec; /* borrows */
    with_pod_settings.settings = settings;
    _cleanup_json_ Json *hash = spec_hash(&with_pod_settings);

    facts->other_spec = !streq(pod_spec_hash(pod), json_as_string(hash));
    facts->other_settings = !json_equal(settings, spec->settings);
}

void pod_facts_update(PodFacts *facts, Json *pod, const ClusterSpec *spec) {
    facts->exists = pod;
    text_replace(&facts->uid, kube_object_uid(pod));
    text_replace(&facts->resource_version, kube_object_version(pod));
    text_replace(&facts->address, json_get_string(pod, "status", "podIP"));

    facts->ready = pod_is_ready(pod);
    facts->readable = pod_is_readable(pod);
    facts->deleted = object_is_deleted(pod);
    facts->stuck = pod_is_unschedulable(pod) || pod_missing_image(pod) ||
                   pod_container_fails(pod, CONTAINER_AGENT) || pod_container_fails(pod, CONTAINER_MYSQL);

    facts->other_spec = facts->other_settings = false;
    if (pod && spec)
        compare_with_spec(facts, pod, spec);
}

static bool node_is_cordoned(ResourceHandle *handle, const char *name) {
    _cleanup_json_ Json *node = NULL;

    if (runtime_node(resource_handle_runtime(handle), name, &node) < 0)
        return false;
    return json_get_bool(node, "spec", "unschedulable");
}

void member_pods_update(PodFacts pods[static MEMBERS_MAX], ResourceHandle *handle, const ClusterSpec *spec) {
    const Site *site = &runtime_operator_info(resource_handle_runtime(handle))->site;
    const char *cluster = resource_handle_name(handle);

    MEMBER_FOREACH (m, MEMBERS_ALL) {
        _cleanup_free_ char *pod_name = member_name(cluster, (unsigned) m);
        _cleanup_free_ char *claim_name = member_claim_name(cluster, (unsigned) m);
        _cleanup_json_ Json *pod = resource_handle_get(handle, &kind_pod, pod_name);
        _cleanup_json_ Json *claim = resource_handle_get(handle, &kind_claim, claim_name);

        pod_facts_update(&pods[m], pod, spec);
        pods[m].cordoned = node_is_cordoned(handle, pod_node(pod));
        pods[m].ill_placed = site_risk(site, pod_node(pod)) != SITE_RISK_NONE;
        pods[m].has_volume = claim && !object_is_deleted(claim) && !claim_is_unbound(claim);
    }
}

void member_pods_done(PodFacts pods[static MEMBERS_MAX]) {
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        free(pods[m].uid);
        free(pods[m].resource_version);
        free(pods[m].address);
        pods[m] = (PodFacts){};
    }
}

void member_pods_expect(PodFacts pods[static MEMBERS_MAX], unsigned count) {
    MEMBER_FOREACH (m, MEMBERS_ALL) {
        if (pods[m].exists || (unsigned) m >= count)
            pods[m].missing_since = 0;
        else if (pods[m].missing_since == 0)
            pods[m].missing_since = clock_realtime();
    }
}

bool member_pods_any_running(const PodFacts pods[static MEMBERS_MAX]) {
    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (pods[m].exists && !pods[m].deleted)
            return true;
    return false;
}

MemberSet member_pods_readable(const PodFacts pods[static MEMBERS_MAX]) {
    MemberSet readable = 0;

    MEMBER_FOREACH (m, MEMBERS_ALL)
        if (pods[m].readable)
            readable |= MEMBER_BIT(m);
    return readable;
}
