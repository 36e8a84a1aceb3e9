/* SPDX-License-Identifier: Apache-2.0 */
#include "client/job.h"

#include "api/kind.h"
#include "api/names.h"
#include "client/view-field.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/kube/resource.h"

#define PROGRESS_DONE 100

/* The progress of a Rebuild, by its status.reason. The duration of a step is not known beforehand, so these
 * percentages only tell the steps apart. */
static const struct {
    const char *reason;
    int64_t percent;
} steps[] = {
    {"Erasing", 25},
    {"Rebuilding", 50},
};

static JobKind job_kind_by_name(const char *name) {
    const ApiKind *kind = api_kind_named(name);

    return kind ? kind->job : JOB_KIND_NONE;
}

bool job_kind_is_valid(const char *kind) {
    return job_kind_by_name(kind) != JOB_KIND_NONE;
}

char *job_kind_names(void) {
    _cleanup_strv_ char **names = NULL;

    for (JobKind job = JOB_KIND_NONE + 1; job < JOB_KIND_COUNT; job++)
        ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT)
            if (kind->job == job)
                strv_append(&names, kind->resource.kind);

    size_t count = strv_length(names);
    assert(names && count >= 2);
    _cleanup_free_ char *last = TAKE_PTR(names[count - 1]);
    _cleanup_free_ char *others = strv_join(names, ", ");
    return xasprintf("%s or %s", others, last);
}

static int64_t job_progress(const char *phase, Json *status) {
    if (streq(phase, "Succeeded"))
        return PROGRESS_DONE;
    if (!streq(phase, "Running"))
        return 0;

    int64_t percent = json_get_int(status, "progress");
    ARRAY_FOREACH (step, steps, ELEMENTSOF(steps))
        if (streq(step->reason, json_get_string(status, "reason")))
            percent = MAX(percent, step->percent);
    return MIN(MAX(percent, 1), PROGRESS_DONE - 1);
}

static Json *view_new(Json *object, const char *type, const char *cluster, Json *status) {
    const char *phase = json_get_string(status, "phase") ?: "Pending";

    return JSON_OBJECT(
        {"kind", view_string(json_get_string(object, "kind"))},
        {"namespace", view_string(kube_object_namespace(object))},
        {"name", view_string(kube_object_name(object))},
        {"cluster", view_string(cluster)},
        {"type", view_string(type)},
        {"member", view_string(json_get_string(status, "member") ?: json_get_string(object, "spec", "member"))},
        {"phase", view_string(phase)},
        {"reason", view_string(json_get_string(status, "reason"))},
        {"message", view_string(json_get_string(status, "message"))},
        {"progress", json_int(job_progress(phase, status))},
        {"requestedBy", view_string(json_get_string(object, "metadata", "annotations", ANNOTATION_REQUESTED_BY))},
        {"created", view_string(json_get_string(object, "metadata", "creationTimestamp"))});
}

/* A cluster that already had data when spec.restore was set ignores that field, and is not a job. */
static bool cluster_restores(Json *object) {
    Json *status = json_get(object, "status");

    if (json_get(status, "restore"))
        return !streq(json_get_string(status, "restore", "phase"), "Ignored");
    return json_get(object, "spec", "restore") && !json_get(status, "topology");
}

Json *job_view_new(Json *object) {
    const char *cluster = json_get_string(object, "spec", "cluster");
    Json *status = json_get(object, "status");

    switch (job_kind_by_name(json_get_string(object, "kind"))) {
    case JOB_KIND_OPERATION:
        return view_new(object, json_get_string(object, "spec", "type"), cluster, status);
    case JOB_KIND_BACKUP:
        return view_new(object, "Backup", cluster, status);
    case JOB_KIND_RESTORE:
        if (!cluster_restores(object))
            return NULL;
        return view_new(object, "Restore", kube_object_name(object), json_get(status, "restore"));
    default:
        return NULL;
    }
}

bool job_view_has_ended(Json *view) {
    return strv_contains(STRV("Succeeded", "Failed"), json_get_string(view, "phase"));
}
