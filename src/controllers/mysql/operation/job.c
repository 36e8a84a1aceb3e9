/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/operation/job.h"

#include "api/kind.h"
#include "api/names.h"
#include "controllers/mysql/backup/children.h"
#include "controllers/mysql/backup/job.h"
#include "controllers/mysql/cluster/timing.h"
#include "controllers/mysql/operation/status.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/runtime/child.h"

/* How long a daemon that has just begun to lead may take to see a Job that the previous one has noted. */
#define JOB_GRACE (10 * USEC_PER_SEC)

/* mysqlopctl deletes its Export, unless it is killed. This leaves it the time to read how that has ended. */
#define EXPORT_KEPT (10 * USEC_PER_MINUTE)

static const Kind kind_operation = {.resource = &api_kinds[API_KIND_OPERATION].resource};

/* The arguments of one decision. */
typedef struct Context {
    const Observation *seen;
    const JobObservation *observation;
    const OperationSpec *spec;
    Plan *plan;
} Context;

void job_observation_done(JobObservation *observation) {
    json_unref(observation->cluster);
    json_unref(observation->job);
    json_unref(observation->pods);
    *observation = (JobObservation){};
}

static bool is_export(Json *object) {
    return streq(json_get_string(object, "spec", "type"), operation_type_to_string(OPERATION_EXPORT));
}

char *operation_job_name(Json *object) {
    return xasprintf("%s-%s-%.8s", strempty(json_get_string(object, "spec", "cluster")),
                     is_export(object) ? "export" : "verify", strempty(kube_object_uid(object)));
}

_printf_(4, 5) static void set_status(const Context *c, OperationPhase phase, const char *reason,
                                      const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    operation_plan_status(c->seen, c->plan, phase, reason, format, arguments);
    va_end(arguments);
}

static void set_stalled(const Context *c, const Trouble *trouble) {
    set_status(c, job_stall_has_timed_out(c->seen, c->plan) ? OPERATION_FAILED : OPERATION_PENDING,
               trouble->reason, "%s", trouble->message);
    job_plan_stall(c->seen, trouble, c->plan);
}

static void set_starting(const Context *c) {
    set_status(c, OPERATION_PENDING, "Starting", "The operation's pod is starting.");
}

static void set_running(const Context *c, Json *job) {
    Json *pod = job_pod(job, c->observation->pods);

    if (c->spec->type == OPERATION_EXPORT)
        set_status(c, OPERATION_RUNNING, "Started",
                   "The data is being restored on scratch space, to be dumped from there.");
    else
        set_status(c, OPERATION_RUNNING, "Started",
                   "The data is being restored on scratch space, and checked.");
    plan_status(c->plan, "pod", json_string(kube_object_name(pod)));
}

static void decide_from_job(const Context *c, Json *job) {
    _cleanup_job_outcome_ JobOutcome outcome = job_examine(job, c->observation->pods, c->seen->now, c->plan);

    if (outcome.state == JOB_SUCCEEDED)
        set_status(c, OPERATION_SUCCEEDED, c->spec->type == OPERATION_EXPORT ? "Expired" : "Verified", "%s",
                   json_get_string(outcome.result, "message")
                       ?: "The Job has succeeded, and its pod is gone.");
    else if (outcome.state == JOB_FAILED)
        set_status(c, OPERATION_FAILED, outcome.trouble.reason, "%s", outcome.trouble.message);
    else if (outcome.state == JOB_RUNNING || operation_phase(c->seen->object) == OPERATION_RUNNING)
        set_running(c, job);
    else if (outcome.trouble.reason)
        set_stalled(c, &outcome.trouble);
    else if (outcome.queued)
        set_status(c, OPERATION_PENDING, "Queued", "Waiting for another drill to end.");
    else
        set_starting(c);

    plan_status(c->plan, "jobUID", json_string(kube_object_uid(job)));
}

static void decide_without_job(const Context *c) {
    usec_t created = timestamp_or_zero(json_get_string(c->seen->object, "metadata", "creationTimestamp"));

    if (time_has_come(created + JOB_GRACE, c->seen->now, c->plan))
        set_status(c, OPERATION_FAILED, REASON_INTERRUPTED, "The operation's Job has been deleted.");
}

static Json *job_new(const Context *c, const BackupContext *context) {
    const OperationSpec *spec = c->spec;
    _cleanup_free_ char *name = operation_job_name(c->seen->object);

    if (spec->type == OPERATION_VERIFY)
        return drill_job(context, name, spec->backup, !spec->backup);
    return export_job(
        context, name,
        &(RestoreSpec){.backup = spec->backup, .time = spec->time, .before_gtid = spec->before_gtid});
}

static void decide_start(const Context *c) {
    Json *cluster = c->observation->cluster;
    _cleanup_cluster_spec_ ClusterSpec spec = {};
    _cleanup_backup_spec_ BackupSpec backup = {};
    _cleanup_error_ Error error = {};

    int r = cluster_spec_parse(cluster, &spec, &error);
    if (r >= 0)
        r = backup_spec_parse(cluster, &backup, &error);
    if (r < 0)
        return set_status(c, OPERATION_FAILED, "InvalidSpec", KIND_CLUSTER " %s: %s", c->spec->cluster,
                          error_message(&error, r));

    if (!backup.enabled)
        return set_status(c, OPERATION_FAILED, "Disabled",
                          "Backups are not enabled. Set spec.backup.enabled on " KIND_CLUSTER " %s first.",
                          c->spec->cluster);
    if (spec.stopped)
        return set_status(c, OPERATION_FAILED, "ClusterStopped",
                          "The cluster is stopped, and its archiver with it. Start it first.");
    if (!json_get(cluster, "status", "backup", "sourceID"))
        return set_stalled(
            c, &(Trouble){"AwaitingStore", (char *) "Waiting for the cluster to begin its backups."});

    const BackupContext context =
        backup_context(cluster, c->observation->pods, c->seen->operator_info, &spec, &backup);
    plan_child(c->plan, (DesiredChild){&kind_job, job_new(c, &context)});

    /* The runtime sets this if it could not create the Job. */
    if (c->seen->trouble.reason)
        set_stalled(c, &c->seen->trouble);
    else
        set_starting(c);
}

static void decide_after_end(const Context *c, Json *job) {
    Json *object = c->seen->object;
    usec_t ended = timestamp_or_zero(json_get_string(object, "status", "completionTime"));

    /* The Job's pod holds on to the scratch volume. */
    plan_remove(c->plan, &kind_job, job, false);

    if (is_export(object) && time_has_come(ended + EXPORT_KEPT, c->seen->now, c->plan))
        plan_remove(c->plan, &kind_operation, object, false);
}

void operation_job_decide(const Observation *seen, const JobObservation *observation, Plan *plan) {
    Json *job = child_is_owned(observation->job, seen->object) ? observation->job : NULL;
    _cleanup_operation_spec_ OperationSpec spec = {};
    _cleanup_error_ Error error = {};
    const Context c = {seen, observation, &spec, plan};

    if (!observation->cluster && !observation->cluster_missing)
        return plan_requeue(plan, USEC_PER_SEC);
    if (operation_phase_is_final(operation_phase(seen->object)))
        return decide_after_end(&c, job);

    int r = operation_spec_parse(seen->object, &spec, &error);
    if (r < 0)
        set_status(&c, OPERATION_FAILED, "InvalidSpec", "%s", error_message(&error, r));
    else if (observation->cluster_missing || object_is_deleted(observation->cluster))
        set_status(&c, OPERATION_FAILED, "ClusterNotFound", "There is no " KIND_CLUSTER " %s.", spec.cluster);
    else if (job)
        decide_from_job(&c, job);
    else if (json_get(seen->object, "status", "jobUID"))
        decide_without_job(&c);
    else
        decide_start(&c);
}
