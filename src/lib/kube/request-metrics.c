/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/kube/request-metrics.h"

#include "lib/base/alloc.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"

/* The verbs as RBAC names them. */
static const char *const verb_names[] = {
    [KUBE_GET] = "get",           [KUBE_LIST] = "list",         [KUBE_CREATE] = "create",
    [KUBE_UPDATE] = "update",     [KUBE_MERGE_PATCH] = "patch", [KUBE_JSON_PATCH] = "patch",
    [KUBE_APPLY] = "patch",       [KUBE_DELETE] = "delete",     [KUBE_WATCH] = "watch",
    [KUBE_DISCOVER] = "discover",
};

static const usec_t bounds[] = {
    5 * USEC_PER_MSEC, 25 * USEC_PER_MSEC, 100 * USEC_PER_MSEC, 250 * USEC_PER_MSEC,
    USEC_PER_SEC,      3 * USEC_PER_SEC,   10 * USEC_PER_SEC,   USEC_INFINITY,
};

static MetricFamily requests = {
    "mysqlop_api_requests_total",
    "Requests to the Kubernetes API, by the HTTP status of the response; 0 means no response."};
static MetricFamily durations = {"mysqlop_api_request_duration_seconds",
                                 "How long the Kubernetes API took to respond, excluding watches.", bounds};

void kube_request_metrics_record(KubeVerb verb, const KubeResource *resource, int status, usec_t duration) {
    _cleanup_free_ char *code = xasprintf("%d", status);

    metric_family_increment(&requests,
                            STRV("verb", verb_names[verb], "resource", resource->plural, "code", code));
    if (verb != KUBE_WATCH)
        metric_family_observe(&durations, STRV("verb", verb_names[verb]), duration);
}

void kube_request_metrics_write(Buffer *out) {
    metric_family_write(&requests, out);
    metric_family_write(&durations, out);
}
