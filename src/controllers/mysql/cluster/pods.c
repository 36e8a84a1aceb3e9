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

static bool container_lacks_image(Json *pod, const char *container) {
    return container_waits(pod, container,
                           STRV("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"));
}

bool pod_container_is_down(Json *pod, const char *container) {
    return pod_container_fails(pod, container) || container_lacks_image(pod, container) ||
           json_get(pod_container_state(pod, container), "terminated");
}

static bool mysql_container_runs(Json *pod) {
    return json_get(pod_container_state(pod, CONTAINER_MYSQL), "running");
}

const char *pod_missing_image(Json *pod) {
    if (mysql_container_runs(pod))
        return NULL;

    JSON_ARRAY_FOREACH (container, json_get(pod, "spec", "initContainers"))
        if (container_lacks_image(pod, strempty(json_get_string(container, "name"))))
            return json_get_string(container, "image");
    if (container_lacks_image(pod, CONTAINER_MYSQL))
        return json_get_string(json_find(json_get(pod, "spec", "containers"), "name", CONTAINER_MYSQL),
                               "image");
    return NULL;
}

/* Between its attempts, a container that keeps failing shows as terminated for a while. */
const char *pod_failing_init_container(Json *pod) {
    if (mysql_container_runs(pod))
        return NULL;

    JSON_ARRAY_FOREACH (status, json_get(pod, "status", "initContainerStatuses")) {
        const char *name = strempty(json_get_string(status, "name"));

        if (pod_container_fails(pod, name) || (json_get_int(status, "restartCount") > 0 &&
                                               json_get_int(status, "state", "terminated", "exitCode") != 0))
            return name;
    }
    return NULL;
}

/* An init container that has succeeded counts as ready, and one that keeps running is a sidecar too. */
const char *pod_unready_sidecar(Json *pod) {
    if (!mysql_container_runs(pod))
        return NULL;

    STRV_FOREACH (list, STRV("containerStatuses", "initContainerStatuses"))
        JSON_ARRAY_FOREACH (status, json_get(pod, "status", *list)) {
            const char *name = json_get_string(status, "name");

            if (!streq(name, CONTAINER_MYSQL) && !streq(name, CONTAINER_AGENT) &&
                !json_get_bool(status, "ready"))
                return name;
        }
    return NULL;
}

bool pod_is_initializing(Json *pod) {
    Json *status = json_find(json_get(pod, "status", "containerStatuses"), "name", CONTAINER_MYSQL);

    return container_waits(pod, CONTAINER_MYSQL, STRV("PodInitializing")) &&
           json_get_int(status, "restartCount") == 0 && !json_get(status, "lastState", "terminated");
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
    facts->stuck = pod_is_unschedulable(pod) || pod_missing_image(pod) || pod_failing_init_container(pod) ||
                   pod_container_fails(pod, CONTAINER_MYSQL);
    facts->sidecar_unready = pod_unready_sidecar(pod);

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
